"""The layer that looks rows up."""

from typing import Any

from cbowkit.backend import Array
from cbowkit.book.layer import no_forward
from cbowkit.book.matmul import row_sums, rows_of
from cbowkit.book.operands import check_shape, floats, row_ids
from cbowkit.book.table_layer import TableLayer, beside_weights


class Embedding(TableLayer):
    """out = W[idx]: what `MatMul` gives for one-hot rows, without making them.

    Args:
        W: (V, H) floats. The layer keeps this array as `params[0]`, and does not copy it.

    Raises:
        TypeError: `W` is not floating point.
        ValueError: `W` is not a matrix.

    >>> import numpy as np
    >>> layer = Embedding(np.arange(6.0).reshape(3, 2))
    >>> layer.forward([2, 0, 2]).tolist()
    [[4.0, 5.0], [0.0, 1.0], [4.0, 5.0]]
    >>> layer.backward(np.ones((3, 2))); layer.grads[0].tolist()
    [[1.0, 1.0], [0.0, 0.0], [2.0, 2.0]]
    """

    idx: Array = None

    @beside_weights
    def forward(self, idx: Any) -> Array:
        """Look the rows up.

        Args:
            idx: Integers from 0 to V - 1, of any shape (...).

        Returns:
            (..., H), in the dtype of `W`.

        Raises:
            TypeError: `idx` does not hold integers.
            ValueError: An id is out of range. Under `jax.jit` its row is zeros instead.
        """
        self._refuse_capture()
        return self._forward(row_ids("idx", idx, self.params[0]))

    def _forward(self, idx: Array) -> Array:
        """For a larger layer, which has checked the ids under its own name for them."""
        self.idx = idx
        return rows_of(self.params[0], idx)

    @beside_weights
    def backward(self, dout: Any) -> None:
        """Overwrite `grads[0]`: row i becomes the sum of `dout` wherever `idx` was i.

        Args:
            dout: (..., H), the gradient of the output.

        Raises:
            RuntimeError: No `forward` came first.
            ValueError: `dout` has another shape.
        """
        if self.idx is None:
            raise no_forward(self)
        self._begin_backward()
        W = self.params[0]
        dout = floats("dout", dout, W)
        check_shape("dout", dout, (*self.idx.shape, W.shape[1]), "the output")
        self.grads[0] = row_sums(self.grads[0], self.idx, dout)
