"""One tile of a drawn batch, as the kernel reads and writes it."""

from typing import NamedTuple

import numpy as np

from cbowkit.engines.cpu.buffers import Drawn, Sizes
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import prefetch_part


class Tile(NamedTuple):
    """One tile's part of a drawn batch. Each array runs on past the tile's end."""

    number: int
    places: np.ndarray  # rows
    targets: np.ndarray
    negatives: np.ndarray
    left: np.ndarray
    right: np.ndarray
    signs: np.ndarray


@inner(forceinline=True)
def tile_of(n: Sizes, drawn: Drawn, slot: int, tile: int) -> Tile:
    rows, at = drawn.rows[slot][tile * n.entries :], tile * n.targets
    left, right = drawn.left[slot][at:], drawn.right[slot][at:]
    negatives, signs = rows[n.places + n.targets :], drawn.signs[slot][tile * n.scores :]
    return Tile(tile, rows, rows[n.places :], negatives, left, right, signs)


@inner(forceinline=True)
def fetch_tile(n: Sizes, drawn: Drawn, slot: int, tile: int, to_write: bool) -> None:
    """Ask for a tile, which another core may hold."""
    prefetch_part(drawn.rows[slot], tile, n.entries, to_write)
    prefetch_part(drawn.rates[slot], tile, n.entries, to_write)
    prefetch_part(drawn.keeps[slot], tile, n.entries, to_write)
    prefetch_part(drawn.left[slot], tile, n.targets, to_write)
    prefetch_part(drawn.right[slot], tile, n.targets, to_write)
    prefetch_part(drawn.signs[slot], tile, n.scores, to_write)
