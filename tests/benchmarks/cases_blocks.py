"""Preprocessing, counting and batches on one backend."""

import random

import numpy as np
import oracles
from measuring import compare

import cbowkit
from cbowkit import functional as F

RNG = np.random.default_rng(0)


def random_ids(size, *shape):
    return (size ** RNG.random(shape)).astype(np.int32) - 1  # by Zipf's law


def copier(xp, array):
    return lambda: xp.asarray(array, copy=True)


def contexts(xp, count, loop):
    host = random_ids(10_000, count)
    ids = xp.asarray(host)
    peers = {"copy of the result": copier(xp, cbowkit.create_contexts_target(ids, 5)[0])}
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
        else ("copy of the result", copier(xp, cbowkit.convert_one_hot(ids, size)))
    )
    compare(
        "convert_one_hot",
        f"{count:,} x {size:,}",
        lambda: cbowkit.convert_one_hot(ids, size),
        *peer,
    )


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


def shards(xp, count):
    corpus = cbowkit.Corpus(random_ids(10_000, count // 20, 20))

    def stream(shard=(0, 1)):
        return cbowkit.batches(corpus, sample=1e-3, shard=shard, backend=xp)

    size, whole = f"{count:,} tokens", ("all batches", lambda: last(stream()))
    for n in (2, 8):
        compare(f"batches, one shard of {n}", size, lambda n=n: last(stream((1, n))), *whole)
    compare("len(batches)", size, lambda: len(stream()), *whole)


def torch_loss(xp, batch_size, size=10_000, width=100):
    """`F.loss` and autograd, beside the same loss written in PyTorch's own layers."""
    from torch.nn.functional import embedding, logsigmoid

    ids = random_ids(size, 4 * batch_size)
    batch = next(cbowkit.batches(ids, batch_size=batch_size, sample=0, backend=xp))
    weights = F.Weights(*(table.requires_grad_() for table in F.init(size, width, backend=xp)))

    def by_hand():
        inside = batch.context_mask[..., None]
        h = (embedding(batch.contexts, weights.input) * inside).sum(1) / inside.sum(1).clamp(min=1)
        positive = logsigmoid((embedding(batch.target, weights.output) * h).sum(1))
        negative = logsigmoid(-(embedding(batch.negatives, weights.output) * h[:, None]).sum(2))
        (-((positive + negative.sum(1)) * batch.mask).sum() / batch.mask.sum()).backward()

    compare(
        "F.loss and backward",
        f"{batch_size:,} examples",
        lambda: F.loss(weights, batch).backward(),
        "torch.nn.functional",
        by_hand,
    )


def on_cpu(xp):
    loop = "numpy" in xp.__name__ and "jax" not in xp.__name__
    for count in (1000, 10**6):
        contexts(xp, count, loop)
    for count, size in ((1000, 50), (100_000, 50), (10_000, 10_000)):
        one_hot(xp, count, size, True)
    for count, size in ((10_000, 100), (10**6, 1000)):
        counting(xp, count, size)
    for count in (20_000, 10**6):
        batches(xp, count)
        shards(xp, count)
    for batch_size in (128, 4096) if "torch" in xp.__name__ else ():
        torch_loss(xp, batch_size)


def on_gpu(xp):
    contexts(xp, 10**8, False)
    one_hot(xp, 10**6, 1000, False)
    batches(xp, 10**7, 32768, False)
