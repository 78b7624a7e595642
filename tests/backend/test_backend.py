import sys
import types

import numpy as np
import pytest
from backends import assert_beside, assert_close, assert_equal

import cbowkit
from cbowkit.backend import backend_of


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


def check_row_primitives(ops, put, rng, width, slots):
    table = rng.standard_normal((9, width), np.float32)
    vectors, extra = rng.standard_normal((2, 21, width), np.float32)
    ids = rng.integers(9, size=(21, slots), dtype=np.int32)
    weights = rng.integers(-1, 3, size=ids.shape).astype(np.float32)
    sums, dots, added = np.zeros(vectors.shape), np.zeros(weights.shape), table.astype(float)
    for (b, n), weight in np.ndenumerate(weights):
        row = ids[b, n]
        sums[b] += weight * table[row]
        dots[b, n] = vectors[b].astype(float) @ table[row]
        added[row] += weight * vectors[b] + (n == 0) * extra[b]
    assert_close(ops.weighted_sum(put(table), put(ids), put(weights)), sums)
    assert_close(ops.dot_rows(put(table), put(ids), put(vectors)), dots)
    assert_close(ops.squared_lengths(put(vectors)), (vectors**2).sum(-1, keepdims=True))
    result = ops.scatter_add(put(table), put(ids), put(weights), put(vectors), put(extra))
    assert_close(result, added)
    assert_beside(result, put(table))

    hits = np.maximum(weights, 0) / 2
    expected = [[hits[ids == row].sum() for row in bag] for bag in ids]
    assert_equal(ops.count_hits(put(ids), put(hits), 9), expected)


@pytest.mark.parametrize(("width", "slots"), [(5, 4), (6, 4), (2, 1)])
def test_row_primitives(put, rng, width, slots):
    check_row_primitives(backend_of(put([0])), put, rng, width, slots)


@pytest.mark.cupy
@pytest.mark.parametrize(("width", "slots"), [(1, 1), (100, 10), (101, 10), (300, 40)])
def test_row_kernels(put, rng, width, slots, monkeypatch):
    from cbowkit.engines.cuda import kernels

    monkeypatch.setattr(kernels, "_HOT", 4)  # so that the table has both kinds of row
    kernels._row_kernels.cache_clear()
    check_row_primitives(kernels.KernelBackend(), put, rng, width, slots)
    kernels._row_kernels.cache_clear()


def test_a_read_only_table_is_not_written():
    table = np.zeros((2, 2))
    table.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        backend_of(table).add_rows(table, np.array([0]), np.ones((1, 2)))
