"""Each kind of training, and what a model then does, beside gensim. Training is for one epoch."""

import copy
import functools
from pathlib import Path

from bench_using import embedding, predicting, tokens_of
from gensim.models import FastText, Word2Vec
from measuring import compare, megabytes
from trainers import MODELS

import cbowkit

UNSEEN = 1000


def trainers(path, workers):
    """Our trainer and gensim's, each still to be given a model's settings."""
    common = {"epochs": 1, "workers": workers}
    return (
        functools.partial(cbowkit.train, path, backend="numpy", **common),
        lambda kind=Word2Vec, **settings: kind(corpus_file=path, **common, **settings),
    )


def kinds(path, workers):
    ours, theirs = trainers(path, workers)
    for name in ("skipgram", "hierarchical"):
        mine = functools.partial(ours, **MODELS[name][0])
        peer = functools.partial(theirs, **MODELS[name][1])
        model = mine()  # which compiles
        compare(f"train, {name}, 1 epoch", megabytes(path), mine, "gensim", peer)
        predicting(name, model, tokens_of(path))


def subwords(path, workers):
    ours, theirs = trainers(path, workers)
    plain, fitted, peer = ours().vectors, ours(subwords=True).vectors, theirs(FastText).wv
    size, words = f"{len(plain):,} words", [f"{key}ish" for key in plain.keys if key.isalpha()]
    compare(
        "train, subwords, 1 epoch",
        megabytes(path),
        lambda: ours(subwords=True),
        "gensim's FastText",
        lambda: theirs(FastText),
    )
    compare("with_subwords", size, lambda: plain.with_subwords(workers=workers), "one epoch", ours)
    unseen = [word for word in words if word not in plain][:UNSEEN]
    for name, key in (("one unseen word", unseen[0]), (f"{len(unseen):,} unseen words", unseen)):
        compare(name, size, lambda k=key: fitted[k], "gensim's FastText", lambda k=key: peer[k])


def carrying_on(path, small, folder, workers):
    """The update is the small corpus. gensim changes its model in place, so it gets a copy."""
    ours, theirs = trainers(path, workers)
    model, peer, update = ours(), theirs(), trainers(small, workers)[0]
    size, saved = f"{len(model.keys):,} words", f"{folder}/start.cbow"
    model.save(saved)
    peer.save(f"{folder}/start.gensim")

    def updated(frozen, opened):
        later = opened()
        later.build_vocab(corpus_file=small, update=True)
        later.wv.vectors_lockf[:] = not frozen
        later.train(corpus_file=small, total_words=later.corpus_total_words, epochs=1)

    copied = functools.partial(copy.deepcopy, peer)
    loaded = functools.partial(Word2Vec.load, f"{folder}/start.gensim")
    for name, start, frozen, opened in (
        ("start=model", model, False, copied),
        ("start=path", saved, False, loaded),
        ("start=vectors", model.vectors, False, copied),
        ("freeze=True", model, True, copied),
    ):
        mine = functools.partial(update, start=start, freeze=frozen)
        compare(f"train, {name}", size, mine, "gensim", functools.partial(updated, frozen, opened))


def checkpoints(path, folder, workers):
    ours, theirs = trainers(path, workers)
    saved = f"{folder}/run.cbow"

    def afresh():
        Path(saved).unlink(missing_ok=True)
        return ours(checkpoint=saved)

    size, peer = megabytes(path), f"{folder}/run.gensim"
    compare("train, checkpoint, 1 epoch", size, afresh, "no checkpoint", ours)
    theirs().save(peer)
    compare(
        "train, finished checkpoint",
        size,
        lambda: ours(checkpoint=saved),
        "Corpus and load_model",
        lambda: (cbowkit.Corpus(path, workers=workers), cbowkit.load_model(saved)),
    )
    for name, mmap in (("load_model", None), ("load_model, mmap", "r")):
        mine = functools.partial(cbowkit.load_model, saved, mmap=bool(mmap))
        compare(name, size, mine, "gensim", functools.partial(Word2Vec.load, peer, mmap=mmap))


def using(path, workers):
    model, tokens = trainers(path, workers)[0](), tokens_of(path)
    predicting("cbow", model, tokens)
    embedding(model, tokens)


def all_cases(path, small, folder, workers):
    kinds(path, workers)
    subwords(path, workers)
    carrying_on(path, small, folder, workers)
    checkpoints(path, folder, workers)
    using(path, workers)
