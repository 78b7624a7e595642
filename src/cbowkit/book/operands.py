"""What the layers of chapter 4 take: ids and floats, checked and put beside the weights."""

from typing import Any

import numpy as np

from cbowkit.backend import (
    Array,
    as_array,
    backend_of,
    is_array,
    namespace_of,
    put_beside,
)
from cbowkit.checks import check_range, integer_array


def row_ids(name: str, ids: Any, W: Array) -> Array:
    """`ids` as numbers of rows of `W`, on its device. They may come from the host."""
    ids = integer_array(name, ids)
    check_range(name, ids, W.shape[0])
    ids = backend_of(ids).widened(ids)
    if isinstance(ids, np.ndarray):
        return put_beside(W, ids)
    namespace_of(W, ids)
    return ids


def floats(name: str, values: Any, beside: Array) -> Array:
    """`values` as floats of the backend of `beside`. Integers and lists become its `sum_dtype`."""
    if is_array(values) and namespace_of(beside, values).isdtype(values.dtype, "real floating"):
        return values
    values = as_array(values)
    if not namespace_of(values).isdtype(values.dtype, ("bool", "integral", "real floating")):
        raise TypeError(f"{name} must hold real numbers, got {values.dtype}")
    return namespace_of(beside).astype(put_beside(beside, values), sum_dtype(beside))


def check_shape(name: str, values: Array, expected: tuple[int, ...], source: str) -> None:
    if tuple(values.shape) != tuple(expected):
        raise ValueError(
            f"{name} must have the shape {tuple(expected)} of {source}, got {tuple(values.shape)}"
        )


def widest_dtype(*arrays: Array) -> Any:
    """The first of their floating-point types that has the most bits."""
    xp = namespace_of(*arrays)
    return max((array.dtype for array in arrays), key=lambda dtype: xp.finfo(dtype).bits)


def sum_dtype(*arrays: Array) -> Any:
    """The type to add them in: float32, unless one is wider."""
    xp = namespace_of(*arrays)
    return xp.float64 if any(array.dtype == xp.float64 for array in arrays) else xp.float32


def in_sum_dtype(*arrays: Array) -> list[Array]:
    """The arrays in their `sum_dtype`."""
    xp, dtype = namespace_of(*arrays), sum_dtype(*arrays)
    return [array if array.dtype == dtype else xp.astype(array, dtype) for array in arrays]
