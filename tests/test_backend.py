import sys
import types

import numpy as np
import pytest
from backends import assert_beside, assert_close, assert_equal

import cbowkit
from cbowkit.backend import rows


def test_import_loads_no_compiler(python):
    code = """
import sys, cbowkit
[getattr(cbowkit, name) for name in dir(cbowkit)]
cbowkit.MatMul([[1.0]]).forward(cbowkit.convert_one_hot([0], 1))
print(sorted({"jax", "cupy", "numba", "pandas", "matplotlib"} & set(sys.modules)))"""
    assert python(code).strip() == "[]"


def test_cupy_with_no_driver(monkeypatch):
    def arange(_):
        raise RuntimeError("cudaErrorInsufficientDriver")

    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(arange=arange))
    assert cbowkit.get_backend("auto") is cbowkit.get_backend("numpy")
    with pytest.raises(cbowkit.BackendError, match=r"InsufficientDriver.*cupy-cuda13x"):
        cbowkit.get_backend("cupy")


def test_missing_and_unknown_backends(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax.numpy", None)
    with pytest.raises(cbowkit.BackendError, match="pip install jax"):
        cbowkit.get_backend("jax")
    with pytest.raises(ValueError, match=r"numpy, cupy, jax.*'torch'"):
        cbowkit.get_backend("torch")


def test_to_numpy(put):
    result = cbowkit.to_numpy(put([[1, 2]], np.int32))
    assert (type(result), result.dtype, result.tolist()) == (np.ndarray, np.int32, [[1, 2]])


def check_row_primitives(module, put, rng, width, slots, users=1):
    table = rng.standard_normal((9, width), np.float32)
    vectors, extra = rng.standard_normal((2, 3, 7, users, width), np.float32)
    ids = rng.integers(9, size=(3, 7, slots), dtype=np.int32)
    weights = rng.integers(-1, 3, size=(3, 7, users, slots)).astype(np.float32)
    sums, dots, added = np.zeros(vectors.shape), np.zeros(weights.shape), table.astype(float)
    for (a, b, m, c), weight in np.ndenumerate(weights):
        row = ids[a, b, c]
        sums[a, b, m] += weight * table[row]
        dots[a, b, m, c] = vectors[a, b, m].astype(float) @ table[row]
        added[row] += weight * vectors[a, b, m] + (c == m) * extra[a, b, m]
    assert_close(module.weighted_sum(put(table), put(ids), put(weights)), sums)
    assert_close(module.dot_rows(put(table), put(ids), put(vectors)), dots)
    assert_close(module.squared_lengths(put(vectors)), (vectors**2).sum(-1, keepdims=True))
    result = module.scatter_add(put(table), put(ids), put(weights), put(vectors), put(extra))
    assert_close(result, added)
    assert_beside(result, put(table))

    counted = weights[:, :, 0] > 0
    hits = [(b[..., None] == b[c]).sum(axis=-1) * c for b, c in zip(ids, counted, strict=True)]
    result = cbowkit.to_numpy(module.count_hits(put(ids), put(counted, np.float32), 9))
    assert_equal(result[counted], np.array(hits)[counted])


@pytest.mark.parametrize(("width", "slots", "users"), [(5, 4, 1), (6, 4, 3), (2, 1, 1)])
def test_row_primitives(put, rng, width, slots, users):
    check_row_primitives(rows, put, rng, width, slots, users)


@pytest.mark.cupy
@pytest.mark.parametrize(("width", "slots"), [(1, 1), (100, 10), (101, 10), (300, 40)])
def test_row_kernels(put, rng, width, slots, monkeypatch):
    from cbowkit.backend import cupy_kernels

    monkeypatch.setattr(cupy_kernels, "_HOT", 4)  # so that the table has both kinds of row
    cupy_kernels._row_kernels.cache_clear()
    check_row_primitives(cupy_kernels, put, rng, width, slots)
    cupy_kernels._row_kernels.cache_clear()


def test_a_read_only_table_is_not_written():
    table = np.zeros((2, 2))
    table.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        rows.add_rows(table, np.array([0]), np.ones((1, 2)))
