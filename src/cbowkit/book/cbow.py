"""The book's CBOW model, with embeddings and negative sampling."""

import functools
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend import (
    Array,
    anchor_for,
    current_device,
    jitted,
    namespace_of,
    on_device_of,
    put_beside,
    summable,
)
from cbowkit.book.embedding import Embedding
from cbowkit.book.layer import Layer, no_forward
from cbowkit.book.negative_sampling import NegativeSamplingLoss
from cbowkit.book.one_hot import OneHot
from cbowkit.book.operands import row_ids
from cbowkit.book.table_layer import beside_weights
from cbowkit.book.unigram_sampler import UnigramSampler
from cbowkit.checks import integer_array, whole_number


class CBOW(Layer):
    """The `NegativeSamplingLoss` of h = mean(W_in[contexts]) against the rows of W_out.

    `params` is [W_in, W_out], both (V, H). `in_layers` holds one `Embedding`, which takes every
    context position at once. `ns_loss` draws five negatives, by their counts to the power 0.75.

    Args:
        vocab_size: V, the number of words.
        hidden_size: H, the length of a word's vector.
        window_size: w, the number of context words on each side.
        corpus: Word ids from 0 to V - 1, which are counted for the negatives.
        seed: Fixes the starting weights and the draws.
        backend: Where the weights live. By default they move to the first contexts' device.
        dtype: That of the weights, as a type of their backend. The default is float32.

    Raises:
        TypeError: A size is not an integer, or `dtype` is not floating point.
        ValueError: An id is out of range, or `corpus` has fewer than six different words.

    >>> import cbowkit
    >>> corpus = [0, 1, 2, 3, 4, 1, 5, 6]
    >>> model = CBOW(7, 3, 1, corpus)
    >>> round(float(model.forward(*cbowkit.create_contexts_target(corpus, 1))), 2)
    4.16
    >>> model.backward(); cbowkit.Adam().update(model.params, model.grads)
    >>> model.word_vecs.shape
    (7, 3)
    """

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        window_size: int,
        corpus: Any,
        *,
        seed: int = 1,
        backend: str | ModuleType | None = None,
        dtype: Any = None,
    ) -> None:
        V, H = whole_number("vocab_size", vocab_size), whole_number("hidden_size", hidden_size)
        self.window_size = whole_number("window_size", window_size)
        self._sampler = UnigramSampler(corpus, 0.75, 5, seed=seed, vocab_size=V)
        random, anchor = np.random.default_rng(seed), anchor_for(backend or "numpy")
        xp = namespace_of(anchor)
        with current_device(anchor):
            dtype = _floating(anchor, xp.float32 if dtype is None else dtype)
            weights = (0.01 * random.standard_normal((V, H), np.float32) for _ in range(2))
            self._own([xp.astype(put_beside(anchor, W), dtype, copy=False) for W in weights])
        self._follows_input = backend is None

    def _static(self) -> dict[str, Any]:
        return {"window_size": self.window_size, "_sampler": self.ns_loss.sampler}

    @property
    def word_vecs(self) -> Array:
        """W_in, whose rows are the word vectors."""
        return self.params[0]

    @functools.cached_property
    def in_layers(self) -> list[Embedding]:
        """The one layer over W_in."""
        return [Embedding.part_of(self, 0)]

    @functools.cached_property
    def ns_loss(self) -> NegativeSamplingLoss:
        """The layer over W_out. Its `sampler` can be replaced."""
        return NegativeSamplingLoss.part_of(self, 1, sampler=self._sampler)

    @on_device_of(
        lambda self, contexts, *_, **__: contexts if self._follows_input else self.params[0]
    )
    def forward(self, contexts: Any, target: Any, *, negatives: Any = None) -> Array:
        """The loss of a batch.

        Args:
            contexts: (N, 2w) ids, not one-hot rows.
            target: (N,) ids.
            negatives: (N, K) ids to use in place of a new draw.

        Returns:
            The loss, in float32, or in float64 if the weights are.

        Raises:
            TypeError: An argument does not hold integers.
            ValueError: The batch is empty, the shapes do not fit, or an id is out of range.
            RuntimeError: The call is under `jax.jit`, and no `negatives` are given.
        """
        if isinstance(contexts, OneHot) or isinstance(target, OneHot):
            raise TypeError("CBOW takes ids, not one-hot rows; leave out convert_one_hot")
        contexts, target = integer_array("contexts", contexts), integer_array("target", target)
        if target.ndim != 1 or contexts.shape != (target.shape[0], 2 * self.window_size):
            raise ValueError(
                f"contexts and target must be ids of shapes (N, {2 * self.window_size}) and (N,) "
                f"for window_size={self.window_size}; got {tuple(contexts.shape)} and "
                f"{tuple(target.shape)}"
            )
        if self._follows_input:
            self._move_to(contexts)
        self._refuse_capture()
        embed, ns_loss = self._parts()
        h = _mean(embed._forward(row_ids("contexts", contexts, self.params[0])))
        return ns_loss.forward(h, target, negatives=negatives)

    @beside_weights
    def backward(self, dout: float | Array = 1) -> None:
        """Overwrite `grads` with the gradients of W_in and W_out.

        Args:
            dout: The gradient of the loss, a single number.

        Raises:
            RuntimeError: No `forward` came first.
        """
        self._begin_backward()
        embed, ns_loss = self._parts()
        if embed.idx is None:
            raise no_forward(self)
        embed.backward(_shares(ns_loss.backward(dout), 2 * self.window_size))
        self.grads[:] = embed.grads + ns_loss.grads

    def _parts(self) -> tuple[Embedding, NegativeSamplingLoss]:
        return self.in_layers[0].borrow(self, 0), self.ns_loss.borrow(self, 1)


def _floating(anchor: Array, dtype: Any) -> Any:
    xp = namespace_of(anchor)
    try:
        found = xp.astype(anchor, dtype).dtype
        if xp.isdtype(found, "real floating"):
            return found
    except TypeError:
        pass
    raise TypeError(
        f"dtype must be a floating-point type of the weights' backend, which is NumPy unless "
        f"backend= names another; got {dtype!r}"
    )


@jitted()
def _mean(rows: Array) -> Array:
    return namespace_of(rows).mean(summable(rows), axis=1)


@jitted("count")
def _shares(dh: Array, count: int) -> Array:
    """(N, count, H): each context word's part of `dh`."""
    return namespace_of(dh).broadcast_to(dh[:, None, :] / count, (dh.shape[0], count, dh.shape[1]))
