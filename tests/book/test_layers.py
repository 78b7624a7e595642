import math

import numpy as np
import oracles
import pytest
from backends import assert_beside, assert_close, assert_equal
from hypothesis import given
from hypothesis.extra import numpy as hnp

import cbowkit
from cbowkit import SGD, Adam, MatMul, SimpleCBOW, SoftmaxWithLoss, convert_one_hot

CONTEXTS, TARGET = oracles.contexts_target([0, 1, 2, 3, 4, 1, 5, 6], 1)


def test_matmul_reference_matches_finite_differences(rng):
    W, x, dout = rng.normal(size=(4, 3)), rng.normal(size=(2, 5, 4)), rng.normal(size=(2, 5, 3))
    layer = MatMul(W)
    expected = [
        oracles.finite_differences(lambda: (layer.forward(x) * dout).sum(), a) for a in (x, W)
    ]
    assert_close(layer.backward(dout), expected[0])
    assert_close(layer.grads[0], expected[1])


@given(hnp.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=70))
def test_matmul_matches_float64(xp, put, rng, lead):
    W, x, dout = (rng.standard_normal(s, np.float32) for s in [(96, 64), (*lead, 96), (*lead, 64)])
    layer = MatMul(put(W))
    out, dx = layer.forward(put(x)), layer.backward(put(dout))
    assert_close(out, x.astype(float) @ W)
    assert_close(dx, dout.astype(float) @ W.T)
    assert_close(layer.grads[0], x.reshape(-1, 96).T.astype(float) @ dout.reshape(-1, 64))
    for result in (out, dx, layer.grads[0]):
        assert_beside(result, put(W))
        assert result.dtype == xp.float32


def test_matmul_state(xp, put):
    W, x = put(np.eye(2), np.float32), put([1, 2], np.int32)
    layer = MatMul(W)
    grads, grad = layer.grads, layer.grads[0]
    assert layer.params[0] is W
    assert layer.x is None
    assert_equal(grad, np.zeros((2, 2)))
    assert layer.forward(x).dtype == xp.float32
    assert layer.x is x
    for _ in range(2):
        layer.backward([3, 4])
        assert_equal(grads[0], [[3, 4], [6, 8]])
    assert grads[0] is grad or "jax" in xp.__name__


def test_matmul_errors(xp, put):
    layer = MatMul(put(np.ones((2, 3)), np.float32))
    with pytest.raises(TypeError, match="floating"):
        MatMul(put([[1]]))
    with pytest.raises(ValueError, match="matrix"):
        MatMul(put([1.0]))
    with pytest.raises(RuntimeError, match="forward first"):
        layer.backward(put([1.0, 1.0, 1.0]))
    with pytest.raises(ValueError, match=r"\(3,\).*\(2, 3\)"):
        layer.forward(put([1.0, 1.0, 1.0]))
    layer.forward(put([[1.0, 1.0]]))
    with pytest.raises(ValueError, match=r"\(1, 3\), got \(3,\)"):
        layer.backward(put([1.0, 1.0, 1.0]))
    if xp is not cbowkit.get_backend("numpy"):
        with pytest.raises(TypeError, match="different backends"):
            layer.forward(np.ones(2))


@given(hnp.arrays(np.uint8, hnp.array_shapes(min_dims=0, max_dims=2, max_side=9)))
def test_sparse_matmul_equals_dense(put, rng, ids):
    W = put(rng.normal(size=(300, 4)), np.float32)
    dense, sparse, dout = MatMul(W), MatMul(W), put(rng.normal(size=(*ids.shape, 4)), np.float32)
    expected = dense.forward(convert_one_hot(put(ids), 300))
    assert_close(sparse.forward(convert_one_hot(put(ids), 300, sparse=True)), expected)
    dense.backward(dout)
    for _ in range(2):
        assert sparse.backward(dout) is None
        assert_close(sparse.grads[0], dense.grads[0])


def test_softmax_takes_every_form_of_label(put, rng):
    x, ids = 50 * rng.standard_normal((4, 5), np.float32), np.array([0, 4, 4, 2])
    chances = np.exp(x.astype(float)) / np.exp(x.astype(float)).sum(axis=1, keepdims=True)
    for t in (put(ids), convert_one_hot(put(ids), 5), convert_one_hot(put(ids), 5, sparse=True)):
        layer = SoftmaxWithLoss()
        assert_close(layer.forward(put(x), t), -np.log(chances[range(4), ids]).mean())
        assert_close(layer.backward(), (chances - oracles.one_hot(ids, 5)) / 4)


@pytest.mark.parametrize("sparse", [False, True])
def test_cbow_gradients_match_finite_differences(put, rng, sparse):
    contexts, target = oracles.contexts_target(rng.integers(5, size=12), 2)
    weights = [rng.normal(size=(5, 3)), rng.normal(size=(3, 5))]

    def loss():
        scores = weights[0][contexts].mean(axis=1) @ weights[1]
        return np.mean(np.log(np.exp(scores).sum(axis=1)) - scores[range(len(target)), target])

    model = SimpleCBOW(5, 3, window_size=2)
    model.params[:] = [W.astype(np.float32) for W in weights]
    assert_close(
        model.forward(convert_one_hot(put(contexts), 5, sparse=sparse), put(target)), loss()
    )
    model.backward()
    for grad, W in zip(model.grads, weights, strict=True):
        assert_close(grad, oracles.finite_differences(loss, W))


def fit(model, optimizer, contexts, target, epochs):
    losses = []
    for _ in range(epochs):
        losses.append(float(model.forward(contexts, target)))
        model.backward()
        optimizer.update(model.params, model.grads)
    return np.array(losses)


@pytest.mark.parametrize("make", [lambda: Adam(0.05), lambda: SGD(1.0)])
def test_every_backend_learns_the_sentence_down_to_its_floor(put, make):
    reference, model = SimpleCBOW(7, 5), SimpleCBOW(7, 5)
    expected = fit(reference, make(), convert_one_hot(CONTEXTS, 7), TARGET, 300)
    inputs = (convert_one_hot(put(ids), 7, sparse=True) for ids in (CONTEXTS, TARGET))
    losses = fit(model, make(), *inputs, 300)
    assert_close(losses, expected, 1e-4)
    # "say _ and" is goodbye and "and _ say" is I, but a bag of words cannot tell them apart.
    assert 0 <= losses[-1] - math.log(2) / 3 < 0.005
    assert_beside(model.word_vecs, put([0.0]))


@pytest.mark.parametrize("make", [lambda: Adam(0.05), lambda: SGD(1.0)])
def test_a_trainer_that_copies_the_lists(put, make):
    expected = fit(SimpleCBOW(7, 5), make(), convert_one_hot(CONTEXTS, 7), TARGET, 9)
    model, optimizer, losses = SimpleCBOW(7, 5), make(), []
    for _ in expected:
        losses.append(float(model.forward(convert_one_hot(put(CONTEXTS), 7), put(TARGET))))
        model.backward()
        optimizer.update(model.params[:], list(model.grads))
    assert_close(losses, expected, 1e-4)


def test_layers_that_share_weights_both_see_an_update_through_a_copy(put):
    W = put(np.ones((2, 2)), np.float32)
    layers = MatMul(W), MatMul(W)
    SGD(0.25).update([W], [put(np.ones((2, 2)), np.float32)])
    for layer in layers:
        assert_equal(layer.forward([1, 0]), [0.75, 0.75])


def test_adam_matches_optax(rng):
    optax = pytest.importorskip("optax")
    params = [rng.standard_normal(4, np.float32)]
    expected, ours, theirs = params[0].copy(), Adam(0.1), optax.adam(0.1)
    state = theirs.init(expected)
    for grad in rng.standard_normal((9, 4), np.float32):
        ours.update(params, [grad])
        change, state = theirs.update(grad, state)
        expected = expected + change
    assert_close(params[0], expected, 1e-4)


def test_a_model_that_collects_its_arrays_once(xp, put):
    layer = MatMul(put(np.ones((2, 1)), np.float32))
    params, grads = list(layer.params), list(layer.grads)
    x = convert_one_hot(put([1, 1]), 2, sparse=True)
    layer.backward(layer.forward(x))
    if "jax" in xp.__name__:
        with pytest.raises(RuntimeError, match=r"layer\.params, layer\.grads"):
            SGD(0.25).update(params, grads)
    else:
        SGD(0.25).update(params, grads)
        assert_equal(layer.forward(x), [[0.5], [0.5]])


@pytest.mark.parametrize("kind", [SoftmaxWithLoss, cbowkit.SigmoidWithLoss])
def test_the_gradient_of_a_loss_is_one_number(kind):
    layer = kind()
    layer.forward(np.zeros((2, 2)), np.eye(2))
    with pytest.raises(ValueError, match="dout must be a single number"):
        layer.backward(np.ones(2))
