"""The questions that can be put to vectors."""

import itertools
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from cbowkit.backend import (
    Array,
    backend_of,
    matmul,
    namespace_of,
    put_beside,
    to_numpy,
)
from cbowkit.checks import flag
from cbowkit.text.spelling import Key
from cbowkit.vectors import ranking
from cbowkit.vectors.candidates import (
    Candidates,
    Neighbours,
    excluded_rows,
    excluded_rows_of_each,
    refuse_mistyped,
)
from cbowkit.vectors.lookup import Lookup, as_list, beside_matrix, is_vector


class Queries(Lookup):
    """The part of `Vectors` that compares them."""

    def _searched(self) -> tuple[Array, Array]:
        """The matrix to search, and its `inverse_norms`."""
        self._complete()
        matrix = self._viewed
        # CuPy's and PyTorch's arrays cannot be made read-only, so their norms may have changed.
        if self._inverse is None or not backend_of(matrix).can_freeze:
            self._inverse = ranking.inverse_norms(matrix)
        return matrix, self._inverse

    def _terms(
        self, positive: Any, negative: Any, matrix: Array, inverse: Array
    ) -> tuple[list[Array], list[float], set[int]]:
        """A query's vectors (of unit length for keys), their signed weights, and its keys' rows."""
        vectors, weights, rows = [], [], set()
        for sign, side in ((1.0, positive), (-1.0, negative)):
            for item in as_list(side):
                term, weight = item if _is_weighted(item) else (item, 1.0)
                weights.append(sign * float(weight))
                if is_vector(term):
                    vectors.append(_query(matrix, term, 1))
                elif (row := self._find(term)) is None:
                    vectors.append(ranking.unit(self._vector(term, matrix)))
                else:
                    rows.add(row)
                    vectors.append(ranking.unit_row(matrix, inverse, row))
        if not vectors:
            raise ValueError("the query is empty; give at least one key or vector")
        return vectors, weights, rows

    @beside_matrix
    def most_similar(
        self,
        positive: Any = (),
        negative: Any = (),
        topn: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        min_count: int | None = None,
        restrict_vocab: int | None = None,
    ) -> Neighbours:
        """The keys nearest to the sum of `positive` less that of `negative`.

        Args:
            positive: A key, a (D,) vector, or a list of those or of (key, weight) pairs.
            negative: The same, to be subtracted.
            topn: The most keys to list.
            among: If given, only these keys are listed.
            exclude: Keys that are not listed. Those that are asked about never are.
            min_count: Keys whose count is known to be lower are not listed.
            restrict_vocab: Only keys in this many first rows are listed.

        Returns:
            A list of (key, cosine), nearest first.

        Raises:
            KeyError: A key of the query has no vector.
            ValueError: The query is empty, a vector is not D finite values, no key of `among` is
                known, or `min_count` is given and there are no counts.
        """
        candidates = Candidates(self, topn, among, min_count, restrict_vocab)
        searched = self._searched()
        vectors, weights, rows = self._terms(positive, negative, *searched)
        query = ranking.direction(vectors, weights, are_units=len(rows) == len(vectors))
        scores = ranking.cosines(query, *candidates.searched(*searched))
        return candidates.best(scores, rows | excluded_rows(self, exclude))

    @beside_matrix
    def most_similar_cosmul(
        self,
        positive: Any = (),
        negative: Any = (),
        topn: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        min_count: int | None = None,
        restrict_vocab: int | None = None,
    ) -> Neighbours:
        """Like `most_similar`, but ranks by 3CosMul (Levy and Goldberg, 2014).

        The score is the product of (1 + cosine) / 2 over `positive`, divided by that over
        `negative`.

        Args:
            positive, negative: Keys or (D,) vectors, with no weights.
            topn, among, exclude, min_count, restrict_vocab: As for `most_similar`.

        Returns:
            A list of (key, score), best first.

        Raises:
            KeyError: A key of the query has no vector.
            ValueError: As for `most_similar`, or nothing is positive, or there are weights.
        """
        candidates = Candidates(self, topn, among, min_count, restrict_vocab)
        searched = self._searched()
        vectors, weights, rows = self._terms(positive, negative, *searched)
        if max(weights) != 1 or any(abs(weight) != 1 for weight in weights):
            raise ValueError("3CosMul needs a positive key or vector, and takes no weights")
        searched, products = candidates.searched(*searched), {1.0: 1, -1.0: 1}
        for vector, sign in zip(vectors, weights, strict=True):
            products[sign] *= 0.5 + 0.5 * ranking.cosines(ranking.unit(vector), *searched)
        scores = products[1] / (products[-1] + 1e-6)
        return candidates.best(scores, rows | excluded_rows(self, exclude))

    def analogy(
        self,
        a: Key,
        b: Key,
        c: Key,
        topn: int = 10,
        *,
        method: str = "add",
        among: Any = None,
        exclude: Any = None,
        min_count: int | None = None,
    ) -> Neighbours:
        """`a` is to `b` as `c` is to what?

        Args:
            a, b, c: Keys, such as "man", "king" and "woman".
            method: "add" ranks by the cosine with b - a + c, and "mul" as `most_similar_cosmul`.
            topn, among, exclude, min_count: As for `most_similar`.

        Returns:
            A list of (key, score), best first, without `a`, `b` and `c`.

        Raises:
            KeyError: One of the three has no vector.
            ValueError: As for `most_similar`, or `method` is unknown.
        """
        if method not in ("add", "mul"):
            raise ValueError(f"method must be 'add' or 'mul', got {method!r}")
        search = self.most_similar if method == "add" else self.most_similar_cosmul
        return search([b, c], [a], topn, among=among, exclude=exclude, min_count=min_count)

    @beside_matrix
    def most_similar_batch(
        self,
        queries: Any,
        topn: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        min_count: int | None = None,
        restrict_vocab: int | None = None,
        skip_unknown: bool = False,
    ) -> list[Neighbours]:
        """`most_similar` for many queries at once, which is faster than one at a time.

        Args:
            queries: A list of Q keys, or a (Q, D) array.
            exclude: Q lists of keys: those that are not listed for each query.
            skip_unknown: Whether a key that has no vector gets an empty list, not an error.
            topn, among, min_count, restrict_vocab: As for `most_similar`.

        Returns:
            Q lists of (key, cosine), nearest first.

        Raises:
            KeyError: A key has no vector.
            ValueError: As for `most_similar`, or `exclude` does not have Q lists.
        """
        candidates = Candidates(self, topn, among, min_count, restrict_vocab)
        skip = flag("skip_unknown", skip_unknown)
        if is_vector(queries):
            vectors = _query(self._viewed, queries, 2)
            rows, found = np.full(vectors.shape[0], -1), np.ones(vectors.shape[0], bool)
        else:
            keys = as_list(queries)
            vectors, rows, found = self.gather(keys, self._viewed, skip=skip)
            for key in itertools.compress(keys, ~found):
                refuse_mistyped(self, "queries", key)
        lists = itertools.compress(excluded_rows_of_each(self, exclude, len(found)), found)
        excluded = [others | {own} for others, own in zip(lists, rows.tolist(), strict=True)]
        answers = iter(candidates.nearest(vectors, *self._searched(), excluded))
        return [next(answers) if has_vector else [] for has_vector in found]

    @beside_matrix
    def similarity(self, a: Key, b: Key) -> float:
        """Compare two keys.

        Args:
            a, b: The keys.

        Returns:
            The cosine between their vectors, from -1 to 1. It is 0 if either vector is zero.

        Raises:
            KeyError: One of them has no vector.
        """
        x, y = (to_numpy(self._vector(key, self._viewed)).astype(float) for key in (a, b))
        return float(x @ y) / (float(x @ x) * float(y @ y) or 1) ** 0.5

    @beside_matrix
    def mean_vector(self, keys: Iterable[Key], *, normalize: bool = True) -> Array:
        """The mean of the keys' vectors.

        Args:
            keys: A list of keys. Those that have no vector are skipped.
            normalize: Whether each vector is first scaled to unit length.

        Returns:
            A (D,) array beside the matrix.

        Raises:
            KeyError: None of the keys has a vector.
            ValueError: The list is empty.
        """
        keys = some_keys(keys)
        rows = self.gather(keys, self._viewed, skip=True).vectors
        if not rows.shape[0]:
            raise self._unknown(keys[0])
        shares = (ranking.unit(rows) if normalize else rows) / rows.shape[0]  # a sum may overflow
        return put_beside(self._matrix, namespace_of(rows).sum(shares, axis=0))

    @beside_matrix
    def doesnt_match(self, keys: Iterable[Key]) -> Key:
        """Find the odd one out.

        Args:
            keys: A list of keys.

        Returns:
            The key with the lowest cosine to the mean of their unit vectors.

        Raises:
            KeyError: A key has no vector.
            ValueError: The list is empty.
        """
        keys = some_keys(keys)
        rows = ranking.unit(self.gather(keys, self._viewed).vectors)
        xp = namespace_of(rows)
        return keys[int(xp.argmin(matmul(rows, xp.sum(rows, axis=0))))]


def some_keys(keys: Iterable[Key]) -> list[Key]:
    if isinstance(keys, str):
        raise TypeError(f"expected a list of keys, as in {keys.split()[:5]!r}")
    if not (listed := as_list(keys)):
        raise ValueError("the list of keys is empty")
    return listed


def _query(matrix: Array, values: Array, ndim: int) -> Array:
    """One or more query vectors, checked and placed beside the matrix."""
    xp, size = namespace_of(matrix), matrix.shape[1]
    values = xp.astype(put_beside(matrix, values), xp.float32)
    if values.ndim != ndim or values.shape[-1] != size or not xp.all(xp.isfinite(values)):
        raise ValueError(
            f"a query vector must have {size} finite values, got shape {tuple(values.shape)}"
        )
    return values


def _is_weighted(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], numbers.Real)
