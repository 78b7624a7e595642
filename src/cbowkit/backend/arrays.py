"""Which library and device an array belongs to, and moving it between them."""

import functools
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ParamSpec, TypeAlias, TypeVar

import array_api_compat as compat
import numpy as np

Array: TypeAlias = Any
Namespace: TypeAlias = Any
P = ParamSpec("P")
R = TypeVar("R")
_namespaces: dict[type, Namespace] = {}


def is_traced(x: object) -> bool:
    """Whether `x` stands for an array inside a JAX transform, and so has no value to read."""
    return "jax" in sys.modules and isinstance(x, sys.modules["jax"].core.Tracer)


def is_jax(x: object) -> bool:
    jax = sys.modules.get("jax")
    return (
        type(x) is not np.ndarray
        and jax is not None
        and isinstance(x, (jax.Array, jax.core.Tracer))
    )


def is_cupy(x: object) -> bool:
    return type(x) is not np.ndarray and bool(compat.is_cupy_array(x))


def is_array(x: object) -> bool:
    return type(x) is np.ndarray or (type(x) not in (str, int) and bool(compat.is_array_api_obj(x)))


def as_array(x: Any) -> Array:
    """Return an array of any backend as it is, and anything else as a NumPy array."""
    return x if is_array(x) and not isinstance(x, np.generic) else np.asarray(x)


def _namespace(x: Array) -> Namespace:
    if type(x) not in _namespaces:  # looking one up takes longer than a small array operation
        _namespaces[type(x)] = compat.array_namespace(x)
    return _namespaces[type(x)]


def namespace_of(*arrays: Array) -> Namespace:
    """The array API namespace that `arrays` share."""
    if len(arrays) == 1:
        return _namespace(arrays[0])
    spaces = set(map(_namespace, arrays))
    if len(spaces) > 1:
        names = " and ".join(sorted(backend_name(xp) for xp in spaces))
        raise TypeError(
            f"got arrays of different backends ({names}); convert them to one with "
            "xp.asarray(...) or cbowkit.to_numpy(...)"
        )
    return spaces.pop()


def backend_name(xp: Namespace) -> str:
    return str(xp.__name__).removeprefix("array_api_compat.").split(".")[0]


def device_of(x: Array) -> Any:
    """The `device=` for a new array that will be combined with `x`.

    None on JAX, where a new array follows its operands, whether traced or sharded.
    """
    return None if is_jax(x) else compat.device(x)


def place_beside(x: Array, values: Array) -> Array:
    """`values`, from the host or any backend, as an array of the backend and device of `x`."""
    if type(x) is np.ndarray:
        return to_numpy(values)
    xp = namespace_of(x)
    if type(values) is not np.ndarray and is_array(values) and namespace_of(values) is not xp:
        values = to_numpy(values)
    if not is_jax(x):
        return xp.asarray(values, device=compat.device(x))
    if is_traced(x) or len(x.devices()) > 1 or (is_jax(values) and len(values.devices()) > 1):
        return xp.asarray(values)
    return sys.modules["jax"].device_put(values, *x.devices())


def is_on_cpu(x: Array) -> bool:
    if is_jax(x):
        return all(device.platform == "cpu" for device in x.devices())
    return not is_cupy(x)


def viewed(x: Array) -> Array:
    """`x`, or a NumPy view of it if JAX holds it on one CPU, where each call to JAX is slower."""
    if is_jax(x) and not is_traced(x) and len(x.devices()) == 1 and is_on_cpu(x):
        return np.asarray(x)
    return x


def wait_for(x: Array) -> None:
    """Return once `x` has been computed, where JAX does that in the background."""
    if is_jax(x):
        x.block_until_ready()


def current_device(x: object) -> AbstractContextManager[Any]:
    """A context in which the GPU holding `x` is current, since CuPy computes only there."""
    return compat.device(x) if is_cupy(x) else nullcontext()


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


def to_numpy(array: Array) -> np.ndarray:
    """Return an array of any backend and device as a NumPy array, copying only if needed.

    >>> to_numpy([1, 2])
    array([1, 2])
    """
    if type(array) is np.ndarray:
        return array
    if is_cupy(array):
        return np.asarray(array.get())
    if is_array(array) and not is_jax(array) and not isinstance(array, np.ndarray | np.generic):
        return np.from_dlpack(array, device="cpu")
    return np.asarray(array)
