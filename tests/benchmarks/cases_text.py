"""Reading corpora, phrases, training and models, beside gensim."""

import functools
import os
from collections import deque
from pathlib import Path

from gensim.models import Phrases, Word2Vec
from gensim.utils import tokenize
from matplotlib.figure import Figure
from measuring import compare
from sklearn.base import clone

import cbowkit
from cbowkit.sklearn import TextEmbedder


def plain_preprocess(text):
    numbers = {}
    words = tokenize(text, lower=True)
    return [numbers.setdefault(word, len(numbers)) for word in words], dict(enumerate(numbers))


def reading(sample):
    path, folder, size, lines = sample.path, sample.folder, sample.size, sample.lines
    lists, scan = sample.lists(), lambda *a, **k: Word2Vec().scan_vocab(*a, **k)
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
    content = "\n".join(lines[::5])
    compare(
        "preprocess",
        f"{len(content) / 1e6:.1f} MB",
        lambda: cbowkit.preprocess(content),
        "gensim's tokenize",
        lambda: plain_preprocess(content),
    )
    corpus, saved = cbowkit.Corpus(path), Path(folder, "corpus.ids")
    corpus.save(saved)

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


def phrases(sample):
    lists, corpus = sample.lists(), cbowkit.Corpus(sample.path)
    find = functools.partial(cbowkit.find_phrases, workers=sample.workers)
    compare(
        "find_phrases", sample.size, lambda: find(sample.path), "gensim", lambda: Phrases(lists)
    )
    found, saved = find(corpus), sample.folder / "phrases"
    frozen = Phrases().freeze()
    frozen.phrasegrams = found.scores
    compare(
        "Phrases.merged",
        sample.size,
        lambda: found.merged(corpus, workers=sample.workers),
        "gensim",
        lambda: deque(frozen[lists], 0),
    )
    size, sentence = f"{len(found.scores):,} phrases", max(lists[:100], key=len)
    found.save(saved)
    frozen.save(pickled := f"{saved}.gensim")
    for name, ours, theirs in (
        ("Phrases, a sentence", lambda: found(sentence), lambda: frozen[sentence]),
        ("Phrases.save", lambda: found.save(saved), lambda: frozen.save(pickled)),
        ("load_phrases", lambda: cbowkit.load_phrases(saved), lambda: frozen.load(pickled)),
    ):
        compare(name, size, ours, "gensim", theirs)


def training(sample):
    lists, options = sample.lists(), sample.training
    ours = functools.partial(cbowkit.train, lists, backend="numpy", **options)
    compare(
        "train, lists, 1 epoch", sample.size, ours, "gensim", lambda: Word2Vec(lists, **options)
    )

    embedder = TextEmbedder(tokenizer="whitespace", backend="numpy", **options)
    compare(
        "TextEmbedder.fit, 1 epoch",
        sample.size,
        lambda: embedder.fit(sample.lines),
        "gensim",
        lambda: Word2Vec(sample.lists(), **options),
    )
    fitted, wv = clone(embedder).fit(sample.lines), sample.peer.wv
    texts = [line for line in sample.lines[::5] if line.strip()]
    compare(
        "TextEmbedder.transform",
        f"{len(texts):,} texts",
        lambda: fitted.transform(texts),
        "gensim",
        lambda: [wv.get_mean_vector(text.split()) for text in texts],
    )


def portable(sample):
    """The reference is slow by design, so the small sample is enough."""
    peer = functools.partial(Word2Vec, corpus_file=sample.path, **sample.training)
    for name in ("numpy", "jax"):
        options = {"backend": name, "engine": "portable", **sample.training}
        ours = functools.partial(cbowkit.train, sample.path, **options)
        compare(f"train, portable on {name}, 1 epoch", sample.size, ours, "gensim", peer)


def models(sample):
    model, peer, folder = sample.model, sample.peer, sample.folder
    size, words = f"{len(model.keys):,} words", model.keys[:4]
    some = [line.split() for line in sample.lines[:10_000]]
    options = {"total_examples": len(some), "epochs": 1, "compute_loss": True}
    model.save(saved := f"{folder}/model.cbow")
    peer.save(pickled := f"{folder}/model.gensim")
    for name, ours, theirs in (
        ("Model.save", lambda: model.save(saved), lambda: peer.save(pickled)),
        ("Model.loss, small corpus", lambda: model.loss(some), lambda: peer.train(some, **options)),
    ):
        compare(name, size, ours, "gensim", theirs)

    picture = f"{folder}/p.png"
    empty = "empty axes", lambda: Figure().subplots().figure.savefig(picture)
    compare("plot_words", size, lambda: cbowkit.plot_words(model.vectors, words, picture), *empty)
    losses = [1 / epoch for epoch in range(1, len(model.keys) // 1000 + 2)]
    compare(
        "plot_loss", f"{len(losses)} epochs", lambda: cbowkit.plot_loss(losses, picture), *empty
    )
