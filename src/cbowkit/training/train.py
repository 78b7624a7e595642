"""`train`: from a source to a model."""

from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend.arrays import current_device, place_beside, wait_for
from cbowkit.engines.choice import Hardware
from cbowkit.files import PathLike
from cbowkit.files.writing import check_output
from cbowkit.sampling.plan import Plan
from cbowkit.start import Start
from cbowkit.step import Weights
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Normalization
from cbowkit.text.tokenizers import Split
from cbowkit.text.vocabulary import Vocabulary
from cbowkit.training.checkpoints import Checkpoints
from cbowkit.training.loop import Loop, Position
from cbowkit.training.model import Model, Report, load_model
from cbowkit.training.origin import Origin
from cbowkit.training.progress import progress_bar
from cbowkit.training.settings import Settings, check_settings
from cbowkit.vectors.vectors import Vectors


def train(
    source: Any,
    *,
    vector_size: int | None = None,
    window: int | None = None,
    min_count: int = 5,
    max_vocab_size: int | None = None,
    negative: int | None = None,
    sample: float | None = None,
    epochs: int = 5,
    seed: int = 1,
    alpha: float | None = None,
    weight_decay: float | None = None,
    batch_size: int | None = None,
    workers: int | None = None,
    backend: str | ModuleType = "auto",
    engine: str = "auto",
    devices: Any = None,
    tokenizer: str | Split | None = None,
    encoding: str | None = None,
    normalize: Normalization | None = None,
    pad_id: int | None = None,
    start: Model | Vectors | PathLike | None = None,
    callback: Callable[[int, float, Vectors], bool | None] | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = 60,
    progress: bool | None = None,
) -> Model:
    """Train CBOW with negative sampling.

    `source` is a path, several paths, an iterable of token lists, an integer array or a `Corpus`.
    `tokenizer` ("whitespace"), `encoding` ("utf-8"), `normalize` ("NFC") and `pad_id` say how to
    read it; see `Corpus`.

    `vector_size` is 100, and `window` and `negative` are 5, unless `start` has others. `sample`,
    `alpha`, `weight_decay` and `batch_size` suit the corpus unless given, and `model.settings`
    records them.

    `workers`, `backend`, `engine` ("portable" uses no kernels) and `devices` (a JAX mesh or list)
    say where to compute. On a CPU the same seed gives the same bits at any `workers`.

    `start` is a model or vectors, or the path of either, to carry on from. `callback(epoch, loss,
    vectors)` runs after each epoch, and stops the run by returning True. With `checkpoint`, the
    run is saved there every `checkpoint_every` seconds and when it stops, and the same call
    resumes it. `progress` shows a bar; by default only on a terminal.

    >>> model = train([["red", "fox"], ["red", "hen"]] * 50, vector_size=8, backend="numpy")
    >>> model.vectors.keys, model.vectors.matrix.shape, len(model.losses)
    (['red', 'fox', 'hen'], (3, 8), 5)
    """
    given = check_settings(
        vector_size=vector_size,
        window=window,
        min_count=min_count,
        max_vocab_size=max_vocab_size,
        negative=negative,
        sample=sample,
        epochs=epochs,
        seed=seed,
        alpha=alpha,
        weight_decay=weight_decay,
        batch_size=batch_size,
    )
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of (epoch, loss, vectors), got {callback!r}")
    hardware = Hardware.choose(source, backend, engine, workers, devices)
    checkpoints = Checkpoints(checkpoint, checkpoint_every, source)
    reading = {
        "tokenizer": tokenizer,
        "encoding": encoding,
        "normalize": normalize,
        "pad_id": pad_id,
    }
    blank, plan, first = _prepare(source, reading, given, start, hardware, checkpoints)
    settings, position = blank.settings, blank.position

    def placed(weights: Weights) -> Weights:
        return Weights(*(place_beside(hardware.anchor, table) for table in weights))

    if checkpoints.path is not None and len(position.losses) == settings.epochs:
        model = load_model(checkpoints.path)  # whose vectors stand as they were written
        matrix = place_beside(hardware.anchor, model.vectors.matrix)
        model = replace(blank, weights=placed(model.weights))
        model.vectors = Vectors.adopt(model.keys, matrix, model.spelling, model.inputs)
        return model
    with (
        current_device(hardware.anchor),
        progress_bar(progress, blank.report.tokens, settings.epochs, position) as show,
        checkpoints.holding_signals(),
    ):
        loop = Loop(hardware.engine(plan, first, settings.weight_decay), plan, settings, position)
        del first  # which may hold a table, or the checkpoint's file

        def snapshot() -> Model:
            """The model so far. Its tables are the engine's, and last until it runs again."""
            return replace(blank, weights=placed(loop.weights()), position=loop.position)

        while len(position.losses) < settings.epochs:
            for share in loop.epoch():
                show(share)
                checkpoints.poll(loop.engine, snapshot)
            show(len(position.losses) / settings.epochs)
            if callback is not None and loop.engine.anyone(_stops(callback, snapshot())):
                break
        checkpoints.save(loop.engine, snapshot)
        return snapshot()


def _prepare(
    source: Any,
    reading: dict[str, Any],
    given: dict[str, Any],
    start: Any,
    hardware: Hardware,
    checkpoints: Checkpoints,
) -> tuple[Model, Plan, Start]:
    """Read the corpus. Returns a model with empty tables, the plan, and the first weights."""
    saved = checkpoints.open()
    origin = None if start is None else Origin.open(start)
    if origin:
        given = origin.inherit(given)
    corpus = _read(source, reading, hardware.workers, origin)
    if checkpoints.path is not None:
        check_output(checkpoints.path, corpus.inputs)

    known = origin.keys_for(corpus) if origin else None
    vocabulary = Vocabulary.select(corpus, given["min_count"], given.get("max_vocab_size"), known)
    if saved:  # whose default may have been chosen for another kind of device
        given.setdefault("batch_size", saved.settings.batch_size)
    tokens, norm = int(vocabulary.counts.sum()), origin.norm if origin else 0
    settings = Settings.complete(given, tokens, on_gpu=hardware.is_gpu, norm=norm)
    fingerprint = ""
    if checkpoints.path is not None:
        fingerprint = corpus.fingerprint + (origin.fingerprint if origin else "")
    if saved:
        checkpoints.confirm(saved, fingerprint, settings)

    counts = vocabulary.counts.copy()
    if origin and origin.model:
        counts[: len(origin.keys)] += origin.model.counts
    dropped = vocabulary.dropped_tokens, vocabulary.dropped_words
    blank = Model(
        vocabulary.keys,
        counts,
        Weights(np.empty(0), np.empty(0)),
        settings,
        corpus.spelling,
        Report(len(corpus), *dropped, corpus.tokenizer, fingerprint),
        saved.position if saved else Position(),
        corpus.inputs,
    )
    earlier = saved or origin
    return (
        blank,
        Plan(corpus.stored, vocabulary, settings.shape, settings.sample, settings.seed),
        Start(
            len(counts), settings.vector_size, settings.seed, earlier.weights if earlier else None
        ),
    )


def _stops(callback: Callable[..., object], model: Model) -> bool:
    wait_for(model.vectors.matrix)  # which reads tables that the engine will take back
    answer = callback(len(model.losses), model.losses[-1], model.vectors)
    return isinstance(answer, bool | np.bool_) and bool(answer)


def _read(source: Any, options: dict[str, Any], workers: int, origin: Origin | None) -> Corpus:
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, Corpus):
        if options:
            raise ValueError(f"a Corpus is already read; give {', '.join(options)} to Corpus(...)")
        return source
    read = origin.read if origin else Corpus
    return read(source, workers=workers, **options)
