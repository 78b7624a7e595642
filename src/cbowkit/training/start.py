"""A model or vectors that a run carries on from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xxhash

from cbowkit.backend import Array, to_numpy
from cbowkit.files.archive import checksum, is_archive
from cbowkit.files.keys import pack_keys
from cbowkit.model.weights import Known, Weights
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key, Spelling
from cbowkit.training.model import Model, stored_model
from cbowkit.training.settings import Settings
from cbowkit.vectors.loading import load_vectors
from cbowkit.vectors.subwords import Subwords
from cbowkit.vectors.vectors import Vectors

MAX_LENGTH = 100  # of a starting row; the CPU kernel's fixed point holds up to 128
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


@dataclass(frozen=True)
class Start:
    keys: list[Key]
    weights: Weights  # on the host or in a file; vectors have an output table of no rows
    spelling: Spelling
    model: Model | None
    subwords: Subwords | None = None  # of vectors

    @classmethod
    def open(cls, start: Any) -> Self:
        if isinstance(start, Model):
            opened = cls(start.keys, Weights(*map(to_numpy, start.weights)), start.spelling, start)
        elif not isinstance(start, Vectors) and is_archive(start):
            model = stored_model(start)
            opened = cls(model.keys, model.weights, model.spelling, model)
        else:
            vectors = start if isinstance(start, Vectors) else load_vectors(start)
            matrix = to_numpy(vectors.matrix)
            weights = Weights(matrix, matrix[:0])
            opened = cls(vectors.keys, weights, vectors.spelling, None, vectors.subwords)
        for table in opened.weights:
            usable = _squared_lengths(table) <= MAX_LENGTH**2
            if not usable.all():
                raise ValueError(
                    f"the starting vector of {opened.keys[usable.argmin()]!r} holds NaN or is "
                    f"longer than {MAX_LENGTH}; remove it, or scale the matrix down"
                )
        return opened

    def inherit(self, given: dict[str, Any]) -> dict[str, Any]:
        """`given` settings, with the start's where they are missing."""
        size = self.weights.input.shape[1]
        if given.get("vector_size", size) != size:
            raise ValueError(
                f"vector_size is {given['vector_size']}, but start has {size} dimensions"
            )
        if self.model is not None:
            given = self.model.settings.passed_on(given)
        elif self.subwords is not None:
            given = {"subwords": self.subwords.lengths} | given
        return given | {"vector_size": size}

    @property
    def tokenizer(self) -> str | None:
        return self.model.report.tokenizer if self.model else self.spelling.options["tokenizer"]

    def keys_for(self, corpus: Corpus) -> list[Key]:
        """The keys as the corpus writes them. A vector file holds integers as text."""
        if not corpus.keys or {type(corpus.keys[0]), type(self.keys[0])} == {int}:
            return self.keys
        names = list(map(str, self.keys))
        if isinstance(corpus.keys[0], int) and all(map(_INTEGER.fullmatch, names)):
            return list(map(int, names))
        if isinstance(corpus.keys[0], int):
            key = next(name for name in names if not _INTEGER.fullmatch(name))
            raise TypeError(f"start has keys like {key!r}, and the corpus has integers")
        keys: list[Key] = []
        taken = set(names)
        for name in names:
            spelt = corpus.spelling.apply(name)
            keys.append(name if spelt in taken else spelt)
            taken.add(spelt)
        return keys

    def sections(self, settings: Settings) -> list[Known]:
        """The rows to begin with. Output rows of a kind that the start lacks begin at zero."""
        inputs, outputs = self.weights
        size, had = len(inputs), self.model and self.model.settings
        words = Known(outputs, 0, size) if had and had.negative else Known()
        nodes = Known(outputs, len(outputs) - size, size) if had and had.hierarchical else Known()
        return [
            Known(inputs, 0, size),
            *[words] * bool(settings.negative),
            *[nodes] * settings.hierarchical,
        ]

    @property
    def uncounted(self) -> int:
        return self.model.report.uncounted if self.model else len(self.keys)

    @property
    def norm(self) -> float:
        """The root mean square length of the input rows."""
        return float(np.sqrt(_squared_lengths(self.weights.input).mean()))

    @property
    def fingerprint(self) -> str:
        inputs, outputs = self.weights
        if self.model is None:
            outputs = np.broadcast_to(np.float32(0), inputs.shape)
        digests = (_checksum(_blocks(table)) for table in (inputs, outputs))
        return "".join(digests) + checksum(pack_keys(self.keys))


def _blocks(table: Array) -> Iterator[np.ndarray]:
    height = 2**18 // table.shape[1] + 1
    return (table[top : top + height] for top in range(0, max(len(table), 1), height))


def _squared_lengths(table: Array) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.concatenate([np.vecdot(rows, rows) for rows in _blocks(table)])


def _checksum(blocks: Iterable[np.ndarray]) -> str:
    digest = xxhash.xxh3_64()
    for block in blocks:
        digest.update(np.ascontiguousarray(block).data)
    return digest.hexdigest()
