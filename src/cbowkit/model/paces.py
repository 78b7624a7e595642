"""The pace of each row: the factor on its learning rate. It has two parts, both from counts."""

import numpy as np

_MOST = 4.0
_FREE = 50  # occurrences


def by_count(counts: np.ndarray, exponent: float) -> np.ndarray:
    """(typical count / count) ** exponent. A rare word has few updates, so each counts for more."""
    logs, weights = np.log(np.maximum(counts, 1)), counts**0.75
    typical = float(np.average(logs, weights=weights))
    return np.asarray(np.minimum(np.exp(exponent * (typical - logs)), _MOST))


def by_novelty(new: np.ndarray, earlier: np.ndarray, assumed: np.ndarray | int = 0) -> np.ndarray:
    """The share of a row's evidence that is new. `assumed` stands for counts that are not known.

    A word that is far commoner than it was has a special sense in the new text. So its occurrences
    beyond twice its earlier share, and `_FREE` more, are not heeded. Where that share is not known,
    a third of the `assumed` count stands for it.
    """
    expected = earlier * new.sum() / max(earlier.sum(), 1)
    heeded = np.minimum(new, 2 * expected + _FREE + assumed / 3)
    slowed = heeded / np.maximum(new, 1) * heeded / np.maximum(heeded + earlier + assumed, 1)
    return np.where(earlier + assumed > 0, slowed, 1)


def of_nodes(counts: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """The count of each node of a tree: that of all the words below it."""
    size = len(paths)
    levels = (np.bincount(links[links >= 0] // 2, counts[links >= 0], size) for links in paths.T)
    return np.asarray(sum(levels))
