"""The twin of `step.run_steps`, for one group of columns: score, propagate and update.

Scores are summed as integers, and each row takes its updates in the order of the batch, so the
bits do not depend on how the work is split.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint32, uint64

from cbowkit.engines.cpu.buffers import AHEAD, Columns, Drawn, Scratch, Sizes
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import (
    LANES,
    filled,
    load,
    multiply_add,
    power_of_two,
    prefetch,
    prefetch_to_write,
    store,
    store_whole_parts,
    sum_items,
)
from cbowkit.engines.cpu.tiles import Tile
from cbowkit.sampling.plan import SHARING

_UNIT = 2.0**21  # a score of 1 in fixed point, so scores lie within ±1024
_SQUARE_UNIT = 2.0**18  # the same for a hidden vector's squared length


@inner
def score(
    n: Sizes, tile: Tile, later: Tile, columns: Columns, group: int, own: Scratch, partial: Any
) -> None:
    """Store the hidden vectors, and this group's part of the scores. Prefetches for `later`."""
    lanes, table, running, products = n.lanes, columns.table[group], own.running, own.products
    sources, unit = columns.sources[group, tile.number], filled(lanes, _UNIT)

    # Running sums of the places' rows give each window's sum as a difference.
    total = filled(lanes, 0)
    store(running, 0, total)
    for place in range(2 * n.window):
        prefetch(lanes, table, later.places[uint64(n.targets + place)])
        total = total + load(lanes, table, tile.places[place])
        store(running, place + 1, total)
    for block in range(0, n.targets, LANES):
        for lane in range(LANES):
            t, middle = uint64(block + lane), block + lane + n.window
            prefetch(lanes, table, later.places[t])
            total = total + load(lanes, table, tile.places[uint64(middle + n.window)])
            store(running, (middle + n.window + 1) & n.ring, total)
            left, right = int64(tile.left[t]), int64(tile.right[t])
            hidden = load(lanes, running, (middle + 1 + right) & n.ring)
            hidden = hidden - load(lanes, running, (middle - left) & n.ring)
            hidden = hidden - load(lanes, table, tile.places[uint64(middle)])
            hidden = hidden * filled(lanes, own.inverses[uint64(left + right)])
            store(sources, n.places + block + lane, hidden)
            square = hidden * filled(lanes, _SQUARE_UNIT) * hidden
            store_whole_parts(products, (1 + n.negative) * LANES + lane, square)
            hidden = hidden * unit
            store_whole_parts(products, lane, hidden * load(lanes, table, tile.targets[t]))
            prefetch(lanes, table, later.targets[t])
            first = (lane & (n.sets - 1)) * n.negative
            for run in range(0, n.negative, len(n.run)):
                for k in range(run, run + len(n.run)):
                    output = load(lanes, table, tile.negatives[uint64(first + k)])
                    store_whole_parts(products, (1 + k) * LANES + lane, hidden * output)
        for k in range(n.negative + 2):
            at = k * n.targets + block
            sum_items(products, k * LANES, partial, at)
            # The next tile's lines were last read by the other cores.
            prefetch_to_write((0,), partial, (n.scores + n.targets + at) // LANES)


@inner(fastmath={"contract"})
def find_slopes(n: Sizes, tile: Tile, partial: np.ndarray, own: Scratch) -> Any:
    """Sum the groups' scores, find `own.slopes`, and return the loss. Leaves each |hidden|² in
    `own.sums`, after the scores.

    Polynomials give exp and log to float32 accuracy, and let the loop be vectorised.
    """
    sums, signs, slopes = own.sums, tile.signs, own.slopes
    for i in range(n.scores + n.targets):
        sums[i] = 0
    for group in range(n.groups):
        part = partial[group, tile.number]
        for i in range(n.scores + n.targets):
            sums[i] += part[i]
    loss, one = 0, float32(1)  # the terms go through `sums`, as an int64 would halve the vectors
    for i in range(n.scores):
        sign = float32(signs[i])
        margin = sign * float32(sums[i]) * float32(1 / _UNIT)
        x = max(-abs(margin), float32(-30)) * float32(1.442695041)
        whole = np.rint(x)
        small = float32(0)
        for c in (1.535336e-4, 1.339887e-3, 9.618437e-3, 5.550332e-2, 0.2402265, 0.6931472, 1.0):
            small = small * (x - whole) + float32(c)
        small *= power_of_two(int32(whole))  # exp(-|margin|)
        s, series = small / (small + float32(2)), float32(0)
        for c in (2 / 11, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
            series = series * (s * s) + float32(c)  # log(1 + small) / s
        term = abs(sign) * (s * series + max(-margin, float32(0)))
        sums[i] = int32(term * float32(_UNIT / 2) + float32(0.5))
        slopes[i] = sign * (small if margin > 0 else one) / (one + small)
    for i in range(n.scores):
        loss += sums[i]
    return loss * (2 / _UNIT)


@inner
def propagate(
    n: Sizes, tile: Tile, later: Tile, columns: Columns, group: int, own: Scratch, norm_cap: float
) -> None:
    """Store the gains, and the error of each place. Prefetches for `later`."""
    lanes, table, running, slopes = n.lanes, columns.table[group], own.running, own.slopes
    sources, gains = columns.sources[group, tile.number], columns.gains[group, tile.number]
    squares, cap = own.sums[n.scores :], float32(norm_cap * _SQUARE_UNIT)
    for t in range(n.targets):  # each target's scale, which the last turn below replaces
        gains[t] = cap / max(float32(uint32(squares[t])), cap)
    for k in range(n.negative, -1, -1):
        into, source = gains[k * n.targets :], slopes[k * n.targets :]
        for t in range(n.targets):
            into[t] = source[t] * gains[t]

    # Each error goes in where its window opens and out where it closes, so that running sums,
    # less the place's own error, give the total for each place.
    total = zero = filled(lanes, 0)
    for j in range(n.targets, n.negatives):
        prefetch(lanes, table, later.negatives[uint64(j)])
    for place in range(n.ring + 1):
        store(running, place, zero)
    for place in range(n.window):
        store(sources, place, zero)
        store(sources, n.places - 1 - place, zero)
    for t in range(n.targets):
        prefetch(lanes, table, later.negatives[uint64(min(t, n.negatives - 1))])
        error = filled(lanes, slopes[t]) * load(lanes, table, tile.targets[t])
        first = (t & (n.sets - 1)) * n.negative
        for run in range(0, n.negative, len(n.run)):
            for k in range(run, run + len(n.run)):
                output = load(lanes, table, tile.negatives[uint64(first + k)])
                slope = filled(lanes, slopes[uint64((1 + k) * n.targets + t)])
                error = multiply_add(slope, output, error)
        middle = t + n.window
        opens, closes = (middle - tile.left[t]) & n.ring, (middle + 1 + tile.right[t]) & n.ring
        store(running, opens, load(lanes, running, opens) + error)
        store(running, closes, load(lanes, running, closes) - error)
        store(sources, middle, error)
        total = total + load(lanes, running, t & n.ring)
        store(running, t & n.ring, zero)
        store(sources, t, total - load(lanes, sources, t))
    for place in range(n.targets, n.places):
        total = total + load(lanes, running, place & n.ring)
        store(sources, place, total - load(lanes, sources, place))


@inner(forceinline=True)
def _add(n: Sizes, drawn: Drawn, slot: int, table: np.ndarray, entry: int, change: Any) -> None:
    i, lanes, rows = uint64(entry), n.lanes, drawn.rows[slot]
    prefetch(lanes, table, rows[uint64(entry + AHEAD)])
    kept = filled(lanes, drawn.keeps[slot][i]) * load(lanes, table, rows[i])
    store(table, rows[i], multiply_add(filled(lanes, drawn.rates[slot][i]), change, kept))


@inner
def update(n: Sizes, drawn: Drawn, slot: int, columns: Columns, group: int) -> None:
    """Add the batch's updates to the rows."""
    lanes, table = n.lanes, columns.table[group]
    for tile in range(n.tiles):
        sources, gains = columns.sources[group, tile], columns.gains[group, tile]
        at = tile * n.entries
        for place in range(n.places):
            _add(n, drawn, slot, table, at + place, load(lanes, sources, place))
        for t in range(n.targets):
            change = filled(lanes, gains[t]) * load(lanes, sources, n.places + t)
            _add(n, drawn, slot, table, at + n.places + t, change)
        at += n.places + n.targets
        for which in range(n.sets):
            for k in range(n.negative):
                change = filled(lanes, 0)
                for user in range(SHARING):
                    t = which + user * n.sets
                    gain = filled(lanes, gains[uint64((1 + k) * n.targets + t)])
                    change = multiply_add(gain, load(lanes, sources, n.places + t), change)
                _add(n, drawn, slot, table, at + which * n.negative + k, change)
