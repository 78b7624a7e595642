"""From the weights to the vectors that users get, on the host and in the memory of one table.

Three corrections follow the mix. Each is for cosines, so none touches the weights or `predict`.

- Centring. Many negatives, or little text, give all words one large component. It is cut back until
  the mean cosine is `_MEAN_COSINE`.
- Sharpening. Where counts are even, as on a graph, the model has room to memorise single pairs.
  That fills the weak directions, so the strong ones are stretched.
- Lifting. A rare word lands beside the few words that it was seen with, and crowds their lists. So
  the last dimension is given over to the word's count, which sets common and rare words apart.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from cbowkit.host.pages import aligned_zeros
from cbowkit.host.spans import spans
from cbowkit.model.weights import Weights, word_vectors

_MEAN_COSINE = 0.15
_LIFT, _LEVEL_COUNT, _MOST_LIFT = 0.12, 40, 0.25  # the lift is for each e-fold from that count
_FEWEST_WORDS = 32
_LEAST_SIZE = 48  # of vectors that can spare a dimension


def evenness(counts: np.ndarray) -> float:
    """The perplexity of the counts over their number: 1 if they are equal, and 0.03 for text."""
    shares = counts[counts > 0] / counts.sum()
    return float(np.exp(-shares @ np.log(shares)) / len(shares))


def mixed(weights: Weights, mix: float, paths: np.ndarray | None) -> np.ndarray:
    """`word_vectors`, in memory that a CPU backend takes over without a copy."""
    inputs, outputs = weights
    matrix = aligned_zeros(math.prod(inputs.shape), np.float32).reshape(inputs.shape)
    for rows in _blocks(matrix):
        if paths is None:
            matrix[rows] = word_vectors(Weights(inputs[rows], outputs[rows]), mix)
        else:
            matrix[rows] = word_vectors(Weights(inputs[rows], outputs), mix, paths[rows])
    return matrix


class Polish(NamedTuple):
    """The centring and sharpening of one space. Runs that carry on keep them, and so that space."""

    shift: np.ndarray  # (D,), taken from each unit vector
    stretch: np.ndarray  # (D, D), or (0, D) for none

    @classmethod
    def of(cls, matrix: np.ndarray, counts: np.ndarray) -> Self:
        size, width = matrix.shape
        polish = cls(np.zeros(width, np.float32), np.empty((0, width), np.float32))
        if size <= max(width, _FEWEST_WORDS):  # which cannot tell a shared direction from meaning
            return polish
        mean = sum(_units(matrix[rows]).sum(axis=0) for rows in _blocks(matrix)) / size
        if (cosine := float(np.sum(mean * mean))) > _MEAN_COSINE:
            left = np.sqrt(_MEAN_COSINE * max(1 - cosine, 0.01) / ((1 - _MEAN_COSINE) * cosine))
            polish.shift[:] = (1 - left) * mean
        if (power := min(evenness(counts) - 0.4, 0.5)) > 0:
            return cls(polish.shift, polish._stretch_for(matrix, power))
        return polish

    def _stretch_for(self, matrix: np.ndarray, power: float) -> np.ndarray:
        """Each principal direction is stretched by its variance to the `power`.

        That has bounds, so that one strong direction does not hide all the others.
        """
        size, width = matrix.shape
        total, products = np.zeros(width), np.zeros((width, width))
        for units in (_units(self._centred(matrix[rows])) for rows in _blocks(matrix)):
            total += units.sum(axis=0)
            products += units.T @ units
        variances, directions = np.linalg.eigh(products - np.outer(total, total) / size)
        stretches = (variances / max(variances.mean(), 1e-9)).clip(0.25, 8) ** power
        return np.asarray(directions * stretches @ directions.T, np.float32)

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        return rows - _lengths(rows) * self.shift if self.shift.any() else rows

    def apply(self, matrix: np.ndarray, counts: np.ndarray) -> None:
        """Make the three corrections in place. Stretched rows keep their lengths."""
        lifts = np.minimum(_LIFT * np.log(np.maximum(counts, 1) / _LEVEL_COUNT), _MOST_LIFT)
        for span in _blocks(matrix):
            rows = self._centred(matrix[span])
            if self.stretch.size:
                rows = _units(rows @ self.stretch) * _lengths(rows)
            if matrix.shape[1] >= _LEAST_SIZE:
                rows[:, -1] = lifts[span] * _lengths(rows[:, :-1])[:, 0]
            matrix[span] = rows


def _blocks(matrix: np.ndarray) -> list[slice]:
    return spans(len(matrix), 2**17 // matrix.shape[1] + 1)


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.vecdot(rows, rows))[:, None])


def _units(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.maximum(_lengths(rows), 1e-30, dtype=float))
