"""A light array type for compiled code, and the loops that go with it.

Numba's own arrays take several times as long to compile. A `Span` takes whole-number indices and
`[first:]`, and has a length. No index is wrapped, and none is checked unless `NUMBA_BOUNDSCHECK=1`.
"""

import contextlib
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

I32, I64 = ir.IntType(32), ir.IntType(64)
LINE = 64  # bytes in a line of the cache
_SPAN = ir.LiteralStructType([cgutils.voidptr_t, I64, I64.as_pointer()])


class Span(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any, axes: int) -> None:
        self.item, self.axes = item, axes
        super().__init__(f"Span({item}, {axes})")


@register_model(Span)
class _SpanModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, _SPAN)


def fixed_load(builder: Any, words: Any, index: int, kind: Any = I64) -> Any:
    """Load a word that does not change while compiled code runs, so that loops need not repeat it."""
    value = builder.load(builder.bitcast(builder.gep(words, [I64(index)]), kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


class View(NamedTuple):
    """A span, as the code that emits instructions sees it."""

    context: Any
    builder: Any
    kind: Span
    data: Any
    length: Any
    layout: (
        Any  # points to this axis's stride in bytes, then to each later axis's length and stride
    )

    @classmethod
    def of(cls, context: Any, builder: Any, kind: Span, value: Any) -> "View":
        return cls(context, builder, kind, *cgutils.unpack_tuple(builder, value, 3))

    def value(self) -> Any:
        return cgutils.make_anonymous_struct(self.builder, self[3:], _SPAN)

    def _moved(self, index: Any) -> Any:
        if self.kind.axes > 1:
            stride = fixed_load(self.builder, self.layout, 0)
        else:
            stride = I64(self.context.get_abi_sizeof(self.context.get_data_type(self.kind.item)))
        return self.builder.gep(self.data, [self.builder.mul(index, stride)])

    def _checked(self, index: Any) -> Any:
        if numba.config.BOUNDSCHECK:
            cgutils.do_boundscheck(self.context, self.builder, index, self.length)
        return self._moved(index)

    def part(self, index: Any) -> "View":
        """The span at an index of the first axis."""
        kind, builder = Span(self.kind.item, self.kind.axes - 1), self.builder
        length, layout = fixed_load(builder, self.layout, 1), builder.gep(self.layout, [I64(2)])
        return View(self.context, builder, kind, self._checked(index), length, layout)

    def tail(self, first: Any) -> "View":
        if numba.config.BOUNDSCHECK:
            end = self.builder.add(self.length, I64(1))
            cgutils.do_boundscheck(self.context, self.builder, first, end)
        return self._replace(data=self._moved(first), length=self.builder.sub(self.length, first))

    def pointer(self, index: Any) -> Any:
        item = self.context.get_data_type(self.kind.item)
        return self.builder.bitcast(self._checked(index), item.as_pointer())

    def load(self, index: Any) -> Any:
        return self.builder.load(self.pointer(index))

    def store(self, index: Any, value: Any) -> None:
        self.builder.store(value, self.pointer(index))


def operation(result: Any, operands: list[Any], emit: Any) -> Any:
    """An intrinsic's body: `emit(builder, *values)`, with each span as a `View`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        values = [
            View.of(context, builder, kind, value) if isinstance(kind, Span) else value
            for kind, value in zip(operands, values, strict=True)
        ]
        value = emit(builder, *values)
        return context.get_dummy_value() if result is types.void else value

    return result(*operands), generate


def _descend(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[View, Any]:
    """The view that all but the last of the indices choose, and the last index."""
    view, pairs = View.of(context, builder, kinds[0], values[0]), [(values[1], kinds[1])]
    if isinstance(kinds[1], types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True))
    *outer, last = (context.cast(builder, value, kind, types.intp) for value, kind in pairs)
    for index in outer:
        view = view.part(index)
    return view, last


@type_callable(operator.getitem)
def _type_getitem(_: Any) -> Any:
    def result(span: Any, index: Any) -> Any:
        if not isinstance(span, Span):
            return None
        if isinstance(index, types.SliceType):
            return span
        axes = span.axes - (len(index) if isinstance(index, types.BaseTuple) else 1)
        return Span(span.item, axes) if axes else span.item

    return result


@lower_builtin(operator.getitem, Span, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if isinstance(signature.args[1], types.SliceType):
        view = View.of(context, builder, signature.args[0], values[0])
        return view.tail(builder.extract_value(values[1], 0)).value()
    view, last = _descend(context, builder, signature.args, values)
    return view.part(last).value() if view.kind.axes > 1 else view.load(last)


@type_callable(operator.setitem)
def _type_setitem(_: Any) -> Any:
    return lambda span, index, value: types.void if isinstance(span, Span) else None


@lower_builtin(operator.setitem, Span, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view, last = _descend(context, builder, signature.args, values)
    view.store(last, context.cast(builder, values[2], signature.args[2], view.kind.item))
    return context.get_dummy_value()


@type_callable(len)
def _type_len(_: Any) -> Any:
    return lambda span: types.intp if isinstance(span, Span) else None


@lower_builtin(len, Span)
def _len(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return View.of(context, builder, signature.args[0], values[0]).length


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


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _prefetcher(to_write: bool) -> Any:
    @intrinsic
    def fetch(_: Any, span: Any, count: Any) -> Any:
        """Ask for the first `count` items of a span's first axis, which need not exist."""

        def emit(builder: Any, view: View, count: Any) -> None:
            ends = (builder.ptrtoint(end, I64) for end in (view._moved(count), view.data))
            size = builder.add(builder.sub(*ends), I64(LINE - 1))
            with loop(builder, builder.lshr(size, I64(6))) as line:
                address = builder.gep(view.data, [builder.mul(line, I64(LINE))])
                hints = I32(int(to_write)), I32(3), I32(1)
                call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

        return operation(types.void, [span, types.intp], emit)

    return fetch


prefetch, prefetch_to_write = _prefetcher(to_write=False), _prefetcher(to_write=True)
