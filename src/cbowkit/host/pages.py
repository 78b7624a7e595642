"""Host memory that is aligned, or can be given back to the system a part at a time."""

import contextlib
import math
import mmap
from typing import Any

import numpy as np


class Pages:
    """`array` is float32 zeros that start on a page, and take no memory until they are written."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._memory = mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY)
        self.array: np.ndarray = np.ndarray(shape, np.float32, self._memory)
        self._advise("MADV_HUGEPAGE", 0, len(self._memory))

    def release(self, part: np.ndarray) -> None:
        """Give back the whole pages under a contiguous view of `array`. Its values are lost."""
        offset = part.ctypes.data - self.array.ctypes.data
        first, last = -(-offset // mmap.PAGESIZE), (offset + part.nbytes) // mmap.PAGESIZE
        if first < last:
            self._advise("MADV_DONTNEED", first * mmap.PAGESIZE, (last - first) * mmap.PAGESIZE)

    def _advise(self, advice: str, offset: int, size: int) -> None:
        with contextlib.suppress(AttributeError, OSError):  # not every system takes it
            self._memory.madvise(getattr(mmap, advice), offset, size)


def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros on the host that start on a cache line."""
    memory: np.ndarray = np.zeros(size + 64, dtype)
    return memory[-memory.ctypes.data % 64 // memory.itemsize :][:size]
