"""Long sums over float16 and bfloat16, against the same values in float64."""

import math

import numpy as np
import pytest
from backends import assert_close, assert_equal

import cbowkit
from cbowkit import functional as F


@pytest.fixture(params=["float16", "bfloat16"])
def half(request, xp, put):
    """Puts values on the backend in half precision."""
    if not hasattr(xp, request.param) or request.config.getoption("backend") == "hostcuda":
        pytest.skip(f"this backend has no {request.param}")
    return lambda values: xp.astype(put(values, np.float32), getattr(xp, request.param))


def exact(x):
    return cbowkit.to_numpy(x).astype(float)


@pytest.mark.parametrize("sparse", [False, True])
def test_many_hits_on_one_row(put, half, sparse):
    layer, ids = cbowkit.MatMul(half(np.ones((3, 2)))), np.r_[2, [1] * 5000, 2]
    out = layer.forward(cbowkit.convert_one_hot(put(ids), 3, sparse=sparse))
    layer.backward(out)
    assert out.dtype == layer.grads[0].dtype == layer.params[0].dtype
    assert_equal(exact(layer.grads[0]), exact(half([[0, 0], [5000, 5000], [2, 2]])))


def test_automatic_differentiation_sums_in_float32(xp, put, half):
    if "jax" in xp.__name__:
        from jax import grad
    elif "torch" in xp.__name__:
        from torch.func import grad
    else:
        pytest.skip("this backend does not differentiate")
    x = cbowkit.convert_one_hot(put([1] * 5000), 3, sparse=True)
    found = grad(lambda W: xp.sum(cbowkit.MatMul(W).forward(x)))(half(np.ones((3, 1))))
    assert_equal(exact(found), exact(half([[0], [5000], [0]])))
    batch = next(
        cbowkit.batches(np.arange(20_000) % 3, batch_size=16_384, sample=0, backend="numpy")
    )
    found = grad(F.loss)(F.Weights(*map(half, np.ones((2, 3, 2)))), F.Batch(*map(put, batch)))
    for table, other in zip(found, F.gradient(F.Weights(*np.ones((2, 3, 2))), batch), strict=True):
        assert_close(exact(table), other, 1e-2)


def test_softmax_over_many_words(put, half):
    layer, x = cbowkit.SoftmaxWithLoss(), half(np.zeros((2, 70_000)))
    assert_close(layer.forward(x, put([0, 1])), math.log(70_000))
    assert layer.backward().dtype == layer.y.dtype == x.dtype
    assert_close(exact(layer.backward())[:, :2], -np.eye(2) / 2, 1e-2)


@pytest.mark.parametrize("size", [1e-4, 1e3])
def test_adams_first_step_is_its_rate_for_any_gradient(half, size):
    params = [half([1, 1])]
    cbowkit.Adam(0.25).update(params, [half([size, -size])])
    assert_close(exact(params[0]), [0.75, 1.25], 1e-2)
    assert params[0].dtype == half([1]).dtype


@pytest.mark.parametrize("skipgram", [False, True])
def test_the_functional_api_on_a_large_batch(xp, put, half, rng, skipgram):
    ids = rng.integers(9, size=20_000)
    batch = next(cbowkit.batches(ids, batch_size=16_384, window=2, sample=0, backend="numpy"))
    weights = F.Weights(*map(half, rng.normal(size=(2, 9, 4))))
    wide, placed = F.Weights(*map(exact, weights)), F.Batch(*map(put, batch))

    def results(weights, batch):
        tables = F.gradient(weights, batch, skipgram=skipgram)
        loss = F.loss(weights, batch, skipgram=skipgram)
        return loss, *tables, *F.step(weights, batch, 0.05, 0.1, skipgram=skipgram)[0]

    (loss, *found), (expected_loss, *expected) = results(weights, placed), results(wide, batch)
    assert loss.dtype == xp.float32
    assert_close(loss, expected_loss)
    for table, other in zip(found, expected, strict=True):
        assert table.dtype == half([1]).dtype
        assert_close(exact(table), other, 1e-2)


@pytest.mark.jax
def test_bfloat16_tables_that_were_brought_to_the_host(xp):
    batch = next(cbowkit.batches(np.arange(999) % 3, sample=0, backend="numpy"))
    tables = cbowkit.to_numpy(xp.ones((2, 3, 2), "bfloat16"))
    assert_close(F.loss(F.Weights(*tables), batch), F.loss(F.Weights(*exact(tables)), batch))
