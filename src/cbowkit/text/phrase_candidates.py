"""The places in a corpus where a phrase could stand, and a code for what stands there.

An anchor is a sentence's end, or a word that is no connector. A candidate reaches from one anchor
to the next, if both are words: "new york", or "bank of the west".
"""

import math
from collections.abc import Iterator, Set
from typing import NamedTuple

import numpy as np

from cbowkit.text.corpus import Corpus

_STRETCH = 2**17  # tokens, so that the work on them stays in the cache
_INTEGER_CODES = 2**63


class Stretch(NamedTuple):
    """Some of a corpus. It ends on an anchor, with which the next stretch begins."""

    ids: np.ndarray
    anchors: np.ndarray  # their positions in `ids`
    anchor_ids: np.ndarray


class Candidates:
    """Those of one corpus, given its connectors.

    Two candidates of one length have the same code just if they have the same tokens. The code is
    an integer with a digit for each token, or the bytes of the ids where that would overflow.
    """

    def __init__(self, corpus: Corpus, connectors: Set[str]) -> None:
        self._stored, size = corpus.stored, len(corpus.keys) + 1
        self.is_anchor = np.ones(size, bool)  # by id
        if connectors:
            self.is_anchor[1:] = ~np.fromiter(map(connectors.__contains__, corpus.keys), bool)
        self._connector_ids = np.flatnonzero(~self.is_anchor)
        self._connector_digits = np.cumsum(~self.is_anchor) - 1  # by id

    def stretches(self) -> Iterator[Stretch]:
        start, size, every = 0, _STRETCH, np.arange(_STRETCH)
        while start < len(self._stored) - 1:
            ids = self._stored[start : start + size]
            if not self._connector_ids.size:
                stretch = Stretch(ids, every[: len(ids)], ids)
            else:
                anchors = np.flatnonzero(self.is_anchor.take(ids))
                if not anchors.any():  # connectors fill the stretch
                    size *= 2
                    continue
                stretch = Stretch(ids[: anchors[-1] + 1], anchors, ids.take(anchors))
            yield stretch
            start, size = start + len(stretch.ids) - 1, _STRETCH

    def coded(
        self, ids: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Code the candidates that reach from the positions `firsts` to `lasts` in `ids`.

        Yields each length, the indices in `firsts` of those that have it, and their codes.
        """
        lengths = lasts - firsts + 1
        for length in np.flatnonzero(np.bincount(lengths)).tolist():
            which = np.flatnonzero(lengths == length)
            yield length, which, self._codes(ids, firsts.take(which), length)

    def _codes(self, ids: np.ndarray, firsts: np.ndarray, length: int) -> np.ndarray:
        if (bases := self._bases(length)) is None:
            rows = np.lib.stride_tricks.sliding_window_view(ids, length)[firsts]
            return np.ascontiguousarray(rows, np.int32).view(f"S{4 * length}")[:, 0]
        codes = ids.take(firsts).astype(np.int64)
        for column in range(1, length):
            tokens = ids[column:].take(firsts)
            codes *= bases[column]
            codes += tokens if column == length - 1 else self._connector_digits.take(tokens)
        return codes

    def decoded(self, codes: np.ndarray, length: int) -> np.ndarray:
        """The `(N, length)` ids that N codes stand for."""
        if (bases := self._bases(length)) is None:
            return np.ascontiguousarray(codes).view(np.int32).reshape(-1, length)
        rows = np.empty((len(codes), length), np.int64)
        for column in reversed(range(length)):
            codes, rows[:, column] = np.divmod(codes, bases[column])
        rows[:, 1:-1] = self._connector_ids[rows[:, 1:-1]]
        return rows

    def _bases(self, length: int) -> list[int] | None:
        """How many values each digit of an integer code has; None if the code must be bytes."""
        if length > _INTEGER_CODES.bit_length():
            return None
        size = len(self.is_anchor)
        bases = [size, *[len(self._connector_ids)] * (length - 2), size]
        return bases if math.prod(bases) < _INTEGER_CODES else None
