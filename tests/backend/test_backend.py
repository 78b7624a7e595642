import sys
import types

import numpy as np
import oracles
import pytest
import scipy.sparse
from backends import assert_beside, assert_close, assert_equal

import cbowkit
from cbowkit import functional as F
from cbowkit.backend import backend_of


def test_import_loads_no_compiler(python):
    code = """
import sys, cbowkit
[getattr(cbowkit, name) for name in dir(cbowkit)]
cbowkit.MatMul([[1.0]]).forward(cbowkit.convert_one_hot([0], 1))
print(sorted({"jax", "cupy", "torch", "numba", "pandas", "matplotlib"} & set(sys.modules)))"""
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
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(cbowkit.BackendError, match="pip install torch"):
        cbowkit.get_backend("torch")
    with pytest.raises(ValueError, match=r"numpy, cupy, jax, torch.*'tensorflow'"):
        cbowkit.get_backend("tensorflow")


def test_the_blocks_need_only_three_packages(python):
    code = """
import importlib, pkgutil, sys

ALLOWED = {"cbowkit", "numpy", "array_api_compat", "lazy_loader", *sys.stdlib_module_names}

class Absent:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in ALLOWED and not name.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
import cbowkit, cbowkit.book
for module in pkgutil.iter_modules(cbowkit.book.__path__):
    importlib.import_module(f"cbowkit.book.{module.name}")
corpus = [0, 1, 2, 3, 4, 1, 5, 6]
contexts, target = cbowkit.create_contexts_target(corpus)
model = cbowkit.SimpleCBOW(7, 3)
for sparse in (False, True):
    model.forward(cbowkit.convert_one_hot(contexts, 7, sparse=sparse), target)
    model.backward()
    cbowkit.Adam().update(model.params, model.grads)
large = cbowkit.convert_one_hot(corpus, 2**23)
print(cbowkit.ppmi(cbowkit.create_co_matrix(corpus, 7)).shape, large.shape)"""
    assert python(code).strip() == "(7, 7) (8, 8388608)"


class Lazy:
    """What dask's arrays have in common with other lazy ones: they have no value to read."""

    shape, ndim, dtype, size = (3,), 1, np.dtype(int), 3

    def __array_namespace__(self, api_version=None):
        xp = types.ModuleType("lazy")
        xp.any = xp.reshape = lambda x, *_: x
        return xp

    def __getitem__(self, index):
        return self

    def __bool__(self):
        raise ValueError("not computed yet")


ONES = np.ones((3, 3))
TAKERS = {
    "contexts": cbowkit.create_contexts_target,
    "one hot": lambda x: cbowkit.convert_one_hot(x, 3),
    "ppmi": cbowkit.ppmi,
    "weights": cbowkit.MatMul,
    "forward": lambda x: cbowkit.MatMul(ONES).forward(x),
    "labels": lambda x: cbowkit.SoftmaxWithLoss().forward(ONES, x),
    "optimizer": lambda x: cbowkit.SGD().update([x], [x]),
    "loss": lambda x: F.loss(F.Weights(x, x), next(cbowkit.batches([0, 1], backend="numpy"))),
    "batches": cbowkit.batches,
    "vectors": lambda x: cbowkit.Vectors("abc", x),
}


@pytest.mark.parametrize("name", TAKERS)
def test_unsupported_arrays_are_named(name):
    for array, cause in ((np.ma.masked_equal([0, 1, 2], 1), "masked"), (Lazy(), "lazy")):
        with pytest.raises(TypeError, match=f"{cause}.*NumPy, CuPy, JAX and PyTorch"):
            TAKERS[name](array)


def test_sparse_matrices_are_refused_and_numpy_matrices_are_plain_arrays():
    for take in (cbowkit.ppmi, cbowkit.MatMul(ONES).forward, TAKERS["vectors"]):
        with pytest.raises(TypeError, match=r"sparse matrix.*toarray"):
            take(scipy.sparse.csr_array(ONES))
    counts = np.array([[0, 3], [3, 1]])
    assert_close(cbowkit.ppmi(counts.view(np.matrix)), oracles.ppmi(counts))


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
