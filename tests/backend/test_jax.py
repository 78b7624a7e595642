import numpy as np
import oracles
import pytest
from backends import assert_close, assert_equal

import cbowkit
from cbowkit import MatMul, convert_one_hot, create_contexts_target
from cbowkit import functional as F
from cbowkit.engines import plain

jax = pytest.importorskip("jax")
pytestmark = [pytest.mark.jax, pytest.mark.usefixtures("xp")]


@pytest.fixture
def W(put, rng):
    return put(rng.normal(size=(7, 3)), np.float32)


@pytest.fixture
def compiles():
    """The programs compiled during the test."""
    seen = []

    def listen(event, duration, **details):
        if event.endswith("backend_compile_duration"):
            seen.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_blocks_under_jit_vmap_and_grad(put, rng, W, sparse):
    ids = rng.integers(7, size=(4, 9))

    def total(layer, corpus):
        contexts, _ = create_contexts_target(corpus, 2)
        return layer.forward(convert_one_hot(contexts, 7, sparse=sparse)).sum()

    found = jax.jit(jax.vmap(jax.grad(total), (None, 0)))(MatMul(W), put(ids))
    counts = [np.bincount(oracles.contexts_target(row, 2)[0].ravel(), minlength=7) for row in ids]
    assert_close(found.params[0], np.repeat(np.array(counts)[..., None], 3, axis=-1))


def test_a_closed_over_array_under_jit(put):
    ids = put([0, 1, 2])
    assert_equal(jax.jit(lambda: convert_one_hot(create_contexts_target(ids)[1], 3))(), [[0, 1, 0]])


def test_backward_equals_vjp_and_survives_jit(put, rng, W):
    x, dout = (put(rng.normal(size=(2, 5, n)), np.float32) for n in (7, 3))
    dW, dx = jax.vjp(lambda W, x: MatMul(W).forward(x), W, x)[1](dout)

    @jax.jit
    def both(layer, x, dout):
        layer.forward(x)
        return layer, layer.backward(dout)

    layer, found = both(MatMul(W), x, dout)
    assert_close(found, dx)
    assert_close(layer.grads[0], dW)


def test_jit_never_freezes_a_layer_or_loses_an_update(put, W):
    layer, x = MatMul(W), put(np.eye(7), np.float32)
    assert_close(jax.vmap(layer.forward)(x), W)
    assert_close(jax.jit(lambda x: MatMul(W).forward(x))(x), W)
    layer.backward(layer.forward(x))
    for captured in (layer.forward, lambda x: layer.backward(x[:, :3])):
        with pytest.raises(RuntimeError, match=r"jax\.jit\(lambda layer, x"):
            jax.jit(captured)(x)
    with pytest.raises(RuntimeError, match=r"jax\.tree\.map"):
        jax.jit(lambda layer: cbowkit.SGD().update(layer.params, layer.grads))(layer)
    with pytest.raises(RuntimeError, match="inside the one function"):
        jax.jit(lambda layer, dout: layer.backward(dout))(layer, W)


def test_a_bad_id_under_jit_is_no_word(put, W):
    ids = put([-1, 7, 2], np.int32)
    for sparse in (False, True):
        embed = jax.jit(
            lambda ids, sparse=sparse: MatMul(W).forward(convert_one_hot(ids, 7, sparse=sparse))
        )
        assert_close(embed(ids), np.r_[np.zeros((2, 3)), W[2:3]])
    batch = next(cbowkit.batches(put([0, 1, 2]), batch_size=3))
    assert np.isnan(jax.jit(F.loss)(F.Weights(W, W), batch._replace(target=ids)))


@pytest.mark.parametrize("field", ["contexts", "target", "negatives"])
@pytest.mark.parametrize("masked", [False, True])
def test_a_bad_id_under_jit_leaves_the_good_rows_good(put, W, field, masked):
    batch = next(cbowkit.batches(put([0, 1, 2, 3, 4, 5]), batch_size=6, sample=0))
    without = batch._replace(mask=batch.mask.at[2].set(False))
    bad = (without if masked else batch)._replace(**{field: getattr(batch, field).at[2].set(99)})

    @jax.jit
    def results(weights, batch):
        changed, loss = F.step(weights, batch, 0.1, 0.1)
        return loss, *changed, *F.gradient(weights, batch), *jax.grad(F.loss)(weights, batch)

    (loss, *found), (_, *expected) = (results(F.Weights(W, -W), one) for one in (bad, without))
    assert np.isnan(loss) != masked
    for one, other in zip(found, expected, strict=True):
        assert_close(one, other)


def test_the_models_gradients_equal_jax_grad(put):
    contexts, target = create_contexts_target(put([0, 1, 2, 3, 4, 1, 5, 6]))
    model, x = cbowkit.SimpleCBOW(7, 5, backend="jax"), convert_one_hot(contexts, 7, sparse=True)
    expected = jax.jit(jax.grad(lambda model, x: model.forward(x, target)))(model, x)
    model.forward(x, target)
    model.backward()
    for found, grad in zip(model.grads, expected.params, strict=True):
        assert_close(found, grad)


def test_jax_grad_is_right_where_the_scores_are_zero(put, rng, W):
    batch = next(cbowkit.batches(put(rng.integers(7, size=50)), batch_size=64))
    weights = F.Weights(W, W * 0)
    expected = jax.jit(jax.grad(F.loss))(weights, batch)
    for found, grad in zip(F.gradient(weights, batch), expected, strict=True):
        assert_close(found, grad)


@pytest.mark.parametrize("dtype", ["int32", "bfloat16"])
def test_a_large_one_hot_is_an_ordinary_jax_array(xp, dtype):
    ids = xp.arange(3000) * 7 % 2900
    found = cbowkit.convert_one_hot(ids, 2900, dtype=dtype)
    assert (found.dtype, found.sharding, found.committed) == (dtype, ids.sharding, False)
    assert xp.array_equal(found, jax.nn.one_hot(ids, 2900))
    assert jax.jit(lambda x: x + x, donate_argnums=0)(found).astype(float).sum() == 6000


def test_a_step_donates_its_tables_and_never_copies_them():
    weights = F.init(100_000, 64, backend="jax")
    batches = list(cbowkit.batches(oracles.zipf_sentences(9), batch_size=16, backend="jax"))
    for step, batch in ((F.step, batches[0]), (F.steps, F.stack(batches[:2]))):
        program = jax.jit(step, donate_argnums=0).lower(weights, batch, 0.1).compile()
        assert program.memory_analysis().temp_size_in_bytes < weights.input.nbytes / 2
    F.step(weights, batches[0], 0.1)
    assert weights.input.is_deleted()


def test_the_engine_never_copies_its_tables(monkeypatch, kind):
    real, sizes = plain.train_batches, []

    def spy(*arguments):
        program = (
            jax.jit(real, static_argnums=(6, 7, 8), donate_argnums=0).lower(*arguments).compile()
        )
        sizes.append(program.memory_analysis().temp_size_in_bytes / arguments[0].input.nbytes)
        return real(*arguments)

    monkeypatch.setattr(plain, "train_batches", spy)
    start = cbowkit.Vectors(range(50_000), np.ones((50_000, 128)) / 16)
    options = {"batch_size": 64, "epochs": 1, "engine": "portable", "backend": "jax"}
    cbowkit.train(oracles.zipf_sentences(9), start=start, **options | kind)
    assert max(sizes) < 0.5


def test_nothing_recompiles_between_batches_chunks_or_epochs(compiles, monkeypatch):
    monkeypatch.setattr("cbowkit.sampling.plan.PIECE", 64)
    weights = F.init(50, 8, backend="jax")
    for i, batch in enumerate(
        cbowkit.batches(oracles.zipf_sentences(), batch_size=32, epochs=2, backend="jax")
    ):
        weights, _ = F.step(weights, batch, 0.05 / (i + 1))
        if i == 0:
            assert compiles
            compiles.clear()
    assert compiles == []

    def forget(epoch, *_):
        if epoch == 1:
            compiles.clear()

    cbowkit.train(oracles.zipf_sentences(), backend="jax", engine="portable", callback=forget)
    assert compiles == []
