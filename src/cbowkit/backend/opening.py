"""Opening a backend by its name."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend.dispatch import backend_of, namespace_of, put_beside
from cbowkit.backend.numpy import NUMPY
from cbowkit.backend.protocol import Array, Namespace

BACKENDS = ("auto", "numpy", "cupy", "jax", "torch")


class BackendError(RuntimeError):
    """A backend that was asked for by name cannot run here."""


def get_backend(name: str | ModuleType = "auto") -> Namespace:
    """Return the array API namespace of a backend.

    Args:
        name: "numpy", "cupy", "jax" or "torch", or the module of one of them. "auto" is CuPy where
            a GPU works, and NumPy otherwise.

    Returns:
        A module with the standard's functions, such as `asarray` and `zeros`.

    Raises:
        BackendError: The backend cannot run here. The message says what to install.
        ValueError: There is no backend of that name.

    >>> get_backend("numpy").arange(3)
    array([0, 1, 2])
    """
    if isinstance(name, ModuleType):
        return namespace_of(name.empty(0))
    if name not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(BACKENDS)}; got {name!r}")
    if name == "jax":
        return _working_jax()
    if name == "torch":
        return _working_torch()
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


def _working_torch() -> Namespace:
    try:
        importlib.import_module("torch")
    except (ImportError, OSError) as error:
        raise BackendError(
            f"the torch backend cannot run ({error}); install it with `pip install torch`"
        ) from error
    return importlib.import_module("array_api_compat.torch")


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

    A `source` of another backend than NumPy lends its device, and decides what "auto" means.
    """
    if name == "numpy":
        return np.empty(0)
    own = None if backend_of(source) is NUMPY else namespace_of(source)
    xp = own if own is not None and name == "auto" else get_backend(name)
    return put_beside(source, np.empty(0, np.float32)) if xp is own else xp.empty(0)
