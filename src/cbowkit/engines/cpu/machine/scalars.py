"""Operations on single numbers, in a form that LLVM can vectorise."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cbowkit.engines.cpu.machine.spans import I32, operation


@intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        return builder.bitcast(builder.shl(builder.add(value, I32(127)), I32(23)), ir.FloatType())

    return operation(types.float32, [types.int32], emit)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """`max` of two floats or two signed integers, which takes far less time to compile."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        compare = builder.fcmp_ordered if isinstance(a, types.Float) else builder.icmp_signed
        return builder.select(compare(">", x, y), x, y)

    return operation(a, [a, a], emit)
