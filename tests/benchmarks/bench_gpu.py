import functools

import bench_threads
import cases_blocks
import cases_layers
import cupy
import numpy as np
from measuring import comparison_header, header, once, row, seconds
from scoring import figures, score_names, scores
from trainers import SETTINGS, epoch_seconds, million_words

import cbowkit

BACKENDS = ("cupy", "jax")


def rows_per_word(corpus):
    """Rows that the step must read, and then update, for each word of the corpus."""
    stream = cbowkit.batches(corpus, sample=1e-3, min_count=5, batch_size=2**20, backend="cupy")
    return sum(int(b.context_mask.sum() + 7 * b.mask.sum()) for b in stream) / len(corpus)


def training(path):
    source, block = cupy.ones((2, 2**30), cupy.float32)
    copy = functools.partial(block.data.copy_from_device_async, source.data, block.nbytes)
    bandwidth = 2 * block.nbytes / seconds(lambda: copy() or block)
    print(f"\nA device copy moves {bandwidth / 1e12:.2f} TB/s, read and written.")
    text, large = cbowkit.Corpus(path), cbowkit.Corpus(million_words())
    header("backend", "words", "dimensions", "batch", "M words/s", "at copy speed")
    for corpus, size in ((text, 128), (text, 300), (large, 128)):
        # A row is read to score, and read and written to update.
        floor = bandwidth / (rows_per_word(corpus) * 3 * 4 * size)
        for name in BACKENDS:
            time, model = epoch_seconds(corpus, **SETTINGS | {"vector_size": size}, backend=name)
            sizes = f"{len(model.keys):,}", size, f"{model.settings.batch_size:,}"
            row(name, *sizes, f"{len(corpus) / time / 1e6:.0f}", f"{floor / 1e6:.0f}")
            cupy.get_default_memory_pool().free_all_blocks()

    header("backend", "seconds from file to vectors", *score_names())
    for name in (*BACKENDS, "numpy"):
        train = functools.partial(
            cbowkit.train, path, **SETTINGS | {"vector_size": 128}, backend=name
        )
        runs = [once(lambda seed=seed, train=train: train(seed=seed).vectors) for seed in (1, 2, 3)]
        found = [
            scores(cbowkit.Vectors(v.keys, cupy.asarray(cbowkit.to_numpy(v.matrix))))
            for _, v in runs
        ]
        row(name, f"{np.median([time for time, _ in runs]):.2f}", *figures(np.mean(found, axis=0)))


def main(options):
    parts = options.only.split(",") if options.only else ("blocks", "training", "threads")
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    for name in BACKENDS if "blocks" in parts else ():
        print(f"\n{name}")
        comparison_header()
        for cases in (cases_blocks, cases_layers):
            cases.on_gpu(cbowkit.get_backend(name))
        cupy.get_default_memory_pool().free_all_blocks()
    if "training" in parts:
        training(options.corpus)
    if "threads" in parts:
        bench_threads.main(options)
