"""The keys that a query may list, and listing the best of them."""

import math
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from cbowkit.backend import Array, is_array, namespace_of, put_beside, rows_at, to_numpy
from cbowkit.checks import whole_number
from cbowkit.host.spans import spans
from cbowkit.text.spelling import Key
from cbowkit.vectors import ranking
from cbowkit.vectors.lookup import Lookup, as_list

Neighbours: TypeAlias = list[tuple[Key, float]]
_FEW = 256  # excluded rows, beyond which each query is best ranked alone
_COPIED = 2**23  # values of the matrix, at most, in a search among scattered rows


class Candidates:
    """The rows below `size`, or if there are `rows`, only those. `topn` of them are listed.

    `eligible` marks the rows that can be candidates at all. Each query also has a set of rows
    that are `excluded`, which are dropped from a ranking that is longer by as many.
    """

    def __init__(
        self,
        lookup: Lookup,
        topn: int,
        among: Any = None,
        min_count: int | None = None,
        restrict_vocab: int | None = None,
        eligible: np.ndarray | None = None,
    ) -> None:
        self._lookup, self.topn, self.size = lookup, whole_number("topn", topn), len(lookup)
        self.rows: np.ndarray | None = None
        if restrict_vocab is not None:
            self.size = min(whole_number("restrict_vocab", restrict_vocab), self.size)
        if among is None and min_count is None and eligible is None:
            return
        allowed = np.ones(len(lookup), bool) if among is None else _marks(lookup, among)
        if min_count is not None:
            allowed &= _common(lookup.counts, whole_number("min_count", min_count, least=0))
        if eligible is not None:
            allowed &= eligible
        rows = np.flatnonzero(allowed[: self.size])
        if len(rows) and rows[-1] == len(rows) - 1:  # as `min_count` leaves keys sorted by count
            self.size = len(rows)
        else:
            self.rows = rows

    @property
    def is_empty(self) -> bool:
        return self.rows is not None and not len(self.rows)

    def searched(self, matrix: Array, inverse: Array) -> tuple[Array, Array]:
        """The part of a matrix and its `inverse_norms` that holds the candidates."""
        if self.size == matrix.shape[0]:
            return matrix, inverse
        return matrix[: self.size, :], inverse[: self.size]

    def best(self, scores: Array, excluded: set[int]) -> Neighbours:
        """For one query's scores, which cover at least `size` rows."""
        if self.is_empty:
            return []
        values, places = ranking.best_of(self._narrowed(scores), self.topn + len(excluded))
        return self._at(values, places, excluded)

    def best_of_each(self, scores: Array, excluded: list[set[int]]) -> list[Neighbours]:
        """The same for each row of (Q, V) scores, if there are any candidates."""
        sizes = [len(rows) for rows in excluded]
        if len(sizes) == 1 or max(sizes) > _FEW:
            return [self.best(scores[i, :], rows) for i, rows in enumerate(excluded)]
        found = ranking.top_k(self._narrowed(scores), self.topn + _spare(max(sizes)))
        return list(map(self._at, *map(to_numpy, found), excluded))

    def nearest(
        self, queries: Array, matrix: Array, inverse: Array, excluded: list[set[int]]
    ) -> list[Neighbours]:
        """The best by cosine for each of (Q, D) queries."""
        found: list[Neighbours] = [[] for _ in excluded]
        # Queries that exclude about as many rows go together, so one long list slows no others.
        alike = defaultdict(list)
        for i, rows in enumerate(excluded):
            alike[_spare(len(rows))].append(i)
        for spare, members in alike.items():
            some = queries if len(alike) == 1 else rows_at(queries, members)
            ranked = self._ranked(some, matrix, inverse, self.topn + spare)
            for i, values, places in zip(members, *ranked, strict=True):
                found[i] = self._at(values, places, excluded[i])
        return found

    def _ranked(
        self, queries: Array, matrix: Array, inverse: Array, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's k best cosines, and their places among the candidates."""
        if self.rows is None:
            return ranking.nearest(queries, *self.searched(matrix, inverse), k)
        values, places = (np.empty((queries.shape[0], 0), kind) for kind in (np.float32, np.int64))
        for span in spans(len(self.rows), max(_COPIED // matrix.shape[1], 1)):
            rows = self.rows[span]
            more, at = ranking.nearest(queries, rows_at(matrix, rows), rows_at(inverse, rows), k)
            values, kept = ranking.top_k(np.hstack([values, more]), k)
            places = np.take_along_axis(np.hstack([places, at + span.start]), kept, axis=1)
        return values, places

    def _narrowed(self, scores: Array) -> Array:
        if self.rows is None:
            return scores if scores.shape[-1] == self.size else scores[..., : self.size]
        columns = put_beside(scores, self.rows.astype(np.int32))
        return namespace_of(scores).take(scores, columns, axis=-1)

    def _at(self, scores: np.ndarray, places: np.ndarray, excluded: set[int]) -> Neighbours:
        return self.named(scores, places if self.rows is None else self.rows[places], excluded)

    def named(self, scores: np.ndarray, rows: np.ndarray, excluded: set[int]) -> Neighbours:
        """A ranking of rows, as the keys to list."""
        keys, pairs = self._lookup.keys, zip(rows.tolist(), scores.tolist(), strict=True)
        return [(keys[row], score) for row, score in pairs if row not in excluded][: self.topn]


def _spare(excluded: int) -> int:
    """The next power of two, so that few shapes are compiled."""
    return 1 << max(excluded - 1, 0).bit_length()


def _marks(lookup: Lookup, among: Any) -> np.ndarray:
    keys, marks = as_list(among), np.zeros(len(lookup), bool)
    marks[list(_known_rows(lookup, "among", keys))] = True
    if keys and not marks.any():
        raise ValueError(f"no key of among is in the vocabulary; they begin with {keys[0]!r}")
    return marks


def _common(counts: np.ndarray | None, min_count: int) -> np.ndarray:
    """Which keys are not known to be rarer than `min_count`."""
    if counts is None or not counts.any():
        raise ValueError(
            "min_count needs to know how often each key was seen, and these vectors have no "
            "counts; use a model file, or search fewer with among= or restrict_vocab="
        )
    common: np.ndarray = (counts >= min_count) | (counts == 0)
    return common


def excluded_rows(lookup: Lookup, exclude: Any) -> set[int]:
    return set() if exclude is None else set(_known_rows(lookup, "exclude", as_list(exclude)))


def excluded_rows_of_each(lookup: Lookup, exclude: Any, count: int) -> list[set[int]]:
    """For a batch of `count` queries, whose `exclude` has a list for each."""
    if exclude is None:
        return [set() for _ in range(count)]
    lists = [None if is_gap(keys) else keys for keys in as_list(exclude)]
    if isinstance(exclude, Set | Mapping) or not all(map(_is_collection, lists)):
        raise TypeError(
            "in a batch, exclude takes one list of keys for each query, in their order; to leave "
            f"the same keys out of all, give [keys] * {count}"
        )
    if len(lists) != count:
        raise ValueError(f"there are {count:,} queries, but exclude has {len(lists):,} lists")
    return [excluded_rows(lookup, keys) for keys in lists]


def is_gap(value: Any) -> bool:
    """Whether `value` is the NaN that pandas puts where a column has no list."""
    return isinstance(value, float) and math.isnan(value)


def _is_collection(keys: Any) -> bool:
    return (
        keys is None or is_array(keys) or (isinstance(keys, Iterable) and not isinstance(keys, str))
    )


def _known_rows(lookup: Lookup, name: str, keys: list[Any]) -> Iterator[int]:
    """An unknown key is passed over, unless it looks like a known one of the wrong type."""
    for key, row in zip(keys, lookup.gather_rows(keys), strict=True):
        if row >= 0:
            yield row
            continue
        if not isinstance(key, str | numbers.Integral):
            raise TypeError(
                f"{name} must hold keys, which are strings or integers; got {key!r:.60}"
            )
        refuse_mistyped(lookup, name, key)


def refuse_mistyped(lookup: Lookup, name: str, key: Any) -> None:
    """Raise if an unknown `key` is a known one in another type, such as "12" or 12.0 for 12."""
    meant: list[Key] = []
    if isinstance(key, str):
        if key.removeprefix("-").isdecimal() and len(key) < 99:
            meant = [int(key)]
    elif isinstance(key, numbers.Integral):
        meant = [str(key)]
    elif isinstance(key, float | np.floating) and key.is_integer():
        meant = [int(key), str(int(key))]
    for known in filter(lookup.__contains__, meant):
        raise TypeError(f"{name} holds {key!r}, but the key is {known!r}; convert its type")
