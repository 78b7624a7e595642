"""Arithmetic on vectors of 16 floats, which Numba does not expose, and the row primitives.

A row is a span of `width` vectors. A dot product is summed in `Parts`: eight integers, each of
which takes two columns of every vector. Their total is therefore the same wherever a row is cut.
"""

import functools
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from cbowkit.engines.cpu.spans import I32, I64, View, loop, operation

LANES = 16
FEW = 5  # rows that a dot product takes at once, with a register for each
SCORE_UNIT = 2.0**21  # a score of 1 in fixed point, so scores lie within ±1024
VECTOR, PARTS = np.dtype("V64"), np.dtype("V32")
_F32 = ir.FloatType()
_FLOATS, _INTS = ir.VectorType(_F32, LANES), ir.VectorType(I32, LANES // 2)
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


def _filled(builder: Any, number: Any) -> Any:
    return _pick(builder, [0] * LANES, builder.insert_element(_FLOATS(None), number, I32(0)))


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


@intrinsic
def filled(_: Any, number: Any) -> Any:
    return operation(_VECTOR, [types.float32], _filled)


@intrinsic
def no_parts(_: Any) -> Any:
    return operation(_PARTS, [], lambda _: _INTS(None))


def _add_products(builder: Any, parts: Any, a: Any, b: Any) -> Any:
    halves = range(LANES // 2), range(LANES // 2, LANES)
    low, high = (
        builder.fmul(*(_pick(builder, h, x) for x in (a, b)), flags=_FUSED) for h in halves
    )
    return builder.add(parts, builder.fptosi(builder.fadd(low, high, flags=_FUSED), _INTS))


@intrinsic
def add_products(_: Any, parts: Any, a: Any, b: Any) -> Any:
    """`parts`, with the products of two vectors added as whole numbers."""
    return operation(_PARTS, [_PARTS, _VECTOR, _VECTOR], _add_products)


def _rows(builder: Any, table: View, ids: View, count: int) -> list[View]:
    return [table.part(builder.zext(ids.load(I64(i)), I64)) for i in range(count)]


@intrinsic
def dot_rows(_: Any, out: Any, step: Any, h: Any, table: Any, ids: Any, width: Any) -> Any:
    """`out[i * step]` = the parts of `h` · `table[ids[i]]` in fixed point, for `FEW` ids."""

    def emit(
        builder: Any, out: View, step: Any, h: View, table: View, ids: View, width: Any
    ) -> None:
        rows = _rows(builder, table, ids, FEW)
        sums = [cgutils.alloca_once_value(builder, _INTS(None)) for _ in rows]
        with loop(builder, width) as v:
            scaled = builder.fmul(h.load(v), _FLOATS([SCORE_UNIT] * LANES))
            for row, parts in zip(rows, sums, strict=True):
                builder.store(
                    _add_products(builder, builder.load(parts), scaled, row.load(v)), parts
                )
        for i, parts in enumerate(sums):
            out.store(builder.mul(I64(i), step), builder.load(parts))

    return operation(types.void, [out, types.intp, h, table, ids, types.intp], emit)


def row_adder(count: int) -> Any:
    """An intrinsic that adds a weighted sum of `count` rows."""

    @intrinsic
    def add_rows(
        _: Any, out: Any, keep: Any, base: Any, rate: Any, weights: Any, step: Any, table: Any,
        ids: Any, width: Any,
    ) -> Any:  # fmt: skip
        """`out` = `keep` × `base` + `rate` × Σ `weights[i * step]` × `table[ids[i]]`."""

        def emit(builder: Any, out: View, keep: Any, base: View, rate: Any, *rest: Any) -> None:
            weights, step, table, ids, width = rest
            add, times = (functools.partial(f, flags=_FUSED) for f in (builder.fadd, builder.fmul))
            rows = _rows(builder, table, ids, count)
            numbers = (weights.load(builder.mul(I64(i), step)) for i in range(count))
            keep, rate, *factors = (_filled(builder, x) for x in (keep, rate, *numbers))
            with loop(builder, width) as v:
                terms = [times(f, row.load(v)) for f, row in zip(factors, rows, strict=True)]
                total = functools.reduce(add, terms)
                out.store(v, add(times(keep, base.load(v)), times(rate, total)))

        number, whole = types.float32, types.intp
        operands = [out, number, base, number, weights, whole, table, ids, whole]
        return operation(types.void, operands, emit)

    return add_rows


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


@intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        return builder.bitcast(builder.shl(builder.add(value, I32(127)), I32(23)), _F32)

    return operation(types.float32, [types.int32], emit)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """`max` of two float32 or two int32, which takes far less time to compile."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        compare = builder.fcmp_ordered if isinstance(a, types.Float) else builder.icmp_signed
        return builder.select(compare(">", x, y), x, y)

    return operation(a, [a, a], emit)
