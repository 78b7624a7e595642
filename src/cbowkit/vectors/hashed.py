"""fastText's subwords: a word is the mean of its own row and the rows that its n-grams hash to."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cbowkit.checks import Need, require_memory, thread_count
from cbowkit.host.cores import in_parallel
from cbowkit.vectors.subwords import Subwords

_FNV_BASIS, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
_WORDS_AT_ONCE = 2**11
_VALUES_AT_ONCE = 2**18  # gathered and summed while they are in the cache


@dataclass(frozen=True, eq=False)
class HashedSubwords(Subwords):
    """The n-grams of a fastText model. Every n-gram has a row, which it may share with others."""

    lengths: tuple[int, int]
    table: np.ndarray  # a row for each bucket; it may be mapped, and is then not aligned
    encoding: str  # of the model's corpus, since it is bytes that are hashed
    bare: bytes | None  # a word that has no n-grams
    source: str  # the file, for errors
    rotation: np.ndarray | None = None  # applied to each result, since the table may be huge

    def vectors_of(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        vectors = np.zeros((len(words), self.table.shape[1]), np.float32)
        known = np.zeros(len(words), bool)
        for top in range(0, len(words), _WORDS_AT_ONCE):
            span = slice(top, top + _WORDS_AT_ONCE)
            known[span] = self.average(list(map(self._encoded, words[span])), vectors[span], 0) > 0
        return vectors if self.rotation is None else vectors @ self.rotation, known

    def rotated(self, rotation: np.ndarray) -> Self:
        return replace(
            self, rotation=rotation if self.rotation is None else self.rotation @ rotation
        )

    def _encoded(self, word: str) -> bytes | None:
        try:
            return word.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError:  # so no n-gram of the corpus can stand for it
            return None

    def average(self, words: list[bytes | None], vectors: np.ndarray, own: int) -> np.ndarray:
        """Turn `vectors`, each the sum of `own` rows, into the mean of those and its word's
        n-grams. Returns how many n-grams each word has, which for None is 0."""
        spelt = [word or b"" for word in words]
        hashes, counts = ngram_hashes(spelt, self.lengths)
        buckets, firsts = hashes % np.uint32(max(len(self.table), 1)), np.cumsum(counts) - counts
        counts[[word in (None, self.bare) for word in words]] = 0
        most = max(_VALUES_AT_ONCE // vectors.shape[1], 1)
        with np.errstate(over="ignore", invalid="ignore"):
            # Words with equally many n-grams make a block that one call sums.
            for count in np.unique(counts[counts > 0]).tolist():
                alike, height = np.flatnonzero(counts == count), max(most // count, 1)
                for some in np.split(alike, range(height, len(alike), height)):
                    for left in range(0, count, most):
                        rows = buckets[
                            firsts[some, None] + np.arange(left, min(left + most, count))
                        ]
                        vectors[some] += self.table[rows.T].sum(axis=0)  # `take` would align it all
            vectors /= (counts + own).clip(1).astype(np.float32)[:, None]
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            word = spelt[finite.argmin()].decode(self.encoding, "replace")
            raise ValueError(
                f"{self.source} is a damaged fastText model: the vector of {word[:40]!r} holds "
                "NaN or infinity; fetch or train it again"
            )
        return counts


@dataclass(frozen=True, eq=False)
class DeferredMatrix:
    """The vectors of a model's words, each computed when it is asked for.

    It has as much of a NumPy array's interface as looking up rows takes.
    """

    subwords: HashedSubwords
    own: np.ndarray  # each word's own row
    spellings: bytes  # the words, each followed by a NUL
    ends: np.ndarray  # where those NULs are
    kept: np.ndarray  # the word that each row is for, in rising order

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.kept), self.own.shape[1]

    def take(self, rows: np.ndarray, axis: int = 0) -> np.ndarray:
        vectors = np.empty((rows.size, self.shape[1]), np.float32)
        return self._fill(vectors, self.kept[rows.reshape(-1)]).reshape(*rows.shape, self.shape[1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        size = 4 * self.shape[0] * self.shape[1]
        require_memory(self.kept, Need(size, "the matrix of all words", "load fewer with limit="))
        return np.asarray(self.take(np.arange(len(self.kept))), dtype)

    def computed_in_place(self) -> np.ndarray:
        """The whole matrix in the memory of `own`, after which this object is of no use."""
        return self._fill(self.own[: len(self.kept)], self.kept)

    def _fill(self, vectors: np.ndarray, words: np.ndarray) -> np.ndarray:
        tops = range(0, len(words), _WORDS_AT_ONCE)
        runs = (words[top : top + _WORDS_AT_ONCE] for top in tops)
        threads = thread_count(None) if len(tops) > 1 else 1
        parts = (
            in_parallel(self._vectors, runs, threads) if threads > 1 else map(self._vectors, runs)
        )
        for top, part in zip(tops, parts, strict=True):
            vectors[top : top + _WORDS_AT_ONCE] = part
        return vectors

    def _vectors(self, words: np.ndarray) -> np.ndarray:
        starts = np.where(words > 0, self.ends[words - 1] + 1, 0)
        spans = map(slice, starts.tolist(), self.ends[words].tolist())
        vectors: np.ndarray = self.own[words]
        self.subwords.average([self.spellings[span] for span in spans], vectors, 1)
        return vectors


def ngram_hashes(words: list[bytes], lengths: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the n-grams of each "<word>" in turn, and how many each word has.

    Lengths count UTF-8 characters. The hash is 32-bit FNV-1a over sign-extended bytes.
    """
    text = np.frombuffer(b"<%b>" % b"><".join(words), np.int8)
    codes = text.astype(np.uint32)
    bounds = np.append(np.flatnonzero(text >= -64), len(text))  # lower bytes continue a character
    sizes = np.fromiter(map(len, words), np.int64, len(words)) + 2
    closes = np.searchsorted(bounds, np.cumsum(sizes))
    opens = np.append(0, closes[:-1])

    # For each character, the lengths of the n-grams that begin with it.
    longest = np.minimum(np.repeat(closes, closes - opens) - np.arange(closes[-1]), lengths[1])
    shortest = np.full(len(longest), lengths[0])
    shortest[opens] = shortest[closes - 1] = max(lengths[0], 2)  # a bracket alone is no n-gram
    counts = (longest - shortest + 1).clip(0)
    places = np.cumsum(counts) - counts - shortest

    hashes, firsts = np.empty(counts.sum(), np.uint32), np.flatnonzero(counts)
    states = np.full(len(firsts), _FNV_BASIS)
    for length in range(1, longest.max() + 1):
        goes_on = longest[firsts] >= length
        firsts, states = firsts[goes_on], states[goes_on]
        at, end = bounds[firsts + length - 1], bounds[firsts + length]
        states = (states ^ codes[at]) * _FNV_PRIME
        wide = np.flatnonzero(at + 1 < end)
        while wide.size:
            at[wide] += 1
            states[wide] = (states[wide] ^ codes[at[wide]]) * _FNV_PRIME
            wide = wide[at[wide] + 1 < end[wide]]
        counted = shortest[firsts] <= length
        hashes[places[firsts[counted]] + length] = states[counted]
    return hashes, np.add.reduceat(counts, opens)
