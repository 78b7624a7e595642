"""CUDA kernels for the primitives in `rows` and for `neighbours`.

The row kernels take C-ordered float32 tables, checked int32 ids and groups of one example.
Neighbouring threads take neighbouring columns, so that each row is read or written as whole cache
lines.
"""

import functools
import math
import warnings
from typing import Any

import cupy
import numpy as np
from cupyx import jit

from cbowkit.backend.arrays import Array

_BLOCK = 256
_HOT, _COPIES = 256, 16  # the first rows of a table, and the copies that their updates go to
_ALL_LANES = 0xFFFFFFFF


def _rawkernel(function: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # rawkernel calls itself experimental
        return jit.rawkernel()(function)


def _launch(kernel: Any, threads: int, *arguments: Any) -> None:
    flat = [x.ravel() if isinstance(x, cupy.ndarray) else np.int64(x) for x in arguments]
    kernel((-(-threads // _BLOCK),), (_BLOCK,), tuple(flat))


@functools.cache
def _row_kernels(slots: int, width: int) -> dict[str, Any]:
    """Kernels for `slots` rows of `width` floats an example. Constant sizes let loops unroll."""
    passes = -(-width // 32)
    unroll = min(slots, 16)

    def weighted_sum(table: Array, ids: Array, weights: Array, out: Array, count: int) -> None:
        example = cupy.int64(jit.grid(1) >> 5)
        lane = cupy.int32(jit.threadIdx.x & 31)
        if example < count:
            for part in jit.range(passes, unroll=4):
                column = part * 32 + lane
                if column < width:
                    total = cupy.float32(0)
                    for slot in jit.range(slots, unroll=unroll):
                        entry = example * slots + slot
                        total += weights[entry] * table[cupy.int64(ids[entry]) * width + column]
                    out[example * width + column] = total

    def dot_rows(table: Array, ids: Array, vectors: Array, out: Array, count: int) -> None:
        entry = cupy.int64(jit.grid(1) >> 3)  # eight lanes for each row
        lane = cupy.int32(jit.threadIdx.x & 7)
        total = cupy.float32(0)
        if entry < count:
            row = cupy.int64(ids[entry]) * width
            own = cupy.int64(cupy.uint32(entry) // cupy.uint32(slots)) * width
            for part in jit.range(passes * 4, unroll=16):
                column = part * 8 + lane
                if column < width:
                    total += table[row + column] * vectors[own + column]
        for level in jit.range(3, unroll=True):
            total += jit.shfl_xor_sync(_ALL_LANES, total, 1 << level)
        if entry < count and lane == 0:
            out[entry] = total

    def scatter_add(
        table: Array,
        ids: Array,
        weights: Array,
        vectors: Array,
        extra: Array,
        copies: Array,
        count: int,
    ) -> None:
        example = cupy.int64(jit.grid(1) >> 5)
        lane = cupy.int32(jit.threadIdx.x & 31)
        if example < count:
            for part in range(passes):
                column = part * 32 + lane
                if column < width:
                    value, more = vectors[example * width + column], extra[example * width + column]
                    for slot in jit.range(slots, unroll=unroll):
                        entry = example * slots + slot
                        change = weights[entry] * value + (more if slot == 0 else cupy.float32(0))
                        row = cupy.int64(ids[entry])
                        if change != 0 and row < _HOT:
                            copy = example & (_COPIES - 1)
                            jit.atomic_add(copies, (copy * _HOT + row) * width + column, change)
                        elif change != 0:
                            jit.atomic_add(table, row * width + column, change)

    return {f.__name__: _rawkernel(f) for f in (weighted_sum, dot_rows, scatter_add)}


def _examples(ids: Array) -> int:
    return math.prod(ids.shape[:-1])


def _run_rows(name: str, threads: int, count: int, table: Array, ids: Array, *more: Array) -> None:
    _launch(_row_kernels(ids.shape[-1], table.shape[1])[name], threads, table, ids, *more, count)


@functools.cache
def _sum_in_fours(slots: int, width: int) -> Any:
    """`weighted_sum` with 16-byte loads, which `cupyx.jit` lacks. It takes a third less time."""
    code = f"""
        const int example = (unsigned)i / {width // 4}, part = (unsigned)i % {width // 4};
        const float4* rows = (const float4*)&table[0] + part;
        float4 s = make_float4(0, 0, 0, 0);
        _Pragma("unroll 16") for (int e = example * {slots}, n = 0; n < {slots}; e++, n++) {{
            const float w = weights[e];
            const float4 v = rows[(size_t)ids[e] * {width // 4}];
            s.x += w * v.x; s.y += w * v.y; s.z += w * v.z; s.w += w * v.w;
        }}
        ((float4*)&out[0])[i] = s;
    """
    inputs = "raw float32 table, raw int32 ids, raw float32 weights"
    return cupy.ElementwiseKernel(inputs, "raw float32 out", code, "sum_in_fours")


def weighted_sum(table: Array, ids: Array, weights: Array) -> Array:
    out, count = cupy.empty((*ids.shape[:-1], 1, table.shape[1]), cupy.float32), _examples(ids)
    if table.shape[1] % 4 == 0:
        flat = [x.ravel() for x in (table, ids, weights, out)]
        _sum_in_fours(ids.shape[-1], table.shape[1])(*flat, size=out.size // 4)
    else:
        _run_rows("weighted_sum", count * 32, count, table, ids, weights, out)
    return out


def dot_rows(table: Array, ids: Array, vectors: Array) -> Array:
    out = cupy.empty((*ids.shape[:-1], 1, ids.shape[-1]), cupy.float32)
    _run_rows("dot_rows", ids.size * 8, ids.size, table, ids, vectors, out)
    return out


# Unlike the row kernels, this reads any order and float type where it lies.
sum_of_squares = cupy.ReductionKernel(
    "T x", "T total", "x * x", "a + b", "total = a", "0", "sum_of_squares"
)


def squared_lengths(vectors: Array) -> Array:
    table = vectors.reshape(-1, vectors.shape[-1])
    each = cupy.arange(len(table), dtype=cupy.int32)[:, None]
    return dot_rows(table, each, table).reshape(*vectors.shape[:-1], 1)


def scatter_add(table: Array, ids: Array, weights: Array, vectors: Array, extra: Array) -> Array:
    # Atomics on one row take turns, so those of the commonest words go to several copies.
    width, count = table.shape[1], _examples(ids)
    copies = cupy.zeros((_COPIES, _HOT, width), cupy.float32)
    _run_rows("scatter_add", count * 32, count, table, ids, weights, vectors, extra, copies)
    cells = min(_HOT, len(table)) * width
    _launch(_fold, cells, table, copies, _HOT * width, cells)
    return table


@_rawkernel
def _fold(table: Array, copies: Array, each: int, cells: int) -> None:
    cell = jit.grid(1)
    if cell < cells:
        total = cupy.float32(0)
        for copy in range(_COPIES):
            total += copies[copy * each + cell]
        table[cell] += total


@_rawkernel
def _tally(totals: Array, ids: Array, weights: Array, per_batch: int, size: int, n: int) -> None:
    entry = jit.grid(1)
    if entry < n and weights[entry] != 0:
        jit.atomic_add(totals, entry // cupy.uint32(per_batch) * size + ids[entry], weights[entry])


@_rawkernel
def _look_up(totals: Array, ids: Array, out: Array, per_batch: int, size: int, n: int) -> None:
    entry = jit.grid(1)
    if entry < n:
        out[entry] = totals[entry // cupy.uint32(per_batch) * size + ids[entry]]


def count_hits(ids: Array, weights: Array, vocab_size: int) -> Array:
    totals = cupy.zeros(len(ids) * vocab_size, cupy.float32)
    out = cupy.empty(ids.shape, cupy.float32)
    sizes = (ids.size // len(ids), vocab_size, ids.size)
    _launch(_tally, ids.size, totals, ids, weights, *sizes)
    _launch(_look_up, ids.size, totals, ids, out, *sizes)
    return out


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

    return _rawkernel(neighbours)


def neighbours(sequence: Array, window: int, shape: tuple[int, ...]) -> Array:
    out = cupy.empty(shape, sequence.dtype)
    kernel = _neighbours_kernel(window, math.prod(shape[:-2]) == 1)
    _launch(kernel, -(-out.size // 8), sequence, out, shape[-2], out.size)
    return out
