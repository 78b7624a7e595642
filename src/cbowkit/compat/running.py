"""One call of gensim's `train`, as a run that carries on from the native model.

`wv` decides the vocabulary, and a program may have changed its vectors. The native model holds the
tables of the words that training has met so far, in an order of its own.
"""

import copy
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from cbowkit.compat.keyedvectors import KeyedVectors
from cbowkit.compat.refusals import refuse
from cbowkit.model.weights import FirstWeights, Known
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key
from cbowkit.training.loop import NothingToLearn
from cbowkit.training.model import Model
from cbowkit.training.pairs import repeated_share
from cbowkit.training.settings import Settings, checked, with_fixed_defaults
from cbowkit.training.train import train
from cbowkit.vectors.vectors import Vectors

_WIDE = 10  # a window
_FASTEST = 1.25  # times the native rate, beyond which vectors get worse
# gensim slows no word for having been seen. But a text that lacks some of the old words also needs
# them as negatives, and it gets them at any `memory` above 0.
_FAINT = 1e-9


def first_vectors(size: int, vector_size: int, seed: int, top: int = 0) -> np.ndarray:
    """What rows `top` to `size` of `wv` hold until they are trained."""
    return FirstWeights(size, vector_size, seed, [Known()]).rows(0, top, size)


class Run:
    """`settings` are those of `cbowkit.train`, and `pace` is a factor on its default rate."""

    def __init__(
        self,
        wv: KeyedVectors,
        native: Model | None,
        corpus: Corpus,
        settings: dict[str, Any],
        pace: float,
        first_seed: int,
    ) -> None:
        self._wv, self._native, self._pace = wv, native, pace
        self._settings: dict[str, Any] = settings | {"window": _window(settings["window"], corpus)}
        # With no counts, the words outside the vocabulary fall to min_count=1.
        is_known = np.fromiter(map(wv.key_to_index.__contains__, corpus.keys), bool)
        self._corpus = copy.copy(corpus)
        self._corpus.counts = corpus.counts * is_known
        self.tokens = len(self._corpus)
        self._met = set(itertools.compress(corpus.keys, is_known))
        self._edited, self._locked = _edited_keys(wv, native, first_seed), _locked_keys(wv)
        self._kept = self._locked | (self._edited - self._met)  # whose vectors stay as they are

    def train(self, workers: int, after_epoch: Callable[[int, float], bool] | None) -> Model:
        """`after_epoch(epoch, loss)` runs with `wv` up to date, and returns True to stop."""

        def callback(epoch: int, loss: float, vectors: Vectors) -> bool:
            self._publish(vectors)
            return after_epoch is not None and after_epoch(epoch, loss)

        if not self.tokens:
            raise NothingToLearn(
                "the text has no word of the vocabulary, or is a generator "
                "that build_vocab has used up"
            )
        start = self._start()
        is_partial = isinstance(start, Model) and not self._met.issuperset(start.keys)
        model = train(
            self._corpus,
            start=start,
            freeze=start is not None and self._locked.intersection(start.keys),
            memory=_FAINT if is_partial else 0,
            alpha=self._alpha(),
            min_count=1,
            workers=workers,
            backend="numpy",
            callback=callback if after_epoch else None,
            progress=False,
            **self._settings,
        )
        self._publish(model.vectors)
        return model

    def _alpha(self) -> float:
        given = with_fixed_defaults(checked(self._settings))
        counts, repeats = self._corpus.counts, repeated_share(self._corpus.stored)
        native = Settings.complete(given, self.tokens, counts, False, repeats)
        return native.alpha * min(self._pace, _FASTEST)

    def _start(self) -> Model | Vectors | None:
        """The native model, or `wv` where that model lacks a vector that the text is to meet."""
        trained = set(self._native.keys if self._native else ())
        if not self._met & (self._edited | (self._locked - trained)):
            return self._native
        meant = trained | self._edited | self._locked  # the others are random
        keys = [key for key in self._wv.index_to_key if key in meant]
        return Vectors(keys, self._wv[keys])

    def _publish(self, vectors: Vectors) -> None:
        keys = (None if key in self._kept else key for key in vectors.keys)
        rows, native_rows = shared_rows(self._wv, keys)
        self._wv.vectors[rows] = vectors.matrix[native_rows]
        self._wv.subwords = vectors.subwords


def shared_rows(wv: KeyedVectors, keys: Any) -> tuple[np.ndarray, np.ndarray]:
    """For those of `keys` that `wv` has, their rows there and their places in `keys`."""
    rows = np.fromiter(map(wv.key_to_index.get, keys, itertools.repeat(-1)), int)
    return rows[rows >= 0], np.flatnonzero(rows >= 0)


def _window(window: int, corpus: Corpus) -> int:
    """Programs ask for whole sentences by a huge window, which would be slow, or over the limit."""
    if window <= _WIDE:
        return window
    ends = np.flatnonzero(corpus.ids == 0)
    longest = int(np.diff(ends, prepend=-1, append=len(corpus.ids)).max())
    return min(window, max(2 * longest, _WIDE))


def _edited_keys(wv: KeyedVectors, native: Model | None, seed: int) -> set[Key]:
    """Those whose vectors are neither the native model's nor their first ones."""
    shape, nothing = (len(wv), wv.vector_size), np.empty(0, int)
    if wv.vectors.shape != shape:
        raise ValueError(f"wv.vectors must have shape {shape}, got {wv.vectors.shape}")
    rows, native_rows = shared_rows(wv, native.keys) if native else (nothing, nothing)
    expected = np.empty(shape, np.float32) if len(rows) == len(wv) else first_vectors(*shape, seed)
    if native:
        expected[rows] = native.vectors.matrix[native_rows]
    return set(itertools.compress(wv.index_to_key, (wv.vectors != expected).any(axis=1)))


def _locked_keys(wv: KeyedVectors) -> set[Key]:
    """As in gensim, a `vectors_lockf` that is too short is repeated."""
    locks = np.resize(wv.vectors_lockf, len(wv))
    if not np.isin(locks, (0, 1)).all():
        refuse("values of vectors_lockf other than 0 and 1", "freeze a word with 0, or not with 1")
    return set(itertools.compress(wv.index_to_key, locks == 0))
