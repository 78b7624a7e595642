"""`train` against the plain-loop step run over `batches`, with every constant written out."""

import itertools
import math

import numpy as np
import oracles
import pytest
from backends import assert_close

import cbowkit
from cbowkit import functional as F
from cbowkit.training.settings import Settings

CORPUS = cbowkit.Corpus(oracles.zipf_sentences(120, 200))


def plain_run(alpha, weight_decay, epochs, vector_size, **sampling):
    """The keys, both tables and each epoch's loss, for a corpus of one chunk."""
    sampling |= {"shuffle": True, "backend": "numpy"}
    ends = [len(list(cbowkit.batches(CORPUS, epochs=n + 1, **sampling))) for n in range(epochs)]
    stream, losses = cbowkit.batches(CORPUS, epochs=epochs, **sampling), []
    tables = F.init(len(stream.keys), vector_size, seed=sampling["seed"], backend="numpy")
    for epoch, count in enumerate(np.diff([0, *ends])):
        found = []
        for i, batch in enumerate(itertools.islice(stream, count)):
            rate = alpha * math.sqrt(1 - (epoch + i / count) / epochs)
            if batch.mask.any():
                *tables, loss = oracles.cbow_step(*tables, batch, rate, weight_decay, 8, 25)
                found.append((loss, batch.mask.sum()))
        losses.append(np.average([loss for loss, _ in found], weights=[n for _, n in found]))
    return stream.keys, tables, losses


@pytest.mark.parametrize("engine", ["auto", "portable"])
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"batch_size": 128, "window": 3, "negative": 4, "seed": 7, "alpha": 0.3, "epochs": 2},
    ],
    ids=["defaults", "others"],
)
def test_train_is_the_plain_loop(xp, engine, given):
    tokens = CORPUS.counts[CORPUS.counts >= 5].sum()
    settings = {
        "vector_size": 100,
        "window": 5,
        "negative": 5,
        "min_count": 5,
        "epochs": 5,
        "seed": 1,
        "sample": 100 / tokens,
        "alpha": 0.1,
        "weight_decay": 0.015,
        "batch_size": 8,
    }
    keys, (inputs, outputs), losses = plain_run(**settings | given)
    model = cbowkit.train(CORPUS, backend=xp, engine=engine, **given)
    assert model.keys == keys
    assert_close(model.weights.input, inputs, 1e-4)
    assert_close(model.weights.output, outputs, 1e-4)
    assert_close(model.vectors.matrix, inputs + 0.75 * outputs, 1e-4)
    assert_close(model.losses, losses)


@pytest.mark.parametrize(
    ("tokens", "given", "on_gpu", "expected"),
    [
        (50_000, {}, False, (0.002, 0.1, 0.015, 128)),
        (8_000_000, {}, False, (0.001, 0.075, 0.015, 512)),
        (8_000_000, {"vector_size": 300, "epochs": 10}, False, (0.001, 0.068, 0.015, 256)),
        (8_000_000, {}, True, (0.001, 0.075, 0.015, 32768)),
        (2_000_000_000, {}, False, (0.001, 0.035, 0.0015, 512)),
    ],
)
def test_the_defaults_that_follow_the_corpus(tokens, given, on_gpu, expected):
    found = Settings.complete(
        {"min_count": 5, "epochs": 5, "seed": 1} | given, tokens, on_gpu=on_gpu
    )
    assert (found.sample, found.alpha, found.weight_decay, found.batch_size) == expected
