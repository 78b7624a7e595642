"""Which layers hold which arrays, on a backend that cannot change an array in place.

Code for the book's layers keeps its own lists of their `params` and `grads`. On JAX those go out of
date, so updates are passed on to the layers, and what cannot be passed on is reported.
"""

import warnings
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from cbowkit.backend import Array, backend_of, is_traced, namespace_of

_IDLE = 100  # backward passes with the same weights; more than gradients are usually summed over


class Holder(Protocol):
    params: list[Array]
    grads: list[Array]


@dataclass
class _History:
    zeros: list[weakref.ref[Array]] = field(default_factory=list)  # its first `grads`
    params: list[weakref.ref[Array]] = field(default_factory=list)  # at its last backward pass
    passes: int = 0  # backward, with those


_layers: weakref.WeakKeyDictionary[Holder, _History] = weakref.WeakKeyDictionary()


def watch(layer: Holder) -> None:
    _layers[layer] = _History()


def note_starting_zeros(layer: Holder) -> None:
    if not backend_of(layer.params[0]).in_place:
        _layers[layer].zeros = [weakref.ref(grad) for grad in layer.grads]


def _places(param: Array) -> Iterator[tuple[Holder, int]]:
    for layer in list(_layers):
        yield from ((layer, i) for i, p in enumerate(getattr(layer, "params", [])) if p is param)


def replace_param(params: list[Array], index: int, new: Array) -> None:
    """`params[index] = new`. If `params` is a copy of layers' lists, those change too."""
    old = params[index]
    places = list(_places(old))
    if not any(layer.params is params for layer, _ in places):
        for layer, i in places:
            layer.params[i] = new
    params[:] = [new if param is old else param for param in params]


def is_unwritten(param: Array, grad: Array) -> bool:
    """Whether `grad` is the zeros that a layer began with, or was made from them.

    It counts as made from them if someone has kept them, and it is zero where the layer's is not.
    """
    if backend_of(param).in_place:
        return False
    if any(zeros() is grad for history in list(_layers.values()) for zeros in history.zeros):
        return True
    return any(
        any(zeros() is not None for zeros in _layers[layer].zeros)
        and _is_zero(grad)
        and not _is_zero(layer.grads[i])
        for layer, i in _places(param)
    )


def _is_zero(array: Array) -> bool:
    return not is_traced(array) and not namespace_of(array).any(array != 0)


def count_backward(layer: Holder) -> None:
    """Warn if the weights never change. It is no error, since they may be frozen on purpose."""
    if backend_of(layer.params[0]).in_place or is_traced(layer.params[0]):
        return
    history = _layers[layer]
    if [id(old()) for old in history.params] != list(map(id, layer.params)):
        history.params, history.passes = [weakref.ref(param) for param in layer.params], 0
    history.passes += 1
    if history.passes == _IDLE:
        warnings.warn(
            f"the weights of this {type(layer).__name__} have not changed in {_IDLE} backward "
            "passes. JAX arrays never change, so an update to a copy of its params is lost. If it "
            "should learn, pass its own lists: optimizer.update(layer.params, layer.grads)",
            RuntimeWarning,
            stacklevel=5,
        )
