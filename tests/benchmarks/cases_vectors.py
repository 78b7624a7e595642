"""Queries, evaluation and vector files beside gensim's KeyedVectors."""

import functools
import warnings

from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from measuring import compare

import cbowkit


def peer_of(vectors):
    peer = KeyedVectors(vectors.matrix.shape[1])
    peer.add_vectors(vectors.keys, cbowkit.to_numpy(vectors.matrix))
    return peer


def queries(vectors):
    warnings.simplefilter("ignore", DeprecationWarning)
    peer, size, keys = peer_of(vectors), f"{len(vectors):,} words", vectors.keys[:1000]
    for name, other, arguments in [
        ("most_similar", "most_similar", [keys[9]]),
        ("most_similar_cosmul", "most_similar_cosmul", [keys[1:3], keys[3:4]]),
        ("similarity", "similarity", keys[:2]),
        ("doesnt_match", "doesnt_match", [keys[:5]]),
        ("mean_vector", "get_mean_vector", [keys[:20]]),
    ]:
        ours, theirs = (
            functools.partial(getattr(*p), *arguments) for p in ((vectors, name), (peer, other))
        )
        compare(name, size, ours, "gensim", theirs)
    compare(
        "most_similar_batch, 1,000",
        size,
        lambda: vectors.most_similar_batch(keys),
        "gensim",
        lambda: [peer.most_similar(key) for key in keys],
    )
    for ours, theirs, name in [
        (cbowkit.evaluate_pairs, peer.evaluate_word_pairs, "simlex999.txt"),
        (cbowkit.evaluate_analogies, peer.evaluate_word_analogies, "questions-words.txt"),
    ]:
        compare(
            ours.__name__,
            size,
            functools.partial(ours, vectors, datapath(name)),
            "gensim",
            functools.partial(theirs, datapath(name)),
        )


def files(vectors, folder, binary):
    peer, size, kind = peer_of(vectors), f"{len(vectors):,} words", "binary" if binary else "text"
    path = f"{folder}/vectors.{kind}"
    compare(
        f"save, {kind}",
        size,
        lambda: vectors.save(path, format=kind),
        "gensim",
        lambda: peer.save_word2vec_format(path, binary=binary),
    )
    compare(
        f"load_vectors, {kind}",
        size,
        lambda: cbowkit.load_vectors(path),
        "gensim",
        lambda: KeyedVectors.load_word2vec_format(path, binary=binary),
    )
