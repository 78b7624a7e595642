"""Which words get a vector, and in what order, by gensim's rules."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from cbowkit.checks import whole_number
from cbowkit.compat.keyedvectors import KeyedVectors
from cbowkit.compat.running import first_vectors, shared_rows
from cbowkit.compat.sentences import (
    read_corpus,
)
from cbowkit.files import PathLike
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key, Spelling
from cbowkit.training.model import Model

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = range(3)
TrimRule: TypeAlias = Callable[[Key, int, int], int]


class VocabularyOwner:
    """The part of `Word2Vec` that fills `wv` with words, before they are trained."""

    vector_size: int
    min_count: int
    max_vocab_size: int | None
    max_final_vocab: int | None
    sorted_vocab: int
    seed: int
    workers: int
    corpus_count: int
    corpus_total_words: int

    def _forget(self) -> None:
        self.wv, self.train_count = KeyedVectors(self.vector_size), 0
        self.native: Model | None = None

    def build_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: PathLike | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
    ) -> None:
        """Choose the words, or with `update` add to them, and give new ones random vectors."""
        corpus, count = read_corpus(corpus_iterable, corpus_file, self.workers)
        self._add_words(counts_of(corpus), count, update, trim_rule, keep_raw_vocab)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """`build_vocab`, from the count of each word. Words are normalised as a text's are."""
        counts, spell = Counter[Key](), Spelling().apply
        for word, count in word_freq.items():
            counts[spell(word) if isinstance(word, str) else word] += count
        self._add_words(counts, corpus_count or 0, update, trim_rule, keep_raw_vocab)

    def _add_words(
        self,
        counts: Mapping[Key, int],
        sentences: int,
        update: bool,
        rule: TrimRule | None,
        keep_counts: bool = False,
    ) -> None:
        if update and not len(self.wv):
            raise RuntimeError("there is no vocabulary to update; first build one without update")
        caps = {"max_vocab_size": self.max_vocab_size, "max_final_vocab": self.max_final_vocab}
        most = min((whole_number(*cap) for cap in caps.items() if cap[1] is not None), default=None)
        self.effective_min_count = _least_count(counts, self.min_count, most)
        kept = _kept_words(counts, self.effective_min_count, rule)
        if not update:
            self._forget()
            if self.sorted_vocab:
                kept = sorted(kept, key=counts.__getitem__)[::-1]
        wv, new = self.wv, [word for word in kept if word not in self.wv.key_to_index]
        wv.add_vectors(new, first_vectors(len(wv) + len(new), wv.vector_size, self.seed, len(wv)))
        totals, earlier = np.zeros(len(wv), np.int64), wv.expandos.get("count", ())
        totals[: len(earlier)] = earlier
        totals[shared_rows(wv, kept)[0]] += np.fromiter(map(counts.__getitem__, kept), np.int64)
        wv.expandos["count"] = totals
        self.corpus_count, self.corpus_total_words = sentences, sum(counts.values())
        self.raw_vocab = dict(counts) if keep_counts else {}

    def reset_from(self, other_model: "VocabularyOwner") -> None:
        """Take another model's vocabulary, and forget any training."""
        other = other_model.wv
        self._forget()
        counts = [other.get_vecattr(key, "count") for key in other.index_to_key]
        first = first_vectors(len(other), self.vector_size, self.seed)
        self.wv.add_vectors(other.index_to_key, first, {"count": counts})
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words


def counts_of(corpus: Corpus) -> dict[Key, int]:
    return dict(zip(corpus.keys, corpus.counts.tolist(), strict=True))


def _least_count(counts: Mapping[Key, int], min_count: int, most_words: int | None) -> int:
    """`min_count`, raised until at most `most_words` reach it. Words of one count go together."""
    if most_words is None or len(counts) <= most_words:
        return min_count
    return max(min_count, sorted(counts.values(), reverse=True)[most_words] + 1)


def _kept_words(counts: Mapping[Key, int], min_count: int, rule: TrimRule | None) -> list[Key]:
    def is_kept(word: Key) -> bool:
        verdict = RULE_DEFAULT if rule is None else rule(word, counts[word], min_count)
        return verdict == RULE_KEEP or (verdict != RULE_DISCARD and counts[word] >= min_count)

    return list(filter(is_kept, counts))
