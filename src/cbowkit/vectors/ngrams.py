"""Character n-grams, numbered by a tree of their prefixes, so that no two ever collide.

A word is read with a mark before and after it. Each n-gram is a node, whose link packs the number
of its prefix's node with its last character. Nodes are numbered by length and then by link, so the
links are one sorted array, and finding a node is one binary search.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

_OPEN, _CLOSE = 0x110000, 0x110001  # past Unicode, so that no character stands for a mark
_CHARACTER_BITS = 21


class Occurrences(NamedTuple):
    """Each place where a word has an n-gram, from the shortest n-grams to the longest."""

    words: np.ndarray
    nodes: np.ndarray


def shared_ngrams(words: list[str], lengths: tuple[int, int]) -> tuple[np.ndarray, Occurrences]:
    """The links of all n-grams that two or more words share, and where those of `lengths` occur."""
    levels = [np.empty(0, np.int64)]

    def number(links: np.ndarray, owners: np.ndarray) -> np.ndarray:
        distinct, which = np.unique(links, return_inverse=True)
        someone, shared = np.empty(len(distinct), owners.dtype), np.zeros(len(distinct), bool)
        someone[which] = owners
        shared[which[someone[which] != owners]] = True
        nodes = np.where(shared, sum(map(len, levels)) + np.cumsum(shared) - 1, -1)
        levels.append(distinct[shared])
        return np.asarray(nodes[which])

    found = _occurrences(words, lengths, number)
    return np.concatenate(levels), found


def find_ngrams(words: list[str], lengths: tuple[int, int], known: np.ndarray) -> Occurrences:
    """Where the words have n-grams of `lengths` whose links are `known`."""

    def number(links: np.ndarray, _: np.ndarray) -> np.ndarray:
        nodes = np.minimum(np.searchsorted(known, links), len(known) - 1)
        return np.where(known[nodes] == links, nodes, -1)

    return _occurrences(words if len(known) else [], lengths, number)


def _occurrences(
    words: list[str],
    lengths: tuple[int, int],
    number: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Occurrences:
    """Grow an n-gram from every character, for as long as `number` gives its link a node."""
    characters, owners = _marked(words)

    def grow() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        last, nodes = np.arange(len(characters), dtype=np.int32), np.int64(-1)
        for length in range(1, lengths[1] + 1):
            found = number((nodes + 1) << _CHARACTER_BITS | characters[last], owners[last])
            last, found = last[found >= 0], found[found >= 0]
            if length >= lengths[0]:
                counted = (characters[last] < _OPEN) | (length > 1)  # a mark alone is no n-gram
                yield owners[last[counted]], found[counted].astype(np.int32)
            goes_on = characters[last] != _CLOSE
            last, nodes = last[goes_on] + 1, found[goes_on]

    return Occurrences(*map(np.concatenate, zip(*grow(), strict=True)))


def _marked(words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The code points of all the words with their marks, and the word that each belongs to."""
    text = "".join([f"<{word}>" for word in words]).encode("utf-32-le", "surrogatepass")
    characters = np.frombuffer(text, "<i4").astype(np.int32)
    sizes = np.fromiter(map(len, words), np.int64, len(words)) + 2
    ends = np.cumsum(sizes)
    characters[ends - sizes], characters[ends - 1] = _OPEN, _CLOSE
    return characters, np.repeat(np.arange(len(words), dtype=np.int32), sizes)
