import functools
import math

import numpy as np
import oracles
import pytest
from backends import assert_beside, assert_close, assert_equal

import cbowkit
from cbowkit.sampling import plan

SENTENCES = oracles.zipf_sentences()


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16} | options)


@pytest.mark.parametrize("engine", ["auto", "portable"])
def test_every_backend_and_engine_gives_the_reference_vectors(xp, put, rng, engine, monkeypatch):
    monkeypatch.setattr(plan, "PIECE", 512)
    monkeypatch.setattr(plan, "PIECES_PER_CHUNK", 4)
    ids = rng.zipf(1.3, size=(150, 20)) % 60
    options = {"epochs": 2, "batch_size": 64, "engine": engine}
    expected, model = (
        train(ids, **options | {"engine": "portable"}),
        train(put(ids), backend=xp, **options),
    )
    assert model.keys == expected.keys
    assert_close(model.vectors.matrix, expected.vectors.matrix, 1e-4)
    assert_close(model.losses, expected.losses)
    assert_beside(model.vectors.matrix, put(ids))
    assert model.vectors.matrix.dtype == xp.float32
    assert_close(model.loss(ids[:50]), expected.loss(ids[:50]))
    assert [key for key, _ in model.predict([1, 2], 3)] == [
        key for key, _ in expected.predict([1, 2], 3)
    ]


@pytest.mark.parametrize(("tokens", "words"), [(1800, 10), (1800, 4), (4000, 40)])
def test_a_small_corpus_learns_by_default(tokens, words):
    model = train(oracles.two_topics(tokens, words), vector_size=None)
    assert oracles.topic_gap(model.vectors) > 0.3
    assert model.losses[-1] < model.losses[0] < 6 * math.log(2)


def test_each_model_learns_a_small_corpus_by_default(kind):
    model = train(oracles.two_topics(), **kind)
    assert oracles.topic_gap(model.vectors) > 0.3
    assert model.losses[-1] < model.losses[0]


@functools.cache
def hard_corpora():
    rng = np.random.default_rng(0)
    text = rng.zipf(1.2, size=300_000) % 5000
    return {
        "twenty words": rng.integers(20, size=300_000),
        "two words": np.arange(300_000) % 2,
        "one word": np.zeros(20_000, int),
        "sorted": np.sort(text),
        "a burst": np.r_[text[:150_000], [9999] * 5000, text[150_000:]],
        "pairs": text.reshape(-1, 2),
        "one line repeated": np.tile(text[:12], (20_000, 1)),
    }


@pytest.mark.once
@pytest.mark.parametrize("name", hard_corpora())
@pytest.mark.parametrize(
    "options", [{}, {"batch_size": 32768}, {"window": 30}, {"negative": 25}, {"sample": 0}]
)
def test_the_default_rate_does_not_diverge(name, options):
    model = train(hard_corpora()[name], vector_size=100, **options)
    assert model.losses[-1] < min(
        model.losses[0] * 1.02, (model.settings.negative + 1) * math.log(2)
    )
    assert np.abs(model.vectors.matrix).max() < 10


@pytest.mark.once
@pytest.mark.parametrize("name", hard_corpora())
def test_no_model_diverges_by_default(kind, name):
    for options in ({}, {"batch_size": 8192}, {"window": 15, "sample": 0}):
        model = train(hard_corpora()[name][:100_000], epochs=2, **options | kind)
        assert model.losses[-1] <= model.losses[0] * 1.02
        assert np.abs(model.vectors.matrix).max() < 10


@pytest.mark.parametrize("engine", ["auto", "portable"])
def test_a_diverging_run_is_an_error(xp, engine):
    with pytest.raises(ValueError, match="diverged with alpha=9"):
        train(alpha=9, backend=xp, engine=engine, batch_size=64)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("window", [0, -1, 1.5, 1001]),
        ("vector_size", [0, "8", 4097]),
        ("workers", [0, -1]),
        ("alpha", [0, -0.1, math.nan, math.inf, 1e6]),
        ("negative", [0, True]),
        ("ns_exponent", [-1.5, 2, math.nan, "1"]),
        ("skipgram", ["yes", 2]),
        ("hierarchical", ["no"]),
        ("windw", [5]),
        ("sample", [-1, 1, math.nan]),
        ("epochs", [0, 1.0]),
        ("batch_size", [0, 2**21]),
        ("seed", [-1, None]),
        ("engine", ["fast"]),
        ("tokenizer", ["spaces"]),
        ("normalize", ["NFD"]),
        ("callback", [3]),
    ],
)
def test_bad_settings_are_refused_before_reading(name, values):
    for value in values:
        source = iter(SENTENCES)
        with pytest.raises((TypeError, ValueError), match=name):
            train(source, **{name: value})
        assert next(source) is SENTENCES[0]


def test_nothing_to_learn():
    with pytest.raises(ValueError, match=r"min_count=5.*3 tokens and 2 distinct.*2 times"):
        train([["a", "b", "a"]])
    with pytest.raises(ValueError, match="empty"):
        train([])
    with pytest.raises(ValueError, match="share a sentence"):
        train([["a"], ["b", "rare"], *[["a"], ["b"]] * 9])
    with pytest.raises(ValueError, match="sample=0"):
        train([["a", "b"], *[["a"], ["b"]] * 500], sample=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_an_epoch_that_subsampling_empties_is_no_error(seed):
    baskets = [["a", "b"], *[["a"], ["b"]] * 500]
    losses = train(baskets, sample=0.1, epochs=30, seed=seed).losses
    assert len(losses) == 30
    assert 1 < len(set(losses)) < 30  # an empty epoch repeats the loss before it
    assert losses[-1] < losses[0] <= 6 * math.log(2) + 1e-5


def test_vocabulary_limits_are_reported():
    model = train([list("aaaabbbccd")] * 2, min_count=3, max_vocab_size=2)
    assert (model.keys, model.counts.tolist()) == (["a", "b"], [8, 6])
    assert (model.report.tokens, model.report.dropped_words, model.report.dropped_tokens) == (
        20,
        2,
        6,
    )


def test_integer_keys_are_never_rows(tmp_path):
    keys = [10, 2**63 + 5, 30]
    train(np.array([keys] * 9, np.uint64)).save(tmp_path / "m")
    vectors = cbowkit.load_model(tmp_path / "m").vectors
    assert vectors.keys == keys
    assert_equal(vectors[np.int64(30)], vectors.matrix[2])
    with pytest.raises(KeyError):
        vectors[1]


def test_the_callback_sees_each_epoch_and_can_stop():
    seen = []

    def watch(epoch, loss, vectors):
        seen.append((epoch, loss, vectors, vectors.matrix.copy()))
        return epoch == 2

    model = train(callback=watch)
    assert [row[:2] for row in seen] == list(enumerate(train().losses[:2], 1))
    assert_equal(seen[0][2].matrix, seen[0][3])
    assert_equal(seen[1][2].matrix, model.vectors.matrix)


def test_progress_is_shown_only_when_wanted(capsys):
    train()
    assert capsys.readouterr() == ("", "")
    train(progress=True)
    assert "words/s" in capsys.readouterr().err


@pytest.mark.parametrize("words", [20, 300])
def test_skipgram_holds_on_sorted_text_with_no_subsampling(words, rng):
    shares = 1 / np.arange(1, words + 1)
    text = np.sort(rng.choice(words, 100_000, p=shares / shares.sum()))
    model = train(text, skipgram=True, sample=0, epochs=2)
    assert np.abs(model.vectors.matrix).max() < 10
