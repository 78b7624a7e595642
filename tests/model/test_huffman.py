import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbowkit.model.huffman import grown, huffman_paths

COUNTS = st.lists(st.integers(1, 9) | st.integers(1, 2**40), min_size=2, max_size=60)


def codes(paths):
    """Each word's links, from the root down."""
    return [tuple(link for link in path[::-1] if link >= 0) for path in paths.tolist()]


def assert_a_full_tree(paths):
    """Each node has one place and two branches, and each word is a leaf of its own."""
    found = codes(paths)
    places = {(code[:depth], link) for code in found for depth, link in enumerate(code)}
    assert sorted(link for _, link in places) == list(range(2 * len(found) - 2))
    assert len({(above, link // 2) for above, link in places}) == len(found) - 1
    assert len(set(found) - {above for above, _ in places}) == len(found)


@given(COUNTS)
def test_no_code_is_shorter(counts):
    paths = huffman_paths(counts)
    assert_a_full_tree(paths)
    assert (paths >= 0).sum(axis=1) @ counts == oracles.huffman_cost(counts)


def test_a_large_vocabulary():
    counts = 10**7 // np.arange(1, 10**5)
    assert (huffman_paths(counts) >= 0).sum(axis=1) @ counts == oracles.huffman_cost(counts)


@given(COUNTS, st.integers(1, 60))
def test_a_grown_tree_keeps_every_old_turn(counts, known):
    old = huffman_paths(counts[:known])
    before, new = codes(old), grown(old, np.array(counts))
    assert_a_full_tree(new)
    assert [code[: len(was)] for code, was in zip(codes(new), before, strict=False)] == before
    assert codes(old) == before


@pytest.mark.parametrize("counts", [[], [1.5], [-1, 2], [[1, 2]]])
def test_bad_counts(counts):
    with pytest.raises(ValueError, match="counts must"):
        huffman_paths(counts)
