"""gensim's similarity queries, put to `vectors.ranking`."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cbowkit.compat.table import KEY_TYPES, Table, unit
from cbowkit.text.spelling import Key
from cbowkit.vectors import ranking


class Queries(Table):
    """The part of `KeyedVectors` that compares vectors. A term is a key or a vector."""

    def _vector(self, term: Any, norm: bool = False) -> np.ndarray:
        """`norm` applies only to a key's vector."""
        if isinstance(term, KEY_TYPES):
            return self.get_vector(term, norm)
        vector = np.asarray(term, np.float32)
        if vector.shape != (self.vector_size,) or not np.isfinite(vector).all():
            raise ValueError(
                f"a query vector must have {self.vector_size} finite values, got {vector!r:.60}"
            )
        return vector

    def _cosines(self, vector: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        matrix, inverse = self._searched()
        return np.asarray(ranking.cosines(unit(vector), matrix[rows], inverse[rows]))

    def _best(self, scores: np.ndarray, first: int, terms: list[Any], topn: int | None) -> Any:
        """The best of the rows from `first` on, but not the terms' own. None gives all scores."""
        if topn is None:
            return scores
        if topn < 1 or not scores.size:
            return []
        asked = {self._find(term) for term in terms if isinstance(term, KEY_TYPES)}
        values, rows = ranking.best_of(scores, topn + len(asked))
        pairs = zip((rows + first).tolist(), values.tolist(), strict=True)
        return [(self.index_to_key[row], score) for row, score in pairs if row not in asked][:topn]

    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """The weighted mean of terms; zeros if none is known."""
        if not (terms := list(keys)):
            raise ValueError("there is no mean of no keys or vectors; give at least one")
        shares = np.ones(len(terms)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(terms),):
            raise ValueError(f"{len(terms)} keys need as many weights, got shape {shares.shape}")
        are_keys = np.array([isinstance(term, KEY_TYPES) for term in terms])
        used = [
            i
            for i, term in enumerate(terms)
            if not (ignore_missing and are_keys[i]) or term in self
        ]
        vectors = np.reshape([self._vector(terms[i]) for i in used], (-1, self.vector_size))
        if pre_normalize:
            vectors = np.where(are_keys[used, None], unit(vectors), vectors)
        mean = shares[used] @ vectors / (abs(shares[used]).sum() or 1)
        return unit(mean) if post_normalize else np.asarray(mean, self._matrix.dtype)

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """The nearest keys with their cosines, or with `topn=None` an array of every cosine.

        Each side is a term, or a list of terms and (term, weight) pairs.
        """
        weighted = [
            item if _is_weighted(item) else (item, sign)
            for sign, side in ((1, positive), (-1, negative))
            for item in _listed(side)
        ]
        terms, weights = [term for term, _ in weighted], [weight for _, weight in weighted]
        query = self.get_mean_vector(terms, weights, post_normalize=True, ignore_missing=False)
        if indexer is not None and topn is not None:
            return indexer.most_similar(query, topn)
        rows = slice(0, restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        return self._best(self._cosines(query, rows), rows.indices(len(self))[0], terms, topn)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Like `most_similar`, but ranked by 3CosMul."""
        sides, rows = (_listed(positive), _listed(negative)), slice(restrict_vocab or None)
        if not sides[0]:
            raise ValueError("3CosMul needs a positive key or vector")
        above, below = (
            math.prod((1 + self._cosines(self._vector(term, True), rows)) / 2 for term in side)
            for side in sides
        )
        return self._best(np.asarray(above / (below + 1e-6)), 0, sides[0] + sides[1], topn)

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([np.asarray(vector)], topn=topn, restrict_vocab=restrict_vocab)

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: Any) -> Any:
        return unit(vectors_all) @ unit(vector_1)

    def similarity(self, w1: Key, w2: Key) -> Any:
        return _cosine(self[w1], self[w2])

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> Any:
        """The cosine between the means of two lists of keys."""
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("a list of keys is empty, so it has no mean")
        means = (self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2))
        return _cosine(*means)

    def distance(self, w1: Key, w2: Key) -> Any:
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> Any:
        """One less the cosine to each of `other_words`, or to every key if there are none."""
        vector, others = self._vector(word_or_vector), _listed(other_words)
        return 1 - (
            self.cosine_similarities(vector, self[others]) if others else self._cosines(vector)
        )

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        return keys_list[int(self.cosine_similarities(self[key1], self[keys_list]).argmax())]

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        """The keys that are nearer to `key1` than `key2` is."""
        distances, own = self.distances(key1), self._find(key1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)]).tolist()
        return [self.index_to_key[row] for row in rows if row != own]

    words_closer_than = closer_than

    def rank(self, key1: Key, key2: Key) -> int:
        return len(self.closer_than(key1, key2)) + 1

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """The cosine of two keys, over the sum of those of the first one's `topn` neighbours."""
        neighbours = self.similar_by_key(wa, topn)
        if not neighbours:
            raise ValueError(f"{wa!r} has no neighbours to compare with, at topn={topn}")
        return float(self.similarity(wa, wb)) / sum(cosine for _, cosine in neighbours)

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[float, Key]]:
        """The known words with their scores against their mean, the most typical first."""
        if not (known := [word for word in words if word in self]):
            raise ValueError("none of the words is in the vocabulary")
        vectors = unit(self[known]) if use_norm else self[known]
        scores = vectors @ self.get_mean_vector(vectors, post_normalize=True)
        return sorted(zip(scores.tolist(), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        return self.rank_by_centrality(words)[-1][1]


def _cosine(a: np.ndarray, b: np.ndarray) -> np.float32:
    """Rounded only at the end, so that a vector's cosine with itself is 1."""
    x, y = a.astype(float), b.astype(float)
    return np.float32(x.dot(y) / (math.sqrt(x.dot(x) * y.dot(y)) or 1))


def _listed(side: Any) -> list[Any]:
    is_vector = isinstance(side, np.ndarray) and side.ndim == 1 and side.dtype.kind == "f"
    return [] if side is None else [side] if is_vector or isinstance(side, KEY_TYPES) else [*side]


def _is_weighted(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2
