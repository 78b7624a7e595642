"""The sigmoid and cross-entropy in one layer."""

from typing import Any

from cbowkit.backend import Array, is_traced, jitted, namespace_of, on_device_of, summable
from cbowkit.book.layer import Layer, no_forward
from cbowkit.book.operands import check_shape, check_single, floats, scores


class SigmoidWithLoss(Layer):
    """loss = -Σ (t log y + (1 - t) log(1 - y)) / N, where y = σ(x) = 1 / (1 + exp(-x)).

    `y`, `t` and `loss` keep the probabilities, the labels and the loss of the last `forward`.

    >>> layer = SigmoidWithLoss()
    >>> round(float(layer.forward([0.0, 0.0], [1, 0])), 3), layer.backward().tolist()
    (0.693, [-0.25, 0.25])
    """

    y: Array = None
    t: Array = None
    loss: Array = None

    def __init__(self) -> None:
        self.params, self.grads = [], []

    @on_device_of(lambda self, x, t: x)
    def forward(self, x: Any, t: Any) -> Array:
        """The mean loss of N examples. That of an example with several scores is their sum.

        Args:
            x: (N,) or (N, ...) floating-point scores.
            t: Labels in the same shape: 1 for yes, 0 for no, or a chance between them.

        Returns:
            The loss, in float32, or in float64 if an argument is.

        Raises:
            ValueError: `x` is empty or not floating point, or `t` does not fit it.
        """
        x = scores(x)
        t = floats("t", t, x)
        check_shape("t", t, x.shape, "x")
        valid = _are_chances(t)
        if not is_traced(valid) and not valid:
            raise ValueError("t must hold labels from 0 to 1, such as 1 for yes and 0 for no")
        return self._forward(x, t)

    def _forward(self, x: Array, t: Array) -> Array:
        """For a larger layer, which makes the labels itself."""
        self.y, self.loss = _sigmoid(x, t)
        self.t, self._dtype = t, x.dtype
        return self.loss

    @on_device_of(lambda self, dout=1: self.y)
    def backward(self, dout: float | Array = 1) -> Array:
        """dx = dout (y - t) / N.

        Args:
            dout: The gradient of the loss, a single number.

        Returns:
            The gradient of `x`, in its shape and dtype.

        Raises:
            RuntimeError: No `forward` came first.
        """
        if self.y is None:
            raise no_forward(self)
        check_single("dout", dout)
        return _slopes(self.y, self.t, dout, self._dtype)


@jitted()
def _are_chances(t: Array) -> Array:
    return namespace_of(t).all((t >= 0) & (t <= 1))


@jitted()
def _sigmoid(x: Array, t: Array) -> tuple[Array, Array]:
    """The probabilities and the loss."""
    xp = namespace_of(x)
    x, t = summable(x), summable(t)
    zeros = xp.zeros_like(x)
    if_yes, if_no = xp.logaddexp(zeros, -x), xp.logaddexp(zeros, x)  # -log y and -log(1 - y)
    loss = xp.sum(t * if_yes + (1 - t) * if_no) / x.shape[0]
    return xp.exp(-if_yes), loss


@jitted("dtype")
def _slopes(y: Array, t: Array, dout: float | Array, dtype: Any) -> Array:
    return namespace_of(y).astype((y - summable(t)) * dout / y.shape[0], dtype, copy=False)
