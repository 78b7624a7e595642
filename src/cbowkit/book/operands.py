"""What the layers take: ids and floats, checked and put beside the weights."""

from typing import Any

import numpy as np

from cbowkit.backend import (
    Array,
    as_array,
    backend_of,
    device_of,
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


def reals(name: str, values: Any, beside: Array, dtype: Any) -> Array:
    """An array of the backend of `beside` as it is, or a list as floats of `dtype`."""
    listed, values = not is_array(values), as_array(values)
    xp = namespace_of(values) if listed else namespace_of(beside, values)
    if not xp.isdtype(values.dtype, ("bool", "integral", "real floating")):
        raise TypeError(f"{name} must hold real numbers, got {values.dtype}")
    if listed:
        return namespace_of(beside).asarray(values.tolist(), dtype=dtype, device=device_of(beside))
    return values


def floats(name: str, values: Any, beside: Array) -> Array:
    """`reals` as floats. Integers and lists take the `summable_type` of `beside`."""
    ops = backend_of(beside)
    dtype = ops.summable_type(beside)
    values = reals(name, values, beside, dtype)
    if ops.xp.isdtype(values.dtype, "real floating"):
        return values
    return ops.xp.astype(put_beside(beside, values), dtype)


def check_single(name: str, value: Any) -> None:
    """Refuse several numbers, which would be broadcast without a word."""
    if not isinstance(value, int | float) and (shape := tuple(as_array(value).shape)):
        raise ValueError(f"{name} must be a single number, got shape {shape}")


def check_shape(name: str, values: Array, expected: tuple[int, ...], source: str) -> None:
    if tuple(values.shape) != tuple(expected):
        raise ValueError(
            f"{name} must have the shape {tuple(expected)} of {source}, got {tuple(values.shape)}"
        )


def widest_dtype(*arrays: Array) -> Any:
    """The first of their floating-point types that has the most bits."""
    xp = namespace_of(*arrays)
    return max((array.dtype for array in arrays), key=lambda dtype: xp.finfo(dtype).bits)


def scores(x: Any) -> Array:
    """The `x` of a loss layer."""
    x = as_array(x)
    if x.ndim == 0 or 0 in x.shape or not namespace_of(x).isdtype(x.dtype, "real floating"):
        raise ValueError(
            f"x must be floating-point scores, got {x.dtype} of shape {tuple(x.shape)}"
        )
    return x
