"""Compiling portable functions: `jax.jit`, `lax.scan` and `cupy.fuse`, or plain calls."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from cbowkit.backend.arrays import Array, device_of, is_cupy, is_jax, is_traced, namespace_of

F = TypeVar("F", bound=Callable[..., Any])
Carry = TypeVar("Carry")
_pytrees: set[type] = set()
_not_staging: list[object] = []


def _first_array(value: Any) -> Array:
    return _first_array(value[0]) if isinstance(value, tuple) else value


def jit_on_jax(*static: str, donate: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Compile a function with `jax.jit` when its first argument holds JAX arrays."""

    def decorate(function: F) -> F:
        @functools.cache
        def jitted() -> Any:
            import jax

            return jax.jit(function, static_argnames=static, donate_argnames=donate)

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return (jitted() if is_jax(_first_array(args)) else function)(*args, **kwargs)

        return cast(F, wrapper)

    return decorate


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function(xp, *arrays)` callable as `f(*arrays)`, and one kernel on CuPy."""

    @functools.cache
    def fused() -> Any:
        import cupy

        return cupy.fuse(kernel_name=function.__name__.strip("_"))(
            lambda *arrays: function(cupy, *arrays)
        )

    @functools.wraps(function)
    def wrapper(*arrays: Array) -> Any:
        if is_cupy(arrays[0]):
            return fused()(*arrays)
        return function(namespace_of(arrays[0]), *arrays)

    return wrapper


def scan(
    body: Callable[..., tuple[Carry, Array]], carry: Carry, *stacks: Array
) -> tuple[Carry, Array]:
    """Call `carry, y = body(carry, *rows)` along the first axis of `stacks`; stack the ys."""
    if is_jax(stacks[0]):
        import jax

        return jax.lax.scan(lambda state, rows: body(state, *rows), carry, stacks)
    # Not `stack`, for which CuPy would send a table from the host, and so break a CUDA graph.
    xp, count, outputs = namespace_of(stacks[0]), stacks[0].shape[0], None
    for i in range(count):
        carry, output = body(carry, *(stack[i, ...] for stack in stacks))
        if outputs is None:
            outputs = xp.empty((count, *output.shape), dtype=output.dtype, device=device_of(output))
        outputs[i, ...] = output
    return carry, outputs


def after(table: Array, values: Array) -> Array:
    """`values`, made on JAX to wait for `table`.

    XLA updates an array in place only if the update depends on every read of it. Otherwise it
    copies the whole array, twice.
    """
    return values + 0 * table[0, :] if is_jax(table) else values


def computed(x: Array) -> Array:
    """`x`, kept on JAX from merging into its next use. XLA's product with a transpose is slow."""
    return sys.modules["jax"].lax.optimization_barrier(x) if is_jax(x) else x


def is_staging() -> bool:
    """Whether JAX is recording a program to replay, as under `jit` and `scan` but not `grad`."""
    if "jax" not in sys.modules:
        return False
    import jax.extend.core

    # Finding out takes an operation on a device, so the last state that was not is remembered.
    state = jax.extend.core.get_opaque_trace_state()
    if state in _not_staging:
        return False
    if is_traced(jax.lax.add(0, 0)):
        return True
    _not_staging[:] = [state]
    return False


def register_pytree(cls: type) -> None:
    """Register a class that has `tree_flatten` and `tree_unflatten`, if JAX is loaded."""
    if cls not in _pytrees and "jax" in sys.modules:
        _pytrees.add(cls)
        sys.modules["jax"].tree_util.register_pytree_node_class(cls)
