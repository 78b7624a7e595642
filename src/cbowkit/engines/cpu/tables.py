"""The weights in the kernel's layout, and moving them in and out of it."""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from cbowkit.engines.cpu.machine.vectors import VECTOR
from cbowkit.host.pages import Pages
from cbowkit.model.weights import FirstWeights, Weights

_BLOCK = 2**17  # floats that a thread moves at once
_BLOCKS = 32  # that are moved before their old memory is given back


class Tables:
    """Both tables, either split into groups of columns or joined, and never in memory twice."""

    def __init__(self, first: FirstWeights, groups: int, width: int, pool: Executor) -> None:
        self._shape = len(first.sections), first.vocab_size, first.vector_size
        self._groups, self._width, self._pool = groups, width, pool
        self._joined: list[Pages] = []  # the input table and the output table
        self._split = self._new_split()
        self._in_blocks(lambda s, top, end: self._write(s, top, first.rows(s, top, end)))

    def split(self) -> np.ndarray:
        """(groups, rows, vectors): each group's part of every row. Empties what `joined` gave."""
        if self._joined:
            self._split = self._new_split()

            def release(section: int, end: int) -> None:
                self._joined[min(section, 1)].release(self._rows(section)[:end])

            self._in_blocks(
                lambda s, top, end: self._write(s, top, self._rows(s)[top:end]), release
            )
            self._joined = []
        return self._split.array.reshape(self._groups, -1, self._width).view(VECTOR)

    def joined(self) -> Weights:
        sections, size, vector_size = self._shape
        if not self._joined:
            self._joined = [Pages((count, size, vector_size)) for count in (1, sections - 1)]

            def move(section: int, top: int, end: int) -> None:
                for columns, part in self._parts(section, top, self._rows(section)[top:end]):
                    columns[...] = part

            def release(section: int, end: int) -> None:
                for group in self._split.array:
                    self._split.release(group[section, :end])

            self._in_blocks(move, release)
            del self._split
        return Weights(*(table.array.reshape(-1, vector_size) for table in self._joined))

    def _rows(self, section: int) -> np.ndarray:
        """A section of the joined tables."""
        inputs, outputs = (table.array for table in self._joined)
        return np.asarray(outputs[section - 1] if section else inputs[0])

    def _new_split(self) -> Pages:
        return Pages((self._groups, *self._shape[:2], self._width))

    def _parts(self, section: int, top: int, rows: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """Each group's columns of `rows`, beside the same cells of the split table."""
        columns = (rows[:, g * self._width : (g + 1) * self._width] for g in range(self._groups))
        return [
            (some, group[section, top : top + len(rows), : some.shape[1]])
            for some, group in zip(columns, self._split.array, strict=True)
        ]

    def _write(self, section: int, top: int, rows: np.ndarray) -> None:
        for columns, part in self._parts(section, top, rows):
            part[...] = columns

    def _in_blocks(
        self,
        move: Callable[[int, int, int], None],
        release: Callable[[int, int], None] = lambda *_: None,
    ) -> None:
        """Call `move(section, top, end)` over all rows, and `release(section, end)` behind it."""
        sections, size, vector_size = self._shape
        height = max(_BLOCK // vector_size, 1)
        for section in range(sections):
            for top in range(0, size, _BLOCKS * height):
                end = min(top + _BLOCKS * height, size)
                tops = range(top, end, height)
                list(self._pool.map(move, [section] * len(tops), tops, [*tops[1:], end]))
                release(section, end)
