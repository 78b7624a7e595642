"""Both trainers, from file to vectors in memory."""

from unittest import mock

import gensim
import numpy as np
from measuring import once

import cbowkit
from cbowkit.training.loop import Loop

SETTINGS = {"vector_size": 100, "window": 5, "negative": 5, "sample": 1e-3, "epochs": 5}
MODELS = {  # our settings, and gensim's with word2vec.c's rate for that model
    "cbow": ({}, {}),
    "skipgram": ({"skipgram": True}, {"sg": 1, "alpha": 0.025}),
    "hierarchical": ({"hierarchical": True, "negative": 0}, {"hs": 1, "negative": 0}),
    "skipgram-hierarchical": (
        {"skipgram": True, "hierarchical": True, "negative": 0},
        {"sg": 1, "hs": 1, "negative": 0, "alpha": 0.025},
    ),
}


def ours(path, **settings):
    """Seconds and vectors. A first small run leaves out compiling, which is cached on disk."""
    settings = {"backend": "numpy"} | SETTINGS | settings
    cbowkit.train([[0, 1]] * 9, engine="compiled", **settings | {"sample": 0, "subwords": False})
    return once(lambda: cbowkit.train(path, **settings).vectors)


def theirs(path, **settings):
    settings = {"alpha": 0.05} | SETTINGS | settings
    time, model = once(lambda: gensim.models.Word2Vec(corpus_file=path, **settings))
    return time, cbowkit.Vectors(model.wv.index_to_key, model.wv.vectors)


def million_words(tokens=20_000_000):
    """Lines of 20 ids: a million words five times each, and the rest by Zipf's law."""
    rng = np.random.default_rng(0)
    common = (10 ** (6 * rng.random(tokens - 5 * 10**6))).astype(np.int32) - 1
    return rng.permutation(np.r_[common, np.arange(5 * 10**6, dtype=np.int32) // 5]).reshape(-1, 20)


def epoch_seconds(corpus, **settings):
    """The mean time of the epochs after the first, which compiles; and the model."""
    times, epoch = [], Loop.epoch

    def timed(loop):  # an epoch ends by fetching its loss, so the device has finished
        times.append(once(lambda: list(epoch(loop)))[0])
        return []

    with mock.patch.object(Loop, "epoch", timed):
        model = cbowkit.train(corpus, **settings)
    return sum(times[1:]) / len(times[1:]), model
