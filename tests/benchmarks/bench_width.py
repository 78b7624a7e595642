"""Every public call and command, on the first lines of the corpus and on all of it.

`--only` takes the names of parts, which choose the parts, and any other words, which choose the
cases that have one of them in their name: `--only commands,skipgram`.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import cases_blocks
import cases_commands
import cases_compat
import cases_layers
import cases_models
import cases_tables
import cases_text
import cases_vectors
from measuring import CHOICE, comparison_header
from sample import Sample

import cbowkit

SMALL = 10_000  # lines


def backends():
    for name in ("numpy", "jax", "cupy", "torch"):
        try:
            xp = cbowkit.get_backend(name)
        except cbowkit.BackendError:
            continue
        print(f"\n{name} on {xp.empty(0).device}")
        comparison_header()
        yield xp


def blocks(small, large):
    for xp in backends():
        cases_blocks.on_cpu(xp)
        cases_layers.on_cpu(xp, large.path)


def queries(small, large):
    for xp in backends():
        for model in (small.model, large.model):
            cases_vectors.queries(cbowkit.Vectors(model.keys, xp.asarray(model.vectors.matrix)))


def models(small, large):
    comparison_header()
    for sample in (small, large):
        cases_models.all_cases(sample.path, small.path, sample.folder, sample.workers)


def vector_files(sample):
    for kind in ("text", "binary"):
        # Loading may be chosen without saving.
        sample.model.vectors.save(sample.folder / f"vectors.{kind}", format=kind)
        cases_vectors.files(sample.model.vectors, sample.folder, kind == "binary")


def table_of(*, on_both=(), on_small=()):
    """A part that has one table, from functions that take a `Sample`."""

    def part(small, large):
        comparison_header()
        for cases in (*on_both, *on_small):
            cases(small)
        for cases in on_both:
            cases(large)

    return part


PARTS = {
    "blocks": blocks,
    "text": table_of(on_both=[cases_text.reading, cases_text.phrases]),
    "tables": table_of(on_both=[cases_tables.columns, cases_tables.events]),
    "training": table_of(on_both=[cases_text.training], on_small=[cases_text.portable]),
    "models": models,
    "queries": queries,
    "files": table_of(on_both=[vector_files, cases_text.models]),
    "compat": table_of(
        on_both=[cases_compat.trainers, cases_compat.keyed_vectors, cases_compat.phrases],
        on_small=[cases_compat.fasttext],
    ),
    "commands": table_of(on_both=[cases_commands.reading, cases_commands.querying]),
    "start-up": table_of(on_small=[cases_commands.start_up]),
}


def main(options):
    words = [word.strip() for word in options.only.split(",") if word.strip()]
    CHOICE.words = [word for word in words if word not in PARTS]
    with tempfile.TemporaryDirectory() as folder, open(options.corpus, "rb") as file:
        (first := Path(folder, "small.txt")).write_bytes(b"".join(itertools.islice(file, SMALL)))
        small = Sample(first, Path(folder, "small"), options.workers)
        large = Sample(options.corpus, Path(folder, "large"), options.workers)
        for name in [word for word in words if word in PARTS] or PARTS:
            print(f"\n## {name}")
            began = time.perf_counter()
            PARTS[name](small, large)
            print(f"\nThis part took {time.perf_counter() - began:.0f} s.")
    if not CHOICE.count:
        sys.exit(f"--only {options.only} chose no case; the parts are {', '.join(PARTS)}")
