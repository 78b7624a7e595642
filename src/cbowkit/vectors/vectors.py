"""Keys and their vectors, and the questions that can be put to them."""

import difflib
import functools
import numbers
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from cbowkit.backend import (
    Array,
    as_array,
    backend_of,
    is_array,
    matmul,
    namespace_of,
    on_device_of,
    put_beside,
    rows_at,
    to_numpy,
    viewed,
)
from cbowkit.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.files.keys import PackedKeys
from cbowkit.text.spelling import Key, Spelling
from cbowkit.vectors import ranking

Neighbours: TypeAlias = list[tuple[Key, float]]
_beside_matrix = on_device_of(lambda self, *_, **__: self.matrix)


class UnknownKeyError(KeyError):
    """Suggests close spellings when shown, so that catching it stays cheap."""

    def __init__(self, key: object, keys: Sequence[Key] = ()) -> None:
        super().__init__(key)
        self._keys = keys

    def __str__(self) -> str:
        key, text = self.args[0], str(self.args[0]).lower()
        known = {str(k).lower(): k for k in reversed(self._keys[:200_000])}
        close = difflib.get_close_matches(text[:100], known, 3, 0.7)
        hint = f"; did you mean {', '.join(repr(known[k]) for k in close)}?" if close else ""
        return f"{key!r} is not in the vocabulary{hint}"


class Vectors:
    """A (V, D) float32 `matrix` of any backend, whose row i belongs to `keys[i]`.

    Queries run where the matrix lives. On NumPy it is a read-only copy, so that the cached norms
    hold; assign a new matrix to change it. An integer is always a key, never a row number.

    >>> vectors = Vectors(["east", "north", "northeast"], [[1, 0], [0, 1], [3, 4]])
    >>> [(key, round(cosine, 2)) for key, cosine in vectors.most_similar("north")]
    [('northeast', 0.8), ('east', 0.0)]
    """

    def __init__(self, keys: Iterable[Key], matrix: Any) -> None:
        self._given: list[Key] | PackedKeys = [
            key.item() if isinstance(key, np.generic) else key for key in keys
        ]
        self.spelling = Spelling()
        self._inputs: list[Path] = []
        if len(self._rows) != len(self._keys):
            raise ValueError(f"the key {Counter(self._keys).most_common(1)[0][0]!r} is repeated")
        self.matrix = matrix

    @classmethod
    def adopt(
        cls, keys: list[Key] | PackedKeys, matrix: Array, spelling: Spelling, inputs: list[Path]
    ) -> Self:
        """Wrap distinct keys and a finite matrix that no one else will change, without copying.

        `inputs` are files that `save` must not replace, and folders that it must not write in.
        """
        self = cls.__new__(cls)
        self._given, self.spelling, self._inputs = keys, spelling, inputs
        self._hold(matrix)
        return self

    def _hold(self, matrix: Array) -> None:
        matrix = backend_of(matrix).protected(matrix)
        self._matrix, self._viewed, self._inverse = matrix, viewed(matrix), None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_viewed": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # A copied array is writable again, and joblib hands over large ones as np.memmap.
        self._hold(self._matrix)

    @functools.cached_property
    def _keys(self) -> list[Key]:
        if isinstance(self._given, PackedKeys):
            self._given = list(self._given)
        return self._given

    @property
    def keys(self) -> list[Key]:
        return self._keys

    @property
    def matrix(self) -> Array:
        return self._matrix

    @matrix.setter
    @on_device_of(lambda self, matrix: matrix)
    def matrix(self, matrix: Any) -> None:
        matrix = as_array(matrix)
        xp = namespace_of(matrix)
        if matrix.ndim != 2 or matrix.shape[0] != len(self._keys) or 0 in matrix.shape:
            raise ValueError(
                f"{len(self._keys)} keys need a matrix with as many rows, got shape {matrix.shape}"
            )
        # Flattening puts it in C order, in which runs of rows are searched without a copy.
        flat = xp.astype(xp.reshape(matrix, (-1,)), xp.float32, copy=True)
        matrix = xp.reshape(flat, matrix.shape)
        finite = to_numpy(xp.all(xp.isfinite(matrix), axis=1))
        if not finite.all():
            raise ValueError(f"the vector of {self._keys[finite.argmin()]!r} holds NaN or infinity")
        self._hold(matrix)

    @functools.cached_property
    def _rows(self) -> dict[Key, int]:
        return dict(zip(self._keys, range(len(self._keys)), strict=True))

    def _find(self, key: Any) -> int | None:
        if type(key) is str and key in self._rows:
            return self._rows[key]
        if is_array(key) and key.ndim == 0:
            key = to_numpy(key).item()
        if not isinstance(key, str | numbers.Integral):
            return None
        row = self._rows.get(key)  # type: ignore[arg-type]
        return (
            self._rows.get(self.spelling.apply(key))
            if row is None and isinstance(key, str)
            else row
        )

    def index(self, key: Key) -> int:
        """The row of `key`, which is normalised as the corpus was if it is not found as given."""
        row = self._find(key)
        if row is None:
            raise UnknownKeyError(key, self._keys)
        return row

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __len__(self) -> int:
        return int(self._matrix.shape[0])

    def __iter__(self) -> Iterator[Key]:
        return iter(self._keys)

    def __repr__(self) -> str:
        return f"Vectors({len(self):,} keys, {self._matrix.shape[1]} dimensions)"

    @_beside_matrix
    def __getitem__(self, key: Key | Iterable[Key]) -> Array:
        """The (D,) vector of a key, or the (N, D) vectors of a list of keys."""
        if isinstance(key, list | tuple) or getattr(key, "ndim", 0) == 1:
            return self.take([self.index(k) for k in _items(key)])
        return self._matrix[self.index(key), :]  # type: ignore[arg-type]

    @_beside_matrix
    def take(self, rows: Any) -> Array:
        """The vectors at a host array or list of row numbers."""
        return rows_at(self._matrix, rows)

    def _searched(self) -> tuple[Array, Array]:
        """The matrix to search, and one over the length of each row."""
        matrix = self._viewed
        # A CuPy array cannot be made read-only, and its norms take microseconds.
        if self._inverse is None or not backend_of(matrix).can_freeze:
            self._inverse = ranking.inverse_norms(matrix)
        return matrix, self._inverse

    def _terms(
        self, positive: Any, negative: Any, matrix: Array, inverse: Array
    ) -> tuple[list[Array], list[float], set[int]]:
        """A query's vectors (of unit length for keys), their signed weights, and its keys' rows."""
        vectors, weights, rows = [], [], set()
        for sign, side in ((1.0, positive), (-1.0, negative)):
            for item in _items(side):
                term, weight = item if _is_weighted(item) else (item, 1.0)
                weights.append(sign * float(weight))
                if _is_vector(term):
                    vectors.append(_query(matrix, term, 1))
                else:
                    rows.add(row := self.index(term))
                    vectors.append(matrix[row, :] * inverse[row])
        if not vectors:
            raise ValueError("the query is empty; give at least one key or vector")
        return vectors, weights, rows

    def _named(self, scores: np.ndarray, rows: np.ndarray, skip: Any, topn: int) -> Neighbours:
        pairs = zip(rows.tolist(), scores.tolist(), strict=True)
        return [(self._keys[row], score) for row, score in pairs if row not in skip][:topn]

    def _best(self, scores: Array, skip: set[int], topn: int) -> Neighbours:
        values, rows = ranking.best_of(scores, whole_number("topn", topn) + len(skip))
        return self._named(values, rows, skip, topn)

    @_beside_matrix
    def most_similar(
        self,
        positive: Any = (),
        negative: Any = (),
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbours:
        """The keys nearest to the sum of `positive` less that of `negative`, with their cosines.

        Each side is a key, a vector, or a list of those or of (key, weight) pairs. The keys asked
        about are left out. `restrict_vocab` searches only the first so many rows.
        """
        searched = self._searched()
        vectors, weights, rows = self._terms(positive, negative, *searched)
        query: Array = sum(weight * vector for weight, vector in zip(weights, vectors, strict=True))
        scores = ranking.cosines(ranking.unit(query), *_first(*searched, restrict_vocab))
        return self._best(scores, rows, topn)

    @_beside_matrix
    def most_similar_cosmul(
        self,
        positive: Any = (),
        negative: Any = (),
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbours:
        """Like `most_similar`, but ranks by 3CosMul (Levy and Goldberg, 2014): the product of
        (1 + cosine) / 2 over `positive`, divided by that over `negative`."""
        searched = self._searched()
        vectors, weights, rows = self._terms(positive, negative, *searched)
        if max(weights) != 1 or any(abs(weight) != 1 for weight in weights):
            raise ValueError("3CosMul needs a positive key or vector, and takes no weights")
        searched, products = _first(*searched, restrict_vocab), {1.0: 1, -1.0: 1}
        for vector, sign in zip(vectors, weights, strict=True):
            products[sign] *= 0.5 + 0.5 * ranking.cosines(ranking.unit(vector), *searched)
        return self._best(products[1] / (products[-1] + 1e-6), rows, topn)

    def analogy(self, a: Key, b: Key, c: Key, topn: int = 10, *, method: str = "add") -> Neighbours:
        """`a` is to `b` as `c` is to what? `method` is "add" (3CosAdd) or "mul" (3CosMul)."""
        if method not in ("add", "mul"):
            raise ValueError(f"method must be 'add' or 'mul', got {method!r}")
        return (self.most_similar if method == "add" else self.most_similar_cosmul)(
            [b, c], [a], topn
        )

    @_beside_matrix
    def most_similar_batch(
        self, queries: Any, topn: int = 10, *, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """`most_similar` for each of a list of keys, or each row of a (Q, D) array."""
        topn = whole_number("topn", topn)
        if _is_vector(queries):
            vectors = _query(self._viewed, queries, 2)
            own = [-1] * vectors.shape[0]
        else:
            own = [self.index(key) for key in _items(queries)]
            vectors = rows_at(self._viewed, own)
        if not own:
            return []
        searched = _first(*self._searched(), restrict_vocab)
        scores, rows = ranking.nearest(vectors, *searched, topn + 1)
        return [self._named(s, r, (i,), topn) for s, r, i in zip(scores, rows, own, strict=True)]

    def similarity(self, a: Key, b: Key) -> float:
        """The cosine between two keys; 0 if either vector is zero."""
        x, y = (to_numpy(self._viewed[self.index(key), :]) for key in (a, b))
        return float(x @ y) / (float(x @ x) * float(y @ y) or 1) ** 0.5

    def _known(self, keys: Iterable[Key]) -> tuple[list[Key], Array]:
        """Those of `keys` that are known, and their vectors."""
        if isinstance(keys, str):
            raise TypeError(f"expected a list of keys, as in {keys.split()[:5]!r}")
        keys = _items(keys)
        if not keys:
            raise ValueError("the list of keys is empty")
        known = [(key, row) for key in keys if (row := self._find(key)) is not None]
        if not known:
            raise UnknownKeyError(keys[0], self._keys)
        keys, rows = zip(*known, strict=True)
        return list(keys), rows_at(self._viewed, rows)

    @_beside_matrix
    def mean_vector(self, keys: Iterable[Key], *, normalize: bool = True) -> Array:
        """The mean of the known keys' vectors, each at unit length unless `normalize` is false."""
        rows = self._known(keys)[1]
        total = namespace_of(rows).sum(ranking.unit(rows) if normalize else rows, axis=0)
        return put_beside(self._matrix, total / rows.shape[0])

    @_beside_matrix
    def doesnt_match(self, keys: Iterable[Key]) -> Key:
        """The one of the known keys that is farthest from their mean."""
        known, rows = self._known(keys)
        xp, rows = namespace_of(rows), ranking.unit(rows)
        return known[int(xp.argmin(matmul(rows, xp.sum(rows, axis=0))))]

    def save(self, path: PathLike, *, format: str | None = None) -> None:
        """Write word2vec "text" or "binary", "glove", or a "projector" folder for TensorBoard.

        The default is binary for a name ending in .bin, and text otherwise. A further .gz, .bz2,
        .xz or .zst compresses. A save that fails leaves the old file as it was. "-" is standard
        output.
        """
        from cbowkit.vectors.saving import save_vectors

        save_vectors(path, self._keys, to_numpy(self._matrix), format, self._inputs)


def only_vectors(value: object) -> Vectors:
    if not isinstance(value, Vectors):
        raise TypeError(f"expected Vectors, such as model.vectors; got {type(value).__name__}")
    return value


def _first(matrix: Array, inverse: Array, restrict_vocab: int | None) -> tuple[Array, Array]:
    if restrict_vocab is None:
        return matrix, inverse
    size = min(whole_number("restrict_vocab", restrict_vocab), matrix.shape[0])
    return matrix[:size, :], inverse[:size]


def _query(matrix: Array, values: Array, ndim: int) -> Array:
    """One or more query vectors, checked and placed beside the matrix."""
    xp, size = namespace_of(matrix), matrix.shape[1]
    values = xp.astype(put_beside(matrix, values), xp.float32)
    if values.ndim != ndim or values.shape[-1] != size or not xp.all(xp.isfinite(values)):
        raise ValueError(f"a query vector must have {size} finite values, got shape {values.shape}")
    return values


def _is_vector(value: Any) -> bool:
    return (
        is_array(value)
        and value.ndim > 0
        and namespace_of(value).isdtype(value.dtype, "real floating")
    )


def _is_weighted(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], numbers.Real)


def _items(value: Any) -> list[Any]:
    """One key or vector, or several, as a list."""
    if type(value) in (list, tuple):
        return list(value)
    if is_array(value) and not _is_vector(value):
        return list(np.atleast_1d(to_numpy(value)).tolist())
    if value is None:
        return []
    return (
        [value]
        if isinstance(value, str) or _is_vector(value) or not isinstance(value, Iterable)
        else list(value)
    )
