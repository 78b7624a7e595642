"""JAX's strict promotion, explicit mesh axes and `shard_map`, against NumPy."""

from pathlib import Path

import numpy as np
import oracles
import pytest
from backends import assert_close

import cbowkit
from cbowkit import functional as F

jax = pytest.importorskip("jax")
pytestmark = [pytest.mark.jax, pytest.mark.usefixtures("xp")]
RNG = np.random.default_rng(0)
IDS = RNG.integers(12, size=(8, 6), dtype=np.int32)
TABLE, DOUT = (RNG.standard_normal(shape, np.float32) for shape in [(12, 8), (8, 6, 8)])
BATCH = next(cbowkit.batches(oracles.zipf_sentences(9, 12), batch_size=16, backend="numpy"))
PATHS = F.huffman_paths(np.arange(1, 13))


def blocks(examples, table):
    """What the blocks give, where `examples` and `table` place each kind of array."""
    results, ids = [], examples(IDS)
    for sparse in (False, True):
        layer = cbowkit.MatMul(table(TABLE))
        results.append(layer.forward(cbowkit.convert_one_hot(ids, 12, sparse=sparse)))
        layer.backward(examples(DOUT))
        cbowkit.Adam().update(layer.params, layer.grads)
        results += layer.params + layer.grads
    contexts, target = cbowkit.create_contexts_target(examples(IDS.ravel()[:-2]), 1)
    model = cbowkit.SimpleCBOW(12, 4)
    x = cbowkit.convert_one_hot(examples(cbowkit.to_numpy(contexts)), 12, sparse=True)
    results.append(model.forward(x, examples(cbowkit.to_numpy(target))))
    model.backward()
    counts = cbowkit.create_co_matrix(ids, 12)
    parts = x[:, 0].ids, x[np.array([3, 1])].ids
    return [*results, *model.grads, contexts, *parts, cbowkit.ppmi(counts)]


def functional(examples, table):
    weights, batch = F.Weights(table(TABLE), table(-TABLE)), F.Batch(*map(examples, BATCH))
    results = [F.loss(weights, batch), *F.gradient(weights, batch)]
    tree = batch._replace(negatives=examples(BATCH.negatives[:, :0]))
    weights, loss = F.step(weights, tree, 0.1, 0.1, skipgram=True, paths=PATHS)
    weights, losses = F.steps(weights, F.stack([batch, batch]), 0.1)
    return [*results, loss, losses, *weights, F.word_vectors(weights, paths=PATHS)]


def queries(examples, table):
    vectors = cbowkit.Vectors(range(12), table(TABLE))
    found = [
        vectors.most_similar([1, 2], [3], topn=3),
        vectors.most_similar_cosmul([1, 2], [3], topn=3, among=[4, 6, 7, 9]),
        *vectors.most_similar_batch([1, 2], topn=3),
    ]
    return [np.array(found), vectors[[3, 1]], vectors[5], vectors.mean_vector([1, 2])]


def sampling(examples, table):
    return list(next(cbowkit.batches(examples(IDS), batch_size=16)))


USES = blocks, functional, queries, sampling


def check(use, examples, table):
    for found, expected in zip(use(examples, table), use(np.array, np.array), strict=True):
        assert_close(*(cbowkit.to_numpy(x).astype(float) for x in (found, expected)))


@pytest.mark.once
@pytest.mark.parametrize("use", USES)
def test_strict_promotion(put, use):
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        check(use, put, put)


def check_on_a_mesh():
    """Run by the next test, in a process with four devices."""
    mesh = jax.make_mesh((2, 2), ("data", "model"))

    def split(*axes):
        return lambda x: jax.device_put(x, jax.NamedSharding(mesh, jax.P(*axes)))

    check(blocks, split("data"), split(None, "model"))
    check(sampling, split("data"), None)
    weights, batch = F.Weights(TABLE, -TABLE), F.Batch(*map(split("data"), BATCH))
    with jax.set_mesh(mesh):
        check(functional, split("data"), split("model"))
        check(queries, None, split("model", "data"))
        found = jax.grad(F.loss)(split()(weights), batch)
        assert_close(found.input, F.gradient(weights, BATCH).input)
        options = {"vector_size": 8, "batch_size": 16, "epochs": 1}
        model = cbowkit.train(oracles.zipf_sentences(9), devices=mesh, **options)
        trained = model.vectors.matrix
    expected = cbowkit.train(
        oracles.zipf_sentences(9), backend="numpy", engine="portable", **options
    )
    assert_close(trained, expected.vectors.matrix, 1e-4)

    def three_steps(weights, batch):
        weights, _ = F.steps(weights, F.stack([batch, batch]), 0.1)
        return F.step(weights, batch, 0.1)[0].input

    specs = {"in_specs": (jax.P(), jax.P("data")), "out_specs": jax.P("data")}
    found = jax.jit(jax.shard_map(three_steps, mesh=mesh, **specs))(split()(weights), batch)
    halves = (F.Batch(*(field[at : at + 8] for field in BATCH)) for at in (0, 8))
    assert_close(found, np.vstack([three_steps(F.Weights(+TABLE, -TABLE), h) for h in halves]))


def test_explicit_axes_and_shard_map(python):
    here = Path(__file__).parent
    code = f"""
import sys
sys.path += [{str(here)!r}, {str(here.parent)!r}]
import {Path(__file__).stem} as module
module.check_on_a_mesh()
print(module.jax.device_count())"""
    assert python(code, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="4").strip() == "4"
