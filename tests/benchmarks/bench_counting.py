import functools

import numpy as np
from gensim.test.utils import datapath
from measuring import header, once, peak, row
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

import cbowkit


def by_counting(corpus, size):
    common = np.argsort(-corpus.counts, kind="stable")[:size]
    rows = np.full(len(corpus.keys) + 1, -1, np.int32)
    rows[common + 1] = np.arange(len(common))
    ids = rows[corpus.ids]
    weights = csr_array(cbowkit.ppmi(cbowkit.create_co_matrix(ids[ids >= 0], len(common), 5)))
    left, strengths, _ = svds(weights, 100, rng=0)
    return cbowkit.Vectors([corpus.keys[i] for i in common], left * np.sqrt(strengths))


def by_training(corpus, size):
    return cbowkit.train(corpus, max_vocab_size=size, backend="numpy").vectors


def main(options):
    corpus = cbowkit.Corpus(options.corpus)
    by_training(corpus, 10)
    header("words", "method", "seconds", "peak MB", "WordSim-353", "coverage")
    for size in (2_500, 5_000, 10_000, 20_000, 80_000):
        for name, method in (("counts, PPMI, SVD", by_counting), ("cbowkit.train", by_training)):
            try:
                time, (megabytes, vectors) = once(
                    functools.partial(peak, functools.partial(method, corpus, size))
                )
            except MemoryError as error:
                row(f"{size:,}", name, "", str(error).split(";")[0], "", "")
                continue
            score = cbowkit.evaluate_pairs(vectors, datapath("wordsim353.tsv"))
            row(
                f"{size:,}",
                name,
                f"{time:.1f}",
                f"{megabytes:.0f}",
                f"{score.spearman:.3f}",
                f"{score.coverage:.0%}",
            )
