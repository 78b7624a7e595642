"""Finding the `Backend` of an array, and shorthands for the methods that most code needs."""

import functools
import sys
from contextlib import AbstractContextManager
from typing import Any

import array_api_compat as compat
import numpy as np

from cbowkit.backend.numpy import NUMPY
from cbowkit.backend.protocol import Array, Backend, Namespace, unsupported

_by_type: dict[type, Backend] = {np.ndarray: NUMPY}
_standard = functools.cache(Backend)


def backend_of(x: object) -> Backend:
    """That of an array, chosen once for each type. Anything else counts as NumPy."""
    backend = _by_type.get(type(x))
    if backend is None:
        backend = _by_type[type(x)] = _choose(x)
    return backend


def _choose(x: object) -> Backend:
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(x, jax.Array | jax.core.Tracer):
        from cbowkit.backend.jax import JAX

        return JAX
    if compat.is_cupy_array(x):
        from cbowkit.backend.cupy import CUPY

        return CUPY
    if compat.is_torch_array(x):
        from cbowkit.backend.torch import TORCH

        return TORCH
    if "numpy.ma" in sys.modules and isinstance(x, np.ma.MaskedArray):
        raise unsupported("a masked array", "fill it with .filled(value), or use .compressed()")
    if isinstance(x, np.ndarray | np.generic) or not is_array(x):
        return NUMPY
    if compat.is_pydata_sparse_array(x):
        raise unsupported("a sparse array", "convert it with .todense()")
    if compat.is_lazy_array(x):
        library = type(x).__module__.partition(".")[0]
        raise unsupported(f"a lazy {library} array", "compute it first, as np.asarray(x) does")
    return _standard(compat.array_namespace(x))


def is_array(x: object) -> bool:
    return type(x) is np.ndarray or (type(x) not in (str, int) and bool(compat.is_array_api_obj(x)))


def as_array(x: Any) -> Array:
    """Return an array of any backend as it is, and anything else as a NumPy array."""
    if is_array(x):
        return backend_of(x).accepted(x)
    if hasattr(type(x), "toarray"):
        raise unsupported("a sparse matrix", "convert it with .toarray()")
    return np.asarray(x)


def namespace_of(first: Array, *others: Array) -> Namespace:
    """The array API namespace that the arrays share."""
    backend = backend_of(first)
    for other in map(backend_of, others):
        if other is not backend:
            names = (b.xp.__name__.removeprefix("array_api_compat.") for b in (backend, other))
            raise TypeError(
                f"got arrays of different backends ({' and '.join(sorted(names))}); convert them "
                "to one with xp.asarray(...) or cbowkit.to_numpy(...)"
            )
    return backend.xp


def to_numpy(array: Array) -> np.ndarray:
    """Return an array of any backend and device as a NumPy array, copying only if needed.

    Args:
        array: An array of any backend, or a list. A tensor is taken out of its autograd graph,
            and a bfloat16 tensor, which NumPy cannot hold, becomes float32.

    Returns:
        A NumPy array of the same shape, which may share memory with `array`.

    Raises:
        TypeError: The array is masked, lazy or sparse.

    >>> to_numpy([1, 2])
    array([1, 2])
    """
    return array if type(array) is np.ndarray else backend_of(array).to_numpy(array)


def put_beside(x: Array, values: Array) -> Array:
    """`values`, from the host or any backend, as an array of the backend and device of `x`."""
    backend = backend_of(x)
    return backend.put(x, values if backend_of(values) is backend else to_numpy(values))


def rows_at(table: Array, numbers: Any) -> Array:
    """The rows of `table` at numbers on the host."""
    return backend_of(table).take_rows(table, put_beside(table, np.asarray(numbers, np.int32)))


def matmul(a: Array, b: Array) -> Array:
    return backend_of(a).matmul(a, b)


def summable(x: Array) -> Array:
    return backend_of(x).summable(x)


def device_of(x: Array) -> Any:
    return backend_of(x).device(x)


def is_on_cpu(x: Array) -> bool:
    return backend_of(x).is_on_cpu(x)


def is_traced(x: object) -> bool:
    return backend_of(x).is_traced(x)


def viewed(x: Array) -> Array:
    return backend_of(x).viewed(x)


def current_device(x: object) -> AbstractContextManager[Any]:
    return backend_of(x).current(x)
