"""The counts of words that were too rare for a vector, so that they add up across runs.

A word is held only as a 64-bit hash. A model file then shows no word that `min_count` dropped.
"""

import numpy as np
import xxhash

from cbowkit.text.spelling import Key

NOBODY = np.empty((0, 2), np.int64)  # rows of a hash and its count, in order of hash
_LEAST_ROOM = 100_000


def hashes_of(keys: list[Key]) -> np.ndarray:
    texts = (str(key).encode(errors="surrogatepass") for key in keys)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts), np.uint64, len(keys)).view(np.int64)


def counts_in(waiting: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    if not len(waiting):
        return np.zeros(len(hashes), np.int64)
    found = waiting[np.searchsorted(waiting[:, 0], hashes).clip(max=len(waiting) - 1)]
    return np.where(found[:, 0] == hashes, found[:, 1], 0)


def renewed(waiting: np.ndarray, seen: np.ndarray, dropped: np.ndarray, words: int) -> np.ndarray:
    """Those still `waiting` and not among the `seen` hashes, and the rows `dropped` in this run.

    There is room for as many as the model has `words`, and at least `_LEAST_ROOM`. The commonest
    stay, and of equals those of this run.
    """
    unseen = waiting[~np.isin(waiting[:, 0], seen)] if len(waiting) else NOBODY
    rows = np.concatenate([dropped, unseen])
    rows = rows[np.argsort(-rows[:, 1], kind="stable")[: max(words, _LEAST_ROOM)]]
    return np.asarray(rows[np.argsort(rows[:, 0])])
