"""The blocks, layers and functional step on one backend."""

import random

import numpy as np
import oracles
from measuring import compare

import cbowkit
from cbowkit import functional as F
from cbowkit.backend.operations import matmul

RNG = np.random.default_rng(0)


def random_ids(size, *shape):
    return (size ** RNG.random(shape)).astype(np.int32) - 1  # by Zipf's law


def contexts(xp, count, loop):
    host = random_ids(10_000, count)
    ids = xp.asarray(host)
    peers = {"copy of the result": cbowkit.create_contexts_target(ids, 5)[0].copy}
    if loop:
        peers["loop"] = lambda: oracles.contexts_target(host, 5)
    for peer in peers.items():
        compare(
            "create_contexts_target",
            f"{count:,} ids",
            lambda: cbowkit.create_contexts_target(ids, 5),
            *peer,
        )


def one_hot(xp, count, size, loop):
    host = random_ids(size, count // 2, 2)
    ids = xp.asarray(host)
    peer = (
        ("loop", lambda: oracles.one_hot(host, size))
        if loop
        else ("copy of the result", cbowkit.convert_one_hot(ids, size).copy)
    )
    compare(
        "convert_one_hot",
        f"{count:,} x {size:,}",
        lambda: cbowkit.convert_one_hot(ids, size),
        *peer,
    )


def both_ways(layer, x, dout):
    return layer.forward(x), layer.backward(dout), layer.grads[0]


def dense_layer(xp, size):
    W, x, dout = (xp.asarray(RNG.standard_normal((size, size), np.float32)) for _ in range(3))
    layer, bare = cbowkit.MatMul(W), lambda: (matmul(x, W), matmul(dout, W.T), matmul(x.T, dout))
    compare(
        "MatMul", f"{size:,} x {size:,}", lambda: both_ways(layer, x, dout), "three products", bare
    )


def sparse_layer(xp, size):
    layer = cbowkit.MatMul(xp.asarray(RNG.standard_normal((size, 100), np.float32)))
    ids, dout = xp.asarray(random_ids(size, 1000)), xp.ones((1000, 100), dtype=xp.float32)
    dense, sparse = (cbowkit.convert_one_hot(ids, size, sparse=s) for s in (False, True))
    name = f"1,000 x {size:,}"
    compare(
        "MatMul, sparse",
        name,
        lambda: both_ways(layer, sparse, dout),
        "dense",
        lambda: both_ways(layer, dense, dout),
    )
    model, adam = cbowkit.SimpleCBOW(size, 100), cbowkit.Adam()
    pairs, target = cbowkit.create_contexts_target(ids)

    def step(sparse):
        model.forward(cbowkit.convert_one_hot(pairs, size, sparse=sparse), target)
        model.backward()
        adam.update(model.params, model.grads)
        return model.params

    compare("SimpleCBOW and Adam, sparse", name, lambda: step(True), "dense", lambda: step(False))


def counting(xp, count, size):
    host = random_ids(size, count)
    ids, counts = xp.asarray(host), cbowkit.create_co_matrix(host, size, 2)
    placed = xp.asarray(counts)
    compare(
        "create_co_matrix",
        f"{count:,} ids, {size:,} words",
        lambda: cbowkit.create_co_matrix(ids, size, 2),
        "loop",
        lambda: oracles.co_matrix(host, size, 2),
    )
    compare(
        "ppmi",
        f"{size:,} words",
        lambda: cbowkit.ppmi(placed),
        "loop",
        lambda: oracles.ppmi(counts),
    )


def plain_batches(sentences, counts, sample=1e-3, window=5, negative=5, size=1024):
    ratios = sample * counts.sum() / np.maximum(counts, 1)
    chances, cumulative = (ratios**0.5 + ratios).tolist(), np.cumsum(counts**0.75).tolist()
    words, batch = range(len(counts)), []
    for sentence in sentences:
        kept = [word for word in sentence if random.random() < chances[word]]
        for i, word in enumerate(kept):
            radius = random.randint(1, window)
            places = [j for j in range(i - window, i + window + 1) if j != i]
            mask = [abs(j - i) <= radius and 0 <= j < len(kept) for j in places]
            around = [kept[j] if inside else 0 for j, inside in zip(places, mask, strict=True)]
            batch.append(
                (around, mask, word, random.choices(words, cum_weights=cumulative, k=negative))
            )
            if len(batch) == size:
                yield [np.array(field) for field in zip(*batch, strict=True)]
                batch = []
    yield [np.array(field) for field in zip(*batch, strict=True)]


def last(items):
    for item in items:
        kept = item
    return kept


def batches(xp, count, batch_size=1024, loop=True):
    ids = random_ids(10_000, count // 20, 20)
    corpus, sentences, counts = (
        cbowkit.Corpus(ids),
        ids.tolist() if loop else [],
        np.bincount(ids.ravel()),
    )
    peer = ("generator", lambda: last(plain_batches(sentences, counts))) if loop else ()
    options = {"sample": 1e-3, "batch_size": batch_size, "backend": xp}
    compare("batches", f"{count:,} tokens", lambda: last(cbowkit.batches(corpus, **options)), *peer)


def steps(xp, size, batch_size=1024):
    state = [F.init(size, 100, backend=xp)]
    stream = cbowkit.batches(
        random_ids(size, 9 * batch_size), batch_size=batch_size, sample=0, backend=xp
    )
    some = [next(stream) for _ in range(8)]

    def run(function, batch):
        state[0], loss = function(state[0], batch, 0.025)
        return loss

    stacked, name = F.stack(some), f"{batch_size:,} targets, {size:,} words"
    compare("functional.step", name, lambda: run(F.step, some[0]))
    compare("functional.steps, 8", name, lambda: run(F.steps, stacked))


def on_cpu(xp):
    loop = "numpy" in xp.__name__ and "jax" not in xp.__name__
    for count in (1000, 10**6):
        contexts(xp, count, loop)
    for count, size in ((1000, 50), (100_000, 50), (10_000, 10_000)):
        one_hot(xp, count, size, True)
    for size in (64, 1024):
        dense_layer(xp, size)
    for size in (500, 10_000):
        sparse_layer(xp, size)
    for count, size in ((10_000, 100), (10**6, 1000)):
        counting(xp, count, size)
    for count in (20_000, 10**6):
        batches(xp, count)
    for size in (10_000, 10**6):
        steps(xp, size)


def on_gpu(xp):
    contexts(xp, 10**8, False)
    one_hot(xp, 10**6, 1000, False)
    for size in (1024, 4096):
        dense_layer(xp, size)
    batches(xp, 10**7, 32768, False)
    for size in (10_000, 10**6):
        steps(xp, size, 32768)
