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
from cbowkit.training.settings import checked, with_settings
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

    `source` is a path, several paths, a column of strings, an iterable of token lists, an integer
    array or a `Corpus`. `tokenizer` ("whitespace"), `encoding` ("utf-8"), `format`, `normalize`
    ("NFC") and `pad_id` say how to read it; see `Corpus`. `phrases` are merged in it: those of
    `find_phrases` or its file, or with True, those that its defaults find.

    `vector_size` is 100; `window`, `negative`, `min_count` and `epochs` are 5; and `ns_exponent` is
    0.75, unless `start` has others. `hierarchical=True` uses no negatives, unless `negative` is
    given. `sample`, `alpha`, `weight_decay` and `batch_size` suit the corpus unless given, and
    `model.settings` records them. Rare words learn faster, by `pace_exponent` (0.3), and the
    vectors are corrected for cosines unless `polish` is False.

    `subwords=True`, or n-gram lengths such as `(3, 6)`, ends the run with the fit of
    `Vectors.with_subwords`, at `subword_weight` (200).

    `workers`, `backend`, `engine` ("portable" uses no kernels) and `devices` (a JAX mesh or list)
    say where to compute. On a CPU the same seed gives the same bits at any `workers`.

    `start` is a model or vectors, or the path of either, to carry on from. Its words move as far as
    the new text outweighs `memory` (1) times the earlier text. `freeze` keeps their vectors bit for
    bit: True for all, or a collection of keys.

    `callback(epoch, loss, vectors)` runs after each epoch, and stops the run by returning True.
    With `checkpoint`, the run is saved there every `checkpoint_every` seconds and when it stops,
    and the same call resumes it. `progress` shows a bar; by default only on a terminal.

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
    blank, job, first = prepare(request, hardware, checkpoints)
    position, epochs = blank.position, blank.settings.epochs
    with (
        current_device(hardware.anchor),
        progress_bar(progress, blank.report.tokens, epochs, position) as show,
        checkpoints.holding_signals(),
    ):
        loop = Loop(hardware.engine(job, first), job, blank.settings, position)
        del first  # which may hold a table, or the checkpoint's file

        def snapshot() -> Model:
            """The model so far. Its tables are the engine's, and last until it trains again."""
            weights = Weights(*(put_beside(hardware.anchor, table) for table in loop.weights()))
            return replace(blank, weights=weights, position=loop.position)

        if len(position.losses) == epochs:
            return _finished(snapshot())
        while True:
            for share in loop.epoch():
                show(share)
                checkpoints.poll(loop.engine, snapshot)
            show(len(position.losses) / epochs)
            if callback is None and len(position.losses) < epochs:
                continue
            model = snapshot()
            stopped = callback is not None and loop.engine.anyone(_stops(callback, model))
            if stopped or len(position.losses) == epochs:
                checkpoints.save(loop.engine, model.save)
                return _finished(model)
            del model  # before the engine takes its tables back


with_settings(train)


def _finished(model: Model) -> Model:
    """Make the vectors now if that takes a fit, or takes the start's, which can then be let go."""
    if model.settings.subwords or model.frozen:
        model.vectors, model.frozen = model.vectors, None
    return model


def _stops(callback: Callable[..., object], model: Model) -> bool:
    answer = callback(len(model.losses), model.losses[-1], model.vectors)
    return isinstance(answer, bool | np.bool_) and bool(answer)
