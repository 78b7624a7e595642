"""Keys, vectors and attributes that a program may change at any time."""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from cbowkit.backend import to_numpy
from cbowkit.checks import whole_number
from cbowkit.compat.refusals import ExplainsMissing
from cbowkit.text.spelling import Key, Spelling
from cbowkit.vectors import ranking
from cbowkit.vectors.lookup import UnknownKeyError
from cbowkit.vectors.subwords import Subwords
from cbowkit.vectors.vectors import Vectors

KEY_TYPES: tuple[Any, ...] = (str, int, np.integer)


class Table(ExplainsMissing):
    """The part of `KeyedVectors` that compares nothing.

    An integer that is not a key stands for a row. With `subwords`, every string has a vector.
    """

    _norms: np.ndarray | None
    _searchable: tuple[np.ndarray, np.ndarray] | None
    _MISSING: ClassVar[dict[str, str]] = {
        "vocab": "as in gensim 4, use key_to_index and get_vecattr",
        "index2word": "as in gensim 4, use index_to_key",
        "syn0": "as in gensim 4, use vectors",
        "vectors_norm": "as in gensim 4, use get_normed_vectors()",
        "vectors_ngrams": "the n-grams' rows are in subwords.table",
        "wmdistance": "use n_similarity, or open a word2vec file of the vectors in gensim",
    }

    def __init__(self, vector_size: int, count: int = 0, dtype: Any = np.float32) -> None:
        self.vector_size = whole_number("vector_size", vector_size)
        self.index_to_key: list[Any] = [None] * count  # None is a row that `add_vector` may fill
        self.key_to_index: dict[Key, int] = {}
        self.next_index = 0
        self.expandos: dict[str, np.ndarray] = {}
        self.vectors_lockf = np.ones(1, np.float32)
        self.subwords: Subwords | None = None
        self._spelling, self._is_mapped = Spelling(), False
        self.vectors = np.zeros((count, vector_size), dtype)

    @classmethod
    def from_native(cls, vectors: Vectors) -> Self:
        """The same keys, counts and subwords. The matrix is shared until `vectors` is asked for."""
        self = cls(vectors.matrix.shape[1])
        self._hold(list(vectors.keys), to_numpy(vectors.matrix))
        self.subwords, self._spelling = vectors.subwords, vectors.spelling
        if vectors.counts is not None:
            self.expandos["count"] = np.array(vectors.counts)
        return self

    def to_native(self) -> Vectors:
        """A copy as `cbowkit.Vectors`."""
        vectors = Vectors(self.index_to_key, self._matrix)
        vectors.subwords, vectors.spelling = self.subwords, self._spelling
        vectors.counts = self._attribute("count").copy() if "count" in self.expandos else None
        return vectors

    def _hold(self, keys: list[Any], matrix: np.ndarray) -> None:
        self.index_to_key, self.vectors = keys, matrix
        self.key_to_index = {key: row for row, key in enumerate(keys) if key is not None}

    @property
    def vectors(self) -> np.ndarray:
        """The (V, D) matrix. Whoever asks may change it, so its norms are measured afresh."""
        self.vectors = (
            self._matrix if self._matrix.flags.writeable or self._is_mapped else self._matrix.copy()
        )
        return self._matrix

    @vectors.setter
    def vectors(self, matrix: Any) -> None:
        self._matrix: np.ndarray = np.asarray(matrix)
        self.fill_norms()

    def _searched(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix as float32, and its `ranking.inverse_norms`."""
        if self._searchable is None:
            if self._matrix.shape[:1] != (len(self),) or not len(self):
                raise ValueError(f"there are {len(self):,} keys and {len(self._matrix):,} vectors")
            matrix = self._matrix.astype(np.float32, copy=False)
            inverse = ranking.inverse_norms(matrix)
            if not (finite := np.isfinite(inverse)).all():
                key = self.index_to_key[finite.argmin()]
                raise ValueError(f"the vector of {key!r} holds NaN or infinity")
            self._searchable = matrix, inverse
        return self._searchable

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_searchable": None, "_is_mapped": False}

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self._matrix)

    def _find(self, key: Any) -> int | None:
        if (row := self.key_to_index.get(key)) is not None:
            return row
        if isinstance(key, str):
            return self.key_to_index.get(self._spelling.apply(key))
        return int(key) if isinstance(key, numbers.Integral) and 0 <= int(key) < len(self) else None

    def has_index_for(self, key: Key) -> bool:
        return self._find(key) is not None

    def __contains__(self, key: Any) -> bool:
        return self.has_index_for(key) or (self.subwords is not None and isinstance(key, str))

    def get_index(self, key: Key, default: int | None = None) -> int:
        row = self._find(key)
        if row is not None:
            return row
        if default is None:
            raise UnknownKeyError(key, self.index_to_key)
        return default

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """A read-only (D,) vector, of unit length if `norm`."""
        if self.subwords is not None and isinstance(key, str) and not self.has_index_for(key):
            vector = self.subwords.vectors_of([self._spelling.apply(key)])[0][0]
        else:
            vector = self._matrix[self.get_index(key)]
        vector = unit(vector) if norm else vector
        vector.flags.writeable = False
        return np.asarray(vector)

    word_vec = get_vector

    def __getitem__(self, keys: Any) -> np.ndarray:
        if isinstance(keys, KEY_TYPES):
            return self.get_vector(keys)
        return np.array(list(map(self.get_vector, keys))).reshape(-1, self.vector_size)

    def __setitem__(self, keys: Any, weights: Any) -> None:
        self.add_vectors(keys, weights, replace=True)

    def add_vector(self, key: Key, vector: Any) -> int:
        """Put a new key in the next row that `count` left free, or else in a new row."""
        row = self.next_index
        if key in self.key_to_index or row >= len(self) or self.index_to_key[row] is not None:
            self.add_vectors(key, vector)
            return self.key_to_index[key]
        self.vectors[row], self.index_to_key[row], self.key_to_index[key] = vector, key, row
        self.next_index += 1
        return row

    def add_vectors(
        self,
        keys: Any,
        weights: Any,
        extras: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Append the new keys. Known keys keep their vectors and `extras`, unless `replace`."""
        if isinstance(keys, KEY_TYPES):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        keys, weights = list(keys), np.asarray(weights, self._matrix.dtype)
        if weights.shape != (len(keys), self.vector_size) and (keys or weights.size):
            raise ValueError(
                f"{len(keys):,} keys need vectors of shape {(len(keys), self.vector_size)}, got "
                f"{weights.shape}"
            )
        taken = [i for i, key in enumerate(keys) if replace or key not in self.key_to_index]
        if new := [key for key in dict.fromkeys(keys) if key not in self.key_to_index]:
            self.key_to_index.update(zip(new, range(len(self), len(self) + len(new)), strict=True))
            self.index_to_key.extend(new)
            self.vectors = np.pad(self._matrix, ((0, len(new)), (0, 0)))
        if rows := [self.key_to_index[keys[i]] for i in taken]:
            self.vectors[rows] = weights[taken]
            for name, values in (extras or {}).items():
                self._set_attribute(name, rows, np.asarray(values)[taken])

    def _attribute(self, name: str) -> np.ndarray:
        """Its value for each row. Rows that were added since it was set have zeros."""
        values = self.expandos[name]
        if len(values) < len(self):
            values = self.expandos[name] = np.pad(values, (0, len(self) - len(values)))
        return values

    def _set_attribute(self, name: str, rows: list[int], values: np.ndarray) -> None:
        dtype = values.dtype if values.dtype.kind in "biuf" else np.dtype(object)
        if name not in self.expandos:
            self.expandos[name] = np.zeros(len(self), dtype)
        known = self._attribute(name)
        self.expandos[name] = known.astype(np.result_type(known, dtype), copy=False)
        self.expandos[name][rows] = values

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """An attribute of a key, such as its "count"."""
        return self._attribute(attr)[self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        values = np.empty(1, type(val) if isinstance(val, numbers.Real) else object)
        values[0] = val
        self._set_attribute(attr, [self.get_index(key)], values)

    def sort_by_descending_frequency(self) -> None:
        """Put the commonest keys first, and of equally common ones the later."""
        if not len(self):
            return
        order = np.argsort(self._attribute("count"), kind="stable")[::-1]
        self.expandos = {name: self._attribute(name)[order] for name in self.expandos}
        if len(self.vectors_lockf) == len(self):
            self.vectors_lockf = self.vectors_lockf[order]
        self._hold([self.index_to_key[row] for row in order], self._matrix[order])

    @property
    def norms(self) -> np.ndarray:
        if self._norms is None:
            self._norms = np.asarray(np.linalg.norm(self._matrix, axis=1))
        return self._norms

    @norms.setter
    def norms(self, _: object) -> None:
        self.fill_norms()

    def fill_norms(self, force: bool = False) -> None:
        """Needed only after changing the matrix through a reference taken before the last query."""
        self._searchable = self._norms = None

    def get_normed_vectors(self) -> np.ndarray:
        return unit(self._matrix)

    def unit_normalize_all(self) -> None:
        self.vectors[:] = self.get_normed_vectors()

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> Self:
        """New vectors for those of `keys` that have one, which may come from subwords."""
        known = self if allow_inference else self.key_to_index
        kept = [key for key in dict.fromkeys(keys) if key in known]
        chosen = type(self)(self.vector_size, dtype=self._matrix.dtype)
        chosen.add_vectors(kept, self[kept])
        for name in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, kept):
                chosen.set_vecattr(key, name, self.get_vecattr(key, name))
        return chosen


def unit(vectors: Any) -> np.ndarray:
    """Float32 vectors of unit length. Zeros stay zeros."""
    return np.asarray(ranking.unit(np.asarray(vectors, np.float32)))
