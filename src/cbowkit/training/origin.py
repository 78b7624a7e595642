"""A model or vectors that a run carries on from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cbowkit.backend.arrays import to_numpy
from cbowkit.files.archive import checksum, is_archive, pack_keys
from cbowkit.step import Weights
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key
from cbowkit.training.loop import LARGEST_WEIGHT, is_bounded
from cbowkit.training.model import Model, load_model
from cbowkit.vectors.loading import load_vectors
from cbowkit.vectors.vectors import Vectors


@dataclass(frozen=True)
class Origin:
    keys: list[Key]
    weights: Weights
    model: Model | None

    @classmethod
    def open(cls, start: Any) -> Self:
        if not isinstance(start, Model | Vectors):
            start = load_model(start) if is_archive(start) else load_vectors(start)
        if isinstance(start, Model):
            origin = cls(start.keys, Weights(*map(to_numpy, start.weights)), start)
        else:
            matrix = to_numpy(start.matrix)
            origin = cls(start.keys, Weights(matrix, np.zeros_like(matrix)), None)
        if not is_bounded(origin.weights):
            raise ValueError(
                f"the starting vectors hold NaN or a value beyond ±{LARGEST_WEIGHT}; "
                "remove those rows, or scale the matrix down"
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

    def keys_for(self, corpus: Corpus) -> list[Key]:
        """The keys, as integers if the corpus's are, since a vector file holds them as text."""
        if not corpus.keys or isinstance(corpus.keys[0], str) == isinstance(self.keys[0], str):
            return self.keys
        if isinstance(self.keys[0], str) and all(
            str(k).removeprefix("-").isdecimal() for k in self.keys
        ):
            return list(map(int, self.keys))
        raise TypeError(
            f"start has keys like {self.keys[0]!r}, and the corpus like {corpus.keys[0]!r}"
        )

    @property
    def norm(self) -> float:
        """The root mean square length of the input rows."""
        return float(np.sqrt(np.vecdot(self.weights.input, self.weights.input).mean()))

    @property
    def fingerprint(self) -> str:
        return "".join(
            checksum(np.ascontiguousarray(a)) for a in (*self.weights, pack_keys(self.keys))
        )
