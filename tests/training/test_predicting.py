"""Batches of predictions, their filters, and words that were never trained."""

import dataclasses
import functools
import tracemalloc

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal

import cbowkit
from cbowkit.model import huffman
from cbowkit.model.weights import Weights
from cbowkit.training import predicting

CONTEXTS = [[3], [1, 7, 7, 999], list(range(40)), [5, 2]]


@functools.cache
def trained():
    return cbowkit.train(oracles.zipf_sentences(), vector_size=16, epochs=1, backend="numpy")


def made_up(kind, size=60, untrained=(), put=np.asarray):
    """A model of random tables, whose tree has grown, so that its nodes are in no order."""
    rng, model = np.random.default_rng(0), trained()
    settings = dataclasses.replace(
        model.settings, **{"negative": 5 * ("hierarchical" not in kind)} | kind
    )
    counts = 10**6 // np.arange(1, size + 1)
    counts[list(untrained)] = 0
    paths = huffman.grown(huffman.huffman_paths(counts[:-9]), counts)
    heights = size, size * (bool(settings.negative) + settings.hierarchical)
    tables = (put(rng.standard_normal((height, 16), np.float32) / 2) for height in heights)
    return dataclasses.replace(
        model,
        keys=list(range(size)),
        counts=counts,
        weights=Weights(*tables),
        settings=settings,
        paths=paths if settings.hierarchical else None,
    )


def chances(model, context):
    inputs, outputs = (cbowkit.to_numpy(table).astype(float) for table in model.weights)
    given, each = inputs[[word for word in context if word < len(inputs)]], []
    for h in given if model.settings.skipgram else [given.mean(axis=0)]:
        if model.paths is None:
            odds = np.exp(outputs @ h) * model.counts**0.75
        else:
            ones = 1 / (1 + np.exp(-outputs[-len(inputs) :] @ h))
            turns = np.append(np.c_[1 - ones, ones], 1)
            odds = turns[model.paths].prod(axis=1) * (model.counts > 0)
        each.append(odds / odds.sum())
    return np.mean(each, axis=0)


def assert_best(found, model, context, allowed, topn):
    exact = chances(model, context)
    best = sorted(allowed, key=lambda word: -exact[word])[:topn]
    assert [word for word, _ in found] == best
    assert_close([chance for _, chance in found], exact[best])


@pytest.mark.parametrize(
    ("filters", "allowed"),
    [
        ({}, range(60)),
        ({"among": [*range(1, 60, 3), 999]}, range(1, 60, 3)),
        ({"among": []}, []),
        ({"min_count": 10**5}, range(10)),
    ],
)
def test_a_batch_equals_the_loop(kind, filters, allowed):
    model, lists = made_up(kind), [[], [0, 1, 999], range(55), range(60)]
    batch = model.predict_batch(CONTEXTS, 7, exclude=lists, **filters)
    for context, exclude, found in zip(CONTEXTS, lists, batch, strict=True):
        for each in (found, model.predict(context, 7, exclude=exclude, **filters)):
            assert_best(each, model, context, set(allowed) - set(exclude), 7)


def test_untrained_words_are_never_predicted(kind):
    model = made_up(kind, untrained=[0, 3, 59])
    for context, found in zip(CONTEXTS, model.predict_batch(CONTEXTS, 60), strict=True):
        assert_best(found, model, context, np.flatnonzero(model.counts).tolist(), 60)
        assert sum(chance for _, chance in found) == pytest.approx(1)
    assert model.predict([1], among=[0, 3]) == []


def test_starting_vectors_that_the_text_lacks_are_not_predicted():
    start = cbowkit.Vectors(["a1", "absent"], np.eye(16)[:2])
    model = cbowkit.train(oracles.two_topics(), start=start, backend="numpy")
    assert set(dict(model.predict(["absent"], 99))) == set(model.keys) - {"absent"}


@pytest.mark.parametrize("name", ["cbow", "skipgram, tree"])
def test_a_batch_on_a_device(put, name, monkeypatch):
    monkeypatch.setattr(predicting, "viewed", lambda table: table)
    model = made_up(oracles.MODELS[name], 12, untrained=[2], put=put)
    batch = model.predict_batch(CONTEXTS[:2], 3, exclude=[[0], [0]])
    for context, found in zip(CONTEXTS, batch, strict=False):
        assert_best(found, model, context, [1, *range(3, 12)], 3)


@pytest.mark.parametrize(
    ("name", "longest"), [("cbow", 600), ("skipgram", 9), ("skipgram", 600), ("tree", 9)]
)
def test_memory_is_bounded(name, longest):
    model, contexts = made_up(oracles.MODELS[name], 40_000), np.arange(2000).reshape(-1, 2).tolist()
    model.predict_batch(contexts[:500])
    contexts[-1] = list(range(longest))
    tracemalloc.start()
    try:
        found, peak = model.predict_batch(contexts), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60e6  # where all scores would take 160 MB
    for i in (0, 500, -1):
        assert_best(found[i], model, contexts[i], range(40_000), 10)


def test_unknown_contexts():
    model = made_up({})
    found = model.predict_batch(
        [[999], [], np.nan, [1]], exclude=[None, np.nan, [], [0]], skip_unknown=True
    )
    assert found == [[], [], [], model.predict([1], exclude=0)]
    assert model.predict_batch([]) == []
    assert model.predict_batch(np.array([[1, 2]])) == [model.predict([1, 2])]
    for contexts, message in (
        ([[1], [999]], "999 is not in"),
        ([[]], "empty"),
        ([1, 2], "list of words"),
        (["a b"], "list of words"),
        ("ab", "lists of words"),
    ):
        with pytest.raises((KeyError, TypeError, ValueError), match=message):
            model.predict_batch(contexts)


def test_the_input_vectors_keep_the_spelling():
    model = cbowkit.train(oracles.two_topics(), tokenizer="words", vector_size=16, backend="numpy")
    assert_equal(model.input_vectors["A1"], model.weights.input[model.keys.index("a1")])
    assert_equal(model.input_vectors.counts, model.counts)


def test_known_ids_of_the_wrong_type_are_not_skipped():
    model = cbowkit.train([["12", "13"]] * 50, vector_size=8)
    with pytest.raises(TypeError, match="a context holds 12, but the key is '12'"):
        model.predict_batch([[12]], skip_unknown=True)
    assert model.predict_batch([[14]], skip_unknown=True) == [[]]
