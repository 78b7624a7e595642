"""Counts that threads share. Each is a span of `COUNTER` int64, to have lines of its own."""

import sys
from typing import Any

from numba import types
from numba.extending import intrinsic

from cbowkit.engines.cpu.machine.spans import I64, View, operation

COUNTER = 16
_SLEEP, SHORTEST = ("Sleep", 1) if sys.platform == "win32" else ("usleep", 50)
sleep = types.ExternalFunction(_SLEEP, types.void(types.uint32))


@intrinsic
def publish(_: Any, counter: Any, count: Any) -> Any:
    """Store a count. A thread that reads it also sees all that this one wrote before."""

    def emit(builder: Any, counter: View, count: Any) -> None:
        builder.store_atomic(count, counter.pointer(I64(0)), "release", 8)

    return operation(types.void, [counter, types.int64], emit)


@intrinsic
def read(_: Any, counter: Any) -> Any:
    def emit(builder: Any, counter: View) -> Any:
        return builder.load_atomic(counter.pointer(I64(0)), "acquire", 8)

    return operation(types.int64, [counter], emit)


@intrinsic
def take_number(_: Any, counter: Any) -> Any:
    """Add one, and return the count as it was. No two threads get the same."""

    def emit(builder: Any, counter: View) -> Any:
        return builder.atomic_rmw("add", counter.pointer(I64(0)), I64(1), "monotonic")

    return operation(types.int64, [counter], emit)
