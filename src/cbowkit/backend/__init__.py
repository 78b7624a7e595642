"""All that differs between array libraries. `backend_of(x)` gives the `Backend` of an array.

Only this folder asks which library an array belongs to. The functions here are shorthands for the
methods that most code needs, and the decorators that pick a backend at each call.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, ParamSpec, TypeVar, cast

import array_api_compat as compat
import numpy as np

from cbowkit.backend.numpy import NUMPY
from cbowkit.backend.protocol import Array as Array
from cbowkit.backend.protocol import Backend as Backend
from cbowkit.backend.protocol import Namespace as Namespace

BACKENDS = ("auto", "numpy", "cupy", "jax")
P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
_by_type: dict[type, Backend] = {np.ndarray: NUMPY}
_pytrees: set[type] = set()


class BackendError(RuntimeError):
    """A backend that was asked for by name cannot run here."""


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
    if isinstance(x, np.ndarray | np.generic) or not is_array(x):
        return NUMPY
    return _standard(compat.array_namespace(x))


_standard = functools.cache(Backend)


def get_backend(name: str | ModuleType = "auto") -> Namespace:
    """Return the array API namespace of "numpy", "cupy" or "jax".

    "auto" is CuPy where a GPU works, and NumPy otherwise. A namespace is accepted in place of
    a name. Raises `BackendError`, with the remedy, if the backend named cannot run.

    >>> get_backend("numpy").arange(3)
    array([0, 1, 2])
    """
    if isinstance(name, ModuleType):
        return namespace_of(name.empty(0))
    if name not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(BACKENDS)}; got {name!r}")
    if name == "jax":
        return _working_jax()
    if name != "numpy":
        try:
            return _working_cupy()
        except BackendError:
            if name == "cupy":
                raise
    return NUMPY.xp


def _working_jax() -> Namespace:
    try:
        import jax.numpy

        jax.devices()
    except (ImportError, RuntimeError) as error:
        raise BackendError(
            f"the jax backend cannot run ({error}); install it with `pip install jax`, "
            "or `pip install 'jax[cuda13]'` for a GPU"
        ) from error
    return jax.numpy


def _working_cupy() -> Namespace:
    # The import succeeds with no driver, and a driver can be there with no kernel compiler.
    # Only running a kernel tells, and each missing part raises its own kind of error.
    try:
        import cupy

        int(cupy.arange(2).sum())
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise BackendError(
            f"the cupy backend cannot run ({reason}); it needs an NVIDIA GPU, its driver, and "
            "`pip install cupy-cuda13x` (cupy-cuda12x for CUDA 12)"
        ) from error
    return importlib.import_module("array_api_compat.cupy")


def anchor_for(name: str | ModuleType, source: Any = None) -> Array:
    """An empty array that marks the backend and device to work on.

    A JAX or CuPy `source` lends its device, and decides what "auto" means.
    """
    if name == "numpy":
        return np.empty(0)
    own = None if backend_of(source) is NUMPY else namespace_of(source)
    xp = own if own is not None and name == "auto" else get_backend(name)
    return put_beside(source, np.empty(0, np.float32)) if xp is own else xp.empty(0)


def is_array(x: object) -> bool:
    return type(x) is np.ndarray or (type(x) not in (str, int) and bool(compat.is_array_api_obj(x)))


def as_array(x: Any) -> Array:
    """Return an array of any backend as it is, and anything else as a NumPy array."""
    return x if is_array(x) and not isinstance(x, np.generic) else np.asarray(x)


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


def on_device_of(pick: Callable[..., object]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Run a function under `current_device` of the array that `pick` finds in its arguments."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            if "cupy" not in sys.modules:
                return function(*args, **kwargs)
            with current_device(pick(*args, **kwargs)):
                return function(*args, **kwargs)

        return wrapper

    return decorate


def jitted(*static: str, donate: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Compile a function whole, where the backend of its first array can."""

    def decorate(function: F) -> F:
        return cast(F, _for_each_backend(function, lambda b: b.compiled(function, static, donate)))

    return decorate


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function(xp, *arrays)` callable as `f(*arrays)`, and one kernel where possible."""
    return _for_each_backend(function, lambda backend: backend.fused(function))


def _for_each_backend(function: Any, make: Callable[[Backend], Any]) -> Callable[..., Any]:
    made = functools.cache(make)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        first = args[0]
        while isinstance(first, tuple):
            first = first[0]
        return made(backend_of(first))(*args, **kwargs)

    return wrapper


def register_pytree(cls: type) -> None:
    """Register a class that has `tree_flatten` and `tree_unflatten`, if JAX is loaded."""
    if cls not in _pytrees and "jax" in sys.modules:
        _pytrees.add(cls)
        sys.modules["jax"].tree_util.register_pytree_node_class(cls)
