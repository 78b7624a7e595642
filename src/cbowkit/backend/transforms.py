"""Fitting functions and classes to whichever backend they meet when they are called."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from cbowkit.backend.dispatch import backend_of, current_device
from cbowkit.backend.protocol import Backend

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
_pytrees: set[type] = set()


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
