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


def plain_run(alpha, weight_decay, epochs, vector_size, skipgram, hierarchical, **sampling):
    """The keys, both tables, each epoch's loss and the tree, for a corpus of one chunk."""
    sampling |= {"shuffle": True, "backend": "numpy"}
    sampling["negative"] *= 2 if skipgram else 1
    ends = [len(list(cbowkit.batches(CORPUS, epochs=n + 1, **sampling))) for n in range(epochs)]
    stream, losses = cbowkit.batches(CORPUS, epochs=epochs, **sampling), []
    first = {"seed": sampling["seed"], "both": hierarchical and sampling["negative"] > 0}
    tables = F.init(len(stream.keys), vector_size, backend="numpy", **first)
    paths = F.huffman_paths(stream.counts) if hierarchical else None
    counts = stream.counts
    typical = math.exp(sum(c**0.75 * math.log(c) for c in counts) / sum(counts**0.75))
    words, nodes = (
        [min((typical / c) ** (0.3 * bool(sampling["negative"])), 4) for c in counts],
        [1] * len(counts),
    )
    paces = words, words * (sampling["negative"] > 0) + nodes
    rule = weight_decay, 4 * (sampling["window"] + 1) if skipgram else 8, 25, skipgram, paths, paces
    for epoch, count in enumerate(np.diff([0, *ends])):
        found = []
        for i, batch in enumerate(itertools.islice(stream, count)):
            rate = alpha * math.sqrt(1 - (epoch + i / count) / epochs)
            *tables, loss, predicted = oracles.step(*tables, batch, rate, *rule)
            found.append((loss, predicted))
        losses.append(np.average([loss for loss, _ in found], weights=[n for _, n in found]))
    return stream.keys, tables, losses, paths


def path_row(outputs, path):
    lowest = [link for link in path if link >= 0][:8]
    return sum(0.5 * 0.7**i * (1 if n % 2 else -1) * outputs[n // 2] for i, n in enumerate(lowest))


def assert_the_plain_loop(xp, **given):
    settings = {
        "skipgram": False,
        "hierarchical": False,
        "vector_size": 100,
        "window": 5,
        "negative": 0 if given.get("hierarchical") else 5,
        "ns_exponent": 0.75,
        "min_count": 5,
        "epochs": 5,
        "seed": 1,
        "sample": 100 / CORPUS.counts[CORPUS.counts >= 5].sum(),
        "alpha": 0.1,
        "weight_decay": 0.05,
        "batch_size": 8,
    } | given
    keys, (inputs, outputs), losses, paths = plain_run(**settings)
    rows = outputs[: len(keys)] if settings["negative"] else [path_row(outputs, p) for p in paths]
    vectors = inputs + 0.75 * np.array(rows)
    for engine in ("auto", "portable"):
        model = cbowkit.train(CORPUS, backend=xp, engine=engine, **given)
        assert model.keys == keys
        assert_close(model.weights.input, inputs, 1e-4)
        assert_close(model.weights.output, outputs, 1e-4)
        assert_close(model.vectors.matrix, oracles.polished(vectors, model.counts), 1e-4)
        assert_close(model.losses, losses)


def test_the_defaults_are_the_plain_loop(xp):
    assert_the_plain_loop(xp)


def test_other_settings_are_the_plain_loop(xp):
    others = {"window": 3, "negative": 4, "ns_exponent": -0.5, "seed": 7, "alpha": 0.3}
    assert_the_plain_loop(xp, batch_size=128, epochs=2, vector_size=16, **others)


def test_each_model_is_the_plain_loop(xp, kind):
    rule = {"alpha": 0.06, "weight_decay": 0.02}
    assert_the_plain_loop(xp, batch_size=128, epochs=2, vector_size=16, window=3, **rule, **kind)


@pytest.mark.parametrize(
    ("tokens", "given", "on_gpu", "expected"),
    [
        (50_000, {}, False, (0.002, 0.1, 0.015, 128)),
        (8_000_000, {}, False, (0.001, 0.075, 0.015, 512)),
        (8_000_000, {"vector_size": 300, "epochs": 10}, False, (0.001, 0.068, 0.015, 256)),
        (8_000_000, {}, True, (0.001, 0.075, 0.015, 32768)),
        (2_000_000_000, {}, False, (0.001, 0.035, 0.0015, 512)),
        (8_000_000, {"skipgram": True}, False, (0.001, 0.041, 0.015, 512)),
        (8_000_000, {"skipgram": True, "window": 11}, False, (0.001, 0.021, 0.015, 512)),
        (8_000_000, {"hierarchical": True}, False, (0.001, 0.045, 0.015, 512)),
    ],
)
def test_the_defaults_that_follow_the_corpus(tokens, given, on_gpu, expected):
    found = Settings.complete(given, tokens, np.array([tokens - 50, *[1] * 50]), on_gpu)
    assert (found.sample, found.alpha, found.weight_decay, found.batch_size) == expected


def test_even_counts_get_more_decay_and_a_lower_rate():
    found = [Settings.complete({"skipgram": s}, 10**6, np.full(1000, 1000), False) for s in (0, 1)]
    assert [settings.weight_decay for settings in found] == [0.17, 0.091]
    assert [settings.alpha for settings in found] == [0.025, 0.055]
