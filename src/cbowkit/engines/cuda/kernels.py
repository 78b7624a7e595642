"""CUDA kernels for the row primitives of the step.

They take C-ordered float32 tables and checked int32 ids. Neighbouring threads take neighbouring
columns, so that each row is read or written as whole cache lines.
"""

import functools
from typing import Any

import cupy
from cupyx import jit

from cbowkit.backend import Array
from cbowkit.backend.cupy import CupyBackend, launch, rawkernel

_HOT, _COPIES = 256, 16  # the first rows of a table, and the copies that their updates go to
_ALL_LANES = 0xFFFFFFFF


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

    return {f.__name__: rawkernel(f) for f in (weighted_sum, dot_rows, scatter_add)}


def _launch_rows(
    name: str, threads: int, count: int, table: Array, ids: Array, *more: Array
) -> None:
    launch(_row_kernels(ids.shape[-1], table.shape[1])[name], threads, table, ids, *more, count)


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


@rawkernel
def _fold(table: Array, copies: Array, each: int, cells: int) -> None:
    cell = jit.grid(1)
    if cell < cells:
        total = cupy.float32(0)
        for copy in range(_COPIES):
            total += copies[copy * each + cell]
        table[cell] += total


@rawkernel
def _tally(totals: Array, ids: Array, hits: Array, count: int) -> None:
    entry = jit.grid(1)
    if entry < count and hits[entry] != 0:
        jit.atomic_add(totals, ids[entry], hits[entry])


@rawkernel
def _look_up(totals: Array, ids: Array, out: Array, count: int) -> None:
    entry = jit.grid(1)
    if entry < count:
        out[entry] = totals[ids[entry]]


class KernelBackend(CupyBackend):
    def weighted_sum(self, table: Array, ids: Array, weights: Array) -> Array:
        out = cupy.empty((len(ids), table.shape[1]), cupy.float32)
        if table.shape[1] % 4 == 0:
            flat = [x.ravel() for x in (table, ids, weights, out)]
            _sum_in_fours(ids.shape[-1], table.shape[1])(*flat, size=out.size // 4)
        else:
            _launch_rows("weighted_sum", len(ids) * 32, len(ids), table, ids, weights, out)
        return out

    def dot_rows(self, table: Array, ids: Array, vectors: Array) -> Array:
        out = cupy.empty(ids.shape, cupy.float32)
        _launch_rows("dot_rows", ids.size * 8, ids.size, table, ids, vectors, out)
        return out

    def squared_lengths(self, vectors: Array) -> Array:
        return self.dot_rows(vectors, cupy.arange(len(vectors), dtype=cupy.int32)[:, None], vectors)

    def scatter_add(
        self, table: Array, ids: Array, weights: Array, vectors: Array, extra: Array = None
    ) -> Array:
        # Atomics on one row take turns, so those of the commonest words go to several copies.
        width, count = table.shape[1], len(ids)
        copies = cupy.zeros((_COPIES, _HOT, width), cupy.float32)
        extra = cupy.zeros_like(vectors) if extra is None else extra
        _launch_rows("scatter_add", count * 32, count, table, ids, weights, vectors, extra, copies)
        cells = min(_HOT, len(table)) * width
        launch(_fold, cells, table, copies, _HOT * width, cells)
        return table

    def count_hits(self, ids: Array, hits: Array, size: int) -> Array:
        totals, out = cupy.zeros(size, cupy.float32), cupy.empty(ids.shape, cupy.float32)
        launch(_tally, ids.size, totals, ids, hits, ids.size)
        launch(_look_up, ids.size, totals, ids, out, ids.size)
        return out
