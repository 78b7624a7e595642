"""The probability that a model gives each word.

Each kind of model maps (H, D) hidden vectors to `Odds`. A word whose count is 0 was never trained
as an output, and has odds of 0.
"""

from typing import NamedTuple

import numpy as np

from cbowkit.backend import Array, backend_of, matmul, namespace_of, put_beside


class Odds(NamedTuple):
    each: Array  # (H, V)
    totals: Array  # (H,), by which they are divided to give probabilities


class SampledChances:
    """Negative sampling learns log p(word | h) less the log of the word's chance as a negative, so
    that term is added back."""

    def __init__(self, counts: np.ndarray, ns_exponent: float) -> None:
        self._prior = ns_exponent * np.log(np.maximum(counts, 1), dtype=np.float32)
        self._prior[counts == 0] = -np.inf

    def __call__(self, outputs: Array, hs: Array) -> Odds:
        xp, scores = namespace_of(hs), matmul(hs, outputs[: len(self._prior), :].T)
        scores += put_beside(hs, self._prior)
        scores -= xp.max(scores, axis=1, keepdims=True)
        odds = xp.exp(scores)
        return Odds(odds, xp.sum(odds, axis=1))


class TreeChances:
    """The chance of reaching each node is handed down the tree, one level at a time.

    A level's turns are laid out as the 0 of each of its nodes, and then the 1 of each.
    """

    def __init__(self, counts: np.ndarray, paths: np.ndarray) -> None:
        self._trained = None if counts.all() else (counts > 0).astype(np.float32)
        self._levels: list[tuple[np.ndarray, np.ndarray]] = []  # nodes, and the turns into them
        # For each word, the last turn on its way down so far; at first, the way into the root.
        self._last_turns = np.zeros(len(paths), np.int32)
        depths, level_start, level_end = (paths >= 0).sum(axis=1), 0, 1
        for level in range(depths.max()):
            words = np.flatnonzero(depths > level)
            links = paths[words, depths[words] - 1 - level]
            nodes, first, places = np.unique(links // 2, return_index=True, return_inverse=True)
            self._levels.append((nodes, self._last_turns[words[first]] - level_start))
            self._last_turns[words] = level_end + links % 2 * len(nodes) + places
            level_start, level_end = level_end, level_end + 2 * len(nodes)

    def __call__(self, outputs: Array, hs: Array) -> Odds:
        xp, backend, size = namespace_of(hs), backend_of(hs), len(self._last_turns)

        def rows(table: Array, numbers: np.ndarray) -> Array:
            return backend.take_rows(table, put_beside(hs, numbers))

        scores = matmul(outputs[outputs.shape[0] - size :, :], hs.T)
        reached = [xp.ones_like(scores[:1, :])]
        for nodes, turns in self._levels:
            ratios = xp.exp(xp.minimum(rows(scores, nodes), 80.0))  # of turn 1 to turn 0
            zeros = rows(reached[-1], turns) / (1 + ratios)
            reached.append(xp.concat([zeros, zeros * ratios]))
        odds = rows(xp.concat(reached), self._last_turns).T
        if self._trained is None:
            return Odds(odds, xp.ones_like(odds[:, 0]))
        # Flattening puts it in C order, in which a long sum stays exact.
        odds = xp.reshape(xp.reshape(odds, (-1,)), odds.shape) * put_beside(hs, self._trained)
        return Odds(odds, xp.maximum(xp.sum(odds, axis=1), 1e-37))
