"""Arithmetic on vectors of 16 floats, singly and `FEW` at a time, in registers.

A dot product is summed in parts: eight integers, each of which takes two columns of every vector.
Their total is therefore the same wherever a row is cut.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cbowkit.engines.cpu.machine.loops import loop
from cbowkit.engines.cpu.machine.spans import I32, I64, Span, View, operation

LANES = 16
FEW = 5  # vectors that AVX2's registers hold, with room to compute
VECTOR, PARTS = np.dtype("V64"), np.dtype("V32")  # the items of arrays that hold them
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(I32, LANES // 2)
_FUSED = ("contract",)  # a product and a sum may be one instruction


class Simd(types.Type):  # type: ignore[misc]
    pass


_VECTOR, _PARTS = Simd("Vector"), Simd("Parts")
ITEMS = {VECTOR: _VECTOR, PARTS: _PARTS}


@register_model(Simd)
class _SimdModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Simd) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _VECTOR else _INTS)


def _pick(builder: Any, lanes: Any, first: Any, second: Any = None) -> Any:
    mask = ir.VectorType(I32, len(lanes))(list(lanes))
    return builder.shuffle_vector(first, first if second is None else second, mask)


def _define(function: Any, instruction: str) -> None:
    @type_callable(function)
    def typer(_: Any) -> Any:
        return lambda a, b: _VECTOR if a == b == _VECTOR else None

    @lower_builtin(function, Simd, Simd)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=_FUSED)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _filled(builder: Any, number: Any) -> Any:
    return _pick(builder, [0] * LANES, builder.insert_element(_FLOATS(None), number, I32(0)))


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return operation(_VECTOR, [types.float32], _filled)


def _few(builder: Any, emit: Any, *tuples: Any) -> Any:
    """The tuple of `emit(i, the tuples' items i)`."""
    items = (cgutils.unpack_tuple(builder, values) for values in tuples)
    return cgutils.pack_array(builder, list(map(emit, range(FEW), *items)))


@intrinsic
def few_rows(_: Any, table: Any, ids: Any, count: Any, blank: Any) -> Any:
    """The rows of the first `FEW` ids, with `blank` in the place of any beyond `count`."""

    def emit(builder: Any, table: View, ids: View, count: Any, blank: View) -> Any:
        def row(i: int) -> Any:
            real = table.part(builder.zext(ids.load(I64(i)), I64))
            data = builder.select(builder.icmp_signed("<", I64(i), count), real.data, blank.data)
            return real._replace(data=data).value()

        return _few(builder, row)

    return operation(types.UniTuple(blank, FEW), [table, ids, types.intp, blank], emit)


@intrinsic
def few_vectors(_: Any, rows: Any, v: Any) -> Any:
    """Vector `v` of each row."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def vector(_: int, row: Any) -> Any:
            return View.of(context, builder, Span(_VECTOR, 1), row).load(values[1])

        return _few(builder, vector, values[0])

    return types.UniTuple(_VECTOR, FEW)(rows, types.intp), generate


def _add_scaled(builder: Any, total: Any, number: Any, vector: Any) -> Any:
    product = builder.fmul(_filled(builder, number), vector, flags=_FUSED)
    return builder.fadd(total, product, flags=_FUSED)


@intrinsic
def add_weighted(_: Any, total: Any, weights: Any, step: Any, vectors: Any) -> Any:
    """`total` + Σ `weights[i * step]` × `vectors[i]`."""

    def emit(builder: Any, total: Any, weights: View, step: Any, vectors: Any) -> Any:
        for i, vector in enumerate(cgutils.unpack_tuple(builder, vectors)):
            total = _add_scaled(builder, total, weights.load(builder.mul(I64(i), step)), vector)
        return total

    return operation(_VECTOR, [total, weights, types.intp, vectors], emit)


@intrinsic
def add_to_each(_: Any, totals: Any, weights: Any, step: Any, vector: Any) -> Any:
    """Each `totals[i]` + `weights[i * step]` × `vector`."""

    def emit(builder: Any, totals: Any, weights: View, step: Any, vector: Any) -> Any:
        def added(i: int, total: Any) -> Any:
            return _add_scaled(builder, total, weights.load(builder.mul(I64(i), step)), vector)

        return _few(builder, added, totals)

    return operation(totals, [totals, weights, types.intp, vector], emit)


@intrinsic
def no_parts(_: Any) -> Any:
    return operation(_PARTS, [], lambda _: _INTS(None))


@intrinsic
def add_dot(_: Any, parts: Any, a: Any, b: Any) -> Any:
    """`parts`, with the products of `a` and `b` added as whole numbers.

    `parts` and `b` may both be tuples of `FEW`.
    """

    def added(builder: Any, parts: Any, a: Any, b: Any) -> Any:
        low, high = (
            builder.fmul(_pick(builder, half, a), _pick(builder, half, b), flags=_FUSED)
            for half in (range(LANES // 2), range(LANES // 2, LANES))
        )
        return builder.add(parts, builder.fptosi(builder.fadd(low, high, flags=_FUSED), _INTS))

    def each_added(builder: Any, parts: Any, a: Any, b: Any) -> Any:
        return _few(builder, lambda _, some, one: added(builder, some, a, one), parts, b)

    return operation(parts, [parts, a, b], added if parts == _PARTS else each_added)


# A transposition in three rounds. Only the last crosses the halves of a register, which is slower.
_ROUNDS = (
    ((0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
    ((0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
    ((0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
)


@intrinsic
def sum_parts(_: Any, sums: Any, items: Any, count: Any) -> Any:
    """`sums[i]` = the total of `items[i]`, for `count` items rounded up to 16, and at least 16."""

    def emit(builder: Any, sums: View, items: View, count: Any) -> None:
        with loop(builder, builder.lshr(builder.add(count, I64(LANES - 1)), I64(4))) as turn:
            first = builder.mul(turn, I64(LANES))
            level = [items.load(builder.add(first, I64(i))) for i in range(LANES)]
            for picks in _ROUNDS:
                level = [
                    builder.add(*(_pick(builder, lanes, a, b) for lanes in picks))
                    for a, b in zip(level[::2], level[1::2], strict=True)
                ]
            totals = _pick(builder, range(LANES), *level)
            sums.pointer(builder.add(first, I64(LANES - 1)))  # for the check of bounds
            builder.store(totals, builder.bitcast(sums.pointer(first), totals.type.as_pointer()), 4)

    return operation(types.void, [sums, items, types.intp], emit)
