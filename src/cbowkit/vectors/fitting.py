"""The subword fit, which follows training and so serves every engine.

It is a ridge regression. With U the words' unit vectors less their mean, X the count of each shared
n-gram in each word, and W the words' weights, the n-grams' rows G solve

    (XᵀWX + `_PENALTY` I) G = XᵀWU

A known word then moves towards the sum of its n-grams by weight / (weight + its count), and keeps
its length. So a rare word leans on its spelling, and a common word on its contexts.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from cbowkit.checks import Need
from cbowkit.host.cores import in_parallel
from cbowkit.text.spelling import Key
from cbowkit.vectors.ngrams import shared_ngrams
from cbowkit.vectors.subwords import FittedSubwords

_PENALTY = 6.0
_STEPS = 10
_TRUSTED = 100  # the count from which a word has full weight in the regression
_COLUMNS = 16  # solved together; each is a problem of its own, so threads change no bit
_THREADS = 4


class Fit:
    """The n-grams that `keys` share, to be fitted to any vectors of those keys."""

    def __init__(self, keys: Sequence[Key], lengths: tuple[int, int]) -> None:
        words = [key for key in keys if isinstance(key, str)]
        if len(words) < len(keys):
            key = next(key for key in keys if not isinstance(key, str))
            raise TypeError(
                f"subwords are made from spelling, and the keys are integers such as {key!r}; "
                "leave subwords out"
            )
        self._lengths = lengths
        self._links, found = shared_ngrams(words, lengths)
        shorter = found.nodes.min(initial=len(self._links))
        self._counts = scipy.sparse.csr_array(
            (np.ones(len(found.nodes), np.float32), (found.words, found.nodes - shorter)),
            (len(words), len(self._links) - shorter),
        )

    def need(self, vector_size: int) -> Need:
        """The memory beside the words' own matrix."""
        words, ngrams = self._counts.shape
        threads = min(_THREADS, -(-vector_size // _COLUMNS))
        floats = ngrams * vector_size + threads * _COLUMNS * (6 * ngrams + 4 * words)
        return Need(
            4 * floats + 24 * self._counts.nnz,
            f"the subwords, {ngrams:,} n-grams of {vector_size:,} dimensions,",
            "raise min_count, or narrow the lengths in subwords",
        )

    def apply(
        self, matrix: np.ndarray, counts: np.ndarray, weight: float, workers: int
    ) -> FittedSubwords:
        """Fit the n-grams to `matrix`, and move its rows in place.

        A count of 0 is unknown. Such a word has full weight in the regression, and does not move.
        """
        norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=float))
        trust = np.where(counts > 0, np.log1p(counts) / np.log1p(_TRUSTED), 1).clip(max=1)
        trust = (trust * (norms > 0)).astype(np.float32)
        spelt = (counts > 0) & (np.diff(self._counts.indptr) > 0)
        moves = np.where(spelt, weight / (weight + counts.clip(1)), 0).astype(np.float32)[:, None]
        inverses = 1 / np.where(norms > 0, norms, 1)[:, None]
        weighted = (self._counts.T * trust).tocsr()
        diagonal = self._counts.power(2).T @ trust + np.float32(_PENALTY)
        table = np.empty((self._counts.shape[1], matrix.shape[1]), np.float32)
        mean = np.empty(matrix.shape[1], np.float32)

        def solve(left: int) -> None:
            columns = np.s_[..., left : left + _COLUMNS]
            units = (matrix[columns] * inverses).astype(np.float32)
            mean[columns] = units.mean(axis=0, dtype=float)
            units -= mean[columns]
            table[columns] = rows = _conjugate_gradients(self._counts, weighted, diagonal, units)
            matrix[columns] += moves * (self._counts @ rows - units) / inverses

        list(in_parallel(solve, range(0, matrix.shape[1], _COLUMNS), min(workers, _THREADS)))
        moved = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=float))
        matrix *= (norms / np.where(moved > 0, moved, 1)).astype(np.float32)[:, None]
        typical = np.float32(np.median(norms))  # which puts unseen words on the others' scale
        table *= typical
        return FittedSubwords(self._lengths, self._links, table, mean * typical)


def _conjugate_gradients(X: Any, XtW: Any, diagonal: np.ndarray, U: np.ndarray) -> np.ndarray:
    """G after `_STEPS` steps for each column, preconditioned by the system's `diagonal`."""

    def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("ij,ij->j", a, b) + np.float32(1e-30))

    residual, scale = XtW @ U, 1 / diagonal[:, None]
    G, direction = np.zeros_like(residual), residual * scale
    size = dots(residual, direction)
    for _ in range(_STEPS):
        change = XtW @ (X @ direction)
        change += _PENALTY * direction
        step = size / dots(direction, change)
        G += step * direction
        residual -= step * change
        scaled = np.multiply(residual, scale, out=change)
        size, last = dots(residual, scaled), size
        direction *= size / last
        direction += scaled
    return np.asarray(G)
