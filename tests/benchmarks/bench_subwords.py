"""The subword fit beside fastText, which must be on the PATH."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measuring import header, megabytes, once, peak, row
from scoring import PAIRS, figures, score_names, scores

import cbowkit

RUNS = {
    "no subwords": {},
    "subwords=True": {"subwords": True},
    "for grammar": {"subwords": True, "epochs": 8, "negative": 10, "subword_weight": 1000},
}


def beside_fasttext(options, folder):
    header("trainer", "seconds", "file", *score_names(), "pairs", "RW with unseen words")

    def report(name, time, path):
        vectors = cbowkit.load_vectors(path)
        found = scores(vectors)
        rare = [cbowkit.evaluate_pairs(vectors, PAIRS["RW"]).spearman] if "RW" in PAIRS else []
        more = found[: len(PAIRS)].mean(), *rare
        row(name, f"{time:.1f}", megabytes(path), *figures([*found, *more]))

    common = {"backend": "numpy", "workers": options.workers}
    cbowkit.train([["a", "b"]] * 9, subwords=True, **common)
    for name, settings in RUNS.items():
        time, model = once(lambda s=settings: cbowkit.train(options.corpus, **common, **s))
        model.save(folder / "ours.cbow")
        report(name, time, folder / "ours.cbow")
    for name in ("cbow", "skipgram"):
        command = ["fasttext", name, "-input", options.corpus, "-output", folder / "theirs"]
        command += ["-thread", str(options.workers), "-verbose", "0"]
        time = once(lambda command=command: subprocess.run(command, check=True))[0]
        report(f"fastText {name}", time, folder / "theirs.bin")


def hidden_words(options, _):
    """Leave every tenth word out of the fit, and rank its true vector among those of all words."""
    vectors = cbowkit.train(options.corpus, backend="numpy", workers=options.workers).vectors
    hidden = np.arange(len(vectors)) % 10 == 9
    keys, matrix = np.array(vectors.keys, object), vectors.matrix
    fitted = cbowkit.Vectors(keys[~hidden], matrix[~hidden])
    fitted = fitted.with_subwords(counts=vectors.counts[~hidden])
    made = fitted.gather(list(keys[hidden]), fitted.matrix, skip=True)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    pairs = zip(made.vectors, np.flatnonzero(hidden)[made.found], strict=True)
    ranks = np.array(
        [((cosines := units @ vector) >= cosines[true]).sum() for vector, true in pairs]
    )
    header("words", "hidden", "given a vector", "median rank", "in the top 10", "in the top 100")
    shares = (f"{share.mean():.0%}" for share in (made.found, ranks <= 10, ranks <= 100))
    row(f"{len(keys):,}", f"{hidden.sum():,}", next(shares), f"{np.median(ranks):,.0f}", *shares)


def at_scale(options, _):
    """Made-up compounds of the corpus's words."""
    rng, words = np.random.default_rng(0), np.array(cbowkit.Corpus(options.corpus).keys, object)
    header("words", "n-grams", "seconds", "peak MB")
    for size in (100_000, 1_000_000):
        keys = list(dict.fromkeys(rng.choice(words, (2, 2 * size)).sum(axis=0)))[:size]
        vectors = cbowkit.Vectors(keys, rng.standard_normal((size, 100), np.float32))
        time, (rise, fitted) = once(
            lambda v=vectors: peak(lambda: v.with_subwords(workers=options.workers))
        )
        row(f"{size:,}", f"{len(fitted.subwords.table):,}", f"{time:.1f}", f"{rise:.0f}")


def main(options):
    parts = {"fasttext": beside_fasttext, "hidden": hidden_words, "scale": at_scale}
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only.split(",") if options.only else parts:
            parts[name](options, Path(folder))
