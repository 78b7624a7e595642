"""First rows for new words beside starting vectors, from the old words around them.

The old rows are long and already predict well. A new word that began at random would be asked only
for what they lack, and so would not land among them.
"""

import numpy as np
import scipy.sparse

from cbowkit.draws.hashing import make_salt, random_bits
from cbowkit.model.weights import Known
from cbowkit.sampling.plan import Plan

_OCCURRENCES = 50  # of each new word that are looked at, on average
_REACH = 5
_LENGTH = 0.5  # of a guess, over that of the old rows


def guesses(plan: Plan, counts: np.ndarray, old: Known) -> np.ndarray:
    """For each word after the `old` ones, its neighbours' direction from the old words' mean.

    `counts` are those of the plan's own text.
    """
    together = _together(plan, counts, old.height)
    sums = np.zeros((together.shape[0], old.table.shape[1]), np.float32)
    mean, lengths, height = np.zeros(sums.shape[1], np.float32), [], 2**22 // sums.shape[1]
    for top in range(0, old.height, height):
        rows = old.table[top : top + height] * np.float32(old.scale)
        lengths.append(np.linalg.norm(rows, axis=1))
        rows /= np.maximum(lengths[-1], 1e-9)[:, None]
        sums += together[:, top : top + height] @ rows
        mean += rows.sum(axis=0) / old.height
    sums -= together.sum(axis=1)[:, None] * mean
    length = _LENGTH * np.median(np.concatenate(lengths))
    return np.asarray(sums * length / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-3))


def _together(plan: Plan, counts: np.ndarray, known: int) -> scipy.sparse.csc_array:
    """(new words, old words): how often they stand near, counting common words less."""
    rows = plan.vocabulary.rows
    chances = np.where(rows >= known, _OCCURRENCES / counts[rows].clip(_OCCURRENCES), 0)
    weights = (plan.thresholds / 2**31).astype(np.float32) ** 2
    shape = len(counts) - known, known
    total = scipy.sparse.csc_array(shape, dtype=np.float32)
    for chunk in plan.chunks(0):
        tokens = np.pad(plan.tokens(chunk), _REACH)
        at = np.flatnonzero(chances[tokens])
        at = at[random_bits(at, make_salt(plan.seed, chunk.number)) < chances[tokens[at]] * 2**32]
        for side in (-1, 1):
            around = tokens[at[:, None] + side * np.arange(1, _REACH + 1)]
            inside = np.logical_and.accumulate(around > 0, axis=1)
            which, away = np.nonzero(inside & (rows[around] >= 0) & (rows[around] < known))
            cells = rows[tokens[at[which]]] - known, rows[around[which, away]]
            total += scipy.sparse.csc_array((weights[around[which, away]], cells), shape)
    return total
