"""Turning each chunk into a stream, on the engine's threads or ahead of time on a spare one."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np

from cbowkit.engines.cpu.compiling import compiled
from cbowkit.engines.cpu.machine.records import Record
from cbowkit.engines.cpu.subsampling import Piece, subsample
from cbowkit.sampling.plan import TILE, Chunk, Plan
from cbowkit.sampling.stream import Stream


class Loader:
    """A stream lasts until the next `load`."""

    def __init__(self, plan: Plan, pool: Executor) -> None:
        self._plan, self._pool = plan, pool
        # Words and sentences: of each piece where it lies in its chunk, and then closed up. A
        # buffer takes no memory until it is used, and the second is only for loading ahead.
        shape = 2, plan.capacity + TILE + 2 * plan.shape.window
        self._loose, *self._closed = (np.zeros(shape, np.int32) for _ in range(3))
        self._ahead: tuple[Chunk, Future[tuple[Stream, int]]] | None = None

    def load(self, chunk: Chunk) -> tuple[Stream, int]:
        """The chunk's stream, and the number of batches in it."""
        ahead, self._ahead = self._ahead, None
        if ahead:
            loaded = ahead[1].result()
            if np.array_equal(ahead[0].salts, chunk.salts):
                return loaded
        return self._subsampled(chunk, self._pool.map)

    def load_ahead(self, chunk: Chunk) -> None:
        self._closed.reverse()
        self._ahead = chunk, self._pool.submit(self._subsampled, chunk, map)

    def _subsampled(self, chunk: Chunk, spread: Callable[..., Any]) -> tuple[Stream, int]:
        plan, window, salts = self._plan, self._plan.shape.window, chunk.salts
        tables, closed = (plan.vocabulary.rows, plan.thresholds), self._closed[0]
        pieces = {
            at: Record(Piece(tokens, at, *tables, salts.keep, *self._loose[:, at:]))
            for at, tokens in plan.pieces(chunk).items()
        }

        def close_up(at: int, low: int, high: int) -> None:
            closed[:, low:high] = self._loose[:, at : at + high - low]

        counts = list(spread(compiled(subsample, pieces[0]), pieces.values()))
        bounds = np.cumsum([window, *counts]).tolist()
        list(spread(close_up, pieces, bounds, bounds[1:]))
        for padding in (np.s_[:window], np.s_[bounds[-1] :]):
            closed[0, padding], closed[1, padding] = 0, -1
        tile_offsets = plan.tile_offsets(chunk, sum(counts))
        stream = Stream(closed[0], closed[1], tile_offsets, salts.radius, salts.negative)
        return stream, plan.shape.batches_for(sum(counts))
