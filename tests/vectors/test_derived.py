"""Vectors that are made from others: `extended` and `aligned_to`."""

import numpy as np
import pytest
import scipy.linalg
from backends import assert_beside, assert_close, assert_equal

from cbowkit import Vectors
from cbowkit.text.spelling import Spelling
from cbowkit.vectors.hashed import HashedSubwords

WORDS = [stem + end for stem in ("walk", "talk", "jump", "look") for end in ("s", "ed", "ing")]
MATRIX = np.random.default_rng(0).standard_normal((12, 4), np.float32)
COUNTS = np.arange(12, 0, -1)


def folded(matrix):
    return Vectors.adopt(WORDS, matrix, Spelling(fold=True), [], COUNTS).with_subwords()


def orthogonal(rng):
    return np.linalg.qr(rng.standard_normal((4, 4)))[0]


def test_extended_keeps_all_else(put):
    old = folded(put(MATRIX))
    new = old.extended(["Swim", "<pad>"], np.eye(4)[:2])
    assert (new.keys, len(old)) == ([*WORDS, "swim", "<pad>"], 12)
    assert new.counts.tolist() == [*COUNTS, 0, 0]
    assert_beside(new.matrix, old.matrix)
    assert_equal(new[["WALKS", "Walker"]], old[["walks", "walker"]])
    assert new.most_similar(np.eye(4)[0], topn=1, min_count=5) == [("swim", 1)]


def test_a_turned_copy_is_turned_back(put, rng):
    vectors, turn = folded(put(MATRIX)), orthogonal(rng)
    matrix = np.vstack([np.ones(4), 3 * np.array(folded(MATRIX).matrix)[:2:-1] @ turn])
    aligned = vectors.aligned_to(Vectors(["other", *WORDS[:2:-1]], matrix))
    asked = [*WORDS, "Walker"]
    assert_close(aligned[asked], folded(MATRIX)[asked] @ turn)
    assert_beside(aligned.matrix, vectors.matrix)
    assert (aligned.keys, aligned.counts.tolist()) == (WORDS, COUNTS.tolist())


def test_the_map_equals_scipys(rng):
    other = rng.standard_normal((12, 4))
    units = (m / np.linalg.norm(m, axis=1, keepdims=True) for m in (MATRIX, other))
    turn, _ = scipy.linalg.orthogonal_procrustes(*units)
    assert_close(Vectors(WORDS, MATRIX).aligned_to(Vectors(WORDS, other)).matrix, MATRIX @ turn)


def test_fasttexts_subwords_follow_each_map(rng):
    subwords = HashedSubwords((3, 4), rng.standard_normal((50, 4), np.float32), "utf-8", None, "")
    first = vectors = Vectors.adopt(WORDS, MATRIX, Spelling(), [], None, subwords)
    for turn in (orthogonal(rng), orthogonal(rng)):
        vectors = vectors.aligned_to(Vectors(WORDS, MATRIX @ turn))
        assert_close(vectors["unseen"], first["unseen"] @ turn)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda v: v.extended(["Walks"], np.ones((1, 4))), "'Walks' is already"),
        (lambda v: v.extended(["a", "A"], np.ones((2, 4))), "'a' is repeated"),
        (lambda v: v.extended(["a"], np.ones((1, 3))), "must have 4 values"),
        (lambda v: v.extended(["a"], np.ones((2, 4))), "as many rows"),
        (lambda v: v.extended(["a"], np.full((1, 4), np.nan)), "'a' holds NaN"),
        (lambda v: v.extended("ab", np.ones((2, 4))), "list of keys"),
        (lambda v: v.aligned_to(Vectors(WORDS, MATRIX[:, :3])), "4 dimensions to those of 3"),
        (lambda v: v.aligned_to(Vectors(WORDS[:3], MATRIX[:3])), "share 3 keys, and it takes 4"),
        (lambda v: v.aligned_to(MATRIX), "expected Vectors"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(folded(MATRIX))
