"""Named views of the buffers, for one tile. The diagram in `__init__` shows what they hold."""

from typing import NamedTuple

import numpy as np

from cbowkit.engines.cpu.buffers import Columns, Drawn, Extras
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import LANES, prefetch_part
from cbowkit.engines.cpu.sizes import Sizes
from cbowkit.sampling.plan import SHARING


class Entries(NamedTuple):
    """A tile's part of an array that has a number for each entry. Each runs on past its end."""

    places: np.ndarray
    targets: np.ndarray
    negatives: np.ndarray  # set by set


class Tile(NamedTuple):
    """A tile of a drawn batch."""

    rows: Entries
    left: np.ndarray
    right: np.ndarray
    signs: np.ndarray


class Listed(NamedTuple):
    """A tile's extras. `bounds` and the others count from the first extra of the batch."""

    bounds: np.ndarray
    rows: np.ndarray
    rates: np.ndarray
    signs: np.ndarray
    scattered: bool  # false if they are only a window's rows, which the targets have fetched


class Group(NamedTuple):
    """A group's columns of the table, and its `Columns` for one tile."""

    table: np.ndarray
    hidden: np.ndarray
    errors: np.ndarray
    gains: np.ndarray


@inner(forceinline=True)
def entries_of(n: Sizes, array: np.ndarray, tile: int) -> Entries:
    places = array[tile * n.entries :]
    return Entries(places, places[n.places :], places[n.places + n.targets :])


@inner(inline="always")  # or Numba would refuse to return a view
def extras_of(n: Sizes, array: np.ndarray) -> np.ndarray:
    return array[n.tiles * n.entries :]


@inner(forceinline=True)
def tile_of(n: Sizes, drawn: Drawn, slot: int, tile: int) -> Tile:
    rows = entries_of(n, drawn.rows[slot], tile)
    return Tile(rows, drawn.left[slot, tile], drawn.right[slot, tile], drawn.signs[slot, tile])


@inner(forceinline=True)
def listed_of(n: Sizes, drawn: Drawn, extras: Extras, slot: int, tile: int) -> Listed:
    rows, rates = extras_of(n, drawn.rows[slot]), extras_of(n, drawn.rates[slot])
    return Listed(extras.bounds[slot, tile], rows, rates, extras.signs[slot], extras.paths.size > 0)


@inner(forceinline=True)
def group_of(table: np.ndarray, columns: Columns, group: int, tile: int) -> Group:
    hidden, errors = columns.hidden[group, tile], columns.errors[group, tile]
    return Group(table[group], hidden, errors, columns.gains[group, tile])


@inner(forceinline=True)
def in_turn(n: Sizes, turn: int) -> tuple[int, int]:
    """A target and its first negative. Turns go set by set, so a set's rows stay in the cache."""
    which, user = turn // SHARING, turn % SHARING
    if which < n.sets:
        return which + user * n.sets, which * n.negative
    return turn, 0  # padding


@inner(forceinline=True)
def whole_vectors(count: int) -> int:
    return (count + LANES - 1) & -LANES


@inner(forceinline=True)
def fetch_tile(n: Sizes, drawn: Drawn, slot: int, tile: int, to_write: bool) -> None:
    """Ask for a tile, which another core may hold."""
    prefetch_part(drawn.rows[slot], tile, n.entries, to_write)
    prefetch_part(drawn.rates[slot], tile, n.entries, to_write)
    prefetch_part(drawn.keeps[slot], tile, n.entries, to_write)
    prefetch_part(drawn.left[slot], tile, drawn.left.shape[2], to_write)
    prefetch_part(drawn.right[slot], tile, drawn.right.shape[2], to_write)
    prefetch_part(drawn.signs[slot], tile, drawn.signs.shape[2] * drawn.signs.shape[3], to_write)
