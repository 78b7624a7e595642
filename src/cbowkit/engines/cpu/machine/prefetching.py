"""Asking for memory before it is needed. What is asked for need not exist."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cbowkit.engines.cpu.machine.loops import loop
from cbowkit.engines.cpu.machine.spans import I32, I64, View, operation

LINE = 64  # bytes in a line of the cache
_NEAREST, _SECOND = 3, 2  # LLVM's names for two levels of the cache


def _fetch(builder: Any, address: Any, to_write: bool, level: int) -> None:
    kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, I32(int(to_write)), I32(level), I32(1)])


def _item_fetcher(level: int) -> Any:
    @intrinsic
    def fetch(_: Any, span: Any, index: Any) -> Any:
        """Ask for the line that holds one item."""

        def emit(builder: Any, view: View, index: Any) -> None:
            _fetch(builder, view.address(index), False, level)

        return operation(types.void, [span, types.intp], emit)

    return fetch


def _range_fetcher(to_write: bool) -> Any:
    @intrinsic
    def fetch(_: Any, span: Any, first: Any, count: Any) -> Any:
        """Ask for `count` items of a span's first axis."""

        def emit(builder: Any, view: View, first: Any, count: Any) -> None:
            start, end = view.address(first), view.address(builder.add(first, count))
            size = builder.sub(builder.ptrtoint(end, I64), builder.ptrtoint(start, I64))
            with loop(builder, builder.udiv(builder.add(size, I64(LINE - 1)), I64(LINE))) as line:
                address = builder.gep(start, [builder.mul(line, I64(LINE))])
                _fetch(builder, address, to_write, _NEAREST)

        return operation(types.void, [span, types.intp, types.intp], emit)

    return fetch


prefetch_item, prefetch_far = _item_fetcher(_NEAREST), _item_fetcher(_SECOND)
prefetch, prefetch_to_write = _range_fetcher(to_write=False), _range_fetcher(to_write=True)
