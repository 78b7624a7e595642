"""The weights: their layout, their first values, and the vectors made from them.

Both tables are made of sections, each with a row for every word. The input table is one section.
The output table has one for the words if there are negatives, and then one for the nodes of the
tree if there is a tree. A tree has one node fewer than words, so the last row is spare.
"""

from dataclasses import dataclass
from typing import NamedTuple

import array_api_extra as xpx
import numpy as np

from cbowkit.backend import Array, backend_of, jitted, namespace_of, put_beside
from cbowkit.checks import Need
from cbowkit.draws.hashing import as_bits, make_salt, random_bits

MIX = 0.75
SPREAD = 0.1
_NODE_SHARES = [0.5 * 0.7**level for level in range(8)]


class Weights(NamedTuple):
    """The two tables of a model, for V words of D dimensions.

    Attributes:
        input: (V, D): each word as what is given.
        output: (V, D): each word as what is predicted. With both negatives and a tree it is
            (2V, D), and the tree's nodes follow the words.
    """

    input: Array
    output: Array


@jitted("mix")
def word_vectors(weights: Weights, mix: float = MIX, paths: Array = None) -> Array:
    """The (V, D) mix of both tables: input + `mix` × output, which scores better than either table.

    Args:
        weights: The trained tables.
        mix: The weight of the output table.
        paths: The `huffman_paths`, for a model with a tree and no negatives, whose words have no
            output rows. The eight nodes above a word then stand for its row, each signed by its
            turn and weighing less than the one below it.

    Returns:
        A new (V, D) array beside the tables.
    """
    if paths is None:
        vectors = mix * weights.output[: weights.input.shape[0], :]
        vectors += weights.input
        return vectors
    ops, vectors = backend_of(weights.input), weights.input
    for level, share in enumerate(_NODE_SHARES[: paths.shape[1]]):
        links = put_beside(vectors, paths[:, level])
        signs = ops.xp.astype(ops.xp.where(links < 0, 0, links % 2 * 2 - 1), vectors.dtype)
        nodes = ops.take_rows(weights.output, ops.xp.maximum(links, 0) // 2)
        vectors = vectors + mix * share * signs[:, None] * nodes
    return vectors


class Known(NamedTuple):
    """The first rows of a section: `height` rows from `top` of a table on the host or in a file."""

    table: Array = None
    top: int = 0
    height: int = 0
    scale: float = 1  # by which they are multiplied


def sections_of(weights: Weights) -> list[Known]:
    size = weights.input.shape[0]
    return [Known(table, top, size) for table in weights for top in range(0, table.shape[0], size)]


@dataclass(frozen=True)
class FirstWeights:
    """What a run begins with. Input rows that are not known are random, and output rows zero."""

    vocab_size: int
    vector_size: int
    seed: int
    sections: list[Known]
    guesses: np.ndarray | None = None  # added to the random rows

    def need(self, sections: float) -> Need:
        """The memory for so many sections."""
        return Need(
            int(sections * 4 * self.vocab_size * self.vector_size),
            f"the tables for {self.vocab_size:,} words of {self.vector_size:,} dimensions",
            "lower vector_size or max_vocab_size, or raise min_count",
        )

    def rows(self, section: int, top: int, bottom: int) -> np.ndarray:
        """Rows of a section, on the host. Zeros at the end are left off."""
        known = self._known(section, top, bottom)
        if section > 0 or top + len(known) == bottom:
            return known
        fresh = self._fresh(known, top + len(known), bottom, 0, self.vector_size)
        return np.concatenate([known, fresh])

    def on(self, anchor: Array, left: int = 0, width: int | None = None) -> Weights:
        """New tables on the device of `anchor`: all columns, or `width` of them from `left`."""
        outputs = range(1, len(self.sections))
        width = width or self.vector_size
        return Weights(*(self._table(anchor, part, left, width) for part in (range(1), outputs)))

    def _table(self, anchor: Array, sections: range, left: int, width: int) -> Array:
        xp, size = namespace_of(anchor), self.vocab_size
        table = xp.zeros((len(sections) * size, width), dtype=xp.float32, device=anchor.device)
        right = max(min(left + width, self.vector_size), left)
        height = max(backend_of(anchor).block_size(anchor, 2**16, 2**24) // width, 1)

        def written(table: Array, top: int, rows: Array) -> Array:
            cells = xpx.at(table)[top : top + rows.shape[0], : right - left]
            return cells.set(put_beside(anchor, rows))

        for offset, section in zip(range(0, table.shape[0], size), sections, strict=True):
            for top in range(0, size, height):
                bottom = min(top + height, size)
                known = self._known(section, top, bottom)[:, left:right]
                if known.size:
                    table = written(table, offset + top, known)
                if section == 0 and (middle := top + len(known)) < bottom:
                    table = written(table, middle, self._fresh(anchor, middle, bottom, left, right))
        return table

    def _known(self, section: int, top: int, bottom: int) -> np.ndarray:
        known = self.sections[section]
        if top >= known.height:
            return np.empty((0, self.vector_size), np.float32)
        rows = np.asarray(known.table[known.top + top : known.top + min(bottom, known.height)])
        return rows if known.scale == 1 else rows * np.float32(known.scale)

    def _fresh(self, anchor: Array, top: int, bottom: int, left: int, right: int) -> Array:
        spans = np.arange(top, bottom, dtype=np.int32), np.arange(left, right, dtype=np.int32)
        parts = (*spans, make_salt(self.seed, "weights"))
        rows = _uniform(*(put_beside(anchor, part) for part in parts))
        if self.guesses is None:
            return rows
        known = self.sections[0].height
        return rows + put_beside(anchor, self.guesses[top - known : bottom - known, left:right])


@jitted()
def _uniform(rows: Array, columns: Array, salt: Array) -> Array:
    """A number within ±`SPREAD` for each cell."""
    xp = namespace_of(rows)
    cells = random_bits(rows, salt)[:, None] + as_bits(columns)
    return (xp.astype(random_bits(cells, salt) >> 8, xp.float32) - 2**23) * (SPREAD / 2**23)
