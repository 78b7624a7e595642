"""One call of gensim's `train`, as a run that carries on from the native model.

`wv` decides the vocabulary, and a program may have changed its vectors. The native model holds the
tables of the words that training has met so far, in an order of its own.
"""

import copy
import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from cbowkit.compat.keyedvectors import KeyedVectors
from cbowkit.compat.refusals import refuse
from cbowkit.model.weights import FirstWeights, Known
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key
from cbowkit.training.model import Model
from cbowkit.training.settings import SETTINGS, Settings, checked
from cbowkit.training.start import Start
from cbowkit.training.train import train
from cbowkit.vectors.vectors import Vectors

_FASTEST = 1.25  # times the native rate, beyond which vectors get worse
_BLOCK = 2**16  # tokens
_IDLE = 1e-12  # a rate that moves nothing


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
        self._wv, self._native, self._settings, self._pace = wv, native, settings, pace
        # With no counts, the words outside the vocabulary fall to min_count=1.
        is_known = np.fromiter(map(wv.key_to_index.__contains__, corpus.keys), bool)
        self._corpus = copy.copy(corpus)
        self._corpus.counts = corpus.counts * is_known
        self.tokens = len(self._corpus)
        self._met = set(itertools.compress(corpus.keys, is_known))
        self._edited, self._locked = _edited_keys(wv, native, first_seed), _locked_keys(wv)
        self._kept = self._locked | (self._edited - self._met)  # whose vectors stay as they are

    def obstacle(self) -> str | None:
        """Why there is nothing to learn, if so."""
        is_known = np.insert(self._corpus.counts > 0, 0, False)
        ids, follows_word = self._corpus.stored, False
        for top in range(0, len(ids), _BLOCK):
            block = ids[top : top + _BLOCK]
            are_words = np.append(follows_word, block[is_known[block] | (block == 0)] > 0)
            if (are_words[1:] & are_words[:-1]).any():
                return None
            follows_word = are_words[-1]
        reason = "no two words of the vocabulary share a sentence"
        if not self._corpus.keys:
            reason = "the text is empty, or is a generator that build_vocab has used up"
        return f"there is nothing to learn from: {reason}"

    def train(self, workers: int, after_epoch: Callable[[int, float], bool] | None) -> Model:
        """`after_epoch(epoch, loss)` runs with `wv` up to date, and returns True to stop."""

        def callback(epoch: int, loss: float, vectors: Vectors) -> bool:
            self._publish(vectors)
            return after_epoch is not None and after_epoch(epoch, loss)

        options: dict[str, Any] = self._settings | {"min_count": 1, "workers": workers}
        options |= {"backend": "numpy", "progress": False}
        if "memory" in SETTINGS:
            options["memory"] = 0  # gensim slows no word for having been seen
        start = self._start(options)
        if start and (frozen := self._locked.intersection(start.keys)):
            options["freeze"] = frozen
        options |= {"alpha": self._alpha(start), "callback": after_epoch and callback}
        model = train(self._corpus, start=start, **options)
        self._publish(model.vectors)
        return model

    def _alpha(self, start: Model | None) -> float:
        norm = Start.open(start).norm if start else 0
        native = Settings.complete(checked(self._settings), self.tokens, on_gpu=False, norm=norm)
        return native.alpha * min(self._pace, _FASTEST)

    def _start(self, options: dict[str, Any]) -> Model | None:
        """The native model, with the program's changes to `wv` made to its input table."""
        start, changed = self._native, self._edited | self._locked
        size = len(start.keys) if start else 0
        if (changed & self._met).difference(start.keys if start else ()):
            start = self._grown(options)
        if start is None or not self._edited:
            return start
        rows = np.flatnonzero([key in self._edited for key in start.keys])
        inputs, old = np.array(start.weights.input), rows[rows < size]
        inputs[rows] = self._wv[[start.keys[row] for row in rows]]
        if self._native:  # whose vectors are more than their input rows
            inputs[old] -= self._native.vectors.matrix[old] - self._native.weights.input[old]
        return dataclasses.replace(start, weights=start.weights._replace(input=inputs))

    def _grown(self, options: dict[str, Any]) -> Model:
        """The native model with rows for the new words of the corpus, and nothing learnt."""
        idle: dict[str, Any] = {"alpha": _IDLE, "epochs": 1, "subwords": False, "sample": 0}
        grown = train(self._corpus, start=self._native, **options | idle)
        counts = np.zeros_like(grown.counts)
        if self._native:
            counts[: len(self._native.keys)] = self._native.counts
        return dataclasses.replace(grown, counts=counts)

    def _publish(self, vectors: Vectors) -> None:
        keys = (None if key in self._kept else key for key in vectors.keys)
        rows, native_rows = shared_rows(self._wv, keys)
        self._wv.vectors[rows] = vectors.matrix[native_rows]
        self._wv.subwords = vectors.subwords


def shared_rows(wv: KeyedVectors, keys: Any) -> tuple[np.ndarray, np.ndarray]:
    """For those of `keys` that `wv` has, their rows there and their places in `keys`."""
    rows = np.fromiter(map(wv.key_to_index.get, keys, itertools.repeat(-1)), int)
    return rows[rows >= 0], np.flatnonzero(rows >= 0)


def _edited_keys(wv: KeyedVectors, native: Model | None, seed: int) -> set[Key]:
    """Those whose vectors are neither the native model's nor their first ones."""
    expected = first_vectors(len(wv), wv.vector_size, seed)
    if native:
        rows, native_rows = shared_rows(wv, native.keys)
        expected[rows] = native.vectors.matrix[native_rows]
    if wv.vectors.shape != expected.shape:
        raise ValueError(f"wv.vectors must have shape {expected.shape}, got {wv.vectors.shape}")
    return set(itertools.compress(wv.index_to_key, (wv.vectors != expected).any(axis=1)))


def _locked_keys(wv: KeyedVectors) -> set[Key]:
    """As in gensim, a `vectors_lockf` that is too short is repeated."""
    locks = np.resize(wv.vectors_lockf, len(wv))
    if not np.isin(locks, (0, 1)).all():
        refuse("values of vectors_lockf other than 0 and 1", "freeze a word with 0, or not with 1")
    return set(itertools.compress(wv.index_to_key, locks == 0))
