"""What is particular to CuPy, on a GPU or on the host-memory device."""

import numpy as np
import oracles
import pytest
from backends import assert_close, assert_cupy_trains_as_numpy, assert_equal

import cbowkit

pytestmark = pytest.mark.cupy


def test_the_gpu_is_picked_by_itself(xp):
    assert cbowkit.get_backend() is xp
    assert isinstance(cbowkit.train(oracles.two_topics()).vectors.matrix, xp.ndarray)


@pytest.mark.parametrize("size", [None, 37], ids=["default", "not_in_fours"])
def test_the_graph_gives_the_reference(size):
    assert_cupy_trains_as_numpy(vector_size=size)


QUERIES = {
    "most_similar": lambda vectors: vectors.most_similar([1, 2], 3),
    "restricted": lambda vectors: vectors.most_similar(1, restrict_vocab=len(vectors) - 1),
    "cosmul": lambda vectors: vectors.most_similar_cosmul([1, 2], 3),
    "batch": lambda vectors: vectors.most_similar_batch([1, 2], 1),
    "doesnt_match": lambda vectors: vectors.doesnt_match([1, 2, 3]),
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("query", QUERIES)
def test_a_query_does_not_copy_the_matrix(rng, query, order):
    import cupy

    matrix = cupy.asarray(rng.standard_normal((2005, 100), np.float32), order=order)
    vectors, pool = cbowkit.Vectors(range(len(matrix)), matrix), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        QUERIES[query](vectors)
    assert 0 < pool.total_bytes() < matrix.nbytes / 4  # a pool keeps all that it has taken


def test_the_cupy_behaviour_that_the_design_rests_on(xp, put):
    import array_api_extra as xpx
    import cupy

    row, repeats = put([1, 2, 3], np.float32), put([0, 0, 0])
    assert_equal(xpx.at(xp.zeros(1), repeats).add(1), [1])
    assert_equal(row[put([3, -1])], [1, 3])
    cupy.add.at(row, repeats, 1)
    row[put([4])] = 9
    assert_equal(row, [4, 9, 3])
    assert (put([1], np.int32) @ put([1], np.float32)).dtype == np.float64
    assert not hasattr(cupy, "scatter_add")
    with pytest.raises(TypeError):
        cupy.subtract.at(row, repeats, 1)


def test_the_blocks_fetch_only_their_id_checks(put, monkeypatch):
    import cupy

    fetched, ids = [], put(np.arange(50) % 7)
    layer, model = cbowkit.MatMul(put(np.ones((7, 3)))), cbowkit.SimpleCBOW(7, 3, backend="cupy")
    monkeypatch.setattr("cbowkit.checks.to_numpy", lambda x: fetched.append(x.size) or x.get())
    contexts, target = cbowkit.create_contexts_target(ids)
    dense, sparse = (cbowkit.convert_one_hot(contexts, 7, sparse=s) for s in (False, True))
    target = cbowkit.convert_one_hot(target, 7, sparse=True)
    assert fetched == [1, 2, 2, 2]

    # Any sync or copy to the host is an error while a stream is being captured.
    monkeypatch.setattr("cbowkit.book.preprocessing.check_range", lambda *_: None)

    def blocks():
        cbowkit.convert_one_hot(cbowkit.create_contexts_target(ids)[0], 7)
        layer.backward(layer.forward(sparse))
        return layer.grads[0]

    from cbowkit.engines.cuda.graph import Replay

    replay = Replay(blocks)
    assert_equal(replay().copy(), replay())
    assert_close(model.forward(dense, target), model.forward(sparse, target))
    assert layer.grads[0].device == cupy.cuda.Device()


def test_a_corpus_that_does_not_fit_streams_in_chunks(monkeypatch):
    monkeypatch.setattr("cbowkit.sampling.plan.PIECE", 64)
    resident = cbowkit.train(oracles.zipf_sentences(), epochs=2)
    monkeypatch.setattr("cbowkit.backend.cupy.CupyBackend.capacity", lambda *_: 0)
    assert_close(
        cbowkit.train(oracles.zipf_sentences(), epochs=2).vectors.matrix,
        resident.vectors.matrix,
        1e-4,
    )


def test_cupy_and_jax_in_one_process():
    pytest.importorskip("jax")
    first, second, third = (
        cbowkit.train(oracles.zipf_sentences(), epochs=1, backend=name).vectors.matrix
        for name in ("cupy", "jax", "cupy")
    )
    assert_close(second, first, 1e-4)
    assert_close(third, first, 1e-4)


def test_arrays_stay_on_a_gpu_that_is_not_current():
    import cupy

    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    with cupy.cuda.Device(1):
        ids, W = cupy.arange(70) % 7, cupy.ones((7, 3))
    out = cbowkit.MatMul(W).forward(
        cbowkit.convert_one_hot(cbowkit.create_contexts_target(ids)[0], 7)
    )
    assert out.device.id == cbowkit.train(ids).vectors.matrix.device.id == 1
