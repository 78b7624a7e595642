"""A model or vectors that a run carries on from."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cbowkit.backend.arrays import to_numpy
from cbowkit.files.archive import checksum, is_archive, pack_keys
from cbowkit.step import Weights
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key, Spelling
from cbowkit.training.model import Model, load_model
from cbowkit.vectors.loading import load_vectors
from cbowkit.vectors.vectors import Vectors

MAX_LENGTH = 100  # of a starting row; the CPU kernel's fixed point holds up to 128
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


@dataclass(frozen=True)
class Origin:
    keys: list[Key]
    weights: Weights
    spelling: Spelling
    model: Model | None

    @classmethod
    def open(cls, start: Any) -> Self:
        if not isinstance(start, Model | Vectors):
            start = load_model(start) if is_archive(start) else load_vectors(start)
        if isinstance(start, Model):
            origin = cls(start.keys, Weights(*map(to_numpy, start.weights)), start.spelling, start)
        else:
            matrix = to_numpy(start.matrix)
            origin = cls(start.keys, Weights(matrix, np.zeros_like(matrix)), start.spelling, None)
        with np.errstate(over="ignore"):
            usable = [np.vecdot(table, table) <= MAX_LENGTH**2 for table in origin.weights]
        if not np.all(usable):
            raise ValueError(
                f"the starting vector of {origin.keys[np.all(usable, axis=0).argmin()]!r} holds "
                f"NaN or is longer than {MAX_LENGTH}; remove it, or scale the matrix down"
            )
        return origin

    def inherit(self, given: dict[str, Any]) -> dict[str, Any]:
        """`given` settings, with the origin's where they are missing."""
        size = self.weights.input.shape[1]
        if given.get("vector_size", size) != size:
            raise ValueError(
                f"vector_size is {given['vector_size']}, but start has {size} dimensions"
            )
        if self.model is not None:
            given = {
                "window": self.model.settings.window,
                "negative": self.model.settings.negative,
            } | given
        return given | {"vector_size": size}

    def read(self, source: Any, **options: Any) -> Corpus:
        """`source`, spelt as the origin's text was unless `options` say otherwise."""
        if self.model is not None:
            return self.model.read(source, **options)
        return Corpus(source, **self.spelling.options | options)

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

    @property
    def norm(self) -> float:
        """The root mean square length of the input rows."""
        return float(np.sqrt(np.vecdot(self.weights.input, self.weights.input).mean()))

    @property
    def fingerprint(self) -> str:
        return "".join(
            checksum(np.ascontiguousarray(a)) for a in (*self.weights, pack_keys(self.keys))
        )
