"""Classifies nodes with three graph libraries, on gensim and on `cbowkit.compat`.

    python tests/compat/graph_clients.py gensim|cbowkit [client ...]

docs/gensim.md says what to install. Each library runs unchanged, with its own defaults.
"""

import importlib
import importlib.util
import sys
import time
import types

import networkx as nx
import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler


def redirect_gensim():
    from cbowkit import compat

    sys.modules["gensim"] = sys.modules["gensim.models"] = compat
    sys.modules["gensim.models.word2vec"] = compat.word2vec


def bare_package(name):
    """Leaves out an `__init__` that imports other algorithms, with their dependencies."""
    sys.modules[name] = importlib.util.module_from_spec(importlib.util.find_spec(name))


def pecanpy(graph):
    # Its annotations come from a library that predates NumPy 2.
    sys.modules["nptyping"] = annotations = types.ModuleType("nptyping")
    anything = type("Anything", (), {"__class_getitem__": classmethod(lambda cls, _: cls)})
    for name in ("Bool", "Float32", "NDArray", "Shape", "UInt32", "UInt64"):
        setattr(annotations, name, anything)
    walker = importlib.import_module("pecanpy.pecanpy").SparseOTF
    names = list(map(str, graph))
    return walker.from_mat(nx.to_numpy_array(graph), names, workers=1, random_state=0).embed()


def nodevectors(graph):
    bare_package("nodevectors")
    module = importlib.import_module("nodevectors.node2vec")
    if "cbowkit" not in sys.modules:  # gensim 4 has renamed two of its arguments

        def renamed(size, iter, **options):
            return sys.modules["gensim"].models.Word2Vec(vector_size=size, epochs=iter, **options)

        module.gensim = types.SimpleNamespace(models=types.SimpleNamespace(Word2Vec=renamed))
    embedder = module.Node2Vec(threads=1, verbose=False)
    embedder.fit(nx.to_numpy_array(graph))
    return np.array([embedder.predict(node) for node in graph])


def karateclub(graph):
    for name in ("", ".utils", ".node_embedding", ".node_embedding.neighbourhood"):
        bare_package(f"karateclub{name}")
    module = importlib.import_module("karateclub.node_embedding.neighbourhood.deepwalk")
    embedder = module.DeepWalk(workers=1)
    embedder.fit(graph.copy())
    return embedder.get_embedding()


def graphs():
    digits = load_digits()
    yield "digits", nx.from_scipy_sparse_array(kneighbors_graph(digits.data, 5)), digits.target
    blocks = nx.planted_partition_graph(10, 100, 0.06, 0.006, seed=0)
    yield "blocks", blocks, np.arange(1000) // 100


def accuracy(vectors, labels):
    """The mean over 20 splits, in each of which a tenth of the nodes have their label."""
    classifier = make_pipeline(Normalizer(), StandardScaler(), LogisticRegression(max_iter=1000))
    splits = StratifiedShuffleSplit(20, train_size=0.1, random_state=0)
    return cross_val_score(classifier, vectors, labels, cv=splits).mean()


def main(library, *chosen):
    if library != "gensim":
        redirect_gensim()
    for client in (pecanpy, nodevectors, karateclub):
        for name, graph, labels in graphs() if client.__name__ in chosen or not chosen else ():
            began = time.perf_counter()
            vectors, seconds = client(graph), time.perf_counter() - began
            score = accuracy(vectors, labels)
            print(f"{library} {client.__name__} {name}: {score:.3f}, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
