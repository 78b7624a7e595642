"""Reading corpora, training and models, beside gensim's Word2Vec."""

import functools
import os
from pathlib import Path

from gensim.models import Word2Vec
from gensim.utils import tokenize
from matplotlib.figure import Figure
from measuring import compare, megabytes

import cbowkit


def plain_preprocess(text):
    numbers = {}
    words = tokenize(text, lower=True)
    return [numbers.setdefault(word, len(numbers)) for word in words], dict(enumerate(numbers))


def reading(path, folder):
    size, content = megabytes(path), Path(path).read_text()
    lines, scan = content.splitlines(), lambda *a, **k: Word2Vec().scan_vocab(*a, **k)
    lists = [line.split() for line in lines]
    for name, ours, theirs in (
        ("Corpus, file", lambda: cbowkit.Corpus(path), lambda: scan(corpus_file=path)),
        ("Corpus, lists", lambda: cbowkit.Corpus(lists), lambda: scan(lists)),
        (
            "Corpus, words tokenizer",
            lambda: cbowkit.Corpus(path, tokenizer="words"),
            lambda: scan(list(tokenize(line, lower=True)) for line in lines),
        ),
    ):
        compare(name, size, ours, "gensim's scan", theirs)
    compare(
        "preprocess",
        size,
        lambda: cbowkit.preprocess(content),
        "gensim's tokenize",
        lambda: plain_preprocess(content),
    )
    corpus, saved = cbowkit.Corpus(path), Path(folder, "corpus.ids")

    def write():
        with open(f"{folder}/ids", "wb") as file:
            file.write(corpus.ids.data)
            os.fsync(file)

    compare("Corpus.save", size, lambda: corpus.save(saved), "writing its ids", write)
    compare(
        "Corpus.load",
        size,
        lambda: cbowkit.Corpus.load(saved),
        "reading the file",
        saved.read_bytes,
    )


def training(path, workers):
    size, options = megabytes(path), {"epochs": 1, "workers": workers}
    lists = [line.split() for line in Path(path).read_text().splitlines()]
    ours = functools.partial(cbowkit.train, lists, backend="numpy", **options)
    compare("train, lists, 1 epoch", size, ours, "gensim", lambda: Word2Vec(lists, **options))
    peer = functools.partial(Word2Vec, corpus_file=path, **options)
    for name in ("numpy", "jax"):
        ours = functools.partial(cbowkit.train, path, backend=name, engine="portable", **options)
        ours()
        compare(f"train, portable on {name}, 1 epoch", size, ours, "gensim", peer)


def models(model, path, small, folder):
    size, words, peer = (
        f"{len(model.keys):,} words",
        model.keys[:4],
        Word2Vec(corpus_file=path, epochs=1),
    )
    saved, tokens = f"{folder}/model.cbow", len(cbowkit.Corpus(small))
    options = {"corpus_file": small, "total_words": tokens, "epochs": 1, "compute_loss": True}
    for name, ours, theirs in (
        ("Model.save", lambda: model.save(saved), lambda: peer.save(f"{folder}/g")),
        (
            "load_model",
            lambda: cbowkit.load_model(saved),
            lambda: Word2Vec.load(f"{folder}/g", mmap="r"),
        ),
        ("Model.predict", lambda: model.predict(words), lambda: peer.predict_output_word(words)),
        ("Model.loss, small corpus", lambda: model.loss(small), lambda: peer.train(**options)),
    ):
        compare(name, size, ours, "gensim", theirs)

    picture = f"{folder}/p.png"
    empty = "empty axes", lambda: Figure().subplots().figure.savefig(picture)
    compare("plot_words", size, lambda: cbowkit.plot_words(model.vectors, words, picture), *empty)
    losses = [1 / epoch for epoch in range(1, len(model.keys) // 1000)]
    compare(
        "plot_loss", f"{len(losses)} epochs", lambda: cbowkit.plot_loss(losses, picture), *empty
    )
