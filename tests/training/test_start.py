"""Carrying on from a model or from vectors."""

import dataclasses

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal

import cbowkit
from cbowkit import functional as F

SENTENCES = oracles.zipf_sentences()


def train(source=SENTENCES, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16} | options)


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


def test_starting_vectors_keep_their_words(tmp_path):
    (tmp_path / "t").write_text("The Café. ＡＢ\n" * 9, encoding="utf-8")
    model = train(tmp_path / "t", tokenizer="words", normalize="NFKC")
    assert train(tmp_path / "t", start=model.vectors).keys == model.keys
    decomposed = cbowkit.Vectors(["cafe\u0301"], np.ones((1, 16)))
    assert train([["café", "b"]] * 9, start=decomposed).keys == ["café", "b"]
    with pytest.raises(TypeError, match="'007'"):
        train(start=cbowkit.Vectors(["7", "007"], np.ones((2, 16))))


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
    assert model.settings.differences(first.settings) == []
    assert model.keys == [*first.keys, "a-new"]
    assert oracles.topic_gap(model.vectors) > 0.2
    assert_close(frozen.weights.input[:-1], first.weights.input)
    on_topic = sum(p for word, p in frozen.predict(["b1", "b2"], 21) if word[0] == "b")
    assert on_topic > 0.8  # so the output rows, and the tree's nodes, kept their meaning


@pytest.mark.parametrize("other", oracles.MODELS)
def test_carrying_on_from_a_model_of_another_kind(kind, other):
    first = train(oracles.two_topics(), **oracles.MODELS[other])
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
