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
from cbowkit.text.spelling import Key

Parts: TypeAlias = tuple[str, ...]

_SLOTS = 64  # in the sieve for each phrase, at least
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
    return _renumbered(corpus, table.keys, _merged_ids(searched))


class _Matches(NamedTuple):
    """The candidates of a stretch that are phrases. They may overlap."""

    stretch: Stretch
    begins: np.ndarray  # indices of anchors
    key_ids: np.ndarray


class _Table:
    """The phrases in terms of a corpus's ids. `keys` are the corpus's, then those that it lacks."""

    def __init__(self, corpus: Corpus, candidates: Candidates, found: Pass) -> None:
        id_of = dict(zip(corpus.keys, itertools.count(1)))
        parts = itertools.chain.from_iterable(found.phrases)
        ids = np.fromiter(map(id_of.get, parts, itertools.repeat(0)), np.int32)
        lengths = np.fromiter(map(len, found.phrases), np.int64)
        key_ids = np.array(
            [id_of.setdefault(key, len(id_of) + 1) for key, _ in found.phrases.values()], np.int32
        )
        self.keys, self._candidates = list(id_of), candidates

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


def _merged_ids(searched: Iterable[_Matches]) -> Iterator[np.ndarray]:
    taken = False  # whether the last stretch dealt with the anchor that begins this one
    for stretch, begins, key_ids in searched:
        chosen = _without_overlaps(begins, taken)
        firsts, lasts = stretch.anchors[begins[chosen]], stretch.anchors[begins[chosen] + 1]
        ids, kept = stretch.ids.copy(), np.ones(len(stretch.ids), bool)
        ids[firsts] = key_ids[chosen]
        kept[0] = not taken
        kept[_positions(firsts + 1, lasts + 1)] = False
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


def _renumbered(corpus: Corpus, keys: list[Key], parts: Iterable[np.ndarray]) -> Corpus:
    """`corpus` with other ids, which stand for `keys` and are numbered anew as they appear."""
    new_ids = np.full(len(keys) + 1, -1, np.int32)
    new_ids[0] = 0
    counts = np.zeros(len(keys) + 1, np.int64)
    seen: list[Key] = []

    def numbered(old: np.ndarray) -> np.ndarray:
        ids = new_ids.take(old)
        unseen = np.flatnonzero(ids < 0)
        fresh, firsts = np.unique(old[unseen], return_index=True)
        fresh = fresh[np.argsort(firsts)]
        new_ids[fresh] = np.arange(len(fresh)) + len(seen) + 1
        seen.extend(map(keys.__getitem__, (fresh - 1).tolist()))
        ids[unseen] = new_ids[old[unseen]]
        np.add.at(counts, ids, 1)
        return ids

    result = copy.copy(corpus)
    for cached in ("ids", "fingerprint"):
        vars(result).pop(cached, None)
    result.stored = StoredArray.temporary(map(numbered, parts), np.int32)
    result.keys, result.counts = seen, counts[1 : len(seen) + 1]
    return result
