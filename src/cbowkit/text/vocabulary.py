"""The words that get a vector."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cbowkit.backend import is_array
from cbowkit.text.corpus import Corpus
from cbowkit.text.key_order import keys_in_order
from cbowkit.text.spelling import Key

MAX_WORDS = 2**26


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """Keys in the order of a table's rows, and where the tokens of one corpus fall among them."""

    keys: list[Key]
    counts: np.ndarray  # (V,) how often each key occurs in the corpus
    rows: np.ndarray  # the row for each value of `corpus.ids`; -1 for ends and dropped words
    dropped_words: int
    dropped_tokens: int

    @classmethod
    def select(
        cls,
        corpus: Corpus,
        min_count: int,
        max_size: int | None,
        known: list[Key] | None = None,
        before: np.ndarray | int = 0,
    ) -> Self:
        """The `known` keys, then those seen `min_count` times, commonest first, up to a size.

        `before` tells how often each of the corpus's keys was seen in earlier runs.
        """
        known = known or []
        rows = np.full(len(corpus.keys), -1, np.int32)
        if known:
            row_of = {key: row for row, key in enumerate(known)}
            rows[:] = [row_of.get(key, -1) for key in corpus.keys]
        new = np.flatnonzero((rows < 0) & ((seen := corpus.counts + before) >= min_count))
        new = new[np.argsort(-seen[new], kind="stable")]
        new = new if max_size is None else new[: max(max_size - len(known), 0)]
        size = len(known) + len(new)
        if size > MAX_WORDS:
            raise ValueError(
                f"the vocabulary has {size:,} words and the limit is {MAX_WORDS:,}; "
                "raise min_count or set max_vocab_size"
            )
        rows[new] = np.arange(len(known), size)
        kept = rows >= 0
        if not kept.any():
            raise ValueError(_nothing_left(corpus, min_count, bool(known)))
        counts = np.zeros(size, np.int64)
        counts[rows[kept]] = corpus.counts[kept]
        keys = known + [corpus.keys[i] for i in new.tolist()]
        dropped = int((~kept).sum()), int(corpus.counts[~kept].sum())
        return cls(keys, counts, np.insert(rows, 0, -1), *dropped)

    @classmethod
    def fixed(cls, corpus: Corpus, keys: Iterable[Key]) -> Self:
        """Exactly the caller's `keys`, in their order, whether or not the corpus has them."""
        refused = str, bytes, os.PathLike, set, frozenset
        if isinstance(keys, refused) or not (isinstance(keys, Iterable) or is_array(keys)):
            raise TypeError(
                f"keys must list the words in the order of their ids; got {type(keys).__name__}"
            )
        listed = keys_in_order(keys)
        if corpus.keys and set(listed).isdisjoint(corpus.keys):
            raise ValueError(
                f"no word of the corpus is among keys: they begin with {listed[:3]}, and the "
                f"corpus with {corpus.keys[:3]}"
            )
        return cls.select(corpus, 1, len(listed), listed)

    def with_keys_as_rows(self) -> Self:
        """The same words, for integer keys, with key i in row i."""
        low, high = min(map(int, self.keys)), max(map(int, self.keys))
        if low < 0 or high >= MAX_WORDS:
            raise ValueError(
                f"the ids run from {low} to {high}, so they cannot be rows of a table; pass "
                "cbowkit.Corpus(ids), and they will be renumbered"
            )
        ids, counts = np.array(self.keys, np.int32), np.zeros(high + 1, np.int64)
        counts[ids] = self.counts
        rows = np.where(self.rows < 0, self.rows, ids[self.rows])
        return replace(self, keys=list(range(high + 1)), counts=counts, rows=rows)


def _nothing_left(corpus: Corpus, min_count: int, has_known: bool) -> str:
    if not corpus.keys:
        return f"the corpus is empty: 0 tokens in {', '.join(map(str, corpus.files[:3])) or 'it'}"
    counted = f"the corpus has {len(corpus):,} tokens and {len(corpus.keys):,} distinct words"
    if has_known:
        rare = f", or has reached min_count={min_count}" * (min_count > 1)
        return f"{counted}, and none of them is in the model's vocabulary{rare}"
    return (
        f"no word is left after min_count={min_count}: {counted}, and the commonest occurs "
        f"{corpus.counts.max():,} times; lower min_count (--min-count) or add text"
    )
