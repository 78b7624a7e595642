"""Merging the phrases of one pass: in a list of tokens, and the same on the ids of a corpus."""

import copy
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from cbowkit.files.stored import StoredArray
from cbowkit.host.cores import in_parallel
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrase_candidates import Candidates, Stretch

Parts: TypeAlias = tuple[str, ...]

_SLOTS = 16  # in the sieve for each phrase, at least
_ODD = np.array([0x9E3779B1, 0x85EBCA6B], np.uint32)  # multipliers that scatter ids


class Pass(NamedTuple):
    """What one pass found. A part may be the key of an earlier pass, and is never split."""

    connectors: frozenset[str]
    phrases: dict[Parts, tuple[str, float]]  # the key and score of each


def merge_tokens(tokens: list[str], found: Pass) -> list[str]:
    """Going from the left, replace each candidate that is a phrase and overlaps no earlier one."""
    connectors, phrases = found
    merged: list[str] = []
    first = None  # where in `merged` the candidate begins
    for token in tokens:
        merged.append(token)
        if token in connectors:
            continue
        if first is not None and (phrase := phrases.get(tuple(merged[first:]))):
            merged[first:], first = [phrase[0]], None
        else:
            first = len(merged) - 1
    return merged


def merge_corpus(corpus: Corpus, found: Pass, workers: int) -> Corpus:
    """The corpus that `merge_tokens` of each sentence would make."""
    candidates = Candidates(corpus, found.connectors)
    table = _Table(corpus, candidates, found)
    searched = in_parallel(table.search, candidates.stretches(), workers)
    counts = np.pad(corpus.counts, (1, len(found.phrases)))
    renumbering = _Renumbering(len(counts))
    stored = StoredArray.temporary(map(renumbering, _merged_ids(searched, counts)), np.int32)
    old_ids = renumbering.old_ids()

    merged = copy.copy(corpus)
    for cached in ("ids", "fingerprint"):
        vars(merged).pop(cached, None)
    merged.stored, merged.counts = stored, counts[old_ids]
    merged.keys = table.keys[old_ids - 1].tolist()
    return merged


class _Matches(NamedTuple):
    """The candidates of a stretch that are phrases. They may overlap."""

    stretch: Stretch
    begins: np.ndarray  # indices of anchors
    key_ids: np.ndarray


class _Table:
    """The phrases in terms of a corpus's ids.

    `keys` are the corpus's and then the phrases'. A key listed twice has the id of the first.
    """

    def __init__(self, corpus: Corpus, candidates: Candidates, found: Pass) -> None:
        id_of = dict(zip(corpus.keys, itertools.count(1)))
        parts = itertools.chain.from_iterable(found.phrases)
        ids = np.fromiter(map(id_of.get, parts, itertools.repeat(0)), np.int32)
        lengths = np.fromiter(map(len, found.phrases), np.int64)
        keys = [key for key, _ in found.phrases.values()]
        spare_ids = itertools.count(len(corpus.keys) + 1)
        key_ids = np.fromiter(map(id_of.setdefault, keys, spare_ids), np.int32)
        self.keys = np.fromiter(itertools.chain(corpus.keys, keys), object)
        self._candidates = candidates

        lasts = np.cumsum(lengths) - 1
        firsts = lasts - lengths + 1
        possible = np.minimum.reduceat(ids, firsts) > 0  # the corpus has every part
        firsts, lasts, key_ids = firsts[possible], lasts[possible], key_ids[possible]
        self._by_length = {}
        for length, which, codes in candidates.coded(ids, firsts, lasts):
            order = np.argsort(codes)
            self._by_length[length] = codes[order], key_ids[which[order]]

        # Most candidates are no phrase, and a hash of their ends rules them out without a search.
        self._bits = min((_SLOTS * max(len(firsts), 1)).bit_length(), 28)
        self._sieve = np.zeros(2**self._bits, bool)
        self._sieve[self._slots(ids[firsts], ids[lasts])] = True

    def _slots(self, first_ids: np.ndarray, last_ids: np.ndarray) -> np.ndarray:
        slots: np.ndarray = first_ids.view(np.uint32) * _ODD[0]
        slots += last_ids.view(np.uint32)
        slots *= _ODD[1]
        slots >>= 32 - self._bits
        return slots

    def search(self, stretch: Stretch) -> _Matches:
        ids, anchors, anchor_ids = stretch
        likely = np.flatnonzero(self._sieve.take(self._slots(anchor_ids[:-1], anchor_ids[1:])))
        found = np.zeros(len(likely), np.int32)
        ends = anchors.take(likely), anchors.take(likely + 1)
        for length, which, codes in self._candidates.coded(ids, *ends):
            if length in self._by_length:
                known, key_ids = self._by_length[length]
                order = np.argsort(codes)  # the search is several times as fast in order
                which, codes = which.take(order), codes.take(order)
                at = np.searchsorted(known[:-1], codes)
                found[which] = key_ids.take(at) * (known.take(at) == codes)
        matched = np.flatnonzero(found)
        return _Matches(stretch, likely.take(matched), found.take(matched))


def _merged_ids(searched: Iterable[_Matches], counts: np.ndarray) -> Iterator[np.ndarray]:
    """The ids with the phrases merged. `counts`, which are by id, are kept in step."""
    taken = False  # whether the last stretch dealt with the anchor that begins this one
    for (ids, anchors, _), begins, key_ids in searched:
        chosen = _without_overlaps(begins, taken)
        begins, key_ids = begins.take(chosen), key_ids.take(chosen)
        firsts = anchors.take(begins)
        others = _positions(firsts + 1, anchors.take(begins + 1) + 1)
        np.subtract.at(counts, ids.take(np.concatenate([firsts, others])), 1)
        np.add.at(counts, key_ids, 1)

        ids[firsts] = key_ids
        kept = np.ones(len(ids), bool)
        kept[0], kept[others] = not taken, False
        # The last anchor is left to the next stretch, unless it is the end of a sentence.
        taken = not kept[-1] or ids[-1] == 0
        kept[-1] = ids[-1] == 0
        yield ids[kept]


def _without_overlaps(begins: np.ndarray, taken: bool) -> np.ndarray:
    """Which phrases are merged: every other one, of each chain that begin at successive anchors."""
    new_chain = np.diff(begins, prepend=-1 if taken else -2) > 1
    chain_begins = np.maximum.accumulate(np.where(new_chain, begins, -1))
    return np.flatnonzero((begins - chain_begins) & 1 == 0)


def _positions(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """All the ranges from `starts` to `stops`, one after another."""
    sizes = stops - starts
    positions: np.ndarray = np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    return positions


class _Renumbering:
    """Gives ids anew in order of first appearance, as a `Corpus` has them."""

    def __init__(self, size: int) -> None:
        self._new = np.full(size, -1, np.int32)  # by old id
        self._new[0], self._given = 0, 1
        self._first = np.full(size, np.iinfo(np.int64).max)  # its position in the part that has it

    def __call__(self, old: np.ndarray) -> np.ndarray:
        ids = self._new.take(old)
        positions = np.flatnonzero(ids < 0)
        unseen = old.take(positions)
        np.minimum.at(self._first, unseen, positions)
        fresh = unseen[self._first.take(unseen) == positions]
        self._new[fresh] = np.arange(self._given, self._given + len(fresh))
        self._given += len(fresh)
        ids[positions] = self._new.take(unseen)
        return ids

    def old_ids(self) -> np.ndarray:
        """Those of the keys that have appeared, in their new order."""
        seen, old = np.flatnonzero(self._new > 0), np.empty(self._given - 1, np.int64)
        old[self._new[seen] - 1] = seen
        return old
