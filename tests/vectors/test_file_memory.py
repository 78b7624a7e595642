"""Loading and saving take little memory beyond the matrix."""

import tracemalloc
import warnings

import numpy as np
import pytest
from backends import assert_equal
from hypothesis import given
from hypothesis import strategies as st

from cbowkit import load_vectors
from cbowkit.files.archive import write_archive
from cbowkit.files.keys import first_keys, pack_keys, unpack_keys
from cbowkit.vectors import gathering
from cbowkit.vectors.saving import save_vectors

ROWS = 200_000


def traced(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.once
@pytest.mark.parametrize("name", ["v.bin", "m.cbow"])
def test_the_peak_is_near_the_matrix(tmp_path, name):
    path, keys = tmp_path / name, [f"word{i}" for i in range(ROWS)]
    matrix = np.repeat(np.arange(ROWS, dtype=np.float32), 100).reshape(ROWS, 100)
    if name == "m.cbow":
        arrays = {"keys": pack_keys(keys), "vectors": matrix, "counts": np.ones(ROWS, np.int64)}
        info = {"spelling": {}, "report": {}}
        _, peak = traced(lambda: write_archive(path, "model", info, arrays))
    else:
        keys[1] = keys[0]
        _, peak = traced(lambda: save_vectors(path, keys, matrix, None, []))
        del keys[1]
        matrix = np.delete(matrix, 1, axis=0)
    assert peak < 0.1 * matrix.nbytes
    for limit in (None, 150_000):
        with warnings.catch_warnings(action="ignore"):
            vectors, peak = traced(lambda limit=limit: load_vectors(path, limit=limit))
        # Traced memory counts room that is reserved for growth, and never touched.
        assert peak < (1.3 if name == "v.bin" else 1.1) * vectors.matrix.nbytes
        assert vectors.keys == keys[: len(vectors)]
        assert_equal(vectors.matrix, matrix[: len(vectors)])


@given(st.lists(st.lists(st.text("abc", max_size=2))), st.sampled_from([hash, len]))
def test_repeats_are_dropped_in_place_even_if_hashes_collide(monkeypatch, runs, hashed):
    monkeypatch.setattr(gathering, "hash", hashed, raising=False)
    keys = [key for run in runs for key in run]
    numbers = iter(range(len(keys)))
    found = gathering.Gathered((r, np.float32([next(numbers) for _ in r])) for r in runs)
    assert found.drop_repeats() == [key for row, key in enumerate(keys) if key in keys[:row]]
    assert list(found.keys) == list(dict.fromkeys(keys))
    assert found.matrix.ravel().tolist() == [keys.index(key) for key in found.keys]


@given(st.lists(st.text('a1",\\]猫')) | st.lists(st.integers()), st.integers(1, 5))
def test_the_first_of_packed_keys(keys, count):
    assert unpack_keys(first_keys(pack_keys(keys), count)) == keys[:count]
