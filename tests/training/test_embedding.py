"""`Model.tokenize` and `Model.embed`."""

import functools

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from backends import assert_beside, assert_close

import cbowkit
from cbowkit.training import documents, embedding

TEXTS = ["", "The fox\nran.", None, "zzz", " \n", "In NEW York, the hens ran " * 40, "foxes", ""]
TOKENS = [[], ["the", "fox", "ran", "."], [], ["zzz"], []]
TOKENS += [["in", "new_york", ",", "the", "hens", "ran"] * 40, ["foxes"], []]


def train(source, **options):
    return cbowkit.train(source, vector_size=16, min_count=1, backend="numpy", **options)


@functools.cache
def novelist():
    phrases = cbowkit.find_phrases([["new", "york"]] * 9, threshold=0.01, tokenizer="words")
    texts = ["The fox ran in New York.", "The hen, the hens and the foxy fox ran."] * 20
    return train(pd.Series(texts), phrases=phrases, subwords=True)


def expected(model, lists, weighted=False):
    means = np.zeros((len(lists), 16))
    for mean, tokens in zip(means, lists, strict=True):
        tokens = [token for token in tokens if token not in ("zzz", 999, -1)]
        counts = dict(zip(model.keys, model.counts, strict=True))
        shares = [weighted * counts.get(token, 0) / model.counts.sum() for token in tokens]
        weights = [1 / (1 + 1000 * share) for share in shares]
        if tokens:
            rows = [cbowkit.to_numpy(model.vectors[token]) for token in tokens]
            mean[:] = np.average(rows, axis=0, weights=weights)
    return means


def test_tokens_are_those_of_training():
    assert list(map(novelist().tokenize, TEXTS)) == TOKENS
    assert novelist().tokenize(["In", "York!", "new", "york"]) == ["in", "york", "!", "new_york"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("batch", [1, 50, 2**20])
def test_rows_stay_aligned(weighted, batch, monkeypatch):
    monkeypatch.setattr(documents, "_BATCH", batch)
    wanted = expected(novelist(), TOKENS, weighted)
    assert wanted[6].any()  # from subwords
    for given in (TEXTS, TOKENS):
        assert_close(novelist().embed(given, weighted=weighted), wanted)


@pytest.mark.parametrize(
    "column",
    [
        iter,
        pd.Series,
        functools.partial(pd.Series, dtype=object),
        pl.Series,
        pa.array,
        lambda values: pa.chunked_array([values[:3], values[3:]]),
    ],
)
def test_any_column(column):
    for given in (TEXTS, [*TOKENS[:2], None, *TOKENS[3:]]):
        assert_close(novelist().embed(column(given)), expected(novelist(), TOKENS))


@pytest.mark.parametrize("texts", [[], [None], ["", "zzz"], [[], []], [float("nan")]])
def test_nothing_known_gives_zeros(texts):
    found = novelist().embed(texts)
    assert (found.shape, found.dtype, found.any()) == ((len(texts), 16), np.float32, False)


def test_integer_keys_on_the_backend(xp, put, tmp_path, monkeypatch):
    train(oracles.zipf_sentences()).save(tmp_path / "m")
    model, lists = (
        cbowkit.load_model(tmp_path / "m", backend=xp),
        [[1, 2, 999], [-1, -1, -1], [0, 3, 3]],
    )
    found = model.embed(put(lists))
    assert_beside(found, model.vectors.matrix)
    assert_close(found, expected(model, lists))
    monkeypatch.setattr(embedding, "viewed", lambda matrix: matrix)
    assert_close(model.embed(lists, weighted=True), expected(model, lists, True))
    assert not cbowkit.to_numpy(model.embed([[999]])).any()
    with pytest.raises(TypeError, match="give lists of integers"):
        model.embed(["1 2"])


def test_other_tokenizers():
    texts = pd.Series(["a,b c", "b c,d"] * 9)
    assert train(texts).tokenize("A,b  c") == ["A,b", "c"]
    assert train(texts, tokenizer="char").tokenize("a,\nb") == ["a", ",", "b"]
    split = functools.partial(str.split, sep=",")
    model = train(texts, tokenizer=split)
    wanted = expected(model, [[], ["b c", "a"], []])
    assert_close(model.embed(["", "b c,a", None], tokenizer=split), wanted)
    assert_close(model.embed([[], ["b c", "", "a"], []]), wanted)
    with pytest.raises(ValueError, match="pass it as tokenizer="):
        model.embed(["a"])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("the fox", "got one str"),
        ({"the fox"}, "in order"),
        (pd.DataFrame({"text": ["fox"]}), "one column"),
        (np.array([["the fox"]]), "one column"),
        (["fox", 3], "document 1 is 3"),
        ([b"fox"], "document 0"),
        (["fox", ["fox"]], "mix strings and token lists"),
        ([[1, 2]], "lists of strings"),
        ([[0.5]], "strings or integers"),
    ],
)
def test_bad_documents(texts, message):
    with pytest.raises(TypeError, match=message):
        novelist().embed(texts)
