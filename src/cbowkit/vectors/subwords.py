"""Vectors for words that were never seen, made from their character n-grams."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cbowkit.backend import backend_of
from cbowkit.checks import whole_number
from cbowkit.vectors.ngrams import find_ngrams

LENGTHS, MAX_LENGTH = (3, 6), 16
WEIGHT = 200.0
_WORDS_AT_ONCE = 1024


class Subwords(ABC):
    """A table of n-grams. It stays on the host, whatever the backend of the words' matrix."""

    lengths: tuple[int, int]  # of the shortest and the longest n-gram

    @abstractmethod
    def vectors_of(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The (N, D) float32 vectors, and whether each word has any n-gram that is known."""

    @abstractmethod
    def rotated(self, rotation: np.ndarray) -> Self:
        """Subwords whose vectors are these times a (D, D) matrix."""


@dataclass(frozen=True, eq=False)
class FittedSubwords(Subwords):
    """What `fitting` gives. A word is `mean` plus the rows of its n-grams."""

    lengths: tuple[int, int]
    links: np.ndarray  # see `ngrams`
    table: np.ndarray  # a row for each of the last nodes; those before them are too short
    mean: np.ndarray

    def vectors_of(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        vectors, known = np.tile(self.mean, (len(words), 1)), np.zeros(len(words), bool)
        for top in range(0, len(words), _WORDS_AT_ONCE):
            found = find_ngrams(words[top : top + _WORDS_AT_ONCE], self.lengths, self.links)
            rows = found.nodes - (len(self.links) - len(self.table))
            add_ngrams(vectors[top:], found.words, self.table, rows)
            known[top + found.words] = True
        return vectors, known

    def rotated(self, rotation: np.ndarray) -> Self:
        return replace(self, table=self.table @ rotation, mean=self.mean @ rotation)


def add_ngrams(vectors: np.ndarray, words: np.ndarray, table: np.ndarray, rows: np.ndarray) -> None:
    """`vectors[words] += table[rows]`, counting repeats, in little memory however long a word."""
    for at in range(0, len(rows), 2**12):
        backend_of(vectors).add_rows(vectors, words[at : at + 2**12], table[rows[at : at + 2**12]])


def ngram_lengths(name: str, value: Any) -> tuple[int, int] | bool:
    """The lengths that `value` asks for, or False for no subwords."""
    if not isinstance(value, tuple | list):
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} must be True, False or lengths like (3, 6), got {value!r}")
        return LENGTHS if value else False
    if len(value) != 2:
        raise ValueError(f"{name} must be the least and greatest length, like (3, 6); got {value}")
    least = whole_number(f"the least length in {name}", value[0], most=MAX_LENGTH)
    return least, whole_number(f"the greatest length in {name}", value[1], least, MAX_LENGTH)
