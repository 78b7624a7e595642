"""A vector for each document, from those of its words."""

from collections.abc import Iterable

import numpy as np

from cbowkit.backend import Array, current_device, namespace_of, put_beside, viewed
from cbowkit.training.documents import Tokens
from cbowkit.vectors.means import weighted_means
from cbowkit.vectors.vectors import Vectors

HALF_WEIGHT = 1e-3  # the share of the corpus at which a word weighs half as much as a rare one


def embedded(vectors: Vectors, counts: np.ndarray | None, batches: Iterable[Tokens]) -> Array:
    """(N, D), beside the matrix. With `counts`, which are by row, common words weigh less."""
    with current_device(vectors.matrix):
        parts = [_embedded(vectors, counts, tokens) for tokens in batches]
        joined = parts[0] if len(parts) == 1 else namespace_of(parts[0]).concat(parts)
        return put_beside(vectors.matrix, joined)


def _embedded(vectors: Vectors, counts: np.ndarray | None, tokens: Tokens) -> Array:
    places: dict[object, int] = {}
    codes = np.array([places.setdefault(w, len(places)) for w in tokens.words], np.int32)
    table, rows, found = vectors.gather(list(places), viewed(vectors.matrix), skip=True)
    weights = np.ones(len(rows), np.float32)
    if counts is not None:
        shares = np.where(rows < 0, 0, counts[rows]) / counts.sum()
        weights[:] = HALF_WEIGHT / (HALF_WEIGHT + shares)
    ids = np.where(found, np.cumsum(found, dtype=np.int32) - 1, -1)[codes][tokens.codes]
    unknown_before = np.searchsorted(np.flatnonzero(ids < 0), np.cumsum(tokens.sizes))
    ids, sizes = ids[ids >= 0], tokens.sizes - np.diff(unknown_before, prepend=0)
    return weighted_means(table, ids, weights[ids], sizes)
