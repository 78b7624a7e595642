import numpy as np
import oracles
import pytest
from backends import assert_beside, assert_close, assert_equal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from cbowkit import convert_one_hot, create_co_matrix, create_contexts_target, ppmi, preprocess

SMALL_INTEGERS = [np.uint8, np.int16, np.int32, np.uint32]


def test_the_books_sentence(xp):
    corpus, word_to_id, id_to_word = preprocess("You say goodbye and I say hello.", backend=xp)
    contexts, target = create_contexts_target(corpus)
    assert_equal(corpus, [0, 1, 2, 3, 4, 1, 5, 6])
    assert_equal(contexts, [[0, 2], [1, 3], [2, 4], [3, 1], [4, 5], [1, 6]])
    assert_equal(target, [1, 2, 3, 4, 1, 5])
    assert list(word_to_id) == ["you", "say", "goodbye", "and", "i", "hello", "."]
    assert id_to_word == dict(enumerate(word_to_id))


@given(
    st.lists(st.integers(0, 255), max_size=30), st.integers(1, 6), st.sampled_from(SMALL_INTEGERS)
)
def test_contexts_match_the_loop(put, ids, window, dtype):
    corpus = put(ids, dtype)
    for result, expected in zip(
        create_contexts_target(corpus, window), oracles.contexts_target(ids, window), strict=True
    ):
        assert_equal(result, expected)
        assert_beside(result, corpus)
        assert result.dtype == corpus.dtype


def test_ppmi_takes_the_books_arguments(put, capsys):
    counts = put([[0, 4], [4, 0]], np.int32)
    assert_close(ppmi(counts), [[0, 1], [1, 0]])
    assert capsys.readouterr().out == ""
    assert_close(ppmi(counts, True, 2.0), [[1, 2], [2, 1]])
    assert_close(ppmi(C=counts, verbose=False, eps=1e-8), [[0, 1], [1, 0]])
    assert capsys.readouterr().out == "100.0% done\n"


def test_contexts_of_a_long_strided_corpus(put, rng):
    ids = rng.integers(1000, size=40_001)
    assert_equal(
        create_contexts_target(put(ids)[::2], 3)[0], oracles.contexts_target(ids[::2], 3)[0]
    )


@pytest.mark.parametrize("length", [0, 1, 4, 9])
def test_windows_stay_within_rows(put, rng, length):
    ids = rng.integers(50, size=(3, length))
    for part, result in enumerate(create_contexts_target(put(ids), 2)):
        assert_equal(result, np.stack([oracles.contexts_target(row, 2)[part] for row in ids]))


def test_results_do_not_share_memory_with_the_corpus():
    corpus = np.arange(5)
    assert not any(np.shares_memory(part, corpus) for part in create_contexts_target(corpus))


@pytest.mark.parametrize("window", [0, -1, 1.0, True, None])
def test_bad_window(put, window):
    with pytest.raises((TypeError, ValueError), match="window_size"):
        create_contexts_target(put([0, 1, 2]), window)


@given(hnp.arrays(np.uint8, hnp.array_shapes(min_dims=0, min_side=0, max_side=3)))
def test_one_hot_matches_the_loop(xp, put, ids):
    result = convert_one_hot(put(ids), 300)
    assert_equal(result, oracles.one_hot(ids, 300))
    assert_beside(result, put(ids))
    assert result.dtype == xp.int32


def test_one_hot_dtype(xp, put):
    for dtype in (xp.float32, xp.bool, xp.uint8):
        assert convert_one_hot(put([1]), 2, dtype=dtype).dtype == dtype


@pytest.mark.parametrize(
    ("ids", "message"),
    [([0, -1], "id -1"), ([3], "id 3.*vocab_size=3"), ([1.0], "float"), ([True], "bool")],
)
@pytest.mark.parametrize("sparse", [False, True])
def test_bad_ids(put, ids, message, sparse):
    with pytest.raises((TypeError, ValueError), match=message):
        convert_one_hot(put(ids), 3, sparse=sparse)


@pytest.mark.parametrize("ids", [None, [1, None], [1, True], "12", [[1], [1, 2]], [2, -1, 0]])
@pytest.mark.parametrize("function", [convert_one_hot, create_contexts_target, create_co_matrix])
def test_bad_lists(function, ids):
    with pytest.raises((TypeError, ValueError), match="corpus"):
        function(ids, 3)


def test_lists_and_scalars():
    assert_equal(convert_one_hot(1, 2), [0, 1])
    assert convert_one_hot([], 2).shape == (0, 2)
    assert create_contexts_target([], 2)[0].dtype.kind == "i"


def test_what_cannot_fit_is_refused_with_its_size(put):
    ids = put(np.zeros((100_000, 10), np.int32))
    with pytest.raises(MemoryError, match=r"37,252.9 GiB.*sparse=True"):
        convert_one_hot(ids, 10**7)
    assert convert_one_hot(ids, 10**7, sparse=True).shape == (100_000, 10, 10**7)
    with pytest.raises(MemoryError, match=r"3,725.3 GiB"):
        create_co_matrix(ids, 10**6)


@pytest.mark.parametrize(
    "index",
    [0, -1, np.s_[1:3], np.s_[:, 0], np.s_[:, 1, :], np.s_[..., :], np.s_[1, ...], np.s_[2, 1]],
)
def test_sparse_indexing_matches_dense(put, rng, index):
    ids = rng.integers(6, size=(5, 2))
    sparse, expected = (
        convert_one_hot(put(ids), 6, sparse=True)[index],
        oracles.one_hot(ids, 6)[index],
    )
    assert (sparse.shape, sparse.ndim, sparse.size, len(sparse)) == (
        expected.shape,
        expected.ndim,
        expected.size,
        len(expected),
    )
    assert_equal(sparse.to_dense(), expected)
    assert_equal(np.asarray(sparse), expected)
    assert_equal(sparse.argmax(axis=-1), expected.argmax(axis=-1))


def test_sparse_shuffles_by_an_index_array(put, rng):
    ids, order = rng.integers(6, size=(5, 2)), rng.permutation(5)
    sparse = convert_one_hot(put(ids), 6, sparse=True)
    for index in (put(order), order, order.tolist()):
        assert_equal(sparse[index].to_dense(), oracles.one_hot(ids[order], 6))
    with pytest.raises(IndexError, match="to_dense"):
        sparse[..., 0]


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.integers(1, 4))
def test_counts_match_the_loops(xp, put, ids, window):
    expected, counts = oracles.co_matrix(ids, 6, window), create_co_matrix(put(ids), 6, window)
    assert_equal(counts, expected)
    assert_close(ppmi(counts) + 1, oracles.ppmi(expected) + 1)
    assert_beside(ppmi(counts), put(ids))
    assert (counts.dtype, ppmi(counts).dtype) == (xp.int32, xp.float32)


def test_counts_stay_within_rows(put, rng):
    ids = rng.integers(9, size=(3, 7000))
    assert_equal(create_co_matrix(put(ids), 9, 2), sum(oracles.co_matrix(row, 9, 2) for row in ids))


def test_ppmi_of_large_and_bad_counts(put):
    assert_close(ppmi(put([[0, 2**30], [2**30, 0]], np.int32)), [[0, 1], [1, 0]])
    with pytest.raises(ValueError, match="-1"):
        ppmi(put([[-1]]))
