"""Reading a .npy file in parts, without mapping it."""

import math
from pathlib import Path

import numpy as np

from cbowkit.files.opened import OpenFile

_SHORT = 2**14  # bytes that take about as long to read as a single value
_READ = 2**20


class NpyFile:
    """A .npy file that is held open. It is an error if it changes between reads."""

    def __init__(self, path: Path) -> None:
        formats = np.lib.format
        with path.open("rb", buffering=0) as raw:
            old = formats.read_magic(raw) == (1, 0)
            header = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(raw)
            self._start, self._file = raw.tell(), OpenFile(raw, path)
        self.shape, self._by_columns, self.dtype = header
        self.ndim, self._stamp = len(self.shape), self._current_stamp()
        if self.dtype.hasobject:
            raise ValueError("it holds Python objects")
        size = self._start + math.prod(self.shape) * self.dtype.itemsize
        if min(self.shape, default=0) < 0 or self._stamp[0] < size:
            raise ValueError(f"it has {self._stamp[0]:,} bytes and should have {size:,}")

    def read(self, rows: slice, columns: slice) -> np.ndarray:
        """Part of a 2-D array, or of a 1-D one taken as a row. The slices must lie within it."""
        if self._by_columns and self.ndim == 2:
            part = self._runs(columns, rows, self.shape[0]).T
        else:
            part = self._runs(rows, columns, self.shape[-1])
        if self._current_stamp() != self._stamp:
            raise self._file.changed()
        return part

    def _runs(self, runs: slice, within: slice, length: int) -> np.ndarray:
        """The same part of each of some of the runs of `length` values that the file is made of."""
        part = np.empty((runs.stop - runs.start, within.stop - within.start), self.dtype)
        run = length * self.dtype.itemsize
        if part.shape[1] == length:
            self._fill(part, runs.start * length)
        elif run > _SHORT:
            for number, values in enumerate(part, runs.start):
                self._fill(values, number * length + within.start)
        else:
            for top in range(0, len(part), _READ // run):
                some = part[top : top + _READ // run]
                whole = np.empty((len(some), length), self.dtype)
                self._fill(whole, (runs.start + top) * length)
                some[...] = whole[:, within]
        return part

    def _fill(self, values: np.ndarray, first: int) -> None:
        offset = self._start + first * self.dtype.itemsize
        self._file.read_into(values.reshape(-1).view(np.uint8), offset)

    def _current_stamp(self) -> tuple[int, int]:
        status = self._file.status()
        return status.st_size, status.st_mtime_ns
