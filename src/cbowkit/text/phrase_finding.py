"""Finding phrases: scoring the candidates, and giving the good ones their keys."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import regex

from cbowkit.checks import number_between, real_number, thread_count, whole_number
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrase_candidates import Candidates
from cbowkit.text.phrase_counting import count_candidates, parts_of
from cbowkit.text.phrase_merging import Parts, Pass, merge_corpus
from cbowkit.text.phrases import Phrases, require_words, word_list
from cbowkit.text.rereading import as_corpus

# Two letters or two digits that the Japanese tokenizer parts only at a space, as in "New York".
_SPACED = regex.compile(r"(?:(?![Ａ-ｚ])[\p{Latin}\p{Cyrillic}]){2}|[0-9]{2}")


def find_phrases(
    source: Any,
    min_count: int = 5,
    threshold: float = 10.0,
    scoring: Literal["default", "npmi"] = "default",
    connectors: Iterable[str] = (),
    passes: int = 1,
    **options: Any,
) -> Phrases:
    """Find the words that stand together more often than by chance, as gensim's `Phrases` does.

    Say that two words are seen a and b times, and ab times in a row, among N tokens. Their
    "default" score is (ab - min_count) / (a b), times the number of distinct words and pairs
    (Mikolov et al., 2013). Their "npmi" score is log(ab N / (a b)) / log(N / ab), and lies from
    -1 to 1 (Bouma, 2009).

    Args:
        source: A `Corpus`, or any source of words that `Corpus` reads.
        min_count: A phrase must be seen at least this often.
        threshold: A phrase must score above this. For "npmi", try 0.5.
        scoring: "default" or "npmi".
        connectors: Words such as "of", which may stand inside a phrase but never at its ends.
        passes: Each further pass reads the text as the last one merged it, and so finds longer
            phrases.
        **options: Those of `Corpus`, such as `tokenizer`.

    Returns:
        The `Phrases`, which merge what was found in any text.

    Raises:
        TypeError: If the corpus holds integer ids, or `connectors` is a single string.
        ValueError: If a setting is out of range, or a `Corpus` comes with options for reading.

    >>> text = [["in", "new", "york"], ["new", "york", "is", "big"], ["it", "is", "in"]]
    >>> phrases = find_phrases(text, min_count=1, threshold=1)
    >>> phrases.scores, phrases(["in", "new", "york"])
    ({'new_york': 3.0}, ['in', 'new_york'])
    """
    rule = _Rule(whole_number("min_count", min_count), _threshold(threshold, scoring), scoring)
    words, passes = word_list("connectors", connectors), whole_number("passes", passes)
    workers = thread_count(options.get("workers"))
    corpus = as_corpus(source, options)
    require_words(corpus)
    spelt = frozenset(map(corpus.spelling.apply, words))
    found: list[Pass] = []
    while len(found) < passes:
        corpus = merge_corpus(corpus, found[-1], workers) if found else corpus
        if not (latest := _find_pass(corpus, spelt, rule)).phrases:
            break
        found.append(latest)
    return Phrases(tuple(found), corpus.spelling, corpus.tokenizer, corpus.inputs)


def _threshold(threshold: float, scoring: str) -> float:
    if scoring == "default":
        return real_number("threshold", threshold)
    if scoring == "npmi":
        return number_between("with npmi scoring, threshold (try 0.5)", threshold, -1, 1)
    raise ValueError(f"scoring must be 'default' or 'npmi', got {scoring!r}")


class _Rule(NamedTuple):
    min_count: int
    threshold: float
    scoring: str

    def scores(
        self, a: np.ndarray, b: np.ndarray, ab: np.ndarray, distinct: int, tokens: int
    ) -> np.ndarray:
        """These round as gensim's do, so that a score at the threshold falls on the same side."""
        if self.scoring == "default":
            return np.asarray((ab - self.min_count) / (a.astype(float) * b) * distinct)
        pa, pb, pab = a / tokens, b / tokens, ab / tokens
        return np.asarray(_log(pab / (pa * pb)) / -_log(pab))


def _log(values: np.ndarray) -> np.ndarray:
    """The last bit of NumPy's logarithm depends on the processor."""
    return np.fromiter(map(math.log, values.tolist()), float, len(values))


def _find_pass(corpus: Corpus, connectors: frozenset[str], rule: _Rule) -> Pass:
    words = np.array(corpus.keys, object)
    unspaced = corpus.tokenizer in ("ja", "char")
    key_of = functools.partial(_unspaced_key, corpus) if unspaced else "_".join
    phrases: dict[Parts, tuple[str, float]] = {}
    for rows, scores in _accepted(corpus, Candidates(corpus, connectors), rule):
        parts = list(zip(*words[rows.T - 1].tolist(), strict=True))
        keys_and_scores = zip(map(key_of, parts), scores.tolist(), strict=True)
        phrases.update(zip(parts, keys_and_scores, strict=True))
    return Pass(connectors, phrases)


def _accepted(
    corpus: Corpus, candidates: Candidates, rule: _Rule
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The phrases, some at a time: their `(N, length)` ids and their N scores."""
    tallies, tokens = count_candidates(candidates), len(corpus)
    distinct = int(candidates.is_anchor[1:].sum()) + sum(map(len, tallies.values()))
    for length, tally in tallies.items():
        for records in parts_of(tally):
            common = np.flatnonzero(records["count"] >= rule.min_count)
            rows = candidates.decoded(records["code"][common], length)
            a, b = corpus.counts[rows[:, 0] - 1], corpus.counts[rows[:, -1] - 1]
            scores = rule.scores(a, b, records["count"][common], distinct, tokens)
            yield rows[scores > rule.threshold], scores[scores > rule.threshold]


def _unspaced_key(corpus: Corpus, parts: Parts) -> str:
    key = parts[0]
    for before, part in itertools.pairwise(parts):
        spaced = corpus.tokenizer == "ja" and _SPACED.match(before[-1] + part[0])
        key += f"_{part}" if spaced else part
    return corpus.spelling.apply(key)  # characters that now touch may compose
