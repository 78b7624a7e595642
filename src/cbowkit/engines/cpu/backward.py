"""The twin of `step.backward`, for one tile and one group of columns. An error is -dh."""

import numpy as np
from numpy import int64, uint64

from cbowkit.engines.cpu.buffers import Scratch
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import filled, load, multiply_add, prefetch, store
from cbowkit.engines.cpu.sizes import Sizes
from cbowkit.engines.cpu.views import Group, Listed, Tile, in_turn


@inner
def find_gains(n: Sizes, group: Group, own: Scratch) -> None:
    for k in range(1 + n.negative):
        gains, slopes = group.gains[k], own.slopes[k]
        for t in range(n.targets):
            gains[t] = slopes[t] * own.scales[t]


@inner
def find_errors(n: Sizes, tile: Tile, later: Tile, group: Group, own: Scratch) -> None:
    """Store each target's error at its place. Prefetches the negatives of `later`."""
    lanes, table, slopes = n.lanes, group.table, own.slopes
    each = -(-n.negatives // n.targets)
    for turn in range(n.targets):
        t, negatives = in_turn(n, turn)
        for i in range(turn * each, min((turn + 1) * each, n.negatives)):
            prefetch(lanes, table, later.rows.negatives[uint64(i)])
        if len(n.skipgram):
            error = filled(lanes, 0)
        else:
            error = filled(lanes, slopes[0, uint64(t)]) * load(
                lanes, table, tile.rows.targets[uint64(t)]
            )
        for some in range(0, n.negative, len(n.unroll)):
            for k in range(some, some + len(n.unroll)):
                row = load(lanes, table, tile.rows.negatives[uint64(negatives + k)])
                error = multiply_add(filled(lanes, slopes[uint64(1 + k), uint64(t)]), row, error)
        store(group.errors, n.margin + t, error)


@inner
def add_extra_errors(
    n: Sizes, listed: Listed, group: Group, own: Scratch, slopes: np.ndarray, gains: np.ndarray
) -> None:
    """Add the extras' part of each error, and set their `gains`."""
    lanes, table, first = n.lanes, group.table, int64(listed.bounds[0])
    for t in range(n.targets):
        error = load(lanes, group.errors, n.margin + t)
        for i in range(int64(listed.bounds[t]), int64(listed.bounds[t + 1])):
            slope = slopes[uint64(i - first)]
            gains[i] = slope * own.scales[t] * listed.rates[i]
            error = multiply_add(filled(lanes, slope), load(lanes, table, listed.rows[i]), error)
        store(group.errors, n.margin + t, error)


@inner
def spread_errors(n: Sizes, tile: Tile, group: Group, own: Scratch) -> None:
    """For CBOW, replace each place's error with the sum of those whose windows cover it.

    Each error goes in where its window opens and out where it closes, so that running sums, less
    the place's own error, give the totals.
    """
    lanes, running, errors = n.lanes, own.running, group.errors
    total = zero = filled(lanes, 0)
    for place in range(n.ring + 1):
        store(running, place, zero)
    for place in range(n.margin):
        store(errors, place, zero)
        store(errors, n.places - 1 - place, zero)
    for t in range(n.targets):
        middle = t + n.margin
        opens, closes = (middle - tile.left[t]) & n.ring, (middle + 1 + tile.right[t]) & n.ring
        error = load(lanes, errors, middle)
        store(running, opens, load(lanes, running, opens) + error)
        store(running, closes, load(lanes, running, closes) - error)
        total = total + load(lanes, running, t & n.ring)
        store(running, t & n.ring, zero)
        store(errors, t, total - load(lanes, errors, t))
    for place in range(n.targets, n.places):
        total = total + load(lanes, running, place & n.ring)
        store(errors, place, total - load(lanes, errors, place))
