import copy
import pickle
import tracemalloc
from collections import Counter
from contextlib import contextmanager
from io import StringIO
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from gensim.models.phrases import Phrases as GensimPhrases
from hypothesis import given, settings
from hypothesis import strategies as st

import cbowkit
from cbowkit import Corpus, Phrases, find_phrases
from cbowkit.text import phrase_candidates, phrase_counting, phrase_merging

FORMATS = Path(__file__).parents[1] / "formats"
EVERY_PAIR = {"min_count": 1, "scoring": "npmi", "threshold": -1}
CITY = [["in", "new", "york"], ["new", "york", "is", "big"], ["it", "is", "in"]]

seeds = st.integers(0, 2**32)
rules = st.fixed_dictionaries({"min_count": st.integers(1, 3)}).flatmap(
    lambda rule: st.sampled_from(
        [rule | {"threshold": t} for t in (0.01, 0.5, 1)]
        + [rule | {"scoring": "npmi", "threshold": t} for t in (-1, 0, 0.1)]
    )
)
connector_sets = st.sampled_from([(), ("a",), ("a", "b", "absent"), ("b", "c", ".")])
limits = st.fixed_dictionaries(
    {
        "stretch": st.sampled_from([2, 3, 17, 1000]),
        "waiting": st.sampled_from([40, 200, 10**6]),
        "integer_codes": st.sampled_from([2, 200, 2**63]),
    }
)


@contextmanager
def small(stretch, waiting, integer_codes):
    """Makes a few tokens cross every boundary that a large corpus does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrase_candidates, "_STRETCH", stretch)
        patch.setattr(phrase_candidates, "_INTEGER_CODES", integer_codes)
        patch.setattr(phrase_counting, "_WAITING", waiting)
        patch.setattr(phrase_counting, "_READ", waiting)
        patch.setattr(phrase_counting, "_MERGED", 3)
        patch.setattr(phrase_merging, "_SLOTS", 1)
        yield


def random_text(seed, words=("a", "b", "c", "d", "e", ".", "f", "g")):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.ones(len(words)))
    tokens = rng.choice(words, rng.integers(1, 120), p=chances)
    cuts = np.sort(rng.integers(0, len(tokens), rng.choice([0, 3, 20])))
    return [sentence.tolist() for sentence in np.split(tokens, cuts)]


def assert_is_corpus_of(corpus, sentences):
    expected = Corpus(sentences)
    assert corpus.keys == expected.keys
    assert corpus.counts.tolist() == expected.counts.tolist()
    assert corpus.ids.tolist() == expected.ids.tolist()
    assert corpus.fingerprint == expected.fingerprint


@settings(max_examples=80)
@given(seeds, rules, connector_sets, limits)
def test_one_pass_is_gensims(seed, rule, connectors, limits):
    text, other = random_text(seed), random_text(seed + 1, ("h", "e", "d", "c", "b", "a"))
    theirs = GensimPhrases(text, connector_words=connectors, **rule)
    with small(**limits):
        phrases = find_phrases(text, connectors=connectors, **rule)
        assert phrases.scores == theirs.export_phrases()
        assert list(phrases.scores.values()) == sorted(phrases.scores.values(), reverse=True)
        for sentences in (text, other):
            expected = [theirs[sentence] for sentence in sentences]
            assert list(map(phrases, sentences)) == expected
            assert_is_corpus_of(phrases.merged(Corpus(sentences)), expected)


@pytest.mark.parametrize("connectors", [(), ("of", "the", "and", "a", "to", "in")])
def test_prose_is_merged_as_by_gensim(connectors):
    corpus = Corpus(cbowkit.sample_path(), tokenizer="words")
    lines = " ".join(np.array(["\n", *corpus.keys], object)[corpus.ids[:140_000]])
    text = [line.split() for line in lines.replace("_", "").splitlines()]
    theirs = GensimPhrases(text, connector_words=connectors).freeze()
    phrases = find_phrases(text, connectors=connectors)
    assert phrases.scores == theirs.phrasegrams != {}
    assert_is_corpus_of(phrases.merged(Corpus(text)), theirs[text])


def plain_pass(text, connectors, threshold):
    """The scores of tuples of parts at min_count=1, and the text with those merged."""
    counts = Counter(word for sentence in text for word in sentence if word not in connectors)
    spans = [list(pairwise(i for i, w in enumerate(s) if w not in connectors)) for s in text]
    seen = Counter(
        tuple(s[i : j + 1]) for s, some in zip(text, spans, strict=True) for i, j in some
    )
    size = len(counts) + len(seen)
    scores = {p: (n - 1) / (counts[p[0]] * counts[p[-1]]) * size for p, n in seen.items()}
    scores = {parts: score for parts, score in scores.items() if score > threshold}
    merged = []
    for sentence, some in zip(text, spans, strict=True):
        words, done = [], 0
        for i, j in some:
            if i >= done and tuple(sentence[i : j + 1]) in scores:
                words += [*sentence[done:i], "_".join(sentence[i : j + 1])]
                done = j + 1
        merged.append(words + sentence[done:])
    return scores, merged


@settings(max_examples=30)
@given(seeds, connector_sets, limits)
def test_passes_over_words_with_underscores(seed, connectors, limits):
    text = expected = random_text(seed, ("a", "d", "e", "d_e", "e_d", "_", "d_a_e"))
    best = {}
    for _ in range(3):
        scores, expected = plain_pass(expected, connectors, 0.1)
        for parts, score in scores.items():
            best["_".join(parts)] = max(score, best.get("_".join(parts), 0))
    with small(**limits):
        phrases = find_phrases(text, 1, 0.1, connectors=connectors, passes=3)
        assert phrases.scores == best
        assert list(map(phrases, text)) == expected
        assert_is_corpus_of(phrases.merged(Corpus(text)), expected)
    assert Phrases.unpack(phrases.packed()) == phrases


def test_long_runs_of_connectors():
    run = ["of", "the"] * 100
    text = [[*run, "a", *run, "b", *run], ["a", *run, "b"], ["a", *run[::-1], "b"], run]
    theirs = GensimPhrases(text, 1, 0.01, connector_words=run)
    with small(16, 10**6, 2**63):
        phrases = find_phrases(text, 1, 0.01, connectors=run)
        assert phrases.scores == theirs.export_phrases() != {}
        assert_is_corpus_of(phrases.merged(Corpus(text)), theirs[text])


def test_memory_does_not_grow_with_the_distinct_pairs(rng):
    words, peaks = np.array([f"w{i}" for i in range(2000)], object), []
    for size in (100_000, 800_000):
        corpus = Corpus([["new", "york"] * 50 + words[rng.integers(0, 2000, size)].tolist()])
        with small(2**12, 2**16, 2**63):
            tracemalloc.start()
            phrases = find_phrases(corpus, min_count=20)
            merged = phrases.merged(corpus)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert (len(merged), merged.keys[0]) == (size + 50, "new_york")
    assert peaks[1] < 1.5 * peaks[0]


def test_merging_leaves_the_corpus_and_keeps_its_origin(tmp_path):
    (tmp_path / "t.txt").write_text("New York new_york\nnew york")
    Corpus(tmp_path / "t.txt", tokenizer="words").save(tmp_path / "t.ids")
    corpus = Corpus(tmp_path / "t.ids")
    before = corpus.ids.tolist(), corpus.fingerprint
    merged = find_phrases(corpus, 1, 0.1).merged(corpus)
    assert_is_corpus_of(merged, [["new_york"] * 2, ["new_york"]])
    assert (corpus.ids.tolist(), corpus.fingerprint) == before
    for name in ("spelling", "tokenizer", "files", "inputs"):
        assert getattr(merged, name) == getattr(corpus, name)
    merged.save(tmp_path / "merged.ids")
    assert Corpus.load(tmp_path / "merged.ids").fingerprint == merged.fingerprint


def test_followed_by():
    corpus = Corpus(random_text(3))
    first = find_phrases(corpus, **EVERY_PAIR)
    second = find_phrases(first.merged(corpus), **EVERY_PAIR)
    assert first.followed_by(second) == find_phrases(corpus, passes=2, **EVERY_PAIR) != first


def test_characters_join_with_no_delimiter():
    phrases = find_phrases(StringIO("図書館\nab\n"), tokenizer="char", passes=9, **EVERY_PAIR)
    assert (phrases(["図", "書", "館", "a", "b"]), len(phrases.passes)) == (["図書館", "ab"], 2)
    jamo = find_phrases(StringIO("\u1100 \u1161"), tokenizer="char", **EVERY_PAIR)
    assert list(jamo.scores) == ["\uac00"]


def test_japanese_keeps_only_the_spaces_of_other_scripts():
    pytest.importorskip("fugashi")
    text = StringIO("図書館\nNew York\nMP3\nTシャツ\n10 20\n")
    phrases = find_phrases(text, tokenizer="ja", **EVERY_PAIR)
    assert set(phrases.scores) == {"図書館", "New_York", "MP3", "Tシャツ", "10_20"}


def test_tokens_and_connectors_are_spelt_as_the_corpus_is():
    text = StringIO("Caf\u00e9 of Paris")
    phrases = find_phrases(text, tokenizer="words", connectors=["OF"], **EVERY_PAIR)
    tokens = ["The", "CAFE\u0301", "", "Of", "Paris"]
    assert phrases(tokens) == phrases(np.array(tokens)) == ["the", "caf\u00e9_of_paris"]
    with pytest.raises(ValueError, match=r"for NFC text in lower case.*corpus is NFC text in its"):
        phrases.merged(Corpus([tokens]))
    with pytest.raises(ValueError, match="the others are for"):
        phrases.followed_by(find_phrases(CITY))


@pytest.mark.parametrize("text", [[], [[]], [["a"]], [["of", "of"]]])
def test_nothing_to_find_or_merge(text):
    phrases = find_phrases(text, connectors=["of"], passes=2, **EVERY_PAIR)
    assert (phrases.scores, phrases(["a", "b"]), phrases([])) == ({}, ["a", "b"], [])
    for some in (phrases, find_phrases(CITY, connectors=["of"], **EVERY_PAIR)):
        assert_is_corpus_of(some.merged(Corpus(text)), text)


def test_copies_and_files(tmp_path):
    (source := tmp_path / "t.txt").write_text('a of b c\n図 \\ "\n')
    phrases = find_phrases(source, connectors=["of"], passes=2, **EVERY_PAIR)
    phrases.save(tmp_path / "p")
    loaded = cbowkit.load_phrases(tmp_path / "p")
    for twin in (loaded, pickle.loads(pickle.dumps(phrases)), copy.deepcopy(phrases)):
        assert twin == phrases != find_phrases(source, passes=2, **EVERY_PAIR)
        assert list(twin.scores.items()) == list(phrases.scores.items())
        assert twin(["a", "of", "b", "c"]) == ["a_of_b_c"]
    with pytest.raises(ValueError, match="also an input"):
        phrases.save(source)
    with pytest.raises(ValueError, match="model file, not a phrases file"):
        cbowkit.load_phrases(FORMATS / "model-2.cbow")
    with pytest.raises(ValueError, match="phrases file, not a corpus file"):
        find_phrases(tmp_path / "p")


def test_the_first_format_still_opens():
    phrases = cbowkit.load_phrases(FORMATS / "phrases-1.phrases")
    assert phrases(["The", "Bank", "of", "New", "York"]) == ["the", "bank_of_new_york"]
    assert phrases.scores == {"bank_of_new_york": 16 / 9, "new_york": 1.25, "bank_of_new": 1.0}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_count": 0}, ValueError, "min_count must be at least 1"),
        ({"passes": 0}, ValueError, "passes must be at least 1"),
        ({"threshold": 0}, ValueError, "threshold must be positive"),
        ({"threshold": float("nan")}, ValueError, "threshold must be positive"),
        ({"scoring": "npmi"}, ValueError, "npmi.*from -1 to 1, got 10"),
        ({"scoring": "pmi"}, ValueError, "'default' or 'npmi'"),
        ({"connectors": "of the"}, TypeError, r"as in \['of', 'the'\]"),
        ({"connectors": [1]}, TypeError, "connectors .* holds 1"),
        ({"connectors": None}, TypeError, "connectors .* got None"),
        ({"tokenizer": "words"}, ValueError, "already read"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        find_phrases(Corpus(CITY), **options)


def test_what_is_not_words():
    phrases = find_phrases(CITY)
    for call, argument, message in [
        (phrases, "new york", r"as in \['new', 'york'\]"),
        (phrases, CITY, r"holds \['in'"),
        (phrases, [1, 2], "holds 1"),
        (phrases, {"new", "york"}, "in order"),
        (phrases, Corpus(CITY), "phrases.merged"),
        (phrases.merged, CITY, "takes a Corpus"),
        (phrases.merged, Corpus([[1, 2]]), "integer ids"),
        (phrases.followed_by, None, "must be Phrases"),
        (find_phrases, [[1, 2]], "integer ids"),
    ]:
        with pytest.raises(TypeError, match=message):
            call(argument)
