"""Which words get a vector in a run, and which must wait until they have been seen more often."""

from typing import Any, NamedTuple

import numpy as np

from cbowkit.text.corpus import Corpus
from cbowkit.text.vocabulary import Vocabulary
from cbowkit.text.waiting import NOBODY, counts_in, hashes_of, renewed
from cbowkit.training.model import Model
from cbowkit.training.pairs import has_pairs
from cbowkit.training.start import Start


class Words(NamedTuple):
    vocabulary: Vocabulary
    counts: np.ndarray  # over all runs
    waiting: np.ndarray  # see `text.waiting`
    only_counted: bool = False  # the text's new words are counted, and nothing is trained


def choose_words(
    corpus: Corpus, given: dict[str, Any], start: Start | None, saved: Model | None
) -> Words:
    """An update that has nothing to learn from until its new words get vectors only counts them."""
    known, corpus = start.matched(corpus) if start else ([], corpus)
    waiting = start.model.waiting if start and start.model else NOBODY
    hashes = hashes_of(corpus.keys)
    before = counts_in(waiting, hashes)
    seen = corpus.counts + before
    least, most = given["min_count"], given["max_vocab_size"]

    def waiting_with(dropped: np.ndarray, size: int) -> np.ndarray:
        return renewed(waiting, hashes, np.c_[hashes, seen][dropped], size)

    if start and start.model:
        is_new = ~np.fromiter(map(set(known).__contains__, corpus.keys), bool)
        waits = is_new & ((seen < least) | (most is not None and most <= len(known)))
        if corpus.counts[waits].any() and not has_pairs(corpus.stored, ~waits):
            rows = np.full(len(corpus.keys) + 1, -1, np.int32)
            dropped = int(is_new.sum()), int(corpus.counts[is_new].sum())
            vocabulary = Vocabulary(known, start.counts, rows, *dropped)
            return Words(vocabulary, start.counts, waiting_with(is_new, len(known)), True)
    if saved:
        return Words(Vocabulary.select(corpus, 1, 0, saved.keys), saved.counts, saved.waiting)
    vocabulary = Vocabulary.select(corpus, least, most, known, before)
    rows, counts = vocabulary.rows[1:], vocabulary.counts.copy()
    counts[rows[rows >= 0]] += before[rows >= 0]
    counts[: len(known)] += start.counts if start else 0
    return Words(vocabulary, counts, waiting_with(rows < 0, len(counts)))
