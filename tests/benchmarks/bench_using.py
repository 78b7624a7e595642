"""Embedding documents and predicting words, each beside a loop over gensim."""

import itertools
from pathlib import Path

import numpy as np
from cases_vectors import peer_of
from gensim.models import Word2Vec
from measuring import compare, comparison_header

import cbowkit

TOKENS, DOCUMENT, QUERIES = 500_000, 100, 1000
MODELS = {"CBOW": {}, "skip-gram": {"skipgram": True}, "hierarchical": {"hierarchical": True}}


def tokens_of(path):
    with Path(path).open(encoding="utf-8") as lines:
        return list(itertools.islice(itertools.chain.from_iterable(map(str.split, lines)), TOKENS))


def embedding(model, tokens):
    peer = peer_of(model.vectors)
    lists = [tokens[at : at + DOCUMENT] for at in range(0, len(tokens), DOCUMENT)]
    texts, size = list(map(" ".join, lists)), f"{len(lists):,} x {DOCUMENT} tokens"
    for name, documents, split in (("token lists", lists, list), ("strings", texts, str.split)):
        compare(
            f"embed, {name}",
            size,
            lambda documents=documents: model.embed(documents),
            "get_mean_vector",
            lambda d=documents, split=split: [peer.get_mean_vector(split(each)) for each in d],
        )


def predicting(name, model, tokens):
    """gensim predicts only from negative sampling, and as CBOW does, so it has one time for all."""
    peer = Word2Vec(vector_size=model.settings.vector_size, min_count=1)
    peer.build_vocab_from_freq(dict(zip(model.keys, model.counts.tolist(), strict=True)))
    peer.wv.vectors, peer.syn1neg = (np.array(table) for table in model.weights)
    known = [token for token in tokens if token in model.vectors]
    starts = np.random.default_rng(0).integers(len(known) - 4, size=QUERIES)
    contexts = [known[at : at + 4] for at in starts]
    compare(
        f"predict, {name}",
        f"4 of {len(model.keys):,} words",
        lambda: model.predict(contexts[0]),
        "predict_output_word",
        lambda: peer.predict_output_word(contexts[0]),
    )
    compare(
        f"predict_batch, {name}",
        f"{QUERIES:,} x 4 of {len(model.keys):,} words",
        lambda: model.predict_batch(contexts),
        "predict_output_word",
        lambda: [peer.predict_output_word(context) for context in contexts],
    )


def main(options):
    corpus = cbowkit.Corpus(options.corpus)
    tokens = tokens_of(options.corpus)
    common = {"backend": "numpy", "workers": options.workers, "vector_size": options.dimensions}
    comparison_header()
    for name, kind in MODELS.items():
        model = cbowkit.train(corpus, epochs=1, **common, **kind)
        if not kind:
            embedding(model, tokens)
        predicting(name, model, tokens)
