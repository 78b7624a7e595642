"""The scores of quality: three whose files come with gensim, and four more with `--sets`."""

from pathlib import Path

import numpy as np
from gensim.test.utils import datapath

import cbowkit

PAIRS = {"WordSim": datapath("wordsim353.tsv"), "SimLex": datapath("simlex999.txt")}
ANALOGIES = {"Google": datapath("questions-words.txt")}


def add_sets(folder):
    more = {"MEN": "men.txt", "MTurk": "mturk.txt", "RW": "rare-words.txt"}
    PAIRS.update({name: Path(folder, file) for name, file in more.items()})
    ANALOGIES["MSR"] = Path(folder, "msr-analogies.txt")


def score_names():
    return *PAIRS, *ANALOGIES, "mean"


def scores(vectors):
    """Each score and their mean, over known words alone, so that all trainers answer the same."""
    vectors = cbowkit.Vectors(vectors.keys, vectors.matrix)
    found = [cbowkit.evaluate_pairs(vectors, path).spearman for path in PAIRS.values()]
    for path in ANALOGIES.values():
        found.append(cbowkit.evaluate_analogies(vectors, path, restrict_vocab=30_000).accuracy)
    return np.array([*found, np.mean(found)])


def figures(values):
    return [f"{value:.3f}" for value in values]
