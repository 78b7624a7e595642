"""`among`, `exclude` and `min_count`, against a sorted list of all cosines."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from backends import assert_close

from cbowkit import Vectors
from cbowkit.vectors import candidates

KEYS = [f"w{i}" for i in range(900)]
MATRIX = np.random.default_rng(0).standard_normal((900, 8), np.float32)
UNITS = MATRIX / np.linalg.norm(MATRIX, axis=1, keepdims=True)
COUNTS = np.r_[np.arange(899, 0, -1), 0]  # the last is unknown


def counted(matrix):
    vectors = Vectors(KEYS, matrix)
    vectors.counts = COUNTS
    return vectors


def expected(scores, exclude, among=KEYS, min_count=0, restrict_vocab=900, topn=5):
    allowed = set(among) - set(exclude)
    rows = [
        i for i in range(restrict_vocab) if KEYS[i] in allowed and not 0 < COUNTS[i] < min_count
    ]
    return [(KEYS[i], scores[i]) for i in sorted(rows, key=lambda i: -scores[i])[:topn]]


def assert_same_list(found, wanted):
    assert [key for key, _ in found] == [key for key, _ in wanted]
    assert_close([score for _, score in found], [score for _, score in wanted])


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"among": [*KEYS[::2], "unknown"]},
        {"among": KEYS[:3]},
        {"among": []},
        {"min_count": 897},
        {"min_count": 400, "restrict_vocab": 800},
        {"min_count": 5000, "restrict_vocab": 800},
        {"among": set(KEYS[::3]), "min_count": 100},
    ],
)
def test_filters_equal_sorting(filters, monkeypatch):
    monkeypatch.setattr(candidates, "_COPIED", 8 * 400)
    vectors, cosines = counted(MATRIX), UNITS @ UNITS.T
    nearest = [[KEYS[i] for i in np.argsort(-row)] for row in cosines[:4]]
    lists = [[], [*nearest[1][:4], "unknown"], nearest[2][:300], KEYS]
    batch = vectors.most_similar_batch(KEYS[:4], 5, exclude=lists, **filters)
    for i, exclude in enumerate(lists):
        wanted = expected(cosines[i], [KEYS[i], *exclude], **filters)
        assert_same_list(batch[i], wanted)
        assert_same_list(vectors.most_similar(KEYS[i], topn=5, exclude=exclude, **filters), wanted)


@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogies_are_filtered(method):
    a, b, c = (UNITS @ UNITS[i] for i in range(3))
    added = (b + c - a) / np.linalg.norm(UNITS[1] + UNITS[2] - UNITS[0])
    scores = added if method == "add" else (1 + b) * (1 + c) / 4 / ((1 + a) / 2 + 1e-6)
    filters = {"among": KEYS[::2], "min_count": 300}
    best = expected(scores, KEYS[:3], **filters)[0][0]
    found = counted(MATRIX).analogy(*KEYS[:3], 5, method=method, exclude=best, **filters)
    assert_same_list(found, expected(scores, [*KEYS[:3], best], **filters))


def test_filters_on_a_device(put, monkeypatch):
    monkeypatch.setattr("cbowkit.vectors.lookup.viewed", lambda matrix: matrix)
    vectors, among = counted(put(MATRIX)), KEYS[::9]
    wanted = expected(UNITS @ UNITS[1], ["w9"], among)
    assert_same_list(vectors.most_similar("w1", topn=5, among=among, exclude="w9"), wanted)
    batch = vectors.most_similar_batch(["w1", "w2"], 5, among=among, exclude=[["w9"], None])
    assert_same_list(batch[0], wanted)


def test_skipped_keys_keep_their_place():
    vectors, lists = counted(MATRIX), [["w2"], ["w3"], KEYS[:800]]
    found = vectors.most_similar_batch(["?", "w1", "w5"], 5, exclude=lists, skip_unknown=True)
    assert found[0] == []
    assert_same_list(found[2], expected(UNITS @ UNITS[5], lists[2]))
    assert vectors.most_similar_batch(["?"], skip_unknown=True) == [[]]
    with pytest.raises(KeyError, match="'x' is not"):
        vectors.most_similar_batch(["w1", "x"])


@pytest.mark.parametrize("column", [np.array, pd.Series, pa.array, iter])
def test_keys_may_be_in_any_column(column):
    vectors = Vectors([10, 20, 30, 40], np.eye(4))
    assert vectors.most_similar(10, among=column([20, 30]), exclude=column([20])) == [(30, 0)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda v: v.most_similar(1, min_count=2), "no counts"),
        (lambda v: v.most_similar(1, min_count=-1), "min_count must be at least 0"),
        (lambda v: v.most_similar(1, among=[7, 8]), "no key of among"),
        (lambda v: v.most_similar(1, exclude=["2"]), "holds '2', but the key is 2"),
        (lambda v: v.most_similar(1, exclude=[2.0]), "must hold keys"),
        (lambda v: v.most_similar(1, exclude=[[2]]), "must hold keys"),
        (lambda v: v.most_similar_batch([1, 2], exclude=[1, 2]), "one list of keys for each"),
        (lambda v: v.most_similar_batch([1, 2], exclude=[[1]]), "2 queries, but exclude has 1"),
    ],
)
def test_bad_filters(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(Vectors([1, 2], np.eye(2)))
