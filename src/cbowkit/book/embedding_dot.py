"""The layer that scores a few words, where `MatMul` would score them all."""

import functools
from typing import Any

from cbowkit.backend import Array, jitted, matmul, namespace_of, summable
from cbowkit.book.embedding import Embedding
from cbowkit.book.layer import no_forward
from cbowkit.book.operands import check_shape, floats, row_ids, widest_dtype
from cbowkit.book.table_layer import TableLayer, beside_weights


class EmbeddingDot(TableLayer):
    """score[n] = h[n] · W[idx[n]].

    Args:
        W: (V, H) floats. The layer keeps this array as `params[0]`, and does not copy it.

    Raises:
        TypeError: `W` is not floating point.
        ValueError: `W` is not a matrix.

    >>> import numpy as np
    >>> layer = EmbeddingDot(np.arange(6.0).reshape(3, 2))
    >>> layer.forward([[1, 1], [1, 0]], [2, 1]).tolist()
    [9.0, 2.0]
    >>> layer.backward([1, 10]).tolist()
    [[4.0, 5.0], [20.0, 30.0]]
    """

    cache: tuple[Array, Array] | None = None  # h, and the rows that were looked up

    @functools.cached_property
    def embed(self) -> Embedding:
        """The layer that looks up the rows of `W`."""
        return Embedding.part_of(self)

    @beside_weights
    def forward(self, h: Any, idx: Any) -> Array:
        """Score each vector against its word, or against each of its M words.

        Args:
            h: (N, H) vectors.
            idx: (N,) or (N, M) integers from 0 to V - 1.

        Returns:
            Scores in the shape of `idx`, and in the wider dtype of `h` and `W`.

        Raises:
            TypeError: `idx` does not hold integers.
            ValueError: The shapes do not fit, or an id is out of range.
        """
        self._refuse_capture()
        W = self.params[0]
        idx = row_ids("idx", idx, W)
        if idx.ndim not in (1, 2):
            raise ValueError(f"idx must have shape (N,) or (N, M), got {tuple(idx.shape)}")
        return self._forward(floats("h", h, W), idx)

    def _forward(self, h: Array, idx: Array) -> Array:
        """For a larger layer, which has checked the ids under its own name for them."""
        check_shape(
            "h", h, (idx.shape[0], self.params[0].shape[1]), "N vectors as long as the rows of W"
        )
        self.cache = h, self.embed.borrow(self)._forward(idx)
        return _scores(*self.cache)

    @beside_weights
    def backward(self, dout: Any) -> Array:
        """Overwrite `grads[0]` with the gradient of `W`.

        Args:
            dout: The gradient of the scores, in their shape.

        Returns:
            (N, H), the gradient of `h`, in its dtype.

        Raises:
            RuntimeError: No `forward` came first.
            ValueError: `dout` has another shape.
        """
        if self.cache is None:
            raise no_forward(self)
        self._begin_backward()
        h, rows = self.cache
        dout = floats("dout", dout, rows)
        check_shape("dout", dout, rows.shape[:-1], "the scores")
        dh, drows = _gradients(h, rows, dout)
        self.embed.borrow(self).backward(drows)
        self.grads[0] = self.embed.grads[0]
        return dh


@jitted()
def _scores(h: Array, rows: Array) -> Array:
    xp, dtype = namespace_of(h), widest_dtype(h, rows)
    h, rows = summable(h), summable(rows)
    scores = matmul(_by_example(rows), h[:, :, None])
    return xp.astype(xp.reshape(scores, rows.shape[:-1]), dtype, copy=False)


@jitted()
def _gradients(h: Array, rows: Array, dout: Array) -> tuple[Array, Array]:
    """Those of `h` and of `rows`."""
    xp, dtype = namespace_of(h), h.dtype
    h, rows, dout = map(summable, (h, rows, _by_example(dout[..., None])))
    dh = xp.astype(matmul(dout.mT, _by_example(rows))[:, 0, :], dtype, copy=False)
    return dh, xp.reshape(dout * h[:, None, :], rows.shape)


def _by_example(rows: Array) -> Array:
    """(N, M, H), where M is 1 for one word an example."""
    return rows if rows.ndim == 3 else rows[:, None, :]
