import numpy as np
import oracles
import pytest
from backends import assert_close
from benchmarks import jobs, jobs_data
from hypothesis import given
from hypothesis import strategies as st

import cbowkit
from cbowkit.model.polishing import Polish


@given(st.integers(2, 1500), st.sampled_from([2, 16, 100]), st.floats(0, 2), st.floats(0, 3))
def test_polishing_matches_the_formulas(size, width, offset, skew):
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(size, width)) * rng.random(width) + offset).astype(np.float32)
    counts = np.ceil(rng.lognormal(3, skew, size)).astype(int)
    expected = oracles.polished(matrix.astype(float), counts)
    Polish.of(matrix, counts).apply(matrix, counts)
    assert_close(matrix, expected, 1e-4)


@pytest.mark.parametrize("rows", [[[0, 0]], [[3, 4]], [[3, 4]] * 5, [[0, 0], [1, 0], [1, 1]]])
def test_vectors_that_are_zero_or_all_the_same(rows):
    rows, counts = rows * 40, np.ones(40 * len(rows), int)
    matrix = np.array(rows, np.float32)
    Polish.of(matrix, counts).apply(matrix, counts)
    assert np.isfinite(matrix).all()
    assert matrix.any(axis=1).tolist() == [any(row) for row in rows]


def test_a_few_interchangeable_words_stay_alike(rng):
    vectors = cbowkit.train(rng.integers(5, size=(20, 8)), backend="numpy").vectors
    assert vectors.similarity(0, 1) > 0.5


def test_on_walks_the_nearest_node_is_in_the_same_block():
    walks, blocks = jobs_data.walks(0)
    assert jobs.same_block(cbowkit.train(walks, backend="numpy").vectors, blocks) > 0.85


@pytest.fixture(scope="module")
def novels():
    return cbowkit.Corpus(cbowkit.sample_path(), tokenizer="words")


def test_rare_words_do_not_crowd_the_lists_of_common_ones(novels):
    def rare_share(polish):
        vectors = cbowkit.train(novels, polish=polish, backend="numpy").vectors
        lists = vectors.most_similar_batch(vectors.keys[100:500])
        return np.mean([vectors.counts[vectors.index(w)] < 20 for n in lists for w, _ in n])

    assert rare_share(True) < 0.4 * rare_share(False)


def test_many_negatives_on_little_text_do_not_collapse(novels):
    matrix = cbowkit.train(
        novels.ids[:63_000], pad_id=0, negative=100, backend="numpy"
    ).vectors.matrix
    mean = (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).mean(axis=0)
    assert mean @ mean < 0.25
