import copy

import numpy as np
import pytest
from backends import assert_beside, assert_close, assert_equal
from hypothesis import given
from hypothesis import strategies as st

from cbowkit import Vectors
from cbowkit.vectors import ranking

KEYS = [f"w{i}" for i in range(500)]
MATRIX = np.random.default_rng(0).standard_normal((500, 20), np.float32)


@pytest.fixture(scope="module", params=["as on a CPU", "as on a GPU"])
def ours(put, request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "as on a GPU":
            patch.setattr("cbowkit.vectors.lookup.viewed", lambda matrix: matrix)
        return Vectors(KEYS, put(MATRIX))


@pytest.fixture(scope="module")
def theirs():
    vectors = pytest.importorskip("gensim.models").KeyedVectors(20)
    vectors.add_vectors(KEYS, MATRIX)
    return vectors


def assert_same_list(found, expected):
    assert [key for key, _ in found] == [key for key, _ in expected]
    assert_close([score for _, score in found], [score for _, score in expected])


@pytest.mark.parametrize(
    "query",
    [
        {"positive": "w1"},
        {"positive": ["w1", "w2"], "negative": ["w3"], "topn": 3},
        {"negative": ["w3"], "topn": 900},
        {"positive": [("w1", 2.0), MATRIX[5]], "restrict_vocab": 40},
        {"positive": MATRIX[5]},
    ],
)
def test_most_similar_equals_gensims(ours, theirs, query):
    assert_same_list(ours.most_similar(**query), theirs.most_similar(**query))


@pytest.mark.filterwarnings("ignore:Call to deprecated `init_sims`")  # within gensim
def test_the_other_queries_equal_gensims(ours, theirs):
    sentence = ["w4", "w9", "unknown", "w2", "w77"]
    assert_same_list(ours.analogy("w1", "w2", "w3"), theirs.most_similar(["w2", "w3"], ["w1"]))
    assert_same_list(
        ours.analogy("w1", "w2", "w3", method="mul"),
        theirs.most_similar_cosmul(["w2", "w3"], ["w1"]),
    )
    assert_same_list(ours.most_similar_cosmul("w1"), theirs.most_similar_cosmul("w1"))
    assert ours.similarity("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)
    assert ours.doesnt_match(sentence[:2] + sentence[3:]) == theirs.doesnt_match(sentence)
    for normalize in (True, False):
        mean = ours.mean_vector(sentence, normalize=normalize)
        assert_close(mean, theirs.get_mean_vector(sentence, pre_normalize=normalize))
        assert_beside(mean, ours.matrix)


def test_batched_queries_equal_single_ones(ours):
    for key, found in zip(KEYS[:9], ours.most_similar_batch(KEYS[:9], 4), strict=True):
        assert_same_list(found, ours.most_similar(key, topn=4))
    assert [found[0][0] for found in ours.most_similar_batch(ours.matrix, 1)] == KEYS
    assert ours.most_similar_batch([]) == []


@pytest.mark.once
@given(st.integers(1, 9000), st.integers(1, 12))
def test_ranking_equals_sorting(put, rng, size, k):
    matrix, queries = (rng.standard_normal((n, 8), np.float32) for n in (size, 3))
    matrix[-1] = queries[0]
    exact = queries @ matrix.T / np.outer(*(np.linalg.norm(a, axis=1) for a in (queries, matrix)))
    values, rows = ranking.nearest(put(queries), put(matrix), ranking.inverse_norms(put(matrix)), k)
    assert_equal(rows, np.argsort(-exact)[:, :k])
    assert_close(values, -np.sort(-exact)[:, :k])
    assert_equal(ranking.best_of(put(exact[1]), k)[1], rows[1])


def test_a_zero_vector_gives_no_nan(put):
    vectors = Vectors("abz", put([[1, 0], [1, 1], [0, 0]]))
    assert vectors.similarity("a", "z") == 0
    assert dict(vectors.most_similar("z")) == {"a": 0, "b": 0}
    assert vectors.most_similar("a")[1] == ("z", 0)


def test_a_vector_too_short_to_measure_counts_as_zero(put):
    vectors = Vectors("ab", put([[1e-25, 0], [0, 1]], np.float32))
    assert_close(vectors.mean_vector(["a", "b"]), [0, 0.5])


def test_norms_never_go_stale(xp, put):
    source = put([[1, 0], [1, 0]], np.float32)
    vectors = Vectors("ab", source)
    assert vectors.most_similar("a") == [("b", 1)]
    source *= 5
    vectors.matrix = vectors.matrix * 2
    assert vectors.most_similar("a") == [("b", 1)]
    for changed in (vectors, copy.deepcopy(vectors)):
        if isinstance(source, np.ndarray):
            with pytest.raises(ValueError, match="read-only"):
                changed.matrix[1] = 3
        elif "jax" not in xp.__name__:
            changed.matrix[1, 0] = 4
        assert changed.most_similar("a") == [("b", 1)]


def test_an_unknown_key_gets_suggestions():
    vectors = Vectors(["king", "queen"], np.eye(2))
    with pytest.raises(KeyError, match="'Kng' is not in the vocabulary; did you mean 'king'"):
        vectors.most_similar("Kng")
    assert 0 not in vectors
    with pytest.raises(KeyError, match="'quen' is not"):
        vectors.doesnt_match(["king", "queen", "quen"])


def test_an_id_gets_no_spelling_hints():
    with pytest.raises(KeyError, match=r"99999 is not in the vocabulary$"):
        Vectors([999, 9999], np.eye(2))[99999]
    with pytest.raises(KeyError, match="did you mean '999'"):
        Vectors(["999", "9999"], np.eye(2))[999]
    with pytest.raises(KeyError, match=r"999.0 is not in the vocabulary; did you mean 999\?$"):
        Vectors([999, 9999], np.eye(2))[999.0]


@pytest.mark.parametrize(("key", "query"), [(12, "12"), ("12", 12), (12, 12.0), ("12", 12.0)])
def test_a_known_id_of_the_wrong_type_is_not_skipped(key, query):
    vectors = Vectors([key, type(key)(13)], np.eye(2))
    with pytest.raises(TypeError, match=f"queries holds {query!r}, but the key is {key!r}"):
        vectors.most_similar_batch([query], skip_unknown=True)
    unknown = [type(query)(14), None, float("nan")]
    assert vectors.most_similar_batch(unknown, skip_unknown=True) == [[], [], []]


def test_a_matrix_in_place_of_the_keys():
    with pytest.raises(TypeError, match=r"keys must be strings or integers, got the row \[1.0"):
        Vectors(np.eye(2), ["a", "b"])


@pytest.mark.parametrize("keys", [{"b": 1, "a": 0}, {1: "b", 0: "a"}])
def test_a_mapping_gives_the_rows(keys):
    assert Vectors(keys, np.eye(2)).keys == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda v: v.most_similar(), "empty"),
        (lambda v: v.most_similar("a", topn=0), "topn"),
        (lambda v: v.most_similar(np.ones(3)), "2 finite values"),
        (lambda v: v.mean_vector("a b"), "list of keys"),
        (lambda v: Vectors("aa", v.matrix), "'a' is repeated"),
        (lambda v: Vectors({"a": 7, "b": 0}, v.matrix), "row of its own from 0 to 1"),
        (lambda v: v.take([-1]), "no row -1"),
        (lambda v: v.take([2**32]), "no row 4294967296"),
        (lambda v: v.take([0.5]), "integer"),
        (lambda v: Vectors("abc", v.matrix), "3 keys"),
        (lambda v: Vectors("ab", [[1], [np.nan]]), "'b' holds NaN"),
    ],
)
def test_bad_queries(call, message):
    with pytest.raises((TypeError, ValueError, IndexError), match=message):
        call(Vectors("ab", np.eye(2)))


@pytest.mark.parametrize("scale", [1e19, 1e30, 3e38])
@pytest.mark.parametrize("size", [9, 500])
def test_large_finite_values_give_the_same_answers(put, scale, size):
    matrix = MATRIX[:size] / abs(MATRIX[:size]).max(axis=1, keepdims=True)
    scales = np.where(np.arange(size) % 3, scale, 1)[:, None]
    small, large = (Vectors(KEYS[:size], put(m, np.float32)) for m in (matrix, matrix * scales))
    for ask in (
        lambda v: v.most_similar(["w1", "w3"], "w2"),
        lambda v: v.most_similar([v["w1"], v["w2"], v["w4"]]),
        lambda v: v.most_similar([("w1", 1e300), ("w2", 1e300)]),
        lambda v: v.most_similar_cosmul(["w1", v["w2"]], "w3"),
        lambda v: v.most_similar_batch(["w1"], 3)[0],
    ):
        assert_same_list(ask(large), ask(small))
    assert large.similarity("w1", "w2") == pytest.approx(small.similarity("w1", "w2"), abs=1e-6)
    assert large.doesnt_match(KEYS[:9]) == small.doesnt_match(KEYS[:9])
    assert_close(large.mean_vector(KEYS[:9]), small.mean_vector(KEYS[:9]))
    assert_close(large.mean_vector(["w1"] * 4, normalize=False), large["w1"])
