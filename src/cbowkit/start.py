"""The weights that a run starts from."""

from dataclasses import dataclass
from typing import ClassVar

import array_api_extra as xpx
import numpy as np

from cbowkit.backend.arrays import Array, is_jax, is_on_cpu, namespace_of, place_beside, to_numpy
from cbowkit.sampling.hashing import make_key
from cbowkit.step import Weights, starting_rows


@dataclass(frozen=True)
class Start:
    vocab_size: int
    vector_size: int
    seed: int
    known: Weights | None = None  # the values of the first rows, on any backend

    REMEDY: ClassVar = "lower vector_size or max_vocab_size, or raise min_count"

    @property
    def description(self) -> str:
        return f"the tables for {self.vocab_size:,} words of {self.vector_size:,} dimensions"

    def weights(self, anchor: Array, first_column: int = 0, width: int | None = None) -> Weights:
        """New tables on the device of `anchor`: all columns, or `width` of them."""
        xp, shape = namespace_of(anchor), (self.vocab_size, width or self.vector_size)
        tables = (xp.zeros(shape, dtype=xp.float32, device=anchor.device) for _ in range(2))
        return self.fill(Weights(*tables), first_column)

    def fill(self, tables: Weights, first_column: int) -> Weights:
        """Write columns `first_column` onwards into tables of zeros. In place except on JAX."""
        inputs, outputs = tables
        width = max(min(inputs.shape[1], self.vector_size - first_column), 0)
        known = 0
        if self.known is not None:
            known = self.known.input.shape[0]
            parts = (to_numpy(old)[:, first_column : first_column + width] for old in self.known)
            inputs, outputs = (
                xpx.at(new)[:known, :width].set(place_beside(new, old))
                for new, old in zip(tables, parts, strict=True)
            )
        columns = place_beside(
            inputs, np.arange(first_column, first_column + width, dtype=np.int32)
        )
        key = place_beside(inputs, make_key(self.seed, "weights"))
        # Blocks of rows keep the temporaries small. JAX fuses them away.
        cells = 2**62 if is_jax(inputs) else 2**16 if is_on_cpu(inputs) else 2**24
        height = max(cells // max(width, 1), 1)
        for top in range(known, self.vocab_size, height):
            bottom = min(top + height, self.vocab_size)
            rows = place_beside(inputs, np.arange(top, bottom, dtype=np.int32))
            inputs = xpx.at(inputs)[top:bottom, :width].set(starting_rows(rows, columns, key))
        return Weights(inputs, outputs)
