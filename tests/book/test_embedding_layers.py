"""The layers of chapter 4, beside plain loops and finite differences."""

import math

import numpy as np
import oracles
import pytest
from backends import assert_beside, assert_close, assert_equal

import cbowkit
from cbowkit import (
    CBOW,
    Embedding,
    EmbeddingDot,
    NegativeSamplingLoss,
    SigmoidWithLoss,
    UnigramSampler,
)

# One set of shapes serves most tests, since JAX compiles for each.
V, H, N = 7, 3, 6
CORPUS = np.array([0, 1, 2, 3, 4, 1, 5, 6], np.int32)
CONTEXTS, TARGET = cbowkit.create_contexts_target(CORPUS, 1)


def normal(rng, *shape):
    """Doubles that float32 holds exactly."""
    return rng.standard_normal(shape, np.float32).astype(float)


def assert_gradients(loss, pairs):
    for found, array in pairs:
        assert_close(found, oracles.finite_differences(loss, array))


def looped_loss(W, h, target, negatives):
    total = 0.0
    for vector, word, others in zip(h, target, negatives, strict=True):
        total += math.log1p(math.exp(-vector @ W[word]))
        total += sum(math.log1p(math.exp(vector @ W[other])) for other in others)
    return total / len(h)


@pytest.mark.parametrize("idx", [TARGET, CONTEXTS, np.int32(3), TARGET[:0]], ids=np.shape)
def test_embedding(put, rng, idx):
    W, dout = normal(rng, V, H), normal(rng, *idx.shape, H)
    layer = Embedding(put(W, np.float32))
    out = layer.forward(put(idx))
    assert_equal(out, W[idx])
    assert_equal(layer.idx, idx)
    for _ in range(2):  # the second overwrites the first
        assert layer.backward(put(dout, np.float32)) is None
        assert_gradients(lambda: (W[idx] * dout).sum(), [(layer.grads[0], W)])
    assert_beside(out, layer.params[0])


def test_ids_may_be_small_or_on_the_host(put, rng):
    W = normal(rng, V, H)
    layer = Embedding(put(W, np.float32))
    for idx in (TARGET.tolist(), TARGET.astype(np.uint64), put(TARGET, np.uint8)):
        assert_equal(layer.forward(idx), W[TARGET])


@pytest.mark.parametrize("idx", [TARGET, CONTEXTS], ids=np.shape)
def test_embedding_dot(put, rng, idx):
    W, h, dout = normal(rng, V, H), normal(rng, N, H), normal(rng, *idx.shape)

    def scores():
        return np.reshape([h[at[0]] @ W[idx[at]] for at in np.ndindex(idx.shape)], idx.shape)

    layer = EmbeddingDot(put(W, np.float32))
    assert_close(layer.forward(put(h, np.float32), put(idx)), scores())
    dh = layer.backward(put(dout, np.float32))
    assert_gradients(lambda: (scores() * dout).sum(), [(dh, h), (layer.grads[0], W)])
    assert layer.embed.params[0] is layer.params[0]


def test_sigmoid_with_loss(put, rng):
    x, t = normal(rng, N), np.array([1, 0, 0, 1, 0.25, 0])

    def loss():
        chances = [1 / (1 + math.exp(-score)) for score in x]
        pairs = zip(chances, t, strict=True)
        return -sum(a * math.log(y) + (1 - a) * math.log(1 - y) for y, a in pairs) / N

    layer = SigmoidWithLoss()
    assert_close(layer.forward(put(x, np.float32), put(t, np.float32)), loss())
    assert_close(layer.y, 1 / (1 + np.exp(-x)))
    assert_close(layer.loss, loss())
    assert_gradients(lambda: 3 * loss(), [(layer.backward(3), x)])
    assert layer.params == layer.grads == []


def test_sigmoid_with_loss_is_exact_far_from_zero(put):
    layer, x = SigmoidWithLoss(), put([1e4, -1e4, 30, 30, -30, 0], np.float32)
    assert_close(layer.forward(x, [0, 1, 1, 0, 0, 1]), (2e4 + 30 + math.log(2)) / N)
    assert_close(layer.backward(), np.array([1, -1, 0, 1, 0, -0.5]) / N)


def test_negative_sampling_loss(put, rng):
    W, h = normal(rng, V, H), normal(rng, N, H)
    layer = NegativeSamplingLoss(put(W, np.float32), put(CORPUS), 0.5, 5, seed=3)
    twin = UnigramSampler(CORPUS, 0.5, 5, seed=3)
    assert (layer.sample_size, layer.sampler.power, len(layer.params)) == (5, 0.5, 1)
    for _ in range(2):
        negatives = twin.get_negative_sample(TARGET)
        found = layer.forward(put(h, np.float32), put(TARGET))
        assert_close(found, looped_loss(W, h, TARGET, negatives))
    pairs = [(layer.backward(2), h), (layer.grads[0], W)]
    assert_gradients(lambda: 2 * looped_loss(W, h, TARGET, negatives), pairs)


def test_cbow(put, rng):
    W_in, W_out, negatives = normal(rng, V, H), normal(rng, V, H), rng.integers(V, size=(N, 5))

    def loss():
        h = [sum(W_in[word] for word in context) / 2 for context in CONTEXTS]
        return looped_loss(W_out, h, TARGET, negatives)

    model = CBOW(V, H, 1, CORPUS)
    model.params[:] = W_in.astype(np.float32), W_out.astype(np.float32)
    found = model.forward(put(CONTEXTS), put(TARGET), negatives=put(negatives, np.int32))
    assert_close(found, loss())
    assert model.backward() is None
    assert_gradients(loss, zip(model.grads, (W_in, W_out), strict=True))
    assert model.word_vecs is model.params[0] is model.in_layers[0].params[0]
    assert model.params[1] is model.ns_loss.params[0]
    for result in (model.word_vecs, *model.grads):
        assert_beside(result, put([0.0]))


def test_doubles_stay_doubles(rng):
    model = CBOW(V, H, 1, CORPUS, dtype=np.float64)
    model.params[:] = rng.normal(size=(2, V, H))
    negatives = model.ns_loss.sampler.get_negative_sample(TARGET)

    def loss():
        return model.forward(CONTEXTS, TARGET, negatives=negatives)

    assert loss().dtype == np.float64
    model.backward()
    for grad, W in zip(model.grads, model.params, strict=True):
        assert_close(grad, oracles.finite_differences(loss, W), 1e-8)


@pytest.fixture
def dtypes(request, xp):
    """float32, and the narrower floats that the backend has. The host's stand-in GPU has none."""
    halves = () if request.config.getoption("backend") == "hostcuda" else ("float16", "bfloat16")
    return [getattr(xp, name) for name in ("float32", *halves) if hasattr(xp, name)]


def test_half_precision_adds_in_float32(xp, put, dtypes):
    count = 4096  # past which float16 cannot count in ones, nor bfloat16 past 256
    ids, ones = put(np.zeros(count), np.int32), put(np.ones((count, 2)), np.float32)
    for dtype in dtypes:
        W, h = xp.astype(ones[:2, :], dtype), xp.astype(ones, dtype)
        embed, dot, sigmoid = Embedding(W), EmbeddingDot(W), SigmoidWithLoss()
        embed.backward(embed.forward(ids))
        scores = dot.forward(h, ids)
        dh = dot.backward(h[:, 0])
        for grad in embed.grads + dot.grads:
            assert_equal(xp.astype(grad, xp.float32), [[count, count], [0, 0]])
        assert_close(sigmoid.forward(scores * 16, ids), 32.0)  # whose sum float16 cannot hold
        for result in (*embed.grads, *dot.grads, scores, dh, sigmoid.backward()):
            assert result.dtype == dtype


def test_cbow_in_half_precision_rounds_only_its_gradients(xp, rng, dtypes):
    weights = rng.integers(-8, 8, (2, V, H)) / 8
    reference = CBOW(V, H, 1, CORPUS)
    reference.params[:] = weights.astype(np.float32)
    expected = reference.forward(CONTEXTS, TARGET)
    reference.backward()
    for dtype in dtypes:
        model = CBOW(V, H, 1, CORPUS, backend=xp, dtype=dtype)
        model.params[:] = [xp.asarray(W.tolist(), dtype=dtype) for W in weights]
        assert_close(model.forward(CONTEXTS, TARGET), expected)
        model.backward()
        for grad, exact in zip(model.grads, reference.grads, strict=True):
            assert grad.dtype == dtype
            assert_close(xp.astype(grad, xp.float32), exact, max(float(xp.finfo(dtype).eps), 1e-5))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda W: Embedding(W[0, ...]), ValueError, "matrix"),
        (lambda W: Embedding([[1]]), TypeError, "floating"),
        (lambda W: Embedding(W).forward([-1]), ValueError, "idx holds the id -1"),
        (lambda W: Embedding(W).forward([2**32]), ValueError, "allows 0 to 6"),
        (lambda W: Embedding(W).forward([1.0]), TypeError, "integer ids"),
        (lambda W: Embedding(W).backward(W), RuntimeError, "Embedding.backward needs"),
        (lambda W: EmbeddingDot(W).forward(W, TARGET), ValueError, r"\(6, 3\).*\(7, 3\)"),
        (lambda W: EmbeddingDot(W).forward(W, 0), ValueError, r"\(N,\) or \(N, M\)"),
        (lambda W: EmbeddingDot(W).forward([["a"]], [0]), TypeError, "h must hold real"),
        (lambda W: EmbeddingDot(W).backward(W), RuntimeError, "EmbeddingDot.backward needs"),
        (lambda W: SigmoidWithLoss().forward(W, [1] * V), ValueError, r"\(7, 3\).*\(7,\)"),
        (lambda W: SigmoidWithLoss().forward([0.0], [-1]), ValueError, "from 0 to 1"),
        (lambda W: SigmoidWithLoss().forward([], []), ValueError, "scores"),
        (lambda W: SigmoidWithLoss().backward(), RuntimeError, "forward first"),
        (lambda W: NegativeSamplingLoss(W, range(8)), ValueError, "corpus holds the id 7"),
        (lambda W: NegativeSamplingLoss(W, CORPUS).forward(W, []), ValueError, "one or more"),
        (lambda W: NegativeSamplingLoss(W, CORPUS).backward(), RuntimeError, "Loss.backward"),
    ],
)
def test_layer_errors(put, call, error, message):
    with pytest.raises(error, match=message):
        call(put(np.ones((V, H)), np.float32))


def test_a_gradient_must_fit_the_output(xp, put):
    W, h = put(np.ones((V, H)), np.float32), put(np.ones((N, H)), np.float32)
    embed, dot = Embedding(W), EmbeddingDot(W)
    embed.forward(TARGET), dot.forward(h, TARGET)
    for layer in (embed, dot):
        with pytest.raises(ValueError, match=r"dout must have the shape \(6,.*got \(7, 3\)"):
            layer.backward(W)
    if xp is not cbowkit.get_backend("numpy"):
        with pytest.raises(TypeError, match="different backends"):
            dot.forward(np.ones((N, H)), TARGET)


def test_cbow_errors():
    model = CBOW(V, H, 1, CORPUS)
    with pytest.raises(RuntimeError, match=r"CBOW\.backward needs"):
        model.backward()
    for contexts in (cbowkit.convert_one_hot(CONTEXTS, V), CONTEXTS[1:], CONTEXTS[:, :1]):
        with pytest.raises(ValueError, match=r"\(N, 2\) and \(N,\) for window_size=1"):
            model.forward(contexts, TARGET)
    with pytest.raises(TypeError, match="ids, not one-hot"):
        model.forward(cbowkit.convert_one_hot(CONTEXTS, V, sparse=True), TARGET)
    with pytest.raises(ValueError, match="contexts holds the id 7"):
        model.forward(CONTEXTS + 1, TARGET)
    with pytest.raises(ValueError, match="target holds the id 7"):
        model.forward(CONTEXTS, TARGET + 2)
    with pytest.raises(ValueError, match="negatives holds the id 7"):
        model.forward(CONTEXTS, TARGET, negatives=CONTEXTS + 1)
    with pytest.raises(ValueError, match=r"\(6, K\)"):
        model.forward(CONTEXTS, TARGET, negatives=TARGET)
    for dtype in (np.int32, "bfloat17"):
        with pytest.raises(TypeError, match="floating-point type"):
            CBOW(V, H, 1, CORPUS, dtype=dtype)


@pytest.mark.jax
def test_cbow_under_jax_transforms():
    import jax

    model, twin = (CBOW(V, H, 1, CORPUS, backend="jax") for _ in range(2))
    for _ in range(2):  # each call draws anew, though grad works on a copy of the model
        found = jax.grad(lambda model: model.forward(CONTEXTS, TARGET))(model)
        twin.forward(CONTEXTS, TARGET), twin.backward()
        for grad, expected in zip(found.params, twin.grads, strict=True):
            assert_close(grad, expected)

    def loss(model, negatives=None):
        return model.forward(CONTEXTS, TARGET, negatives=negatives)

    negatives = model.ns_loss.sampler.get_negative_sample(TARGET)
    assert_close(jax.jit(loss)(model, negatives), loss(model, negatives))
    with pytest.raises(RuntimeError, match="negatives="):
        jax.jit(loss)(model)
    with pytest.raises(RuntimeError, match="freeze the weights of this CBOW"):
        jax.jit(lambda negatives: loss(model, negatives))(negatives)
