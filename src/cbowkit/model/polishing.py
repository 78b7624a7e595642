"""From the weights to the vectors that users get, on the host and in the memory of one table.

Three corrections follow the mix. Each is for cosines, so none touches the weights or `predict`.

- Centring. Many negatives, or little text, give all words one large component. It is cut back until
  the mean cosine is `_MEAN_COSINE`.
- Sharpening. Where counts are even, as on a graph, the model has room to memorise single pairs.
  That fills the weak directions, so the strong ones are stretched.
- Lifting. A rare word lands beside the few words that it was seen with, and crowds their lists. So
  the last dimension is given over to the word's count, which sets common and rare words apart.
"""

from collections.abc import Iterator

import numpy as np

from cbowkit.host.pages import aligned_zeros
from cbowkit.model.weights import Weights, word_vectors

_MEAN_COSINE = 0.15
_LIFT, _LEVEL_COUNT, _MOST_LIFT = 0.12, 40, 0.25  # the lift is for each e-fold from that count
_LEAST_SIZE = 48  # of vectors that can spare a dimension


def evenness(counts: np.ndarray) -> float:
    """The perplexity of the counts over their number: 1 if they are equal, and 0.03 for text."""
    shares = counts[counts > 0] / counts.sum()
    return float(np.exp(-shares @ np.log(shares)) / len(shares))


def mixed(weights: Weights, mix: float, paths: np.ndarray | None) -> np.ndarray:
    """`word_vectors`, in memory that a CPU backend takes over without a copy."""
    inputs, outputs = weights
    matrix = aligned_zeros(inputs.size, np.float32).reshape(inputs.shape)
    for rows in _blocks(matrix):
        if paths is None:
            matrix[rows] = word_vectors(Weights(inputs[rows], outputs[rows]), mix)
        else:
            matrix[rows] = word_vectors(Weights(inputs[rows], outputs), mix, paths[rows])
    return matrix


def polish(matrix: np.ndarray, counts: np.ndarray) -> None:
    """Make the three corrections in place."""
    mean = sum(_units(matrix[rows]).sum(axis=0) for rows in _blocks(matrix)) / len(matrix)
    cosine = float(np.sum(mean * mean))
    if cosine > _MEAN_COSINE:
        left = np.sqrt(_MEAN_COSINE * max(1 - cosine, 0.01) / ((1 - _MEAN_COSINE) * cosine))
        for rows in _blocks(matrix):
            matrix[rows] -= _lengths(matrix[rows]) * ((1 - left) * mean)
    if (power := min(evenness(counts) - 0.4, 0.5)) > 0:
        _sharpen(matrix, power)
    if matrix.shape[1] >= _LEAST_SIZE:
        lifts = np.minimum(_LIFT * np.log(np.maximum(counts, 1) / _LEVEL_COUNT), _MOST_LIFT)
        for rows in _blocks(matrix):
            matrix[rows, -1] = lifts[rows] * _lengths(matrix[rows, :-1])[:, 0]


def _sharpen(matrix: np.ndarray, power: float) -> None:
    """Stretch each principal direction by its variance to the `power`. Rows keep their lengths.

    The stretch has bounds, so that one strong direction does not hide all the others.
    """
    size, width = matrix.shape
    if size <= width:  # there is nothing to tell the directions apart
        return
    total, products = np.zeros(width), np.zeros((width, width))
    for units in (_units(matrix[rows]) for rows in _blocks(matrix)):
        total += units.sum(axis=0)
        products += units.T @ units
    variances, directions = np.linalg.eigh(products - np.outer(total, total) / size)
    stretches = (variances / max(variances.mean(), 1e-9)).clip(0.25, 8) ** power
    stretch = directions * stretches @ directions.T
    for rows in _blocks(matrix):
        matrix[rows] = _units(matrix[rows] @ stretch) * _lengths(matrix[rows])


def _blocks(matrix: np.ndarray) -> Iterator[slice]:
    size, height = len(matrix), 2**17 // matrix.shape[1] + 1
    return (slice(top, min(top + height, size)) for top in range(0, size, height))


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.vecdot(rows, rows))[:, None])


def _units(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.maximum(_lengths(rows), 1e-30, dtype=float))
