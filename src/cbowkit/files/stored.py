"""An array that stays in its file."""

import array
import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import numpy as np
import xxhash

from cbowkit.files.opened import OpenFile

_BLOCK = 2**16  # bytes that have one checksum
_READ = 2**20  # bytes read at a time, so that they are checked while in the cache


class _Checksums:
    """Those of each block of a run of bytes, and of the whole."""

    def __init__(self) -> None:
        self.size, self.whole, self.blocks = 0, xxhash.xxh3_64(), array.array("Q")
        self._last = xxhash.xxh3_64()

    def add(self, data: memoryview) -> None:
        self.whole.update(data)
        while data.nbytes:
            used = self.size % _BLOCK
            if not used:
                self._last.reset()
                self.blocks.append(0)
            part, data = data[: _BLOCK - used], data[_BLOCK - used :]
            self._last.update(part)
            self.blocks[-1] = self._last.intdigest()
            self.size += part.nbytes


class StoredArray:
    """An array in a file that is held open, which is read by slices of its first axis.

    Each read is checked against the checksums of the first pass, so a file that is overwritten or
    cut gives an error, never wrong values. One that is renamed over or removed stays readable.
    `digest` is the `checksum` of the whole array. A pickle holds the values, never the file's name.
    """

    def __init__(
        self,
        file: OpenFile,
        offset: int,
        dtype: Any,
        shape: Iterable[int],
        checksums: _Checksums | None = None,
    ) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.shape = tuple(shape)
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        self._file, self._offset, self._is_temporary = file, offset, checksums is not None
        if checksums is None:
            checksums, buffer = _Checksums(), np.empty(min(_READ, self.nbytes), np.uint8)
            for at in range(0, self.nbytes, _READ):
                file.read_into(part := buffer[: self.nbytes - at], offset + at)
                checksums.add(part.data)
        self.digest, self._checksums = checksums.whole.hexdigest(), checksums.blocks

    @classmethod
    def temporary(cls, parts: Iterable[np.ndarray], dtype: Any, row: tuple[int, ...] = ()) -> Self:
        """Join `parts`, whose rows have the shape `row`, in a temporary file.

        The file has no name, so it goes with the process, however that ends.
        """
        checksums, length = _Checksums(), 0
        with ExitStack() as stack:
            with _naming_the_temporary_folder():
                file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            for part in parts:
                data = np.ascontiguousarray(part, dtype).reshape(-1).view(np.uint8).data
                checksums.add(data)
                length += len(part)
                with _naming_the_temporary_folder():
                    while data.nbytes:
                        data = data[file.write(data) :]
            return cls(OpenFile(file, _temporary_name()), 0, dtype, (length, *row), checksums)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"StoredArray(shape={self.shape}, dtype={self.dtype})"

    def __getitem__(self, rows: slice) -> np.ndarray:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError(f"a stored array is read by slices such as [2:5], got {rows!r}")
        file, (start, stop, _) = self._file, rows.indices(len(self))
        if stop <= start:
            return np.empty((0, *self.shape[1:]), self.dtype)
        low, high = (row * (self.nbytes // len(self)) for row in (start, stop))
        first = low - low % _BLOCK
        data = np.empty(min(high + -high % _BLOCK, self.nbytes) - first, np.uint8)
        view = data.data
        for at in range(0, len(data), _BLOCK):
            if at % _READ == 0:
                file.read_into(data[at : at + _READ], self._offset + first + at)
            found = xxhash.xxh3_64_intdigest(view[at : at + _BLOCK])
            if found != self._checksums[(first + at) // _BLOCK]:
                raise file.changed()
        values = data[low - first : high - first].view(self.dtype)
        return values.reshape(stop - start, *self.shape[1:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a stored array is in a file, so reading it makes a copy")
        return np.asarray(self[:], dtype)

    def mapped(self) -> np.ndarray:
        """A read-only mapping that nothing can change: of a temporary copy, for a named file."""
        if not self._is_temporary:
            height = max(_READ * len(self) // max(self.nbytes, 1), 1)
            parts = (self[top : top + height] for top in range(0, len(self), height))
            return self.temporary(parts, self.dtype, self.shape[1:]).mapped()
        return self._file.mapped(0, self.nbytes).view(self.dtype).reshape(self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        values = self.mapped() if self._is_temporary else self[:]
        return self.temporary, ([values], self.dtype, self.shape[1:])

    def __deepcopy__(self, memo: object) -> Self:
        return self  # the values cannot be changed


def _temporary_name() -> str:
    return f"a temporary file in {tempfile.gettempdir()}"


@contextmanager
def _naming_the_temporary_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno,
            f"cannot write {_temporary_name()}: {error.strerror}; make room there, or set TMPDIR "
            "to a folder on a larger disk",
        ) from None
