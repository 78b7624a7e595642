"""The weights in the kernel's layout, and moving them in and out of it."""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from cbowkit.backend.pages import Pages
from cbowkit.start import Start
from cbowkit.step import Weights

_BLOCK = 2**17  # floats that move at once


class Tables:
    """Both tables, either split into groups of columns or joined, and never in memory twice."""

    def __init__(self, start: Start, groups: int, width: int, pool: Executor) -> None:
        self._shape, self._pool = (start.vocab_size, start.vector_size), pool
        self._groups, self._width = groups, width
        self._joined: list[Pages] = []
        self._split = self._new_split()

        def fill(table: int, top: int, bottom: int) -> None:
            rows = start.rows(table, top, bottom)
            if rows is not None:
                self._write(table, top, rows)

        self._in_blocks(fill)

    def split(self) -> np.ndarray:
        """(groups, rows x width): each group's part of the input rows, then of the output rows.

        The arrays that `joined` gave are emptied.
        """
        if self._joined:
            self._split = self._new_split()

            def move(table: int, top: int, bottom: int) -> None:
                self._write(table, top, self._joined[table].array[top:bottom])

            self._in_blocks(
                move, lambda t, rows: self._joined[t].release(self._joined[t].array[:rows])
            )
            self._joined = []
        return self._split.array.reshape(self._groups, -1)

    def joined(self) -> Weights:
        if not self._joined:
            self._joined = [Pages(self._shape) for _ in Weights._fields]

            def move(table: int, top: int, bottom: int) -> None:
                rows = self._joined[table].array[top:bottom]
                for columns, part in self._parts(table, top, rows):
                    columns[...] = part

            def release(table: int, rows: int) -> None:
                for group in self._split.array:
                    self._split.release(group[table, :rows])

            self._in_blocks(move, release)
            del self._split
        return Weights(*(pages.array for pages in self._joined))

    def _new_split(self) -> Pages:
        return Pages((self._groups, 2, self._shape[0], self._width))

    def _parts(self, table: int, top: int, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each group's columns of `rows`, beside the same cells of the split table."""
        columns = (rows[:, g * self._width : (g + 1) * self._width] for g in range(self._groups))
        return [
            (some, group[table, top : top + len(rows), : some.shape[1]])
            for some, group in zip(columns, self._split.array, strict=True)
        ]

    def _write(self, table: int, top: int, rows: np.ndarray) -> None:
        for columns, part in self._parts(table, top, rows):
            part[...] = columns

    def _in_blocks(
        self,
        move: Callable[[int, int, int], None],
        release: Callable[[int, int], None] = lambda *_: None,
    ) -> None:
        """Call `move(table, top, bottom)` over all rows, and `release(table, rows)` behind it."""
        size, height = self._shape[0], max(_BLOCK // self._shape[1], 1)
        for table in range(2):
            for first in range(0, size, 32 * height):
                last = min(first + 32 * height, size)
                tops = range(first, last, height)
                list(self._pool.map(move, [table] * len(tops), tops, [*tops[1:], last]))
                release(table, last)
