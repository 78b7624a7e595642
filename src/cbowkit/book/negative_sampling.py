"""The loss that replaces the softmax: one right word against a few wrong ones."""

import functools
from typing import Any

from cbowkit.backend import Array, device_of, jitted, namespace_of, summable
from cbowkit.book.embedding_dot import EmbeddingDot
from cbowkit.book.layer import no_forward
from cbowkit.book.operands import floats, row_ids
from cbowkit.book.sigmoid import SigmoidWithLoss
from cbowkit.book.table_layer import TableLayer, beside_weights
from cbowkit.book.unigram_sampler import UnigramSampler


class NegativeSamplingLoss(TableLayer):
    """The mean over the examples of -log σ(h · W[target]) - Σ log σ(-h · W[negative]).

    `params` holds `W` once. `embed_dot_layers` and `loss_layers` hold one layer each, which takes
    the target and all its negatives together.

    Args:
        W: (V, H) floats. The layer keeps this array as `params[0]`, and does not copy it.
        corpus: Word ids from 0 to V - 1, which `sampler` counts.
        power: The exponent of the counts; see `UnigramSampler`.
        sample_size: K, the number of negatives for each example.
        seed: Fixes the draws.

    Raises:
        TypeError: `W` is not floating point, or `corpus` does not hold integers.
        ValueError: An id is out of range, or `corpus` has fewer than K + 1 different words.

    >>> import numpy as np
    >>> layer = NegativeSamplingLoss(np.zeros((4, 3)), [0, 1, 2, 3], sample_size=2)
    >>> round(float(layer.forward(np.ones((1, 3)), [0])), 3)  # three coin tosses: 3 ln 2
    2.079
    >>> layer.backward().shape, layer.grads[0][0].tolist()
    ((1, 3), [-0.5, -0.5, -0.5])
    """

    _h_dtype: Any = None

    def __init__(
        self, W: Any, corpus: Any, power: float = 0.75, sample_size: int = 5, *, seed: int = 1
    ) -> None:
        super().__init__(W)
        vocab_size = self.params[0].shape[0]
        self.sampler = UnigramSampler(corpus, power, sample_size, seed=seed, vocab_size=vocab_size)

    def _static(self) -> dict[str, Any]:
        return {"sampler": self.sampler}

    @property
    def sample_size(self) -> int:
        """That of `sampler`."""
        return self.sampler.sample_size

    @functools.cached_property
    def embed_dot_layers(self) -> list[EmbeddingDot]:
        """The one layer that scores the targets and the negatives."""
        return [EmbeddingDot.part_of(self)]

    @functools.cached_property
    def loss_layers(self) -> list[SigmoidWithLoss]:
        """The one layer that turns those scores into the loss."""
        return [SigmoidWithLoss()]

    @beside_weights
    def forward(self, h: Any, target: Any, *, negatives: Any = None) -> Array:
        """Draw negatives, and score them and the targets.

        Args:
            h: (N, H) vectors.
            target: (N,) ids.
            negatives: (N, K) ids to use in place of a new draw.

        Returns:
            The loss, in float32, or in float64 if `h` or `W` is.

        Raises:
            ValueError: The batch is empty, the shapes do not fit, or an id is out of range.
            RuntimeError: The call is under `jax.jit`, and no `negatives` are given.
        """
        self._refuse_capture()
        W = self.params[0]
        h, target = floats("h", h, W), row_ids("target", target, W)
        if target.ndim != 1 or not target.shape[0]:
            raise ValueError(f"target must be one or more ids, (N,); got {tuple(target.shape)}")
        if negatives is None:
            negatives = self.sampler.get_negative_sample(target)
        else:
            negatives = row_ids("negatives", negatives, W)
        if negatives.ndim != 2 or negatives.shape[0] != target.shape[0]:
            raise ValueError(
                f"negatives must have shape ({target.shape[0]}, K), got {tuple(negatives.shape)}"
            )
        words, labels = _questions(target, negatives)
        scores = self.embed_dot_layers[0].borrow(self)._forward(summable(h), words)
        self._h_dtype = h.dtype
        return self.loss_layers[0]._forward(scores, labels)

    @beside_weights
    def backward(self, dout: float | Array = 1) -> Array:
        """Overwrite `grads[0]` with the gradient of `W`.

        Args:
            dout: The gradient of the loss, a single number.

        Returns:
            (N, H), the gradient of `h`, in its dtype.

        Raises:
            RuntimeError: No `forward` came first.
        """
        if self._h_dtype is None:
            raise no_forward(self)
        self._begin_backward()
        embed_dot = self.embed_dot_layers[0].borrow(self)
        dh = embed_dot.backward(self.loss_layers[0].backward(dout))
        self.grads[0] = embed_dot.grads[0]
        return namespace_of(dh).astype(dh, self._h_dtype, copy=False)


@jitted()
def _questions(target: Array, negatives: Array) -> tuple[Array, Array]:
    """(N, 1 + K) words with the target first, and their labels."""
    xp = namespace_of(target)
    words = xp.concat([target[:, None], xp.astype(negatives, target.dtype, copy=False)], axis=1)
    first = xp.arange(words.shape[1], device=device_of(words)) == 0
    return words, xp.broadcast_to(xp.astype(first, xp.float32), words.shape)
