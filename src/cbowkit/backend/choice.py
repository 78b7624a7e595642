"""Choosing a backend by name."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend.arrays import Array, Namespace, is_array, namespace_of, place_beside

BACKENDS = ("auto", "numpy", "cupy", "jax")


class BackendError(RuntimeError):
    """A backend that was asked for by name cannot run here."""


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
        return _jax()
    if name != "numpy":
        try:
            return _cupy()
        except BackendError:
            if name == "cupy":
                raise
    return importlib.import_module("array_api_compat.numpy")


def anchor_for(name: str | ModuleType, source: Any = None) -> Array:
    """An empty array that marks the backend and device to work on.

    A JAX or CuPy `source` lends its device, and decides what "auto" means.
    """
    own = namespace_of(source) if is_array(source) and not isinstance(source, np.ndarray) else None
    xp = own if own is not None and name == "auto" else get_backend(name)
    return place_beside(source, np.empty(0, np.float32)) if xp is own else xp.empty(0)


def _jax() -> Namespace:
    try:
        import jax.numpy

        jax.devices()
    except (ImportError, RuntimeError) as error:
        raise BackendError(
            f"the jax backend cannot run ({error}); install it with `pip install jax`, "
            "or `pip install 'jax[cuda13]'` for a GPU"
        ) from error
    return jax.numpy


def _cupy() -> Namespace:
    # The import succeeds with no driver, and a driver can be there with no kernel compiler.
    # Only running a kernel tells, and each missing piece raises its own kind of error.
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
