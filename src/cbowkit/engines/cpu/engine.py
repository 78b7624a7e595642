"""The CPU engine: runs the kernel on its threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from cbowkit.backend import Array
from cbowkit.checks import require_memory
from cbowkit.engines.cpu import buffers, kernel, subsampling
from cbowkit.engines.cpu.compiling import compiled
from cbowkit.engines.cpu.machine import LANES
from cbowkit.engines.cpu.sizes import choose_sizes
from cbowkit.engines.cpu.tables import Tables
from cbowkit.engines.cpu.threads import ThreadCount
from cbowkit.engines.engine import Engine, Job
from cbowkit.model import step
from cbowkit.model.bags import SKIPGRAM_DRAWS
from cbowkit.model.weights import FirstWeights, Weights
from cbowkit.sampling.plan import TILE, Chunk
from cbowkit.sampling.stream import Stream

_FLOATS_PER_CALL = 2**28  # about a tenth of a second, after which Python sees signals
_THREAD = 2**27  # bytes of addresses that a thread reserves, for its stack and its heap


class CpuEngine(Engine):
    def __init__(self, job: Job, first: FirstWeights, workers: int) -> None:
        self._job, plan, sections = job, job.plan, len(first.sections)
        table = sections, first.vocab_size, first.vector_size
        unit = SKIPGRAM_DRAWS if job.skipgram else 1
        self._sizes = n = choose_sizes(plan.shape, table, job.skipgram, job.depth, unit, workers)
        entries, width = n.tiles * (n.entries + n.extras // 4), len(n.lanes) * LANES
        floats = _FLOATS_PER_CALL * (n.threads // 4 + 1)
        self.batches_per_call = floats // (entries * (first.vector_size + 32)) + 1

        # The peak is the split tables, or the joined ones and the vectors made from them.
        split = sections * n.groups * width / first.vector_size
        peak = max(split, sections + 1)
        require_memory(
            np.empty(0),
            *job.host_needs(first, peak),
            job.batch_need(buffers.size_in_bytes(n)),
            unused=first.need(split + sections - peak).size + n.threads * _THREAD,
        )
        self._buffers = buffers.allocate(n, job.paths)
        self._pool, self._threads = ThreadPoolExecutor(n.threads), ThreadCount(n.groups, n.threads)
        self._tables = Tables(first, n.groups, width, self._pool)
        # Words and sentences: of each piece where it lies in its chunk, and then closed up.
        self._loose, self._closed = np.zeros((2, 2, plan.capacity + TILE + 2 * n.window), np.int32)
        self._work: Any = None

    def load(self, chunk: Chunk) -> int:
        plan, window, salts = self._job.plan, self._sizes.window, chunk.salts
        pieces, tables = plan.pieces(chunk), (plan.vocabulary.rows, plan.thresholds)

        def arguments(at: int) -> tuple[Any, ...]:
            return pieces[at], at, *tables, salts.keep, self._loose[0, at:], self._loose[1, at:]

        def close_up(at: int, low: int, high: int) -> None:
            self._closed[:, low:high] = self._loose[:, at : at + high - low]

        offsets, subsample = list(pieces), compiled(subsampling.subsample, *arguments(0))
        counts = list(self._pool.map(lambda at: subsample(*arguments(at)), offsets))
        bounds = np.cumsum([window, *counts]).tolist()
        list(self._pool.map(close_up, offsets, bounds, bounds[1:]))
        for padding in (np.s_[:window], np.s_[bounds[-1] :]):
            self._closed[0, padding], self._closed[1, padding] = 0, -1
        tile_offsets = plan.tile_offsets(chunk, sum(counts))
        self._stream = Stream(
            self._closed[0], self._closed[1], tile_offsets, salts.radius, salts.negative
        )
        return -(-sum(counts) // plan.shape.batch_size)

    def train(self, first: int, rates: np.ndarray) -> Array:
        n, job = self._sizes._replace(threads=self._threads.next), self._job
        totals, signals = np.zeros((len(rates), 2)), np.zeros(n.threads * kernel.SIGNALS, np.int64)
        draws = self._stream, job.plan.noise, job.plan.noise.shift, first
        rule = rates, job.paces.reshape(-1), job.decay, job.hit_cap, step.NORM_CAP
        call = kernel.Call._make((*draws, *rule, self._tables.split(), totals, signals))
        drawn, columns, scratch, extras = self._buffers

        def arguments(thread: int) -> tuple[Any, ...]:
            return n, call, drawn, columns, scratch[thread], extras[thread], thread

        if self._work is None:  # finding the types of these tuples anew would slow every call
            self._work = compiled(kernel.work, *arguments(0))

        def share(thread: int) -> float:
            """Do one thread's work, and return the seconds for which it had a core."""
            before = time.thread_time()
            try:
                self._work(*arguments(thread))
            except BaseException:
                signals[kernel.ABANDONED] = 1
                raise
            return time.thread_time() - before

        began = time.perf_counter()
        try:
            others = [self._pool.submit(share, thread) for thread in range(1, n.threads)]
            busy = min([share(0), *(other.result() for other in others)])
        finally:  # after Ctrl-C, let go of threads that wait for one that never started
            signals[kernel.ABANDONED] = 1
        if 2 * len(rates) >= self.batches_per_call:  # a short call tells little
            self._threads.record(len(rates), time.perf_counter() - began, busy)
        return totals

    def weights(self) -> Weights:
        return self._tables.joined()
