"""`Vectors`, and making new ones from them."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from cbowkit.backend import (
    namespace_of,
    put_beside,
    to_numpy,
)
from cbowkit.checks import Need, real_number, require_memory, thread_count
from cbowkit.files import PathLike
from cbowkit.text.spelling import Key
from cbowkit.vectors import alignment
from cbowkit.vectors.lookup import Lookup, beside_matrix
from cbowkit.vectors.queries import Queries, some_keys
from cbowkit.vectors.subwords import LENGTHS, WEIGHT, ngram_lengths


class Vectors(Queries):
    """A (V, D) float32 `matrix` of any backend, whose row i belongs to `keys[i]`.

    Queries run where the matrix lives. On NumPy it is a read-only copy, so that the cached norms
    hold; assign a new matrix to change it. An integer is always a key, never a row number.

    `counts` tells how often each key was seen, where that is known. If there are `subwords`, a word
    that is not among the keys gets a vector from its spelling, although it is not `in` the vectors.

    Args:
        keys: V distinct strings or integers, or a mapping between keys and rows, such as the
            book's `word_to_id`.
        matrix: (V, D) numbers, which are copied as float32. A tensor leaves its autograd graph.

    Raises:
        ValueError: A key is repeated, the shapes differ, or a value is NaN or infinite.

    >>> vectors = Vectors(["east", "north", "northeast"], [[1, 0], [0, 1], [3, 4]])
    >>> [(key, round(cosine, 2)) for key, cosine in vectors.most_similar("north")]
    [('northeast', 0.8), ('east', 0.0)]
    """

    def with_subwords(
        self,
        lengths: tuple[int, int] = LENGTHS,
        *,
        counts: Any = None,
        weight: float = WEIGHT,
        workers: int | None = None,
    ) -> Self:
        """New vectors that also answer for unseen words, from their character n-grams.

        Args:
            lengths: The least and the greatest length of an n-gram.
            counts: One for each key, or a mapping from keys to counts. The default is `counts`.
            weight: A word that has a count moves towards its spelling by `weight` / (`weight` +
                count). The others keep their vectors.
            workers: The most threads to use. The default is one for each core.

        Returns:
            `Vectors` with the same keys, on the same backend.

        Raises:
            ValueError: `lengths` or `counts` is out of range.
            MemoryError: The fit would not have room.

        >>> matrix = [[1, 0], [1, 0], [0, 1], [0, 1]]
        >>> vectors = Vectors(["walked", "walks", "oaks", "oaken"], matrix)
        >>> vectors.with_subwords().most_similar("walking", topn=1)[0][0][:4]
        'walk'
        """
        from cbowkit.vectors.fitting import Fit  # which imports SciPy

        checked = ngram_lengths("lengths", lengths)
        if not isinstance(checked, tuple):
            raise TypeError(f"lengths must be a pair such as (3, 6), got {lengths!r}")
        weight, counts = real_number("weight", weight, zero=True), self._counts_for(counts)
        fit, size = Fit(self._keys, checked), self._matrix.shape[1]
        require_memory(
            np.empty(0), fit.need(size), Need(4 * len(self) * size, "a copy", "use limit=")
        )
        matrix = np.array(to_numpy(self._matrix))
        subwords = fit.apply(matrix, counts, weight, thread_count(workers))
        matrix = put_beside(self._matrix, matrix)
        return self.adopt(self._keys, matrix, self.spelling, self._inputs, counts, subwords)

    def _counts_for(self, counts: Any) -> np.ndarray:
        if counts is None:
            return np.zeros(len(self), np.int64) if self.counts is None else self.counts
        if isinstance(counts, Mapping):
            counts = [counts.get(key, 0) for key in self._keys]
        found = np.array(to_numpy(counts))
        if found.shape != (len(self),) or found.dtype.kind not in "iu" or found.min() < 0:
            raise ValueError(f"counts must be {len(self):,} whole numbers, 0 or more; got {found}")
        return found.astype(np.int64)

    @beside_matrix
    def extended(self, keys: Iterable[Key], matrix: Any) -> Self:
        """New vectors that have more keys after the present ones.

        Args:
            keys: N new keys. They are spelt as the corpus would have them, and have no counts.
            matrix: Their (N, D) vectors, of any backend.

        Returns:
            `Vectors` of V + N keys, on the backend of these.

        Raises:
            ValueError: A key is not new, the shapes differ, or a value is NaN or infinite.

        >>> Vectors(["east"], [[1, 0]]).extended(["west"], [[-1, 0]]).keys
        ['east', 'west']
        """
        given = Lookup(keys if isinstance(keys, Mapping) else some_keys(keys), matrix)
        more = Lookup([self._spelt(k) if isinstance(k, str) else k for k in given], given.matrix)
        for key in filter(self.__contains__, given):
            raise ValueError(f"{key!r} is already among the keys; extended takes only new ones")
        old, new = self.matrix, put_beside(self.matrix, more.matrix)
        if new.shape[1] != old.shape[1]:
            raise ValueError(f"the new vectors must have {old.shape[1]} values, got {new.shape[1]}")
        counts = None if self.counts is None else np.pad(self.counts, (0, len(more)))
        joined = namespace_of(old).concat([old, new])
        return self.adopt(
            self._keys + more.keys, joined, self.spelling, self._inputs, counts, self.subwords
        )

    @beside_matrix
    def aligned_to(self, other: "Vectors") -> Self:
        """These vectors in the space of `other`, so that the two can be compared.

        The map is orthogonal, so it keeps all lengths and cosines. It is the one that gives the
        shared keys the highest mean cosine with their vectors in `other`.

        Args:
            other: `Vectors` of the same D, on any backend.

        Returns:
            `Vectors` with the keys of these, on their backend.

        Raises:
            ValueError: The dimensions differ, or too few keys are shared to fix the map.
        """
        rotation = alignment.fitted_rotation(self, only_vectors(other))
        matrix = alignment.rotated(self.matrix, rotation)
        subwords = self.subwords and self.subwords.rotated(rotation)
        return self.adopt(self._keys, matrix, self.spelling, self._inputs, self.counts, subwords)

    def save(self, path: PathLike, *, format: str | None = None) -> None:
        """Write the vectors for other programs. A save that fails leaves the old file as it was.

        Args:
            path: A file, or "-" for standard output. A final .gz, .bz2, .xz or .zst compresses.
            format: word2vec's "text" or "binary", "glove", or "projector", which is a folder for
                TensorBoard. The default is binary for a name ending in .bin, and text otherwise.

        Raises:
            ValueError: The format is unknown or cannot hold a key, or `path` is one of the inputs
                that the vectors came from.
            OSError: The file cannot be written.
        """
        from cbowkit.vectors.saving import save_vectors

        save_vectors(path, self._keys, to_numpy(self.matrix), format, self._inputs)


def only_vectors(value: object) -> Vectors:
    if not isinstance(value, Vectors):
        raise TypeError(f"expected Vectors, such as model.vectors; got {type(value).__name__}")
    return value
