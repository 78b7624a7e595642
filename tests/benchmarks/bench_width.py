import functools
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cases_blocks
import cases_vectors
import gensim
from gensim.test.utils import datapath
from measuring import compare, comparison_header, header, once, row, seconds, shown

import cbowkit

PARTS = ("blocks", "text", "vectors", "commands")


def backends():
    for name in ("numpy", "jax", "cupy"):
        try:
            xp = cbowkit.get_backend(name)
        except cbowkit.BackendError:
            continue
        print(f"\n{name} on {xp.empty(0).device}")
        comparison_header()
        yield xp


def text(path, workers):
    size, lines = f"{os.path.getsize(path) / 1e6:.1f} MB", Path(path).read_text().splitlines()
    lists, peer = [line.split() for line in lines], gensim.models.Word2Vec
    compare(
        "Corpus, file",
        size,
        lambda: cbowkit.Corpus(path),
        "gensim's scan",
        lambda: peer().scan_vocab(corpus_file=path),
    )
    compare("Corpus, words tokenizer", size, lambda: cbowkit.Corpus(path, tokenizer="words"))
    compare(
        "Corpus, lists",
        size,
        lambda: cbowkit.Corpus(lists),
        "gensim's scan",
        lambda: peer().scan_vocab(lists),
    )
    options = {"epochs": 1, "workers": workers}
    compare(
        "train, lists, 1 epoch",
        size,
        lambda: cbowkit.train(lists, backend="numpy", **options).vectors,
        "gensim",
        lambda: peer(lists, **options),
    )


def small_only(path, workers):
    options, content = {"epochs": 1, "workers": workers}, Path(path).read_text()
    size, peer = (
        f"{len(content) / 1e6:.1f} MB",
        functools.partial(gensim.models.Word2Vec, corpus_file=path, **options),
    )
    compare("preprocess", size, lambda: cbowkit.preprocess(content))
    for name in ("numpy", "jax"):
        train = functools.partial(cbowkit.train, path, backend=name, engine="portable", **options)
        train()
        compare(f"train, portable on {name}, 1 epoch", size, train, "gensim", peer)


def models(model, folder, small):
    size, path = f"{len(model.keys):,} words", f"{folder}/model.cbow"
    compare("Model.save", size, lambda: model.save(path))
    compare("load_model", size, lambda: cbowkit.load_model(path))
    compare("Model.predict", size, lambda: model.predict(model.keys[:4]))
    compare("Model.loss, small corpus", size, lambda: model.loss(small))
    compare(
        "plot_words",
        size,
        lambda: cbowkit.plot_words(model.vectors, model.keys[50:55], f"{folder}/p.png"),
    )


def commands(corpus, small, folder):
    def python(*arguments, **environment):
        command = [sys.executable, *arguments]
        subprocess.run(
            command, check=True, capture_output=True, cwd=folder, env=os.environ | environment
        )

    header("command", "time")
    for code in ("import numpy", "import cbowkit", "from cbowkit import MatMul", "import gensim"):
        row(code, shown(seconds(functools.partial(python, "-c", code))))
    first = functools.partial(python, "-m", "cbowkit", "demo", NUMBA_CACHE_DIR=f"{folder}/cache")
    row("cbowkit demo, with the first compile", shown(once(first)[0]))
    for line in (
        "demo",
        f"train {small} -o small.txt",
        f"train {corpus} -o m.cbow",
        f"encode {corpus} -o c.ids",
        "similar m.cbow the",
        "analogy m.cbow the of and",
        f"evaluate m.cbow {datapath('simlex999.txt')}",
        "convert m.cbow v.bin",
        "plot m.cbow the of -o p.png",
        "info m.cbow",
    ):
        name = " ".join(Path(word).name for word in line.split())
        row(
            f"cbowkit {name}",
            shown(seconds(functools.partial(python, "-m", "cbowkit", *line.split()))),
        )


def main(options):
    parts = options.only.split(",") if options.only else PARTS
    with tempfile.TemporaryDirectory() as folder, open(options.corpus) as file:
        small = f"{folder}/small-corpus.txt"
        Path(small).write_text("".join(itertools.islice(file, 10_000)))
        if "blocks" in parts:
            for xp in backends():
                cases_blocks.on_cpu(xp)
        if "text" in parts:
            comparison_header()
            for path in (small, options.corpus):
                text(path, options.workers)
            small_only(small, options.workers)
        for path in (small, options.corpus) if "vectors" in parts else ():
            model = cbowkit.train(path, epochs=1, backend="numpy")
            for xp in backends():
                cases_vectors.queries(cbowkit.Vectors(model.keys, xp.asarray(model.vectors.matrix)))
            comparison_header()
            for binary in (False, True):
                cases_vectors.files(model.vectors, folder, binary)
            models(model, folder, small)
        if "commands" in parts:
            commands(options.corpus, small, folder)
