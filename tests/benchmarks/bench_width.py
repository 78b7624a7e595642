import itertools
import tempfile
from pathlib import Path

import cases_blocks
import cases_commands
import cases_layers
import cases_text
import cases_vectors
from measuring import comparison_header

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


def main(options):
    parts = options.only.split(",") if options.only else PARTS
    with tempfile.TemporaryDirectory() as folder, open(options.corpus) as file:
        small = f"{folder}/small-corpus.txt"
        Path(small).write_text("".join(itertools.islice(file, 10_000)))
        paths = small, options.corpus
        for xp in backends() if "blocks" in parts else ():
            cases_blocks.on_cpu(xp)
            cases_layers.on_cpu(xp)
        for path in paths if "text" in parts else ():
            comparison_header()
            cases_text.reading(path, folder)
            cases_text.training(path, options.workers)
        for path in paths if "vectors" in parts else ():
            model = cbowkit.train(path, epochs=1, backend="numpy")
            for xp in backends():
                cases_vectors.queries(cbowkit.Vectors(model.keys, xp.asarray(model.vectors.matrix)))
            comparison_header()
            for binary in (False, True):
                cases_vectors.files(model.vectors, folder, binary)
            cases_text.models(model, path, small, folder)
        if "commands" in parts:
            comparison_header()
            place = cases_commands.Folder(folder)
            cases_commands.start_up(place, small, options.workers)
            for path in paths:
                cases_commands.commands(place, path, options.workers)
