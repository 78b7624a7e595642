"""What `Phrases` needs beyond `find_phrases`: several texts, their counts, and any scorer."""

import itertools
from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from cbowkit.text.corpus import Corpus
from cbowkit.text.phrase_candidates import Candidates
from cbowkit.text.phrase_counting import count_candidates, parts_of
from cbowkit.text.phrase_finding import find_phrases
from cbowkit.text.phrase_merging import Parts

_BLOCK = 2**16  # tokens


def joined(texts: list[Corpus]) -> Corpus:
    return texts[0] if len(texts) == 1 else Corpus(itertools.chain(*map(_sentences_of, texts)))


def _sentences_of(corpus: Corpus) -> Iterator[list[Any]]:
    words, ids = [None, *corpus.keys], corpus.stored
    blocks = (ids[top : top + _BLOCK].tolist() for top in range(0, len(ids), _BLOCK))
    for is_sentence, run in itertools.groupby(itertools.chain.from_iterable(blocks), bool):
        if is_sentence:
            yield list(map(words.__getitem__, run))


def counts_in(corpus: Corpus, connectors: Set[str]) -> dict[Parts, int]:
    """The count of each word but the connectors, and of each candidate for a phrase."""
    candidates, words = Candidates(corpus, connectors), np.array(corpus.keys, object)
    counted = candidates.is_anchor[1:]
    counts: dict[Parts, int] = dict(
        zip(zip(words[counted]), corpus.counts[counted].tolist(), strict=True)
    )
    for length, tally in count_candidates(candidates).items():
        for records in parts_of(tally):
            rows = words[candidates.decoded(records["code"], length) - 1].tolist()
            counts.update(zip(map(tuple, rows), records["count"].tolist(), strict=True))
    return counts


def phrase_scores(
    corpus: Corpus, min_count: int, threshold: float, scoring: Any, connectors: Set[str]
) -> dict[Parts, float]:
    """The candidates that score above `threshold`. `scoring` is a name or a function."""
    if not callable(scoring):
        passes = find_phrases(corpus, min_count, threshold, scoring, connectors).passes
        return {parts: score for each in passes for parts, (_, score) in each.phrases.items()}
    counts = counts_in(corpus, connectors)
    facts = {"len_vocab": len(counts), "min_count": min_count, "corpus_word_count": len(corpus)}
    scores = {
        parts: scoring(
            worda_count=counts[parts[:1]], wordb_count=counts[parts[-1:]], bigram_count=n, **facts
        )
        for parts, n in counts.items()
        if len(parts) > 1
    }
    return {parts: float(score) for parts, score in scores.items() if score > threshold}
