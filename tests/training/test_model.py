"""What a trained model answers."""

import copy
import math

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal

import cbowkit
from cbowkit import functional as F

SENTENCES = oracles.zipf_sentences()


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16} | options)


def test_the_functional_step_leaves_a_model_as_it_is(xp, tmp_path):
    model = train(backend=xp, epochs=1)
    batch = next(cbowkit.batches(cbowkit.Corpus(SENTENCES), min_count=5, backend=xp))
    before = [cbowkit.to_numpy(table).copy() for table in model.weights]
    for kept in (model, copy.deepcopy(model)):
        changed, _ = F.step(F.Weights(*kept.weights), batch, 0.5)
        F.steps(kept.weights, F.stack([batch]), 0.5)
        assert not np.array_equal(cbowkit.to_numpy(changed.input), before[0])
        kept.save(tmp_path / "m")
        for found, table in zip(cbowkit.load_model(tmp_path / "m").weights, before, strict=True):
            assert_equal(found, table)


def test_held_out_loss_and_prediction(kind):
    model = train(oracles.two_topics(6000), **kind)
    before = model.weights.input.copy()
    unseen = oracles.two_topics(seed=1)
    mixed = np.random.default_rng(0).permutation(np.ravel(unseen)).reshape(-1, 6)
    assert model.loss(unseen) == pytest.approx(model.losses[-1], rel=0.05)
    assert model.loss(mixed) > model.loss(unseen) + 0.5
    assert_equal(model.weights.input, before)
    words, chances = zip(*model.predict(["a1", "a2", "unknown"], 20), strict=True)
    assert {word[0] for word in words[:10]} == {"a"}
    assert sum(chances) == pytest.approx(1)


@pytest.mark.parametrize("exponent", [0.75, -0.5])
def test_predictions_match_the_loop(xp, kind, exponent, tmp_path):
    model = train(ns_exponent=exponent, **kind)
    model.save(tmp_path / "m")
    inputs, outputs = (table.astype(float) for table in model.weights)
    given = inputs[[model.keys.index(word) for word in (1, 7)]]

    def chances(h):
        if model.paths is None:
            odds = np.exp(outputs @ h) * model.counts**exponent
            return odds / odds.sum()
        right = 1 / (1 + np.exp(-outputs[-len(inputs) :] @ h))
        return [
            math.prod(right[n // 2] if n % 2 else 1 - right[n // 2] for n in path if n >= 0)
            for path in model.paths
        ]

    hidden = given if model.settings.skipgram else [given.mean(axis=0)]
    found = dict(cbowkit.load_model(tmp_path / "m", backend=xp).predict([1, 7], len(inputs)))
    assert_close([found[key] for key in model.keys], np.mean(list(map(chances, hidden)), axis=0))
    assert sum(found.values()) == pytest.approx(1)


def test_the_exponent_does_not_bias_predictions():
    ids = np.random.default_rng(0).choice(3, size=60_000, p=[0.6, 0.3, 0.1])
    for exponent in (-1, 0, 1):
        options = {"ns_exponent": exponent, "sample": 0, "weight_decay": 0, "skipgram": True}
        found = dict(train(ids, **options).predict([0, 1, 2]))
        assert [found[key] for key in range(3)] == pytest.approx([0.6, 0.3, 0.1], abs=0.05)


def test_a_tree_of_one_word():
    model = train([["a", "a"]] * 9, hierarchical=True)
    assert (model.predict(["a"]), model.losses[-1]) == ([("a", 1)], 0)
