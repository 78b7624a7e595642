"""The book's CBOW model, with a full softmax."""

from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend import (
    Array,
    anchor_for,
    as_array,
    namespace_of,
    on_device_of,
    put_beside,
)
from cbowkit.book.layer import Layer, no_forward
from cbowkit.book.matmul import MatMul
from cbowkit.book.one_hot import OneHot
from cbowkit.book.softmax import SoftmaxWithLoss
from cbowkit.book.table_layer import beside_weights
from cbowkit.checks import whole_number


class SimpleCBOW(Layer):
    """softmax(mean(contexts W_in) W_out), with one W_in for every context position.

    `params` is [W_in (V, H), W_out (H, V)], in float32.

    Args:
        vocab_size: V, the number of words.
        hidden_size: H, the number of dimensions of a word's vector.
        window_size: w, the number of context words on each side.
        seed: Fixes the starting weights, which are the same on every backend.
        backend: Where the weights live. By default they move to the backend and device of the
            first contexts.

    >>> import cbowkit
    >>> contexts, target = cbowkit.create_contexts_target([0, 1, 2, 3])
    >>> model = SimpleCBOW(vocab_size=4, hidden_size=3)
    >>> round(float(model.forward(cbowkit.convert_one_hot(contexts, 4), target)), 2)
    1.39
    """

    _layers: tuple[MatMul, MatMul, SoftmaxWithLoss] | None = None

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        window_size: int = 1,
        *,
        seed: int = 1,
        backend: str | ModuleType | None = None,
    ) -> None:
        V, H = whole_number("vocab_size", vocab_size), whole_number("hidden_size", hidden_size)
        self.window_size = whole_number("window_size", window_size)
        random, anchor = np.random.default_rng(seed), anchor_for(backend or "numpy")
        weights = (0.01 * random.standard_normal(shape, np.float32) for shape in [(V, H), (H, V)])
        self._own([put_beside(anchor, W) for W in weights])
        self._follows_input = backend is None

    def _static(self) -> dict[str, Any]:
        return {"window_size": self.window_size}

    @property
    def word_vecs(self) -> Array:
        """The (V, H) word vectors, which are W_in."""
        return self.params[0]

    @on_device_of(lambda self, contexts, target: getattr(contexts, "ids", contexts))
    def forward(self, contexts: Any, target: Any) -> Array:
        """Compute the mean loss of predicting each target from its contexts.

        Args:
            contexts: (N, 2w, V) one-hot rows, dense or sparse.
            target: (N,) ids, or (N, V) one-hot rows.

        Returns:
            An array with no axes.

        Raises:
            ValueError: The shapes do not fit the model or each other.
        """
        contexts = contexts if isinstance(contexts, OneHot) else as_array(contexts)
        expected = 2 * self.window_size, self.params[0].shape[0]
        if contexts.shape[-2:] != expected:
            raise ValueError(
                f"contexts must be one-hot, of shape (N, {expected[0]}, {expected[1]}) for "
                f"window_size={self.window_size}; got {tuple(contexts.shape)}"
            )
        if self._follows_input:
            self._move_to(contexts.ids if isinstance(contexts, OneHot) else contexts)
        self._refuse_capture()
        # On JAX an optimizer replaces the arrays in `params`, so they are read anew each time.
        into, out = MatMul.part_of(self, 0), MatMul.part_of(self, 1)
        self._layers = into, out, SoftmaxWithLoss()
        hidden = namespace_of(*self.params).mean(into.forward(contexts), axis=-2)
        return self._layers[2].forward(out.forward(hidden), target)

    @beside_weights
    def backward(self, dout: float | Array = 1) -> None:
        """Overwrite `grads` with the gradients of the last `forward`.

        Args:
            dout: A factor on the loss.

        Raises:
            RuntimeError: There has been no `forward`.
        """
        if self._layers is None:
            raise no_forward(self)
        self._begin_backward()
        into, out, softmax = self._layers
        share = out.backward(softmax.backward(dout))[..., None, :] / (2 * self.window_size)
        into.backward(
            namespace_of(share).broadcast_to(share, (*into.x.shape[:-1], share.shape[-1]))
        )
        self.grads[:] = into.grads + out.grads
