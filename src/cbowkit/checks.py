"""Checks on numbers, ids and sizes, made where they enter the library."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from cbowkit.backend import (
    Array,
    as_array,
    backend_of,
    is_array,
    is_on_cpu,
    is_traced,
    namespace_of,
    to_numpy,
    viewed,
)
from cbowkit.host import allowance

_ALWAYS_FITS = 2**27  # bytes


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an int, if it is an integer from `least` to `most`."""
    if type(value) is int and least <= value <= (value if most is None else most):
        return value
    if is_traced(value):
        raise TypeError(f"{name} must be a Python int; under jax.jit, name it in static_argnames")
    if is_array(value) and value.ndim == 0:
        value = to_numpy(value).item()
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    number = int(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    if most is not None and number > most:
        raise ValueError(f"{name} must be at most {most:,}, got {number:,}")
    return number


def real_number(name: str, value: Any, *, zero: bool = False, below: float = math.inf) -> float:
    """Return `value` as a float, if it is positive (or `zero`) and less than `below`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    if not (0 < number < below or (zero and number == 0)):
        upper = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be {'0 or ' * zero}positive and {upper}, got {value!r}")
    return number


def number_between(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not least <= float(value) <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, got {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def thread_count(workers: int | None) -> int:
    """The cores that this process may use, and at most `workers`. More threads would only wait."""
    cores = allowance.cores()
    return cores if workers is None else min(whole_number("workers", workers), cores)


def integer_array(name: str, ids: Any) -> Array:
    """Return `ids` as an integer array of its own backend, NumPy for a list."""
    try:
        array = as_array(ids)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length; pass one row at a time") from error
    if not is_array(ids):
        if array.size == 0:
            return array.astype(np.int32)
        # NumPy would turn [1, True] into integers.
        if array.dtype.kind == "i" and {bool, np.bool_} & set(
            map(type, np.asarray(ids, dtype=object).flat)
        ):
            raise TypeError(f"{name} must hold integer ids, got booleans")
    if not namespace_of(array).isdtype(array.dtype, "integral"):
        found = repr(ids) if array.ndim == 0 else f"dtype {array.dtype}"
        raise TypeError(f"{name} must hold integer ids, got {found}")
    return array


def integer_sequence(name: str, ids: Any) -> Array:
    """Like `integer_array`, with at least one axis."""
    array = integer_array(name, ids)
    if array.ndim == 0:
        raise ValueError(f"{name} must be a sequence of ids, got the single value {ids!r}")
    return array


def check_range(name: str, ids: Array, vocab_size: int | None = None) -> None:
    """Refuse negative ids and ids of `vocab_size` or more, with one device sync.

    Under `jax.jit` or `jax.vmap` there are no values to check, and nothing happens.
    """
    if 0 in ids.shape:
        return
    ids = backend_of(ids).computable(viewed(ids))
    xp = namespace_of(ids)
    ends = xp.min(ids)[None] if vocab_size is None else xp.stack([xp.min(ids), xp.max(ids)])
    if is_traced(ends):
        return
    low, *high = to_numpy(ends).tolist()
    if low < 0:
        raise ValueError(f"{name} holds the id {low}; ids start at 0, so remove or mask padding")
    if vocab_size is not None and high[0] >= vocab_size:
        raise ValueError(
            f"{name} holds the id {high[0]}, but vocab_size={vocab_size} allows 0 to "
            f"{vocab_size - 1}"
        )


class Need(NamedTuple):
    """Memory that is about to be asked for."""

    size: int  # bytes
    what: str
    remedy: str


def require_memory(beside: Array, *needs: Need, unused: int = 0) -> None:
    """Raise MemoryError, naming the largest of `needs`, if they cannot all fit on the device of
    `beside`. `unused` bytes are reserved but never filled, which counts only under `ulimit`."""
    size = sum(need.size for need in needs)
    # A traced array may be fused away and never take memory.
    if size < _ALWAYS_FITS or is_traced(beside):
        return
    on_cpu = is_on_cpu(beside)
    try:
        room = min(
            backend_of(beside).capacity(beside),
            allowance.free_addresses() - unused if on_cpu else math.inf,
        )
    except ModuleNotFoundError:  # the blocks may be installed without psutil, which measures it
        return
    if size > room:
        largest = max(needs)
        in_all = f", of {_shown(size)} in all" if len(needs) > 1 else ""
        raise MemoryError(
            f"{largest.what} would take {_shown(largest.size)}{in_all}, and "
            f"{'this process' if on_cpu else 'the GPU'} has room for {_shown(max(room, 0))}; "
            f"{largest.remedy}"
        )


def _shown(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"
