"""The weights that a run starts from."""

from dataclasses import dataclass

import array_api_extra as xpx
import numpy as np

from cbowkit.backend.arrays import Array, is_jax, is_on_cpu, namespace_of, place_beside
from cbowkit.backend.memory import Need
from cbowkit.sampling.hashing import make_key
from cbowkit.step import Weights, starting_rows


@dataclass(frozen=True)
class Start:
    vocab_size: int
    vector_size: int
    seed: int
    known: Weights | None = None  # the first rows of each table, on the host or in a file

    def need(self, tables: float) -> Need:
        """The memory for so many tables."""
        return Need(
            int(tables * 4 * self.vocab_size * self.vector_size),
            f"the tables for {self.vocab_size:,} words of {self.vector_size:,} dimensions",
            "lower vector_size or max_vocab_size, or raise min_count",
        )

    def rows(self, table: int, top: int, bottom: int) -> np.ndarray | None:
        """Rows of the input (0) or output (1) table, on the host. Any left off are zeros."""
        known = self._known(table, top, bottom)
        if table == 1 or top + len(known) == bottom:
            return known if len(known) else None
        fresh = self._fresh(known, top + len(known), bottom, 0, self.vector_size)
        return np.concatenate([known, fresh]) if len(known) else fresh

    def weights(self, anchor: Array, first_column: int = 0, width: int | None = None) -> Weights:
        """New tables on the device of `anchor`: all columns, or `width` of them."""
        xp, shape = namespace_of(anchor), (self.vocab_size, width or self.vector_size)
        last_column = max(min(first_column + shape[1], self.vector_size), first_column)
        # Blocks of rows keep the temporaries small. JAX fuses them away.
        cells = 2**62 if is_jax(anchor) else 2**16 if is_on_cpu(anchor) else 2**24
        height, used, tables = max(cells // shape[1], 1), last_column - first_column, []
        for table in range(2):
            values = xp.zeros(shape, dtype=xp.float32, device=anchor.device)
            for top in range(0, self.vocab_size, height):
                bottom = min(top + height, self.vocab_size)
                known = self._known(table, top, bottom)[:, first_column:last_column]
                middle = top + len(known)
                if known.size:
                    values = xpx.at(values)[top:middle, :used].set(place_beside(anchor, known))
                if table == 0 and middle < bottom:
                    fresh = self._fresh(anchor, middle, bottom, first_column, last_column)
                    values = xpx.at(values)[middle:bottom, :used].set(fresh)
            tables.append(values)
        return Weights(*tables)

    def _known(self, table: int, top: int, bottom: int) -> np.ndarray:
        if self.known is None:
            return np.empty((0, self.vector_size), np.float32)
        return np.asarray(self.known[table][top:bottom])

    def _fresh(self, anchor: Array, top: int, bottom: int, left: int, right: int) -> Array:
        spans = np.arange(top, bottom, dtype=np.int32), np.arange(left, right, dtype=np.int32)
        parts = (*spans, make_key(self.seed, "weights"))
        return starting_rows(*(place_beside(anchor, part) for part in parts))
