"""Allocating arrays, and refusing those that cannot fit."""

import sys
from typing import Any, NamedTuple

import numpy as np

from cbowkit.backend import allowance
from cbowkit.backend.arrays import Array, is_cupy, is_on_cpu, is_traced

_ALWAYS_FITS = 2**27


class Need(NamedTuple):
    """Memory that is about to be asked for."""

    size: int  # bytes
    what: str
    remedy: str


def capacity(x: Array) -> int:
    """Bytes that new arrays can take on the device of `x`."""
    if is_cupy(x):
        import cupy

        return int(x.device.mem_info[0] + cupy.get_default_memory_pool().free_bytes())
    if not is_on_cpu(x):
        stats = x.addressable_shards[0].device.memory_stats()
        return int(stats["bytes_limit"] - stats["bytes_in_use"]) if stats else sys.maxsize
    return allowance.free_memory()


def require_memory(beside: Array, *needs: Need, unused: int = 0) -> None:
    """Raise MemoryError, naming the largest of `needs`, if they cannot all fit on the device of
    `beside`. `unused` bytes are reserved but never filled, which counts only under `ulimit`."""
    size = sum(need.size for need in needs)
    # A traced array may be fused away and never take memory.
    if size < _ALWAYS_FITS or is_traced(beside):
        return
    on_cpu = is_on_cpu(beside)
    room = min(capacity(beside), allowance.free_addresses() - unused if on_cpu else sys.maxsize)
    if size > room:
        largest = max(needs)
        in_all = f", of {_shown(size)} in all" if len(needs) > 1 else ""
        raise MemoryError(
            f"{largest.what} would take {_shown(largest.size)}{in_all}, and "
            f"{'this process' if on_cpu else 'the GPU'} has room for {_shown(max(room, 0))}; "
            f"{largest.remedy}"
        )


def _shown(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros on the host that start on a cache line."""
    memory: np.ndarray = np.zeros(size + 64, dtype)
    return memory[-memory.ctypes.data % 64 // memory.itemsize :][:size]
