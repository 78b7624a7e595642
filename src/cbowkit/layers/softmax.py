"""Softmax and cross-entropy in one layer."""

from typing import Any

from cbowkit.backend.arrays import (
    Array,
    as_array,
    is_array,
    namespace_of,
    on_device_of,
    place_beside,
)
from cbowkit.layers.state import Layer, no_forward
from cbowkit.one_hot import OneHot
from cbowkit.preprocessing import convert_one_hot


class SoftmaxWithLoss(Layer):
    """The mean of -log softmax(x)[t], for scores x of shape (..., V).

    `t` is ids of shape (...), or one-hot rows, dense or sparse. `y` keeps the probabilities.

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
        x = as_array(x)
        xp = namespace_of(x)
        if x.ndim == 0 or 0 in x.shape or not xp.isdtype(x.dtype, "real floating"):
            raise ValueError(f"x must be floating-point scores, got {x.dtype} of shape {x.shape}")
        if not (is_array(t) or isinstance(t, OneHot)):
            t = place_beside(x, as_array(t))
        if t.shape == x.shape[:-1] and not isinstance(t, OneHot):
            t = convert_one_hot(t, x.shape[-1], sparse=True)
        if t.shape != x.shape:
            raise ValueError(f"t must have shape {x.shape[:-1]} or {x.shape}, got {t.shape}")
        t = t.to_dense() if isinstance(t, OneHot) else t
        self.t = namespace_of(x, t).astype(t, x.dtype)
        shifted = x - xp.max(x, axis=-1, keepdims=True)
        odds = xp.exp(shifted)
        total = xp.sum(odds, axis=-1, keepdims=True)
        self.y = odds / total
        return xp.mean(
            xp.log(total)[..., 0] - xp.sum(xp.where(self.t != 0, shifted, 0.0) * self.t, axis=-1)
        )

    @on_device_of(lambda self, dout=1: self.y)
    def backward(self, dout: float | Array = 1) -> Array:
        if self.y is None:
            raise no_forward(self)
        return (self.y - self.t) * (dout / (self.y.size // self.y.shape[-1]))
