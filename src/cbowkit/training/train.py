"""`train`: from a source to a model."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend import current_device, put_beside
from cbowkit.engines.choice import Hardware
from cbowkit.files import PathLike
from cbowkit.model.weights import Weights
from cbowkit.text.phrases import Phrases
from cbowkit.text.spelling import Key, Normalization
from cbowkit.text.tokenizers import Split
from cbowkit.training.checkpoints import Checkpoints
from cbowkit.training.loop import Loop
from cbowkit.training.model import Model
from cbowkit.training.preparing import Request, prepare
from cbowkit.training.progress import progress_bar
from cbowkit.training.settings import checked, describe_settings, with_settings
from cbowkit.vectors.vectors import Vectors


def train(
    source: Any,
    *,
    workers: int | None = None,
    backend: str | ModuleType = "auto",
    engine: str = "auto",
    devices: Any = None,
    tokenizer: str | Split | None = None,
    encoding: str | None = None,
    format: str | None = None,
    normalize: Normalization | None = None,
    pad_id: int | None = None,
    phrases: Phrases | PathLike | bool | None = None,
    start: Model | Vectors | PathLike | None = None,
    freeze: bool | Iterable[Key] = False,
    callback: Callable[[int, float, Vectors], bool | None] | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float = 60,
    progress: bool | None = None,
    **settings: Any,
) -> Model:
    """Train word2vec: CBOW with negative sampling, unless `skipgram` or `hierarchical` is set.

    Only `source` is needed. A setting that is left out takes the value that `start` had, or else
    its default, and `model.settings` records the values that were used.

    Args:
        source: A path, several paths, a column of strings, an iterable of token lists, an integer
            array or a `Corpus`.
        **settings: Any of the fields of `Settings`.
        workers: How many threads to use. By default it follows the cores that are available.
        backend: Where to train: "numpy", "cupy", "jax", "torch", "auto" or an array module.
        engine: "auto" for the fastest way, "portable" for the step as written, with no kernels,
            or "compiled" for kernels even on a corpus that is too small to be worth compiling for.
        devices: A JAX mesh or a list of JAX devices, to train on several.
        tokenizer, encoding, format, normalize, pad_id: How to read `source`; see `Corpus`.
        phrases: Phrases to merge in the text: the result of `find_phrases` or its file, or True to
            find them with the defaults. False drops those of `start`.
        start: A model or vectors to carry on from, or the path of either.
        freeze: The words of `start` that keep their vectors bit for bit: True for all of them, or a
            collection of keys.
        callback: Called as `callback(epoch, loss, vectors)` after each epoch. If it returns True,
            the run stops.
        checkpoint: A file in which the run is saved as it goes and when it stops. The same call
            resumes from it.
        checkpoint_every: The seconds between checkpoints.
        progress: Whether to show a progress bar. By default one is shown only on a terminal.

    Returns:
        A `Model`, whose `vectors` are the word vectors.

    Raises:
        ValueError: A setting is out of range, the corpus has nothing to learn from, training
            diverges, or the checkpoint belongs to another run.
        TypeError: An argument is unknown or has the wrong type.
        KeyError: `freeze` has a key that `start` lacks.
        MemoryError: The run would not fit in memory. This is checked before it begins.
        BackendError: The backend cannot be used on this machine.

    >>> model = train([["red", "fox"], ["red", "hen"]] * 50, vector_size=8, backend="numpy")
    >>> model.vectors.keys, model.vectors.matrix.shape, len(model.losses)
    (['red', 'fox', 'hen'], (3, 8), 5)
    """
    given = checked(settings)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of (epoch, loss, vectors), got {callback!r}")
    hardware = Hardware.choose(source, backend, engine, workers, devices)
    checkpoints = Checkpoints(checkpoint, checkpoint_every, source)
    reading = {
        "tokenizer": tokenizer,
        "encoding": encoding,
        "format": format,
        "normalize": normalize,
        "pad_id": pad_id,
    }
    request = Request(source, reading, phrases, given, start, freeze)
    blank, job, first, only_counted = prepare(request, hardware, checkpoints)
    position, epochs = blank.position, blank.settings.epochs
    with (
        current_device(hardware.anchor),
        progress_bar(progress, blank.report.tokens, epochs, position) as bar,
        checkpoints.holding_signals(),
    ):
        runner = hardware.engine(job, first, epochs, bar.show_compiling)
        loop = Loop(runner, job, blank.settings, position)
        del first  # which may hold a table, or the checkpoint's file

        def snapshot() -> Model:
            """The model so far. Its tables are the engine's, and last until it trains again."""
            weights = Weights(*(put_beside(hardware.anchor, table) for table in loop.weights()))
            return replace(blank, weights=weights, position=loop.position)

        if len(position.losses) == epochs:
            return _finished(snapshot())
        if only_counted:
            checkpoints.save(loop.engine, (model := snapshot()).save)
            return _finished(model)
        while True:
            for share in loop.epoch():
                bar.show(share)
                checkpoints.poll(loop.engine, snapshot)
            bar.show(len(position.losses) / epochs)
            if callback is None and len(position.losses) < epochs:
                continue
            model = snapshot()
            stopped = callback is not None and loop.engine.anyone(_stops(callback, model))
            if stopped or len(position.losses) == epochs:
                checkpoints.save(loop.engine, model.save)
                return _finished(model)
            del model  # before the engine takes its tables back


with_settings(train)
describe_settings(train)


def _finished(model: Model) -> Model:
    """Make the vectors now if that takes a fit, or takes the start's, which can then be let go."""
    if model.settings.subwords or model.frozen:
        model.vectors, model.frozen, model.ngrams = model.vectors, None, None
    return model


def _stops(callback: Callable[..., object], model: Model) -> bool:
    answer = callback(len(model.losses), model.losses[-1], model.vectors)
    return isinstance(answer, bool | np.bool_) and bool(answer)
