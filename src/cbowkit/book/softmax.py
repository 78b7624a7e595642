"""Softmax and cross-entropy in one layer."""

import math
from typing import Any

from cbowkit.backend import (
    Array,
    as_array,
    is_array,
    jitted,
    namespace_of,
    on_device_of,
    put_beside,
    summable,
)
from cbowkit.book.layer import Layer, no_forward
from cbowkit.book.one_hot import OneHot
from cbowkit.book.operands import check_single, scores
from cbowkit.book.preprocessing import convert_one_hot


class SoftmaxWithLoss(Layer):
    """The mean of -log softmax(x)[t], for scores x of shape (..., V).

    After `forward`, `y` holds the probabilities.

    >>> import numpy as np
    >>> round(float(SoftmaxWithLoss().forward(np.zeros((1, 2)), [0])), 3)
    0.693
    """

    y: Array = None
    t: Array = None

    def __init__(self) -> None:
        self.params, self.grads = [], []

    @on_device_of(lambda self, x, t: x)
    def forward(self, x: Any, t: Any) -> Array:
        """Compute the loss.

        Args:
            x: (..., V) floating-point scores.
            t: The right answers: ids of shape (...), or (..., V) one-hot rows, dense or sparse.

        Returns:
            An array with no axes. It is float32 for scores of half precision.

        Raises:
            ValueError: The shapes do not fit together, or an id is outside 0 to V - 1.
            TypeError: The arrays are of different backends.
        """
        x = scores(x)
        shape = tuple(x.shape)
        if not (is_array(t) or isinstance(t, OneHot)):
            t = put_beside(x, as_array(t))
        if t.shape == x.shape[:-1] and not isinstance(t, OneHot):
            t = convert_one_hot(t, x.shape[-1], sparse=True)
        if t.shape != x.shape:
            raise ValueError(f"t must have shape {shape[:-1]} or {shape}, got {tuple(t.shape)}")
        if isinstance(t, OneHot):
            namespace_of(x, t.ids)
            self.t = OneHot(t.ids, t.vocab_size, x.dtype).to_dense()
        else:
            self.t = namespace_of(x, t).astype(t, x.dtype)
        self.y, loss = _softmax(x, self.t)
        return loss

    @on_device_of(lambda self, dout=1: self.y)
    def backward(self, dout: float | Array = 1) -> Array:
        """The gradient with respect to the scores of the last `forward`.

        Args:
            dout: A factor on the loss.

        Returns:
            An array of the shape and type of the scores.

        Raises:
            RuntimeError: There has been no `forward`.
        """
        if self.y is None:
            raise no_forward(self)
        check_single("dout", dout)
        return _slopes(self.y, self.t, dout)


@jitted()
def _softmax(x: Array, t: Array) -> tuple[Array, Array]:
    """The probabilities and the loss."""
    xp, dtype, x = namespace_of(x), x.dtype, summable(x)
    shifted = x - xp.max(x, axis=-1, keepdims=True)
    odds = xp.exp(shifted)
    total = xp.sum(odds, axis=-1, keepdims=True)
    chosen = xp.where(t != 0, shifted, 0.0)
    chosen *= t
    loss = xp.mean(xp.log(total)[..., 0] - xp.sum(chosen, axis=-1))
    del shifted, chosen  # to make room, since autograd needs `odds` as they are
    return xp.astype(odds / total, dtype, copy=False), loss


@jitted()
def _slopes(y: Array, t: Array, dout: float | Array) -> Array:
    slopes = summable(y - t) * (dout / math.prod(y.shape[:-1]))
    return namespace_of(y).astype(slopes, y.dtype, copy=False)
