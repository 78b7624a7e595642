"""The CPU engine: runs the kernel on its threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from cbowkit import step
from cbowkit.backend.arrays import Array
from cbowkit.backend.memory import require_memory
from cbowkit.engines.cpu import buffers, drawing, kernel
from cbowkit.engines.cpu.compiling import compiled
from cbowkit.engines.cpu.machine import LANES
from cbowkit.engines.cpu.tables import Tables
from cbowkit.engines.cpu.threads import ThreadCount
from cbowkit.engines.engine import Engine, batch_need, host_needs
from cbowkit.sampling.plan import TILE, Chunk, Plan
from cbowkit.sampling.stream import Stream
from cbowkit.start import Start
from cbowkit.step import Weights

_FLOATS_PER_CALL = 2**28  # about a tenth of a second, after which Python sees signals
_SPINS = 160_000  # reads of another thread's progress before a nap
_THREAD = 2**27  # bytes of addresses that a thread reserves, for its stack and its heap


class CpuEngine(Engine):
    def __init__(self, plan: Plan, start: Start, decay: float, workers: int) -> None:
        self._plan, self._decay = plan, decay
        self._sizes = n = buffers.choose_sizes(
            plan.shape, start.vocab_size, start.vector_size, workers
        )
        entries, width = n.tiles * n.entries, len(n.lanes) * LANES
        floats = _FLOATS_PER_CALL * (n.threads // 4 + 1)
        self.batches_per_call = floats // (entries * (start.vector_size + 32)) + 1
        padded = 2 * n.groups * width / start.vector_size
        require_memory(
            np.empty(0),
            *host_needs(plan, start, max(padded, 3)),
            batch_need(plan, buffers.size_in_bytes(n)),
            unused=start.need(min(padded - 1, 2)).size + n.threads * _THREAD,
        )
        self._drawn, self._columns, self._scratch = buffers.allocate(n)
        self._pool, self._threads = ThreadPoolExecutor(n.threads), ThreadCount(n.groups, n.threads)
        self._tables = Tables(start, n.groups, width, self._pool)
        # Words and sentences: of each piece where it lies in its chunk, and then closed up.
        self._loose, self._closed = np.zeros((2, 2, plan.capacity + TILE + 2 * n.window), np.int32)
        self._work: Any = None

    def load(self, chunk: Chunk) -> int:
        plan, window, keys = self._plan, self._sizes.window, chunk.keys
        pieces, tables = plan.pieces(chunk), (plan.vocabulary.rows, plan.thresholds)

        def arguments(at: int) -> tuple[Any, ...]:
            return pieces[at], at, *tables, keys.keep, self._loose[0, at:], self._loose[1, at:]

        def close_up(at: int, start: int, stop: int) -> None:
            self._closed[:, start:stop] = self._loose[:, at : at + stop - start]

        origins, subsample = list(pieces), compiled(drawing.subsample, *arguments(0))
        counts = list(self._pool.map(lambda at: subsample(*arguments(at)), origins))
        starts = np.cumsum([window, *counts]).tolist()
        list(self._pool.map(close_up, origins, starts, starts[1:]))
        for padding in (np.s_[:window], np.s_[starts[-1] :]):
            self._closed[0, padding], self._closed[1, padding] = 0, -1
        tile_starts = plan.tile_starts(chunk, sum(counts))
        self._stream = Stream(
            self._closed[0], self._closed[1], tile_starts, keys.radius, keys.negative
        )
        return -(-sum(counts) // plan.shape.batch_size)

    def run(self, first: int, rates: np.ndarray) -> Array:
        n, noise = self._sizes._replace(threads=self._threads.next), self._plan.noise
        totals = np.zeros((len(rates), 2))
        signals = np.zeros(n.threads * kernel.SIGNALS, np.int64)
        limits = self._decay, step.hit_cap(self._plan.shape.batch_size), step.NORM_CAP
        call = kernel.Call(
            self._stream, noise, noise.shift, first, rates, *limits, totals, signals, _SPINS
        )
        shared = n, call, self._drawn, self._columns._replace(table=self._tables.split())
        if self._work is None:  # finding the types of these tuples anew would slow every call
            self._work = compiled(kernel.work, *shared, self._scratch[0], 0)

        def share(thread: int) -> float:
            """Do one thread's work, and return the seconds for which it had a core."""
            before = time.thread_time()
            try:
                self._work(*shared, self._scratch[thread], thread)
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
