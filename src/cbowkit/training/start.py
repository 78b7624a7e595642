"""A model or vectors that a run carries on from."""

import copy
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xxhash

from cbowkit.backend import Array, to_numpy
from cbowkit.files.archive import Archive, checksum, is_archive
from cbowkit.files.keys import pack_keys
from cbowkit.host.spans import spans
from cbowkit.model.polishing import Polish
from cbowkit.model.weights import Known, Weights, sections_of
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key, Spelling
from cbowkit.training.loading import stored_model
from cbowkit.training.model import Model
from cbowkit.training.settings import Settings
from cbowkit.vectors.loading import load_vectors
from cbowkit.vectors.subwords import MAX_LENGTH as MAX_NGRAM
from cbowkit.vectors.subwords import Subwords
from cbowkit.vectors.vectors import Vectors

MAX_LENGTH = 100  # of a starting row; the CPU kernel's fixed point holds up to 128
LENGTH = 8  # to which starting vectors are scaled, within a factor of √2
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


@dataclass(frozen=True)
class Start:
    """Tables are on the host or in a file."""

    keys: list[Key]
    spelling: Spelling
    source: Any  # the model, vectors or model file's `Archive`
    model: Model | None
    counts: np.ndarray  # 0 where unknown
    subwords: Subwords | None = None  # of vectors
    weights: Weights | None = None  # of a model whose tables suit this run

    @classmethod
    def open(cls, start: Any) -> Self:
        if isinstance(start, Model):
            weights = Weights(*map(to_numpy, start.weights))
            return cls(start.keys, start.spelling, start, start, start.counts, None, weights)
        if not isinstance(start, Vectors) and is_archive(start):
            model = stored_model(file := Archive(start, "model"))
            return cls(model.keys, model.spelling, file, model, model.counts, None, model.weights)
        vectors = start if isinstance(start, Vectors) else load_vectors(start)
        unknown = np.zeros(len(vectors), np.int64)
        return cls(vectors.keys, vectors.spelling, vectors, None, unknown, vectors.subwords)

    @functools.cached_property
    def vectors(self) -> Array:
        if isinstance(self.source, Archive):
            return self.source.stored("vectors")
        return to_numpy((self.source.vectors if self.model else self.source).matrix)

    @property
    def tokenizer(self) -> str | None:
        return self.model.report.tokenizer if self.model else self.spelling.options["tokenizer"]

    @property
    def uncounted(self) -> int:
        return self.model.report.uncounted if self.model and self.weights else len(self.keys)

    @property
    def polish(self) -> Polish | None:
        model = self.model
        if not (model and self.weights and model.settings.polish):
            return None
        return model.polish or Polish.of(model.mixed(self.weights), model.counts)

    def lacking(self, counts: np.ndarray, settings: Settings, mix: float) -> np.ndarray:
        """The rows of the old words that have none of the new `counts`, and so keep their vectors.

        There are none if the vectors are now to be made in another way.
        """
        names, model = ("polish", "subwords", "subword_weight"), self.model
        same = model and all(getattr(model.settings, n) == getattr(settings, n) for n in names)
        keeps = model and same and model.mix == mix
        return np.flatnonzero(counts[: len(self.keys) if keeps else 0] == 0)

    def inherit(self, given: dict[str, Any]) -> dict[str, Any]:
        """`given` settings, with the start's where they are missing."""
        size = (self.weights.input if self.weights else self.source.matrix).shape[1]
        if given.get("vector_size", size) != size:
            raise ValueError(
                f"vector_size is {given['vector_size']}, but start has {size} dimensions"
            )
        if self.model is not None:
            given = self.model.settings.passed_on(given, self.model.report.chosen)
        elif self.subwords is not None:
            given = {"subwords": tuple(min(n, MAX_NGRAM) for n in self.subwords.lengths)} | given
        return given | {"vector_size": size}

    def suited_to(self, settings: Settings) -> Self:
        """A model that predicts by another softmax has no use for its output table, and without it
        only its vectors are in the space that its users know."""
        had = self.model and self.model.settings
        same = had and (had.hierarchical, not had.negative) == (
            settings.hierarchical,
            not settings.negative,
        )
        return self if same else replace(self, weights=None)

    def matched(self, corpus: Corpus) -> tuple[list[Key], Corpus]:
        """The start's keys and the corpus, both with integers if either has them.

        Vector files and tables hold integers as text.
        """
        if not corpus.keys or type(corpus.keys[0]) is type(self.keys[0]):
            return self.keys, corpus
        if isinstance(corpus.keys[0], int):
            return _integers(self.keys, "start has keys like {!r}, and the corpus has"), corpus
        corpus = copy.copy(corpus)
        corpus.keys = _integers(corpus.keys, "the corpus has tokens like {!r}, and start has")
        return self.keys, corpus

    def checked(self, weights: Weights) -> list[Known]:
        """The sections of the model's tables."""
        for table in weights:
            self._check(_squared_lengths(table), 1)
        return sections_of(weights)

    def as_inputs(self) -> Known:
        """The vectors as an input table. A power of two scales them, and so loses no bit."""
        measured = _squared_lengths(self.vectors)
        squares = np.nan_to_num(measured)
        typical = float(np.sqrt(np.median(squares[squares > 0]))) if squares.any() else LENGTH
        scale = 2.0 ** round(np.log2(LENGTH / typical))
        while scale * np.sqrt(squares.max()) > MAX_LENGTH and scale * typical > LENGTH / 8:
            scale /= 2
        self._check(measured, scale)
        return Known(self.vectors, 0, len(self.keys), scale)

    def _check(self, squared_lengths: np.ndarray, scale: float) -> None:
        usable = squared_lengths <= (MAX_LENGTH / scale) ** 2
        if not usable.all():
            raise ValueError(
                f"the starting vector of {self.keys[usable.argmin() % len(self.keys)]!r} holds NaN "
                "or is about a hundred times as long as the others; remove it"
            )

    @property
    def fingerprint(self) -> str:
        inputs, outputs = self.weights or (self.vectors, None)
        outputs = np.broadcast_to(np.float32(0), inputs.shape) if outputs is None else outputs
        digests = (_checksum(_blocks(table)) for table in (inputs, outputs))
        return "".join(digests) + checksum(pack_keys(self.keys))


def _integers(keys: list[Key], complaint: str) -> list[Key]:
    names = list(map(str, keys))
    if (other := next((name for name in names if not _INTEGER.fullmatch(name)), None)) is not None:
        raise TypeError(f"{complaint.format(other)} integers")
    return list(map(int, names))


def _blocks(table: Array) -> Iterator[np.ndarray]:
    return (table[span] for span in spans(len(table), 2**18 // table.shape[1] + 1))


def _squared_lengths(table: Array) -> np.ndarray:
    return np.concatenate([np.vecdot(rows, rows, dtype=float) for rows in _blocks(table)])


def _checksum(blocks: Iterable[np.ndarray]) -> str:
    digest = xxhash.xxh3_64()
    for block in blocks:
        digest.update(np.ascontiguousarray(block).data)
    return digest.hexdigest()
