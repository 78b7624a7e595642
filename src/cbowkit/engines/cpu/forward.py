"""The twin of `step.forward`, for one tile and one group of columns.

Each stage prefetches the rows that it will need for the `later` tile.
"""

import numpy as np
from numpy import int64, uint64

from cbowkit.engines.cpu.buffers import Scratch
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import (
    LANES,
    filled,
    load,
    prefetch,
    prefetch_to_write,
    store,
    store_whole_parts,
    sum_items,
)
from cbowkit.engines.cpu.sizes import FAR_AHEAD, Sizes
from cbowkit.engines.cpu.views import Group, Listed, Tile, in_turn

SCORE_UNIT = 2.0**21  # a score of 1 in fixed point, so scores lie within ±1024
SQUARE_UNIT = 2.0**18  # the same for |h|²


@inner
def average_windows(n: Sizes, tile: Tile, later: Tile, group: Group, own: Scratch) -> None:
    """CBOW's h. Running sums of the places' rows give each window's sum as a difference."""
    lanes, table, places, running = n.lanes, group.table, tile.rows.places, own.running
    total = filled(lanes, 0)
    store(running, 0, total)
    for place in range(2 * n.margin):
        prefetch(lanes, table, later.rows.places[uint64(place + n.targets * (place >= n.margin))])
        total = total + load(lanes, table, places[place])
        store(running, place + 1, total)
    for t in range(n.targets):
        middle, left, right = t + n.margin, int64(tile.left[t]), int64(tile.right[t])
        total = total + load(lanes, table, places[uint64(middle + n.margin)])
        store(running, (middle + n.margin + 1) & n.ring, total)
        h = load(lanes, running, (middle + 1 + right) & n.ring)
        h = h - load(lanes, running, (middle - left) & n.ring)
        h = h - load(lanes, table, places[uint64(middle)])
        store(group.hidden, t, h * filled(lanes, own.inverses[uint64(left + right)]))


@inner
def copy_targets(n: Sizes, tile: Tile, group: Group) -> None:
    """Skip-gram's h."""
    for t in range(n.targets):
        store(group.hidden, t, load(n.lanes, group.table, tile.rows.places[t]))


@inner
def score(n: Sizes, tile: Tile, later: Tile, group: Group, own: Scratch, out: np.ndarray) -> None:
    """Write this group's part of the scores and of |h|² to `out`."""
    lanes, table, products = n.lanes, group.table, own.products
    for turn in range(n.targets):
        t, negatives = in_turn(n, turn)
        prefetch(lanes, table, later.rows.places[uint64(n.margin + turn)])
        h = load(lanes, group.hidden, t)
        square = h * filled(lanes, SQUARE_UNIT) * h
        store_whole_parts(products, (1 + n.negative) * n.targets + t, square)
        h = h * filled(lanes, SCORE_UNIT)
        if not len(n.skipgram):
            store_whole_parts(products, t, h * load(lanes, table, tile.rows.targets[uint64(t)]))
        for some in range(0, n.negative, len(n.unroll)):
            for k in range(some, some + len(n.unroll)):
                row = load(lanes, table, tile.rows.negatives[uint64(negatives + k)])
                store_whole_parts(products, (1 + k) * n.targets + t, h * row)
        prefetch(lanes, table, later.rows.targets[turn])
    for k in range(len(out)):
        for t in range(0, n.targets, LANES):
            sum_items(products, k * n.targets + t, out[k], t)
            # The next tile's lines were last read by the other cores.
            prefetch_to_write((0,), out[k], (out.size + t) // LANES)


@inner
def score_extras(n: Sizes, listed: Listed, group: Group, own: Scratch, out: np.ndarray) -> None:
    lanes, table, products = n.lanes, group.table, own.products
    for t in range(n.targets):
        h = load(lanes, group.hidden, t) * filled(lanes, SCORE_UNIT)
        for i in range(int64(listed.bounds[t]), int64(listed.bounds[t + 1])):
            if listed.scattered:
                prefetch(lanes, table, listed.rows[uint64(i + FAR_AHEAD)])
            store_whole_parts(products, i % LANES, h * load(lanes, table, listed.rows[i]))
            if i % LANES == LANES - 1:
                sum_items(products, 0, out, i - (LANES - 1))
                prefetch_to_write((0,), out, i // LANES + 8)
    end = int64(listed.bounds[n.targets])
    if end % LANES:
        sum_items(products, 0, out, end - end % LANES)
