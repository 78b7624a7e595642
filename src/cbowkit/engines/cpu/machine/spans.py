"""A light array type for compiled code.

Numba's own arrays take several times as long to compile. A `Span` takes whole-number indices and
`[first:]`, and has a length. No index is wrapped, and none is checked unless `NUMBA_BOUNDSCHECK=1`.
"""

import operator
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

I32, I64 = ir.IntType(32), ir.IntType(64)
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
    """Load a word that cannot change while compiled code runs, so that loops load it once."""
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

    def address(self, index: Any) -> Any:
        if self.kind.axes > 1:
            stride = fixed_load(self.builder, self.layout, 0)
        else:
            stride = I64(self.context.get_abi_sizeof(self.context.get_data_type(self.kind.item)))
        return self.builder.gep(self.data, [self.builder.mul(index, stride)])

    def _checked(self, index: Any) -> Any:
        if numba.config.BOUNDSCHECK:
            cgutils.do_boundscheck(self.context, self.builder, index, self.length)
        return self.address(index)

    def part(self, index: Any) -> "View":
        """The span at an index of the first axis."""
        kind, builder = Span(self.kind.item, self.kind.axes - 1), self.builder
        length, layout = fixed_load(builder, self.layout, 1), builder.gep(self.layout, [I64(2)])
        return View(self.context, builder, kind, self._checked(index), length, layout)

    def tail(self, first: Any) -> "View":
        if numba.config.BOUNDSCHECK:
            end = self.builder.add(self.length, I64(1))
            cgutils.do_boundscheck(self.context, self.builder, first, end)
        return self._replace(data=self.address(first), length=self.builder.sub(self.length, first))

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
