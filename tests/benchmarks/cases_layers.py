"""The layers and optimizers beside the bare arithmetic, and the functional step beside its rows."""

import functools
import warnings

import numpy as np
from cases_blocks import RNG, random_ids
from measuring import compare

import cbowkit
from cbowkit import functional as F
from cbowkit.backend import matmul

warnings.filterwarnings("ignore", "the weights of this")  # which these cases never update


def floats(xp, *shape):
    return xp.asarray(RNG.standard_normal(shape, np.float32))


def both_ways(layer, x, dout):
    return layer.forward(x), layer.backward(dout), layer.grads[0]


def dense_layer(xp, size):
    W, x, dout = (floats(xp, size, size) for _ in range(3))
    layer, bare = cbowkit.MatMul(W), lambda: (matmul(x, W), matmul(dout, W.T), matmul(x.T, dout))
    compare(
        "MatMul", f"{size:,} x {size:,}", lambda: both_ways(layer, x, dout), "three products", bare
    )


def sparse_layer(xp, size):
    layer = cbowkit.MatMul(floats(xp, size, 100))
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


def softmax(xp, size):
    x, t, layer = (
        floats(xp, size, size),
        xp.asarray(random_ids(size, size)),
        cbowkit.SoftmaxWithLoss(),
    )

    def bare():
        y = xp.exp(x - xp.max(x, axis=1, keepdims=True))
        y = y / xp.sum(y, axis=1, keepdims=True)
        chosen = t[:, None] == xp.arange(size)
        return -xp.mean(xp.log(y[xp.arange(size), t])), (y - chosen) / size

    compare(
        "SoftmaxWithLoss",
        f"{size:,} x {size:,}",
        lambda: (layer.forward(x, t), layer.backward()),
        "the formula",
        bare,
    )


def plain_negatives(chances, target, count=5):
    """Each example's own call of np.random.choice, with its target ruled out."""
    rows = []
    for word in target:
        others = chances.copy()
        others[word] = 0
        rows.append(np.random.choice(len(others), count, replace=False, p=others / others.sum()))
    return np.array(rows)


def plain_sums(grad, ids, values):
    grad[...] = 0
    np.add.at(grad, ids, values)
    return grad


def plain_sigmoid(x, t):
    y = 1 / (1 + np.exp(-x))
    return -np.log(np.where(t == 1, y, 1 - y)).sum() / len(x), (y - t) / len(x)


def plain_loss(W, grad, h, target, chances):
    words = np.column_stack([target, plain_negatives(chances, target)])
    rows, labels = W[words], np.eye(1, words.shape[1], dtype=np.float32)
    loss, dscores = plain_sigmoid((rows * h[:, None]).sum(axis=2), labels)
    plain_sums(grad, words, dscores[..., None] * h[:, None])
    return loss, (dscores[..., None] * rows).sum(axis=1)


def chapter_4(xp, corpus, batch_size=100, hidden=100, window=5):
    """Both passes of each layer, on a batch of the NumPy ids in `corpus`, beside plain NumPy."""
    size = int(corpus.max()) + 1
    chosen = RNG.integers(len(corpus) - 2 * window, size=batch_size)
    contexts, target = (ids[chosen] for ids in cbowkit.create_contexts_target(corpus, window))
    W, h = (0.1 * RNG.standard_normal((n, hidden), np.float32) for n in (size, batch_size))
    x, t, grads = h[:, 0].copy(), target % 2, [np.zeros_like(W), np.zeros_like(W)]
    W_, h_, x_, t_, contexts_, target_ = map(xp.asarray, (W, h, x, t, contexts, target))
    embed, dot, sigmoid = cbowkit.Embedding(W_), cbowkit.EmbeddingDot(W_), cbowkit.SigmoidWithLoss()
    loss, model = (
        cbowkit.NegativeSamplingLoss(W_, corpus),
        cbowkit.CBOW(size, hidden, window, corpus),
    )
    chances = loss.sampler.word_p

    def plain_dot():
        rows = W[target]
        return (
            (rows * h).sum(axis=1),
            x[:, None] * rows,
            plain_sums(grads[0], target, x[:, None] * h),
        )

    def plain_cbow():
        value, dh = plain_loss(W, grads[1], W[contexts].mean(axis=1), target, chances)
        return value, plain_sums(grads[0], contexts, dh[:, None] / (2 * window))

    cases = {
        "Embedding": (
            lambda: both_ways(embed, target_, h_),
            lambda: (W[target], plain_sums(grads[0], target, h)),
        ),
        "EmbeddingDot": (
            lambda: (dot.forward(h_, target_), dot.backward(x_), dot.grads),
            plain_dot,
        ),
        "SigmoidWithLoss": (
            lambda: (sigmoid.forward(x_, t_), sigmoid.backward()),
            lambda: plain_sigmoid(x, t),
        ),
        "UnigramSampler": (
            lambda: loss.sampler.get_negative_sample(target_),
            lambda: plain_negatives(chances, target),
        ),
        "NegativeSamplingLoss": (
            lambda: (loss.forward(h_, target_), loss.backward(), loss.grads),
            lambda: plain_loss(W, grads[1], h, target, chances),
        ),
        "CBOW": (
            lambda: (model.forward(contexts_, target_), model.backward(), model.grads),
            plain_cbow,
        ),
    }
    for name, (ours, plain) in cases.items():
        compare(name, f"{batch_size:,} targets, {size:,} words", ours, "plain NumPy", plain)


def optimizers(xp, size):
    params, grad, moments = [floats(xp, size, 100)], floats(xp, size, 100), [0, 0]

    def sgd():
        params[0] -= 0.01 * grad
        return params

    def adam():
        moments[:] = 0.9 * moments[0] + 0.1 * grad, 0.999 * moments[1] + 0.001 * grad * grad
        params[0] -= 0.001 * moments[0] / (xp.sqrt(moments[1]) + 1e-7)
        return params

    for optimizer, bare in ((cbowkit.SGD(), sgd), (cbowkit.Adam(), adam)):
        update = functools.partial(optimizer.update, params, [grad])
        compare(
            type(optimizer).__name__,
            f"{size:,} x 100",
            lambda update=update: update() or params,
            "the formula",
            bare,
        )


def steps(xp, size, batch_size=1024):
    state = [F.init(size, 100, backend=xp)]
    stream = cbowkit.batches(
        random_ids(size, 9 * batch_size), batch_size=batch_size, sample=0, backend=xp
    )
    some = [next(stream) for _ in range(8)]

    def run(function, batch):
        state[0], loss = function(state[0], batch, 0.025)
        return loss

    def rows(batches):
        ids = [(batch.contexts, batch.target, batch.negatives) for batch in batches]
        return [
            table[i]
            for c, t, n in ids
            for table, i in zip((*state[0], state[0][1]), (c, t, n), strict=True)
        ]

    stacked, name = F.stack(some), f"{batch_size:,} targets, {size:,} words"
    floor = "gathering its rows", lambda: rows(some[:1])
    compare("functional.step", name, lambda: run(F.step, some[0]), *floor)
    compare(
        "functional.steps, 8", name, lambda: run(F.steps, stacked), floor[0], lambda: rows(some)
    )
    compare("functional.loss", name, lambda: F.loss(state[0], some[0]), *floor)
    floor = "copy of the tables", lambda: [table.copy() for table in state[0]]
    compare("functional.gradient", name, lambda: F.gradient(state[0], some[0]), *floor)
    compare("functional.init", f"{size:,} words", lambda: F.init(size, 100, backend=xp), *floor)


def on_cpu(xp, path=None):
    """`path` is the text for the layers of chapter 4. By default, ids as many as PTB's stand in."""
    corpus = cbowkit.Corpus(path).ids if path else random_ids(10_001, 929_589)
    for batch_size in (100, 2000):
        chapter_4(xp, corpus, batch_size)
    for size in (64, 1024):
        dense_layer(xp, size)
        softmax(xp, size)
    for size in (500, 10_000):
        sparse_layer(xp, size)
        optimizers(xp, size)
    for size in (10_000, 10**6):
        steps(xp, size)


def on_gpu(xp):
    for size in (1024, 4096):
        dense_layer(xp, size)
    for size in (10_000, 10**6):
        steps(xp, size, 32768)
