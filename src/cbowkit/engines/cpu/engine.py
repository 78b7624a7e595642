"""The CPU engine: runs the kernel on its threads."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

from cbowkit import step
from cbowkit.backend.arrays import Array
from cbowkit.backend.memory import require_memory
from cbowkit.engines.cpu import buffers, drawing, kernel
from cbowkit.engines.cpu.machine import LANES
from cbowkit.engines.engine import Engine
from cbowkit.sampling.plan import TILE, Chunk, Plan
from cbowkit.sampling.stream import Stream
from cbowkit.start import Start
from cbowkit.step import Weights

_FLOATS_PER_CALL = 2**28  # about a tenth of a second, after which Python sees signals


class CpuEngine(Engine):
    def __init__(self, plan: Plan, start: Start, decay: float, workers: int) -> None:
        self._plan, self._vector_size, self._decay = plan, start.vector_size, decay
        self._sizes = n = buffers.choose_sizes(
            plan.shape, start.vocab_size, start.vector_size, workers
        )
        entries, width = n.tiles * n.entries, len(n.lanes) * LANES
        floats = _FLOATS_PER_CALL * (n.threads // 4 + 1)
        self.batches_per_call = floats // (entries * (start.vector_size + 32)) + 1
        floats = (2 * n.vocab_size + n.tiles * (n.places + n.targets)) * n.groups * width
        require_memory(4 * floats, plan.ids, start.description, start.REMEDY)
        self._drawn, self._columns, self._scratch = buffers.allocate(n)
        self._tables = self._columns.table.reshape(n.groups, 2, n.vocab_size, width)
        self._pool = ThreadPoolExecutor(len(self._scratch))
        parts = [Weights(*tables) for tables in self._tables]
        list(self._pool.map(start.fill, parts, range(0, n.groups * width, width)))
        # Words and sentences: of each piece where it lies in its chunk, and then closed up.
        self._loose, self._closed = np.zeros((2, 2, plan.capacity + TILE + 2 * n.window), np.int32)
        self._work: Any = None

    def load(self, chunk: Chunk) -> int:
        plan, window, keys = self._plan, self._sizes.window, chunk.keys
        pieces, tables = plan.pieces(chunk), (plan.vocabulary.rows, plan.thresholds)

        def subsample(at: int) -> int:
            words, sentences = self._loose[0, at:], self._loose[1, at:]
            return int(drawing.subsample(pieces[at], at, *tables, keys.keep, words, sentences))

        def close_up(at: int, start: int, stop: int) -> None:
            self._closed[:, start:stop] = self._loose[:, at : at + stop - start]

        origins = list(pieces)
        # The first is done here, so that Ctrl-C can interrupt its compilation.
        counts = [subsample(0), *self._pool.map(subsample, origins[1:])]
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
        n, noise, threads = self._sizes, self._plan.noise, len(self._scratch)
        totals = np.zeros((len(rates), 2))
        signals = np.zeros(threads * kernel.SIGNALS, np.int64)
        limits = self._decay, step.hit_cap(self._plan.shape.batch_size), step.NORM_CAP
        call = kernel.Call(self._stream, noise, noise.shift, first, rates, *limits, totals, signals)

        shared = n, call, self._drawn, self._columns
        if self._work is None:  # finding the types of these tuples anew would slow every call
            self._work = kernel.work.compile(
                tuple(map(numba.typeof, (*shared, self._scratch[0], 0)))
            )

        def share(thread: int) -> None:
            self._work(*shared, self._scratch[thread], thread)

        try:
            others = [self._pool.submit(share, thread) for thread in range(1, threads)]
            share(0)
            for other in others:
                other.result()
        finally:  # after Ctrl-C, let go of threads that wait for one that never started
            signals[kernel.ABANDONED] = 1
        return totals

    def weights(self) -> Weights:
        size, width = self._vector_size, self._tables.shape[-1]

        def joined(table: int) -> np.ndarray:
            groups = enumerate(self._tables[:, table])
            return np.hstack([part[:, : max(size - i * width, 0)] for i, part in groups])

        return Weights(*self._pool.map(joined, (0, 1)))
