"""Bringing Arrow's many types down to the few that a corpus is made from."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.files import reading
from cbowkit.host.arrow import to_numpy

_ROWS = 2**16  # at most, in a part


def is_text(kind: Any) -> bool:
    return kind in (
        pa.string(),
        pa.large_string(),
        pa.string_view(),
        pa.binary(),
        pa.large_binary(),
    )


def is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def value_type(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_arrow_backed(source: Any) -> bool:
    """Whether `source` is a column that Arrow takes without a look at each Python object."""
    if isinstance(source, pa.Array | pa.ChunkedArray):
        return True
    dtype = getattr(source, "dtype", None)
    if hasattr(type(source), "to_arrow"):  # Polars
        return dtype is not None and str(dtype) != "Object"
    return getattr(dtype, "storage", "").startswith("pyarrow")  # pandas


def to_arrow(column: Any, name: str) -> Any:
    """A column of any library as a chunked array."""
    try:
        if hasattr(type(column), "to_arrow"):
            return pa.chunked_array(column)
        if not isinstance(column, pa.Array | pa.ChunkedArray):
            kind = _unsigned_type(column) if isinstance(column, list) else None
            column = pa.array(column, kind, from_pandas=True)
    except UnicodeEncodeError as error:
        raise half_character(error, name) from None
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(
            f"{name} must hold values of one type ({error}); convert them all to strings, "
            "or all to numbers"
        ) from None
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def half_character(error: UnicodeEncodeError, name: str) -> ValueError:
    """Python's strings and JSON can hold a lone surrogate, as where an emoji was cut."""
    near = error.object[max(error.start - 30, 0) : error.start + 1]
    return ValueError(
        f"{name} holds half of a character, at the end of {near!a}; remove such halves with "
        'text.encode(errors="ignore").decode()'
    )


def _unsigned_type(values: list[Any]) -> Any:
    """The type for Python's integers from 2**63 on, which Arrow does not choose by itself."""
    for value in values:
        if type(value) is int and value >= 2**63:
            return pa.uint64()
        if type(value) is list and _unsigned_type(value) is not None:
            return pa.list_(pa.uint64())
    return None


def parts_of(array: Any) -> Iterator[Any]:
    """An array, chunked or not, as `plain` ones of about a block each."""
    for chunk in array.chunks if isinstance(array, pa.ChunkedArray) else [array]:
        fitting = reading.BLOCK * len(chunk) // max(chunk.get_total_buffer_size(), 1)
        step = min(max(fitting, 1), _ROWS)
        yield from (plain(chunk[at : at + step]) for at in range(0, len(chunk), step))


def plain(array: Any) -> Any:
    """`array` with no categories or extensions, and its strings of one type."""
    if isinstance(array, pa.ExtensionArray):
        return plain(array.storage)
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary).take(array.indices)
    if array.type in (pa.string(), pa.string_view()):
        return array.cast(pa.large_string())
    return array.cast(pa.large_binary()) if array.type == pa.binary_view() else array


def as_tokens(array: Any, name: str) -> Any:
    """A `plain` array as strings or integers. pandas holds integers with gaps as floats."""
    kind = array.type
    if pa.types.is_integer(kind):
        return array
    try:
        if is_text(kind) or pa.types.is_null(kind):
            return array.cast(pa.large_string())
        if pa.types.is_decimal(kind):
            return array.cast(pa.int64())
        if pa.types.is_floating(kind):
            exact = 2 ** (np.finfo(f"f{kind.byte_width}").nmant + 1)
            array = pc.if_else(pc.is_nan(array), None, array)
            if (pc.max(pc.abs(array)).as_py() or 0) >= exact:
                raise ValueError(
                    f"{name} holds ids as floats, which are too large to be exact; load them as "
                    'strings, or with dtype="Int64"'
                )
            return array.cast(pa.int64())
    except pa.ArrowInvalid as error:
        raise TypeError(f"{name} must hold strings or integers ({error})") from None
    raise TypeError(f"{name} must hold strings or integers, not {kind}")


def flattened(lists: Any) -> tuple[Any, np.ndarray]:
    """The values in `lists` as a `plain` array, and the length of each list, 0 if it is missing."""
    return plain(lists.flatten()), to_numpy(pc.list_value_length(lists).fill_null(0))


def present(array: Any) -> np.ndarray:
    """Which values of a `plain` array are neither null, NaN nor an empty string."""
    found = pc.invert(pc.is_null(array, nan_is_null=True))
    if is_text(array.type):
        found = pc.and_kleene(found, pc.binary_length(array).cast(pa.bool_()))
    return to_numpy(found)


def kept(array: Any, wanted: np.ndarray) -> Any:
    bits = pa.py_buffer(np.packbits(wanted, bitorder="little"))
    return array.filter(pa.Array.from_buffers(pa.bool_(), len(wanted), [None, bits]))
