"""Handing a `NamedTuple` to compiled code as one pointer.

Its fields may be numbers, arrays and other such tuples. Compiled code reads them by the same
names, and sees each array as a `Span`.
"""

import functools
import hashlib
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from cbowkit.engines.cpu.machine.spans import I64, Span, View, fixed_load
from cbowkit.engines.cpu.machine.vectors import ITEMS


class RecordType(types.Type):  # type: ignore[misc]
    def __init__(self, fields: tuple[tuple[str, tuple[int, Any]], ...]) -> None:
        self.fields = dict(fields)  # each name's first word and type
        super().__init__(f"Record{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")


_record_type, _span = functools.cache(RecordType), functools.cache(Span)


class Record:
    """The words of a tuple, in memory that lasts, with its arrays, as long as this does."""

    def __init__(self, values: Any) -> None:
        self._held: list[Any] = []
        words: list[int] = []
        fields = []
        for name, value in values._asdict().items():
            kind, some = self._packed(value)
            fields.append((name, (len(words), kind)))
            words += some
        self._words = np.array(words, np.int64)
        self.address: int = self._words.ctypes.data
        self._numba_type_ = _record_type(tuple(fields))

    def _packed(self, value: Any) -> tuple[Any, list[int]]:
        value = Record(value) if isinstance(value, tuple) else value
        self._held.append(value)
        if isinstance(value, Record):
            return value._numba_type_, [value.address]
        if isinstance(value, np.ndarray):
            if value.shape[-1] > 1 and value.size and value.strides[-1] != value.itemsize:
                raise ValueError("the last axis of a span must be contiguous")
            item = ITEMS.get(value.dtype) or numba.from_dtype(value.dtype)
            layout = (
                word for axis in zip(value.shape, value.strides, strict=True) for word in axis
            )
            return _span(item, value.ndim), [value.ctypes.data, *layout]
        if isinstance(value, float):
            return types.float64, [int(np.float64(value).view(np.int64))]
        return types.intp, [int(value)]


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, record: RecordType) -> None:
        super().__init__(manager, record, I64.as_pointer())


@unbox(RecordType)
def _unbox(_: Any, record: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(record, "address")
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), I64.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return record.fields[name][1] if name in record.fields else None


@lower_getattr_generic(RecordType)
def _field(context: Any, builder: ir.IRBuilder, record: RecordType, words: Any, name: str) -> Any:
    first, kind = record.fields[name]
    if not isinstance(kind, Span):
        return fixed_load(builder, words, first, context.get_value_type(kind))
    data = fixed_load(builder, words, first, cgutils.voidptr_t)
    length, layout = fixed_load(builder, words, first + 1), builder.gep(words, [I64(first + 2)])
    return View(context, builder, kind, data, length, layout).value()
