"""Keeping a model's arrays from being changed by functions that work in place."""

import weakref

import numpy as np

from cbowkit.backend.arrays import Array, namespace_of

# Only NumPy can mark an array read-only.
_protected: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def protected(array: Array) -> Array:
    """`array`, marked so that `writable` copies it. On NumPy it is a read-only view."""
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    else:
        _protected[id(array)] = array
    return array


def writable(array: Array) -> Array:
    """`array`, or a copy of it if it is protected."""
    if isinstance(array, np.ndarray):
        return array if array.flags.writeable else array.copy()
    kept = _protected.get(id(array)) is array
    return namespace_of(array).asarray(array, copy=True) if kept else array
