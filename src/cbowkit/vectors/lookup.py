"""Keys and their vectors: finding one from the other."""

import difflib
import functools
import numbers
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cbowkit.backend import (
    Array,
    as_array,
    backend_of,
    is_array,
    namespace_of,
    on_device_of,
    put_beside,
    rows_at,
    to_numpy,
    viewed,
)
from cbowkit.checks import integer_array
from cbowkit.text.key_order import keys_in_order
from cbowkit.text.spelling import Key, Spelling
from cbowkit.vectors.hashed import DeferredMatrix, HashedSubwords
from cbowkit.vectors.joined_keys import JoinedKeys
from cbowkit.vectors.subwords import Subwords

beside_matrix = on_device_of(lambda self, *_, **__: self._matrix)


class UnknownKeyError(KeyError):
    """Suggests close spellings when shown, so that catching it stays cheap."""

    def __init__(self, key: object, keys: Sequence[Key] = (), spelt: bool = False) -> None:
        super().__init__(key)
        self._keys, self._spelt = keys, spelt

    def __str__(self) -> str:
        key, text = self.args[0], str(self.args[0]).lower()
        if isinstance(key, float | np.floating) and key.is_integer():  # as pandas has ids with gaps
            text = str(int(key))
        known = {str(k).lower(): k for k in reversed(self._keys[:200_000])}
        if text.removeprefix("-").isdigit():  # an id is never near another, but may be mistyped
            known = {name: k for name, k in known.items() if name == text}
        close = difflib.get_close_matches(text[:100], known, 3, 0.7)
        hint = f"; did you mean {', '.join(repr(known[k]) for k in close)}?" if close else ""
        nor = ", and none of its n-grams is known" if self._spelt else ""
        return f"{key!r} is not in the vocabulary{nor}{hint}"


class Found(NamedTuple):
    vectors: Array  # of the keys that have one
    rows: np.ndarray  # of the same keys; -1 for an unseen word
    found: np.ndarray  # for each key that was asked for, whether it has one


class Lookup:
    """The part of `Vectors` that compares nothing."""

    def __init__(self, keys: Iterable[Key], matrix: Any) -> None:
        self._given: Iterable[Key] = keys_in_order(keys)
        self.spelling = Spelling()
        self.counts: np.ndarray | None = None
        self.subwords: Subwords | None = None
        self._inputs: list[Path] = []
        self.matrix = matrix

    @classmethod
    def adopt(
        cls,
        keys: Iterable[Key],
        matrix: Array,
        spelling: Spelling,
        inputs: list[Path],
        counts: np.ndarray | None = None,
        subwords: Subwords | None = None,
    ) -> Self:
        """Wrap distinct keys and a finite matrix that no one else will change, without copying.

        Keys that are not a list are listed when first needed. The matrix may be a `DeferredMatrix`.
        `inputs` are files that `save` must not replace, and folders that it must not write in.
        """
        self = cls.__new__(cls)
        self._given, self.spelling, self._inputs = keys, spelling, inputs
        self.counts, self.subwords = counts, subwords
        self._hold(matrix)
        return self

    def _hold(self, matrix: Array) -> None:
        matrix = backend_of(matrix).protected(matrix)
        self._matrix, self._viewed, self._inverse = matrix, viewed(matrix), None

    def _complete(self) -> None:
        """Compute a deferred matrix. Until then, only its shape and `rows_at` may be used."""
        if isinstance(self._matrix, DeferredMatrix):
            self._hold(to_numpy(self._matrix))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_viewed": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # A copied array is writable again, and joblib hands over large ones as np.memmap.
        self._hold(self._matrix)

    @functools.cached_property
    def _keys(self) -> list[Key]:
        if not isinstance(self._given, list):
            self._given = list(self._given)
        return self._given

    @property
    def keys(self) -> list[Key]:
        """The V keys, in the order of the rows."""
        return self._keys

    @property
    def matrix(self) -> Array:
        """The (V, D) float32 array. Do not write into it; assign a new one, which is copied."""
        self._complete()
        return self._matrix

    @matrix.setter
    @on_device_of(lambda self, matrix: matrix)
    def matrix(self, matrix: Any) -> None:
        matrix = as_array(matrix)
        xp, matrix = namespace_of(matrix), backend_of(matrix).unsplit(matrix)
        if matrix.ndim != 2 or matrix.shape[0] != len(self._keys) or 0 in matrix.shape:
            raise ValueError(
                f"{len(self._keys)} keys need a matrix with as many rows, got shape "
                f"{tuple(matrix.shape)}"
            )
        # Flattening puts it in C order, in which runs of rows are searched without a copy.
        flat = xp.astype(xp.reshape(matrix, (-1,)), xp.float32, copy=True)
        matrix = xp.reshape(flat, matrix.shape)
        finite = to_numpy(xp.all(xp.isfinite(matrix), axis=1))
        if not finite.all():
            raise ValueError(f"the vector of {self._keys[finite.argmin()]!r} holds NaN or infinity")
        self.subwords = None  # which were made for the old matrix
        self._hold(matrix)

    @functools.cached_property
    def _rows(self) -> dict[Key, int] | JoinedKeys:
        if isinstance(self._given, JoinedKeys):
            return self._given
        return dict(zip(self._keys, range(len(self._keys)), strict=True))

    def _find(self, key: Any) -> int | None:
        if type(key) is not str:
            if is_array(key) and key.ndim == 0:
                key = to_numpy(key).item()
            if not isinstance(key, str | numbers.Integral):
                return None
        row = self._rows.get(key)
        if row is None and isinstance(key, str) and (spelt := self._spelt(key)) != key:
            return self._rows.get(spelt)
        return row

    def _spelt(self, word: str) -> str:
        """`word` as the corpus would have it. fastText takes its bytes as they are."""
        return word if isinstance(self.subwords, HashedSubwords) else self.spelling.apply(word)

    def index(self, key: Key) -> int:
        """Find a key's row.

        Args:
            key: If it is not found as given, it is normalised as the corpus was.

        Returns:
            Its row in `matrix`, from 0.

        Raises:
            KeyError: It is not among the keys.
        """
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

    @beside_matrix
    def __getitem__(self, key: Key | Iterable[Key]) -> Array:
        """The (D,) vector of a key, or the (N, D) vectors of a list of keys."""
        if isinstance(key, list | tuple) or getattr(key, "ndim", 0) == 1:
            return self.gather(as_list(key), self._matrix).vectors
        return self._vector(key, self._matrix)

    def _vector(self, key: Any, matrix: Array) -> Array:
        row = self._find(key)
        if row is None or isinstance(matrix, DeferredMatrix):
            return self.gather([key], matrix).vectors[0, :]
        return matrix[row, :]

    def gather_rows(self, keys: Iterable[Any]) -> list[int]:
        """The row of each key as `index` gives it, and -1 for one that is not among the keys."""
        return [-1 if row is None else row for row in map(self._find, keys)]

    def gather(self, keys: list[Any], matrix: Array, *, skip: bool = False) -> Found:
        """The vectors of keys, seen or unseen, from `matrix`, which is this one or a view of it.

        A key that has no vector is an error, or is left out if `skip` is true.
        """
        rows = np.array(self.gather_rows(keys), np.int32)
        found, made = rows >= 0, None
        if self.subwords and (
            at := [i for i in np.flatnonzero(~found) if isinstance(keys[i], str)]
        ):
            made, found[at] = self.subwords.vectors_of([self._spelt(keys[i]) for i in at])
            made = made[found[at]]
        if not (skip or found.all()):
            raise self._unknown(keys[found.argmin()])
        rows = rows[found]
        vectors = rows_at(matrix, rows.clip(0))
        if made is not None:
            mixed = to_numpy(vectors).copy()
            mixed[rows < 0] = made
            vectors = put_beside(matrix, mixed)
        return Found(vectors, rows, found)

    def _unknown(self, key: Any) -> UnknownKeyError:
        return UnknownKeyError(key, self._keys, self.subwords is not None and isinstance(key, str))

    @beside_matrix
    def take(self, rows: Any) -> Array:
        """Look up vectors by row number, where `vectors[...]` looks them up by key.

        Args:
            rows: Integers of any shape, as a list or an array.

        Returns:
            An array of shape `rows.shape + (D,)`, beside the matrix.

        Raises:
            IndexError: A number is outside 0 to V - 1.
        """
        rows = to_numpy(integer_array("rows", rows))
        if (bad := rows[(rows < 0) | (rows >= len(self))]).size:
            raise IndexError(f"there is no row {bad[0]}; the rows are 0 to {len(self) - 1:,}")
        return rows_at(self._matrix, rows)


def is_vector(value: Any) -> bool:
    return (
        is_array(value)
        and value.ndim > 0
        and namespace_of(value).isdtype(value.dtype, "real floating")
    )


def as_list(value: Any) -> list[Any]:
    """One key or vector, or several, as a list."""
    if type(value) in (list, tuple):
        return list(value)
    if is_array(value) and not is_vector(value):
        return list(np.atleast_1d(to_numpy(value)).tolist())
    if value is None:
        return []
    if hasattr(value, "to_pylist"):  # Arrow, which would yield its own scalars
        return list(value.to_pylist())
    return (
        [value]
        if isinstance(value, str) or is_vector(value) or not isinstance(value, Iterable)
        else list(value)
    )
