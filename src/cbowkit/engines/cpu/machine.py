"""Machine operations that Numba does not expose: rows held in registers, prefetch and atomics.

A `Row` is up to eight vectors of 16 floats. Its length is that of the tuple `lanes`, which is
part of the type, so Numba compiles and caches code for each length. Indices into the flat
arrays are never wrapped, and are checked only under `NUMBA_BOUNDSCHECK=1`.
"""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from cbowkit.engines.cpu.compiling import inner

LANES = 16
MAX_VECTORS = 8
PARTS = LANES // 2
_F32, _I32, _I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FLOATS, _INTS = ir.VectorType(_F32, LANES), ir.VectorType(_I32, LANES)


class Row(types.Type):  # type: ignore[misc]
    def __init__(self, vectors: int) -> None:
        self.vectors = vectors
        super().__init__(f"Row{vectors}")


@register_model(Row)
class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, ir.ArrayType(_FLOATS, row.vectors))


class _Memory(NamedTuple):
    """An array, as an intrinsic sees it."""

    data: Any
    size: Any
    context: Any

    def at(self, builder: Any, index: Any, count: int = 1) -> Any:
        """A pointer to `count` elements from `index` on."""
        if numba.config.BOUNDSCHECK:
            for end in (index, builder.add(index, _I64(count - 1))):
                cgutils.do_boundscheck(self.context, builder, end, self.size)
        return builder.gep(self.data, [index])


def _emit(result: Any, operands: list[Any], emit: Callable[..., Any]) -> Any:
    """An intrinsic's body: `emit(builder, *values)`, with each array as `_Memory`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def memory(kind: Any, value: Any) -> _Memory:
            array = context.make_array(kind)(context, builder, value)
            return _Memory(array.data, array.nitems, context)

        values = [
            memory(kind, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(operands, values, strict=True)
        ]
        value = emit(builder, *values)
        return context.get_dummy_value() if result is types.void else value

    return result(*operands), generate


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _pick(builder: Any, lanes: Any, first: Any, second: Any = None) -> Any:
    mask = ir.VectorType(_I32, len(lanes))(list(lanes))
    return builder.shuffle_vector(first, first if second is None else second, mask)


def _vectors(
    builder: Any, memory: _Memory, index: Any, count: int, lanes: int = LANES
) -> list[Any]:
    """Pointers to `count` vectors, from element `index` on."""
    first = memory.at(builder, index, count * lanes)
    first = builder.bitcast(first, ir.VectorType(first.type.pointee, lanes).as_pointer())
    return [builder.gep(first, [_I64(i)]) for i in range(count)]


def _item(builder: Any, memory: _Memory, index: Any, vectors: int = 1) -> list[Any]:
    """Pointers to the vectors of item `index`, in an array seen as items of so many vectors."""
    return _vectors(builder, memory, builder.mul(index, _I64(vectors * LANES)), vectors)


def _each(builder: Any, emit: Callable[..., Any], *rows: Any) -> list[Any]:
    """Apply `emit` to the rows' first vectors, then to their second, and so on."""
    return list(map(emit, *(cgutils.unpack_tuple(builder, row) for row in rows)))


@intrinsic
def load(_: Any, lanes: Any, array: Any, index: Any) -> Any:
    def emit(builder: Any, _: Any, data: Any, index: Any) -> Any:
        places = _item(builder, data, index, len(lanes))
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return _emit(Row(len(lanes)), [lanes, array, types.intp], emit)


@intrinsic
def store(_: Any, array: Any, index: Any, row: Any) -> Any:
    def emit(builder: Any, data: Any, index: Any, value: Any) -> None:
        for i, place in enumerate(_item(builder, data, index, row.vectors)):
            builder.store(builder.extract_value(value, i), place, align=4)

    return _emit(types.void, [array, types.intp, row], emit)


def _prefetcher(to_write: bool) -> Any:
    @intrinsic
    def fetch(_: Any, lanes: Any, array: Any, index: Any) -> Any:
        def emit(builder: Any, _: Any, data: Any, index: Any) -> None:
            lines = builder.bitcast(data.data, _FLOATS.as_pointer())  # any address may be asked for
            first = builder.gep(lines, [builder.mul(index, _I64(len(lanes)))])
            for i in range(len(lanes)):
                address = builder.bitcast(builder.gep(first, [_I64(i)]), cgutils.voidptr_t)
                hints = _I32(int(to_write)), _I32(3), _I32(1)
                _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

        return _emit(types.void, [lanes, array, types.intp], emit)

    return fetch


prefetch, prefetch_to_write = _prefetcher(to_write=False), _prefetcher(to_write=True)


@inner(forceinline=True)
def prefetch_part(array: Any, number: int, size: int, to_write: bool) -> None:
    """Ask for part `number` of an array seen as parts of `size` elements."""
    size *= array.itemsize
    for line in range(number * size >> 6, ((number + 1) * size + 63) >> 6):
        if to_write:
            prefetch_to_write((0,), array, line)
        else:
            prefetch((0,), array, line)


@intrinsic
def filled(_: Any, lanes: Any, number: Any) -> Any:
    def emit(builder: Any, _: Any, value: Any) -> Any:
        vector = _pick(builder, [0] * LANES, builder.insert_element(_FLOATS(None), value, _I32(0)))
        return cgutils.pack_array(builder, [vector] * len(lanes))

    return _emit(Row(len(lanes)), [lanes, types.float32], emit)


def _overload_arithmetic(operation: Any, instruction: str) -> None:
    def emit(builder: Any, *rows: Any) -> Any:
        return cgutils.pack_array(builder, _each(builder, getattr(builder, instruction), *rows))

    @intrinsic
    def compute(_: Any, a: Any, b: Any) -> Any:
        return _emit(a, [a, b], emit)

    @overload(operation, jit_options={"_nrt": False, "forceinline": True})
    def on_rows(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: compute(a, b)) if isinstance(a, Row) and a == b else None


_overload_arithmetic(operator.add, "fadd")
_overload_arithmetic(operator.sub, "fsub")
_overload_arithmetic(operator.mul, "fmul")


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(builder: Any, *rows: Any) -> Any:
        fused = functools.partial(_call, builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS)
        return cgutils.pack_array(builder, _each(builder, fused, *rows))

    return _emit(a, [a, b, c], emit)


@intrinsic
def store_whole_parts(_: Any, array: Any, index: Any, row: Any) -> Any:
    """Cut a row's floats to int32, and store `PARTS` partial sums of them as item `index`."""

    def emit(builder: Any, data: Any, index: Any, value: Any) -> None:
        parts = _each(builder, lambda vector: builder.fptosi(vector, _INTS), value)
        total = functools.reduce(builder.add, parts)
        halves = (_pick(builder, range(half, half + PARTS), total) for half in (0, PARTS))
        builder.store(builder.add(*halves), *_parts(builder, data, index, 1), align=4)

    return _emit(types.void, [array, types.intp, row], emit)


def _parts(builder: Any, memory: _Memory, index: Any, count: int) -> list[Any]:
    """Pointers to `count` items of `PARTS` integers, from item `index` on."""
    return _vectors(builder, memory, builder.mul(index, _I64(PARTS)), count, PARTS)


# A transposition in three rounds. Only the last crosses the halves of a register, which is slower.
_ROUNDS = (
    ((0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
    ((0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
    ((0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
)


@intrinsic
def sum_items(_: Any, items: Any, first: Any, sums: Any, at: Any) -> Any:
    """Write the sums of 16 items of `PARTS` integers, from item `first`, to `sums[at:]`."""

    def emit(builder: Any, items: Any, first: Any, sums: Any, at: Any) -> None:
        level = [builder.load(item, align=4) for item in _parts(builder, items, first, LANES)]
        for picks in _ROUNDS:
            level = [
                builder.add(*(_pick(builder, lanes, a, b) for lanes in picks))
                for a, b in zip(level[::2], level[1::2], strict=True)
            ]
        builder.store(
            _pick(builder, range(LANES), *level), *_vectors(builder, sums, at, 1), align=4
        )

    return _emit(types.void, [items, types.intp, sums, types.intp], emit)


@intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        return builder.bitcast(builder.shl(builder.add(value, _I32(127)), _I32(23)), _F32)

    return _emit(types.float32, [types.int32], emit)


@intrinsic
def publish(_: Any, array: Any, index: Any, count: Any) -> Any:
    """Store an int64. A thread that reads it also sees all that this one wrote before."""

    def emit(builder: Any, data: Any, index: Any, value: Any) -> None:
        builder.store_atomic(value, data.at(builder, index), "release", 8)

    return _emit(types.void, [array, types.intp, types.int64], emit)


@intrinsic
def read_published(_: Any, array: Any, index: Any) -> Any:
    def emit(builder: Any, data: Any, index: Any) -> Any:
        return builder.load_atomic(data.at(builder, index), "acquire", 8)

    return _emit(types.int64, [array, types.intp], emit)


_SLEEP, _BRIEFLY = ("Sleep", 1) if sys.platform == "win32" else ("usleep", 50)
_sleep = types.ExternalFunction(_SLEEP, types.void(types.uint32))


@inner
def nap() -> None:
    """Give up the core for the shortest time that the system offers."""
    _sleep(numba.uint32(_BRIEFLY))
