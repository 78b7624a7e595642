"""CuPy, on a GPU."""

import functools
import math
import warnings
from contextlib import AbstractContextManager
from typing import Any

import array_api_compat.cupy
import cupy
import numpy as np
from cupyx import jit

from cbowkit.backend.protocol import Array, Backend, Function

_BLOCK = 256  # threads


def rawkernel(function: Function) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # rawkernel calls itself experimental
        return jit.rawkernel()(function)


def launch(kernel: Any, threads: int, *arguments: Any) -> None:
    flat = [x.ravel() if isinstance(x, cupy.ndarray) else np.int64(x) for x in arguments]
    kernel((-(-threads // _BLOCK),), (_BLOCK,), tuple(flat))


_sum_of_squares = cupy.ReductionKernel(
    "T x", "T total", "x * x", "a + b", "total = a", "0", "sum_of_squares"
)


@functools.cache
def _neighbours_kernel(window: int, one_row: bool) -> Any:
    slots = 2 * window

    def neighbours(sequence: Array, out: Array, count: int, size: int) -> None:
        first = cupy.uint64(jit.blockIdx.x) * cupy.uint64(8 * _BLOCK) + jit.threadIdx.x
        for part in jit.range(8, unroll=True):
            cell = first + cupy.uint64(part * _BLOCK)
            if cell < cupy.uint64(size):
                item = cell // cupy.uint64(slots)
                slot = cell - item * cupy.uint64(slots)
                if not one_row:
                    item += item // cupy.uint64(count) * cupy.uint64(slots)
                out[cell] = sequence[item + slot + cupy.uint64(slot >= cupy.uint64(window))]

    return rawkernel(neighbours)


class CupyBackend(Backend):
    engine = "cuda"

    def __init__(self) -> None:
        super().__init__(array_api_compat.cupy)

    def is_on_cpu(self, x: Array) -> bool:
        return False

    def capacity(self, x: Array) -> int:
        return int(x.device.mem_info[0] + cupy.get_default_memory_pool().free_bytes())

    def current(self, x: Array) -> AbstractContextManager[Any]:
        device: AbstractContextManager[Any] = x.device
        return device

    def to_numpy(self, x: Array) -> np.ndarray:
        return np.asarray(x.get())

    def fused(self, function: Function) -> Function:
        fuse = cupy.fuse(kernel_name=function.__name__.strip("_"))
        kernel: Function = fuse(lambda *arrays: function(cupy, *arrays))
        return kernel

    def squared_lengths(self, vectors: Array) -> Array:
        # CuPy has no vecdot, and the one that stands in for it copies its input.
        return _sum_of_squares(vectors, axis=-1, keepdims=True)

    def _neighbours(self, sequence: Array, window: int, shape: tuple[int, ...]) -> Array:
        out = cupy.empty(shape, sequence.dtype)
        kernel = _neighbours_kernel(window, math.prod(shape[:-2]) == 1)
        launch(kernel, -(-out.size // 8), sequence, out, shape[-2], out.size)
        return out

    def one_hot(self, ids: Array, width: int, dtype: Any) -> Array:
        return self._marked(cupy.zeros(ids.size * width, dtype), ids, width)

    def _add_rows(self, table: Array, ids: Array, values: Array) -> Array:
        cupy.add.at(table, ids, values)
        return table


CUPY = CupyBackend()
