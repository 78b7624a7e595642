"""Each class of `cbowkit.compat` beside gensim's, by the same call."""

import functools
from collections import deque

import gensim.models
from measuring import compare

from cbowkit import compat


def beside_gensim(name, size, call, both=(compat, gensim.models)):
    ours, theirs = (functools.partial(call, each) for each in both)
    compare(f"compat.{name}", size, ours, "gensim", theirs)


def trainers(sample):
    lists, words = sample.lists(), sample.model.keys[:4]
    beside_gensim("Word2Vec, 1 epoch", sample.size, lambda m: m.Word2Vec(lists, **sample.training))
    beside_gensim("Word2Vec.build_vocab", sample.size, lambda m: m.Word2Vec().build_vocab(lists))
    sample.model.save(path := sample.folder / "native.cbow")
    models, size = (compat.Word2Vec.load(path), sample.peer), f"{len(sample.model.keys):,} words"
    for name, call in {
        "predict_output_word": lambda m: m.predict_output_word(words),
        "train, 100 more sentences": lambda m: m.train(lists[:100], total_examples=100, epochs=1),
        "save and load": lambda m: saved_and_loaded(m, sample.folder),
    }.items():
        beside_gensim(f"Word2Vec.{name}", size, call, models)


def saved_and_loaded(item, folder):
    item.save(path := str(folder / "saved"))
    return type(item).load(path)


def fasttext(sample):
    """The command with --subwords times the same fit on the whole corpus."""
    lists = sample.lists()
    beside_gensim("FastText, 1 epoch", sample.size, lambda m: m.FastText(lists, **sample.training))


def keyed_vectors(sample):
    keys = sample.model.keys
    both = compat.KeyedVectors.from_native(sample.model.vectors), sample.peer.wv
    for name, call in {
        "get_vector": lambda wv: wv[keys[9]],
        "most_similar": lambda wv: wv.most_similar(keys[9]),
        "similarity": lambda wv: wv.similarity(*keys[:2]),
        "get_mean_vector": lambda wv: wv.get_mean_vector(keys[:20]),
        "save and load": lambda wv: saved_and_loaded(wv, sample.folder),
    }.items():
        beside_gensim(f"KeyedVectors.{name}", f"{len(keys):,} words", call, both)


def phrases(sample):
    lists = sample.lists()
    beside_gensim("Phrases and freeze", sample.size, lambda m: m.Phrases(lists).freeze())
    some = lists[:: max(len(lists) // 2000, 1)]
    both = [library.Phrases(some).freeze() for library in (compat, gensim.models)]
    size = f"{len(some):,} sentences of {sample.size}"
    beside_gensim("FrozenPhrases[sentences]", size, lambda found: deque(found[some], 0), both)
