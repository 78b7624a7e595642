"""Loops that LLVM leaves as they are written. Unrolling short ones would only slow them."""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model

from cbowkit.engines.cpu.machine.spans import I64, operation


def _unforeseen(builder: Any, number: Any) -> Any:
    """The same number, but LLVM cannot tell, and so leaves a loop over it as it is."""
    return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [number], False)


@contextlib.contextmanager
def loop(builder: Any, count: Any) -> Iterator[Any]:
    """Emit a loop that runs `count` times, and at least once. Yields its index."""
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(I64)
    yield index
    following, after = (
        _unforeseen(builder, builder.add(index, I64(1))),
        builder.append_basic_block(),
    )
    index.add_incoming(I64(0), before)
    index.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_signed("<", following, count), body, after)
    builder.position_at_end(after)


class _Counter(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Counter", types.intp)


@register_model(_Counter)
class _CounterModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, counter: _Counter) -> None:
        super().__init__(manager, counter, ir.LiteralStructType([I64.as_pointer(), I64]))


@intrinsic
def each(_: Any, count: Any) -> Any:
    """`range(count)`, for a loop that would gain nothing from being unrolled or vectorised."""

    def emit(builder: Any, count: Any) -> Any:
        index = cgutils.alloca_once_value(builder, I64(0))
        return cgutils.make_anonymous_struct(builder, [index, count])

    return operation(_Counter(), [types.intp], emit)


@lower_builtin("iternext", _Counter)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _count(_: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    place, count = cgutils.unpack_tuple(builder, values[0], 2)
    index = builder.load(place)
    result.set_valid(builder.icmp_signed("<", index, count))
    result.yield_(index)
    builder.store(_unforeseen(builder, builder.add(index, I64(1))), place)
