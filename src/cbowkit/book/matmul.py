"""The layer y = x W."""

import math
from typing import Any

from cbowkit.backend import Array, backend_of, jitted, matmul, namespace_of
from cbowkit.book.layer import no_forward
from cbowkit.book.one_hot import OneHot
from cbowkit.book.operands import reals
from cbowkit.book.table_layer import TableLayer, beside_weights


class MatMul(TableLayer):
    """y = x W, for W of shape (V, H) and x of shape (..., V), dense or a sparse `OneHot`.

    Args:
        W: (V, H) floating-point weights of any backend. `params` is [W], with no copy made.

    Raises:
        TypeError: W is not floating point.
        ValueError: W is not a matrix.

    >>> import numpy as np
    >>> layer = MatMul(np.eye(2))
    >>> layer.forward([1, 2]), layer.backward([3, 4]), layer.grads[0].tolist()
    (array([1., 2.]), array([3., 4.]), [[3.0, 4.0], [6.0, 8.0]])
    """

    x: Array = None

    def _operand(self, name: str, value: Any) -> Array:
        W = self.params[0]
        if isinstance(value, OneHot):
            namespace_of(W, value.ids)
            return value
        return reals(name, value, W, W.dtype)

    @beside_weights
    def forward(self, x: Any) -> Array:
        """Compute x W, and keep x for `backward`.

        Args:
            x: (..., V) numbers of the backend of W, a list, or a `OneHot`.

        Returns:
            (..., H), beside W.

        Raises:
            ValueError: The last axis of x is not V long.
            TypeError: x is of another backend than W.
        """
        self._refuse_capture()
        x, W = self._operand("x", x), self.params[0]
        if x.shape[-1:] != W.shape[:1]:
            raise ValueError(
                f"x of shape {tuple(x.shape)} must end in {W.shape[0]}, as W is {tuple(W.shape)}"
            )
        self.x = x
        return rows_of(W, x.ids) if isinstance(x, OneHot) else _product(W, x)

    @beside_weights
    def backward(self, dout: Any) -> Array:
        """Overwrite `grads[0]` with xᵀ dout, summed over the leading axes.

        It writes into the same array, except on JAX, where it replaces the item of the list.

        Args:
            dout: (..., H): the gradient with respect to the result of the last `forward`.

        Returns:
            dout Wᵀ, of the shape of x; or None for a sparse x, since it would be as large as the
            dense array.

        Raises:
            RuntimeError: There has been no `forward`.
            ValueError: `dout` has another shape than that result.
        """
        self._begin_backward()
        x, W, dout = self.x, self.params[0], self._operand("dout", dout)
        if x is None:
            raise no_forward(self)
        expected = (*x.shape[:-1], W.shape[1])
        if dout.shape != expected:
            raise ValueError(
                f"dout must have the output's shape {expected}, got {tuple(dout.shape)}"
            )
        if isinstance(x, OneHot):
            self.grads[0] = row_sums(self.grads[0], x.ids, dout)
            return None
        dx, dW = _gradients(W, x, dout)
        self._store_grad(0, dW)
        return dx


def _floats(x: Array, W: Array) -> Array:
    """`x` as a matrix, with integers in the dtype of `W`, which NumPy would widen to float64."""
    xp = namespace_of(x)
    x = x if xp.isdtype(x.dtype, "real floating") else xp.astype(x, W.dtype)
    return x if x.ndim == 2 else xp.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))


@jitted()
def _product(W: Array, x: Array) -> Array:
    return namespace_of(W).reshape(matmul(_floats(x, W), W), (*x.shape[:-1], W.shape[1]))


@jitted()
def _gradients(W: Array, x: Array, dout: Array) -> tuple[Array, Array]:
    dout = _floats(dout, W)
    return namespace_of(W).reshape(matmul(dout, W.T), x.shape), matmul(_floats(x, W).T, dout)


@jitted()
def rows_of(W: Array, ids: Array) -> Array:
    backend = backend_of(W)
    return backend.take_rows(W, backend.widened(ids), fill=0)


@jitted()
def row_sums(grad: Array, ids: Array, dout: Array) -> Array:
    backend = backend_of(grad)
    ids = backend.xp.reshape(backend.widened(ids), (-1,))
    with backend.untracked():
        return backend.add_rows(backend.overwritten(grad, 0), ids, _floats(dout, grad))
