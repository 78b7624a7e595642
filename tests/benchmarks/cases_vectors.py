"""Queries, evaluation and vector files beside gensim's KeyedVectors."""

import copy
import functools
import warnings

import numpy as np
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from measuring import compare
from scipy.linalg import orthogonal_procrustes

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
    filters(vectors, peer, size)
    derived(vectors, peer, size)


def filters(vectors, peer, size):
    """gensim has no filters, so its side does what a user would write."""
    key, among, exclude = vectors.keys[9], vectors.keys[::10], vectors.keys[:100]
    unwanted = set(exclude)

    def nearest_among():
        return [among[i] for i in np.argsort(peer.distances(key, among))[:10]]

    def nearest_but():
        found = peer.most_similar(key, topn=10 + len(exclude))
        return [pair for pair in found if pair[0] not in unwanted][:10]

    for name, options, theirs in (
        ("among a tenth", {"among": among}, nearest_among),
        ("exclude 100", {"exclude": exclude}, nearest_but),
    ):
        ours = functools.partial(vectors.most_similar, key, **options)
        compare(f"most_similar, {name}", size, ours, "gensim", theirs)


def derived(vectors, peer, size):
    matrix, keys = peer.vectors, [f"new-key-{i}" for i in range(100)]
    rows = np.ones((len(keys), peer.vector_size), np.float32)
    other = cbowkit.Vectors(vectors.keys, matrix[:, ::-1])

    def procrustes():
        tables = matrix, other.matrix
        units = [table / np.linalg.norm(table, axis=1, keepdims=True) for table in tables]
        return matrix @ orthogonal_procrustes(*units)[0]

    def added():  # to a copy, since gensim adds in place
        more = copy.copy(peer)
        more.index_to_key, more.key_to_index = list(peer.index_to_key), dict(peer.key_to_index)
        more.add_vectors(keys, rows)

    compare("aligned_to", size, lambda: vectors.aligned_to(other), "SciPy's Procrustes", procrustes)
    compare("extended, 100 keys", size, lambda: vectors.extended(keys, rows), "gensim", added)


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
