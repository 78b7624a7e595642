"""Counting candidates exactly in bounded memory, by a merge sort on disk.

A tally is an array of records with a `code` and its `count`, in order of code.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from cbowkit.files.stored import StoredArray
from cbowkit.text.phrase_candidates import Candidates

Tally: TypeAlias = np.ndarray | StoredArray

_WAITING = 2**24  # bytes of codes that may wait in memory to be sorted
_READ = 2**19  # bytes of a tally that are read at a time
_MERGED = 8  # tallies that are merged into one


def count_candidates(candidates: Candidates) -> dict[int, Tally]:
    """The tally for each length of candidate."""
    waiting: defaultdict[int, list[np.ndarray]] = defaultdict(list)
    sizes: Counter[int] = Counter()  # bytes that wait
    piles: defaultdict[int, _Pile] = defaultdict(_Pile)
    for ids, anchors, anchor_ids in candidates.stretches():
        is_word = anchor_ids != 0
        both = is_word[:-1] & is_word[1:]
        for length, _, codes in candidates.coded(ids, anchors[:-1][both], anchors[1:][both]):
            waiting[length].append(codes)
            sizes[length] += codes.nbytes
        while sizes.total() > _WAITING:
            [(length, _)] = sizes.most_common(1)
            tally, sizes[length] = _tallied(waiting[length]), 0
            piles[length].add(StoredArray.temporary([tally], tally.dtype))
    return {
        length: _merged(piles.pop(length, _Pile()).tallies + ([_tallied(codes)] if codes else []))
        for length, codes in sorted(waiting.items())
    }


def parts_of(tally: Tally) -> Iterator[np.ndarray]:
    height = _height(tally)
    return (tally[top : top + height] for top in range(0, len(tally), height))


def _height(tally: Tally) -> int:
    return max(_READ // tally.dtype.itemsize, 1)


class _Pile:
    """Tallies on disk. Like the digits of a counter, `_MERGED` of one rank make one of the next,
    so that few files are open and a record is rewritten only a few times."""

    def __init__(self) -> None:
        self.tallies: list[Tally] = []
        self._added = 0

    def add(self, tally: Tally) -> None:
        self.tallies.append(tally)
        self._added += 1
        carried = self._added
        while carried % _MERGED == 0:
            self.tallies[-_MERGED:] = [_merged(self.tallies[-_MERGED:])]
            carried //= _MERGED


def _tallied(waiting: list[np.ndarray]) -> np.ndarray:
    """The tally of some arrays of codes. The list is emptied, to free their memory."""
    codes = np.concatenate(waiting)
    waiting.clear()
    codes.sort()
    firsts = _firsts(codes)
    return _records(codes.take(firsts), np.diff(firsts, append=len(codes)))


def _merged(tallies: Sequence[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    return StoredArray.temporary(_merged_parts(tallies), tallies[0].dtype)


def _merged_parts(tallies: Sequence[Tally]) -> Iterator[np.ndarray]:
    unread = [(tally, 0) for tally in tallies]
    while unread:
        heads = [tally[top : top + _height(tally)] for tally, top in unread]
        # No tally has a code up to this one beyond its head.
        bound = min(head["code"][-1] for head in heads)
        heads = [head[: np.searchsorted(head["code"], bound, "right")] for head in heads]
        codes = np.concatenate([head["code"] for head in heads])
        counts = np.concatenate([head["count"] for head in heads])
        order = np.argsort(codes, kind="stable")  # which is quick on sorted runs
        firsts = _firsts(codes := codes.take(order))
        yield _records(codes.take(firsts), np.add.reduceat(counts.take(order), firsts))
        moved = ((tally, top + len(head)) for (tally, top), head in zip(unread, heads, strict=True))
        unread = [(tally, top) for tally, top in moved if top < len(tally)]


def _firsts(codes: np.ndarray) -> np.ndarray:
    """Where each of some sorted codes first stands."""
    return np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))


def _records(codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    records = np.empty(len(codes), [("code", codes.dtype), ("count", np.int64)])
    records["code"], records["count"] = codes, counts
    return records
