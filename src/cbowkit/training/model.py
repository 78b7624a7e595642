"""A trained model, and its file."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend.arrays import (
    Array,
    current_device,
    namespace_of,
    place_beside,
    to_numpy,
    viewed,
)
from cbowkit.backend.checks import whole_number
from cbowkit.backend.choice import anchor_for
from cbowkit.backend.operations import matmul
from cbowkit.backend.protection import protected
from cbowkit.backend.rows import rows_at
from cbowkit.engines.choice import Hardware
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive, write_archive
from cbowkit.files.keys import pack_keys
from cbowkit.files.writing import check_output
from cbowkit.sampling.plan import Plan
from cbowkit.start import Start
from cbowkit.step import Weights, word_vectors
from cbowkit.text.corpus import Corpus
from cbowkit.text.sources import classify, is_text
from cbowkit.text.spelling import Key, Spelling
from cbowkit.text.vocabulary import Vocabulary
from cbowkit.training.loop import Loop, Position
from cbowkit.training.settings import Settings
from cbowkit.vectors.ranking import best_of
from cbowkit.vectors.vectors import Vectors


@dataclass(frozen=True)
class Report:
    """What a run read, and what `min_count` and `max_vocab_size` dropped from it."""

    tokens: int
    dropped_tokens: int
    dropped_words: int
    tokenizer: str | None  # None for a function
    fingerprint: str  # of the corpus and starting weights; set when there is a checkpoint


@dataclass(eq=False, repr=False)
class Model:
    """The result of `train`: both tables, with the vocabulary and settings behind them.

    `keys[i]`, `counts[i]` and row i of `weights.input` and `weights.output` belong together.
    The tables are not to be changed, and on NumPy they are read-only.
    """

    keys: list[Key]
    counts: np.ndarray
    weights: Weights
    settings: Settings
    spelling: Spelling
    report: Report
    position: Position
    inputs: list[Path] = dataclasses.field(default_factory=list)  # which saving will not replace

    def __post_init__(self) -> None:
        self.weights = Weights(*map(protected, self.weights))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()  # a copied array is writable again

    def __repr__(self) -> str:
        return f"Model({len(self.keys):,} words, {self.settings.vector_size} dimensions)"

    @property
    def losses(self) -> list[float]:
        """The mean loss of each finished epoch."""
        return list(self.position.losses)

    @functools.cached_property
    def vectors(self) -> Vectors:
        with current_device(self.weights.input):
            matrix = word_vectors(self.weights)
        return Vectors.adopt(self.keys, matrix, self.spelling, self.inputs)

    def save(self, path: PathLike) -> None:
        """Write one file that `load_model` and `load_vectors` open on any backend."""
        check_output(path, self.inputs, streams=True)
        records = {"settings": self.settings, "report": self.report, "position": self.position}
        info = {name: dataclasses.asdict(record) for name, record in records.items()}  # type: ignore[call-overload]
        tables = {**self.weights._asdict(), "vectors": self.vectors.matrix}
        arrays = {name: to_numpy(table) for name, table in tables.items()}
        arrays |= {"counts": self.counts, "keys": pack_keys(self.keys)}
        write_archive(path, "model", info | {"spelling": self.spelling._asdict()}, arrays)

    def read(self, source: Any, **options: Any) -> Corpus:
        """`source` as a `Corpus`, with this model's tokenizer unless `options` name another."""
        if isinstance(source, Corpus):
            return source
        files, source = classify(source)
        if is_text(files, source) and "tokenizer" not in options:
            if self.report.tokenizer is None:
                raise ValueError(
                    "the model's tokenizer was a function, which is not stored; pass it"
                )
            options["tokenizer"] = self.report.tokenizer
        return Corpus(source, **self.spelling.options | options)

    def loss(self, source: Any, *, workers: int | None = None, **options: Any) -> float:
        """The mean loss on other text, sampled as in training. Unknown words are skipped.

        `options` are those of `Corpus`.
        """
        hardware = Hardware.choose(self.weights.input, namespace_of(*self.weights), "auto", workers)
        corpus, size = self.read(source, workers=workers, **options), len(self.keys)
        vocabulary = Vocabulary.select(corpus, 1, size, self.keys)
        vocabulary = dataclasses.replace(vocabulary, counts=self.counts)
        settings = dataclasses.replace(self.settings, alpha=0, epochs=1)
        plan = Plan(corpus.stored, vocabulary, settings.shape, settings.sample, settings.seed)
        with current_device(hardware.anchor):
            start = Start(size, settings.vector_size, 0, Weights(*map(to_numpy, self.weights)))
            engine = hardware.engine(plan, start, 0.0)
            loop = Loop(engine, plan, settings, Position())
            for _ in loop.epoch():
                pass
        return loop.position.losses[0]

    def predict(self, context: Iterable[Key], topn: int = 10) -> list[tuple[Key, float]]:
        """The likeliest words amid `context`, with their probabilities. Unknown words are skipped.

        Negative sampling learns log p(word | context) less the log of the word's chance as a
        negative, so that term is added back.
        """
        if isinstance(context, str):
            raise TypeError(f"context must be a list of words, as in {context.split()!r}")
        words, vectors, (table, outputs) = list(context), self.vectors, map(viewed, self.weights)
        if not words:
            raise ValueError("context is empty; give at least one word")
        rows = [vectors.index(word) for word in [w for w in words if w in vectors] or words]
        xp = namespace_of(table)
        with current_device(table):
            hidden = xp.mean(rows_at(table, rows), axis=0)
            prior = 0.75 * np.log(np.maximum(self.counts, 1), dtype=np.float32)
            scores = matmul(outputs, hidden) + place_beside(table, prior)
            odds = xp.exp(scores - xp.max(scores))
            chances, best = best_of(odds, whole_number("topn", topn))
            chances = chances / float(xp.sum(odds))
        return [(self.keys[i], p) for i, p in zip(best.tolist(), chances.tolist(), strict=True)]


def load_model(path: PathLike, *, backend: str | ModuleType = "numpy", mmap: bool = False) -> Model:
    """Open a model or checkpoint.

    With `mmap=True` its tables are mapped and not read, so that processes share their memory. The
    file must then not be overwritten in place while the model is in use.
    """
    archive, anchor = Archive(path, "model"), anchor_for(backend)

    def table(name: str) -> Array:
        return place_beside(anchor, archive.mapped(name) if mmap else archive[name])

    model = _model(archive, table)
    model.vectors = Vectors.adopt(model.keys, table("vectors"), model.spelling, [])
    return model


def stored_model(path: PathLike) -> Model:
    """A model to carry on from, whose tables are still `StoredArray`s and so take no memory."""
    archive = Archive(path, "model")
    return _model(archive, archive.stored)


def _model(archive: Archive, table: Callable[[str], Array]) -> Model:
    info = archive.info
    return Model(
        archive.keys(),
        archive["counts"],
        Weights(table("input"), table("output")),
        Settings(**info["settings"]),
        Spelling(**info["spelling"]),
        Report(**info["report"]),
        Position(**info["position"]),
    )
