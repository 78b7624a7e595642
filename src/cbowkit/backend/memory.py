"""Allocating arrays, and refusing those that cannot fit."""

import sys
from typing import Any

import numpy as np

from cbowkit.backend.arrays import Array, is_cupy, is_on_cpu, is_traced

_ALWAYS_FITS = 2**27


def capacity(x: Array) -> int:
    """Bytes that new arrays can take on the device of `x`: free on a GPU, installed on a host."""
    if is_cupy(x):
        import cupy

        return int(x.device.mem_info[0] + cupy.get_default_memory_pool().free_bytes())
    if not is_on_cpu(x):
        stats = x.addressable_shards[0].device.memory_stats()
        return int(stats["bytes_limit"] - stats["bytes_in_use"]) if stats else sys.maxsize
    import psutil

    return int(psutil.virtual_memory().total)


def require_memory(size: int, beside: Array, what: str, remedy: str) -> None:
    """Raise MemoryError if `size` bytes cannot fit on the device of `beside`."""
    # A traced array may be fused away and never take memory.
    if size < _ALWAYS_FITS or is_traced(beside):
        return
    room = capacity(beside)
    if size > room:
        place = "this machine has" if is_on_cpu(beside) else "the GPU has room for"
        raise MemoryError(
            f"{what} would take {size / 2**30:,.1f} GiB, and {place} {room / 2**30:,.1f} GiB; "
            f"{remedy}"
        )


def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros on the host that start on a cache line."""
    memory: np.ndarray = np.zeros(size + 64, dtype)
    return memory[-memory.ctypes.data % 64 // memory.itemsize :][:size]
