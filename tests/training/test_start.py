"""Carrying on from a model or from vectors."""

import dataclasses
import functools
from unittest import mock

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal, assert_same_bits
from benchmarks import jobs, jobs_data

import cbowkit
from cbowkit import functional as F
from cbowkit.vectors import fitting

SENTENCES = oracles.zipf_sentences()


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16} | options)


@functools.cache
def on_topics(name="cbow"):
    return train(oracles.two_topics(), **oracles.MODELS[name])


def test_carrying_on_with_new_words(xp, tmp_path):
    first = train(oracles.two_topics(), window=3, backend=xp)
    kept = cbowkit.to_numpy(first.vectors.matrix).copy()
    first.vectors.save(tmp_path / "v.txt")
    more = [[w.replace("a0", "a-new") for w in s] for s in oracles.two_topics(seed=1)]
    for start in (tmp_path / "v.txt", first):
        model = cbowkit.train(more, start=start, backend=xp)
        assert model.keys == [*first.keys, "a-new"]
        assert_equal(model.vectors["a0"], first.vectors["a0"])  # which the new text lacks
        assert oracles.topic_gap(model.vectors) > 0.2
    assert (model.settings.window, model.counts.sum()) == (3, 3600)
    assert_equal(first.vectors.matrix, kept)


def test_old_keys_never_change(tmp_path):
    (tmp_path / "t").write_text("The Café. ＡＢ\n" * 9, encoding="utf-8")
    model = train(tmp_path / "t", tokenizer="words", normalize="NFKC")
    assert train(tmp_path / "t", start=model.vectors).keys == model.keys
    cased = cbowkit.Vectors(["The", "cafe\u0301", "."], np.eye(3, 16))
    found = train(tmp_path / "t", start=cased, tokenizer="words").vectors
    assert found.keys == [*cased.keys, "the", "café", "ａｂ"]
    assert_equal(found[["The", "cafe\u0301"]], cased.matrix[:2])


def test_integers_and_their_text_are_the_same_keys():
    first = train([[7, 8]] * 9)
    assert train([["8", "9"]] * 9, start=first).keys == [7, 8, 9]
    with pytest.raises(TypeError, match="tokens like 'x'"):
        train([["8", "x"]] * 9, start=first)
    with pytest.raises(TypeError, match="'007'"):
        train(start=cbowkit.Vectors(["7", "007"], np.ones((2, 16))))


@pytest.fixture(scope="module")
def novels():
    """A model of the sample's first two thirds, and the rest, which is by other writers."""
    ids = cbowkit.Corpus(cbowkit.sample_path(), tokenizer="words").ids
    return cbowkit.train(ids[:800_000], pad_id=0, backend="numpy"), ids[800_000:]


def units(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


@pytest.mark.parametrize("length", [None, 1, 1e-3, 500])
def test_new_text_keeps_the_space_and_the_scale(novels, length):
    first, more = novels
    old = first.vectors.matrix if length is None else units(first.vectors.matrix) * length
    start = first if length is None else cbowkit.Vectors(first.keys, old)
    kept, new = np.split(cbowkit.train(more, pad_id=0, start=start).vectors.matrix, [len(old)])
    cosines, counts = (units(old) * units(kept)).sum(axis=1), np.bincount(more, minlength=10**5)
    assert np.median(cosines[counts[first.keys] > 0]) > 0.95
    assert cosines[counts[first.keys] > 500].min() < 0.98  # common words do move
    assert cosines[counts[first.keys] == 0].min() > 0.99
    lengths = [np.median(np.linalg.norm(rows, axis=1)) for rows in (old, new)]
    assert 0.5 < lengths[1] / lengths[0] < 2


def test_a_hundred_tokens_change_next_to_nothing(novels):
    first, _ = novels
    for start in (first, first.vectors):
        model = cbowkit.train([[*first.keys[:3], first.keys[300], 10**6]] * 20, start=start)
        cosines = (units(model.vectors.matrix[:-1]) * units(first.vectors.matrix)).sum(axis=1)
        assert (model.keys[-1], cosines.min() > 0.99) == (10**6, True)


def test_the_space_stays_when_the_counts_change_their_shape(tmp_path):
    first = model = train(oracles.two_topics(6000, words=40))
    for _ in range(2):
        model.save(tmp_path / "m")
        model = train([list("xyz") * 3] * 2000 + [["a1", "a2"]], start=tmp_path / "m")
    assert first.vectors.mean_vector(["a1"]) @ model.vectors.mean_vector(["a1"]) > 0.999
    assert_equal(model.vectors["b1"], first.vectors["b1"])


@pytest.mark.parametrize("change", [{"freeze": np.True_}, {"hierarchical": True}])
def test_subwords_move_a_word_only_once(change):
    first, more = train(oracles.two_topics(), subwords="freeze" not in change), [["a1", "c"]] * 9
    second = train(more, start=first, subwords=True, **change)
    for model in (second, train(more, start=second)):
        assert_close(model.vectors["b1"], first.vectors["b1"])


def test_choices_made_beside_starting_vectors_carry_over():
    first = train(start=train().vectors, weight_decay=0.05, polish=True)
    assert ((found := train(start=first).settings).weight_decay, found.polish) == (0.05, True)


def test_daily_updates_keep_up_with_retraining():
    sessions = jobs_data.sessions(0, 27_000, items=1000, kinds=20)
    model, held_out = train(sessions[:15_000], vector_size=100), sessions[25_000:]
    for day in range(15_000, 25_000, 1000):
        model = cbowkit.train(sessions[day : day + 1000], start=model, backend="numpy")
    retrained = train(sessions[:25_000], vector_size=100)
    assert (
        jobs.next_item(model.vectors, held_out) > jobs.next_item(retrained.vectors, held_out) - 0.02
    )


def test_a_slow_new_item_gets_its_vector_in_the_end(tmp_path):
    model, day = train(oracles.two_topics(), min_count=10), [["a1", "slow", "a2"]] * 4
    for expected in (False, False, True):
        model.save(tmp_path / "m")
        assert b"slow" not in (tmp_path / "m").read_bytes()
        model = train(day, start=tmp_path / "m")
        assert ("slow" in model.vectors) == expected
    assert (model.counts[-1], len(model.waiting)) == (12, 0)


def test_the_waiting_counts_are_bounded(monkeypatch):
    monkeypatch.setattr("cbowkit.text.waiting._LEAST_ROOM", 3)
    model = train([["a", "b"]] * 9 + [list("ccccdddefg")])
    assert sorted(model.waiting[:, 1]) == [1, 3, 4]
    assert train([list("acde")], start=model).keys == ["a", "b", "c"]


def test_settings_carry_over():
    chosen = {"min_count": 2, "epochs": 3, "window": 2, "alpha": 0.02, "sample": 0.0}
    model = train(**chosen)
    for _ in range(2):
        model = cbowkit.train(SENTENCES[:9], start=model, backend="numpy")
    assert {name: getattr(model.settings, name) for name in chosen} == chosen
    assert len(cbowkit.train(SENTENCES, start=model, epochs=1).losses) == 1


def test_without_memory_old_words_move_freely():
    first, more = train(), oracles.zipf_sentences(20, seed=1)
    slow, free = (train(more, start=first, memory=m).weights.input[:9] for m in (1, 0))
    assert (
        np.abs(free - first.weights.input[:9]).sum()
        > 3 * np.abs(slow - first.weights.input[:9]).sum()
    )


@pytest.mark.parametrize("engine", ["auto", "portable"])
@pytest.mark.parametrize("name", ["cbow", pytest.param("skipgram, tree", marks=pytest.mark.once)])
def test_frozen_vectors_keep_their_bits(xp, engine, name, tmp_path):
    first = train(oracles.two_topics(), subwords=(1, 2), **oracles.MODELS[name])
    first.save(tmp_path / "m")
    more = [[w.replace("a0", "a-new") for w in s] for s in oracles.two_topics(seed=1)]
    some, others = ["a1", "b2"], ["a2", "b3"]
    for start, freeze in ((tmp_path / "m", True), (first, set(some)), (first.vectors, some)):
        options = {"backend": xp, "engine": engine, "epochs": 1, "batch_size": 64}
        vectors = train(more, start=start, freeze=freeze, **options).vectors
        assert_equal(vectors[some], first.vectors[some])
        assert np.array_equal(cbowkit.to_numpy(vectors[others]), first.vectors[others]) == (
            freeze is True
        )
        assert vectors.most_similar("a-new")[0][0][0] == "a"


def test_frozen_rows_do_not_learn_and_a_run_with_them_resumes(tmp_path):
    first = train()
    options = {"start": first, "freeze": first.keys[:5], "checkpoint": tmp_path / "c"}
    train(callback=lambda *_: True, **options)
    with pytest.raises(ValueError, match="start and freeze"):
        train(**options | {"freeze": True})
    model = train(**options)
    assert_same_bits(model, train(start=first, freeze=first.keys[:5]))
    for found, table in zip(model.weights, first.weights, strict=True):
        assert (found != table).any(axis=1).tolist() == [False] * 5 + [True] * (len(table) - 5)
    assert_equal(cbowkit.load_vectors(tmp_path / "c").matrix[:5], first.vectors.matrix[:5])


def test_bad_freezes():
    first = on_topics()
    with pytest.raises(ValueError, match="needs start"):
        train(freeze=True)
    with pytest.raises(TypeError, match=r"\['a1'\]"):
        train(start=first, freeze="a1")
    with pytest.raises(KeyError, match="'a11' is not in the vocabulary"):
        train(start=first, freeze=["a11"])


def test_bad_starts():
    model = train()
    with pytest.raises(ValueError, match="start has 16 dimensions"):
        train(start=model, vector_size=8)
    with pytest.raises(TypeError, match="keys like"):
        train(start=train(oracles.two_topics()))
    broken = F.Weights(model.weights.input * np.nan, model.weights.output)
    with pytest.raises(ValueError, match="NaN"):
        train(start=dataclasses.replace(model, weights=broken))


def test_each_model_carries_on_with_new_words(kind):
    first = train(oracles.two_topics(), **kind)
    more = [[w.replace("a0", "a-new") for w in s] for s in oracles.two_topics(seed=1)]
    model, frozen = train(more, start=first), train(more, start=first, alpha=1e-9)
    assert {name: getattr(model.settings, name) for name in kind} == kind
    assert model.keys == [*first.keys, "a-new"]
    assert oracles.topic_gap(model.vectors) > 0.2
    assert_close(frozen.weights.input[:-1], first.weights.input)
    on_topic = sum(p for word, p in frozen.predict(["b1", "b2"], 21) if word[0] == "b")
    assert on_topic > 0.8  # so the output rows, and the tree's nodes, kept their meaning


@pytest.mark.parametrize("other", oracles.MODELS)
def test_carrying_on_from_a_model_of_another_kind(kind, other):
    first = on_topics(other)
    wanted = {"skipgram": False, "hierarchical": False} | kind
    wanted.setdefault("negative", 0 if wanted["hierarchical"] else 5)
    model = train(oracles.two_topics(seed=1), start=first, **wanted)
    assert {name: getattr(model.settings, name) for name in wanted} == wanted
    assert oracles.topic_gap(model.vectors) > 0.2
    assert len(model.weights.output) == len(first.keys) * (1 + ("negative" in kind))


def test_the_negatives_follow_a_change_of_softmax():
    tree = train(start=train(), hierarchical=True)
    assert (tree.settings.negative, train(start=tree, hierarchical=False).settings.negative) == (
        0,
        5,
    )


@pytest.mark.parametrize(
    ("day", "options"),
    [([["x", "y"]] * 2, {}), ([["x", "a1"], ["y"]] * 2, {"memory": 0})],
    ids=["no old word", "no pair of old words"],
)
def test_an_update_with_nothing_to_learn_yet_counts_its_new_words(xp, day, options, tmp_path):
    first = model = on_topics()
    for name in "cd":
        for _ in range(2):  # the same call finds its checkpoint, and counts nothing twice
            later = train(day, start=model, backend=xp, checkpoint=tmp_path / name, **options)
        assert (later.keys, later.losses, later.report.dropped_tokens) == (first.keys, [], 4)
        assert_equal(later.vectors.matrix, first.vectors.matrix)
        assert_equal(later.weights.output, first.weights.output)
        model = tmp_path / name
    model = train([["x", "y"]], start=model, sample=0)
    assert (model.keys[-2:], model.counts[-2:].tolist()) == (["x", "y"], [5, 5])


def test_a_full_vocabulary_lets_an_update_of_new_words_through():
    first = train(oracles.two_topics(), max_vocab_size=9)
    assert train([["x", "y"]] * 9, start=first).keys == first.keys


def test_an_update_with_no_new_word_to_count_is_still_refused():
    first = on_topics()
    for day, message in (([], "empty"), ([["a1"], ["a2"]], "nothing to learn")):
        with pytest.raises(ValueError, match=message):
            train(day, start=first)


def test_a_start_that_is_saved_over_meanwhile_is_read_as_it_was(tmp_path):
    first, other = (train(oracles.two_topics(), seed=seed) for seed in (1, 2))
    first.save(tmp_path / "m")

    def day():
        other.save(tmp_path / "m")
        yield from [["a1", "a2"]] * 9

    assert_equal(train(day(), start=tmp_path / "m").vectors["b1"], first.vectors["b1"])


def test_the_ngrams_are_found_once_and_then_let_go(monkeypatch):
    found = mock.Mock(wraps=fitting.shared_ngrams)
    monkeypatch.setattr(fitting, "shared_ngrams", found)
    model = train(oracles.two_topics(), subwords=(1, 2), epochs=2, callback=lambda *_: None)
    assert (found.call_count, model.ngrams) == (1, None)
