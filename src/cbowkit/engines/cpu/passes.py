"""The twin of `step.run_steps`, for one group of columns: score, propagate and update.

Scores are summed as integers, and each row takes its updates in the order of the batch, so the
bits do not depend on how the work is split.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64

from cbowkit.engines.cpu.buffers import AHEAD, Columns, Drawn, Scratch, Sizes
from cbowkit.engines.cpu.machine import (
    LANES,
    filled,
    inner,
    load,
    multiply_add,
    power_of_two,
    prefetch,
    store,
    store_whole_parts,
    sum_items,
)
from cbowkit.sampling.plan import SHARING

_UNIT = 2.0**21  # a score of 1 in fixed point, so scores lie within ±1024
_SQUARE_UNIT = 2.0**18  # the same for a hidden vector's squared length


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
    rows, at = drawn.rows[slot], tile * n.targets
    places, targets = rows[tile * n.places :], rows[n.first_target + at :]
    negatives, signs = rows[n.first_negative + tile * n.negatives :], drawn.signs[slot, tile]
    return Tile(
        tile, places, targets, negatives, drawn.left[slot][at:], drawn.right[slot][at:], signs
    )


@inner
def score(n: Sizes, tile: Tile, later: Tile, columns: Columns, group: int, own: Scratch) -> None:
    """Store the hidden vectors, and this group's part of the scores. Prefetches for `later`."""
    lanes, table, running, products = n.lanes, columns.table[group], own.running, own.products
    sources, hiddens = columns.sources[group], n.first_negative + tile.number * n.targets
    unit = filled(lanes, _UNIT)

    # Running sums of the places' rows give each window's sum as a difference.
    total = filled(lanes, 0)
    store(running, 0, total)
    for place in range(n.places):
        prefetch(lanes, table, later.places[place])
        total = total + load(lanes, table, tile.places[place])
        store(running, place + 1, total)
    for t in range(n.targets):
        left, middle, right = tile.left[t], t + n.window, tile.right[t]
        before = load(lanes, running, middle) - load(lanes, running, middle - left)
        after = load(lanes, running, middle + 1 + right) - load(lanes, running, middle + 1)
        hidden = (before + after) * filled(lanes, float32(1) / float32(max(left + right, 1)))
        store(sources, hiddens + t, hidden)
        store_whole_parts(products, t, hidden * unit * load(lanes, table, tile.targets[t]))
        store_whole_parts(products, n.scores + t, hidden * filled(lanes, _SQUARE_UNIT) * hidden)

    # The other groups' scores of the tile before are needed next, and come from other cores.
    for other in range(n.groups):
        for line in range((n.scores + n.targets) // LANES):
            prefetch((0,), columns.partial[other, max(tile.number - 1, 0)], line)
    for line in range(n.scores // LANES):
        prefetch((0,), tile.signs, line)

    for t in range(n.targets // 2):  # two targets that have the same negatives
        other, first = t + n.targets // 2, (t & (n.sets - 1)) * n.negative
        one = load(lanes, sources, hiddens + t) * unit
        two = load(lanes, sources, hiddens + other) * unit
        prefetch(lanes, table, later.targets[t])
        prefetch(lanes, table, later.targets[other])
        for k in range(n.negative):
            output = load(lanes, table, tile.negatives[uint64(first + k)])
            store_whole_parts(products, (1 + k) * n.targets + t, one * output)
            store_whole_parts(products, (1 + k) * n.targets + other, two * output)
    partial = columns.partial[group, tile.number]
    for i in range(0, n.scores + n.targets, LANES):
        sum_items(products, i, partial, i)


@inner(fastmath={"contract"})
def find_slopes(n: Sizes, tile: Tile, partial: np.ndarray, own: Scratch, norm_cap: float) -> Any:
    """Sum the groups' scores into `own.slopes` and `own.shrink`, and return the loss.

    Polynomials give exp and log to float32 accuracy, and let the loop be vectorised.
    """
    sums, signs, slopes = own.products, tile.signs, own.slopes
    for i in range(n.scores + n.targets):
        sums[i] = 0
    for group in range(n.groups):
        part = partial[group, tile.number]
        for i in range(n.scores + n.targets):
            sums[i] += part[i]
    squares, cap = sums[n.scores :], float32(norm_cap * _SQUARE_UNIT)
    for t in range(n.targets):
        own.shrink[t] = cap / max(float32(uint32(squares[t])), cap)
    loss, one = 0, float32(1)
    for i in range(n.scores):
        margin = signs[i] * float32(sums[i]) * float32(1 / _UNIT)
        x = max(-abs(margin), float32(-30)) * float32(1.442695041)
        whole = np.rint(x)
        small = float32(0)
        for c in (1.535336e-4, 1.339887e-3, 9.618437e-3, 5.550332e-2, 0.2402265, 0.6931472, 1.0):
            small = small * (x - whole) + float32(c)
        small *= power_of_two(int32(whole))  # exp(-|margin|)
        s, series = small / (small + float32(2)), float32(0)
        for c in (2 / 11, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
            series = series * (s * s) + float32(c)  # log(1 + small) / s
        term = abs(signs[i]) * (s * series + max(-margin, float32(0)))
        loss += int32(term * float32(_UNIT / 2) + float32(0.5))
        slopes[i] = signs[i] * (small if margin > 0 else one) / (one + small)
    return loss * (2 / _UNIT)


@inner
def propagate(
    n: Sizes, tile: Tile, later: Tile, columns: Columns, group: int, own: Scratch, decay: float
) -> None:
    """Store what each place, target and negative adds to its row. Prefetches for `later`."""
    lanes, table, running, slopes = n.lanes, columns.table[group], own.running, own.slopes
    sources, base, at = columns.sources[group], tile.number * n.places, tile.number * n.targets
    gains = columns.gains[group][tile.number * n.scores :]

    # Each error goes in where its window opens and out where it closes, so that running sums,
    # less the place's own error, give the total for each place.
    total = filled(lanes, 0)
    for place in range(n.places + 1):
        store(running, place, total)
    for place in range(n.window):
        store(sources, base + place, total)
        store(sources, base + n.places - 1 - place, total)
    for k in range(n.negative + 1):
        into, source = gains[k * n.targets :], slopes[k * n.targets :]
        for t in range(n.targets):
            into[t] = source[t] * own.shrink[t]
    for lead in range(n.targets // 2):  # two targets that have the same negatives
        other, first = lead + n.targets // 2, (lead & (n.sets - 1)) * n.negative
        one = filled(lanes, slopes[lead]) * load(lanes, table, tile.targets[lead])
        two = filled(lanes, slopes[uint64(other)]) * load(lanes, table, tile.targets[uint64(other)])
        for j in range(lead, n.negatives, n.targets // 2):
            prefetch(lanes, table, later.negatives[uint64(j)])
        for k in range(n.negative):
            output, past = (
                load(lanes, table, tile.negatives[uint64(first + k)]),
                (1 + k) * n.targets,
            )
            one = multiply_add(filled(lanes, slopes[uint64(past + lead)]), output, one)
            two = multiply_add(filled(lanes, slopes[uint64(past + other)]), output, two)
        for t, error in ((lead, one), (other, two)):
            i, middle = uint64(t), t + n.window
            opens, closes = middle - tile.left[i], middle + 1 + tile.right[i]
            store(running, opens, load(lanes, running, opens) + error)
            store(running, closes, load(lanes, running, closes) - error)
            fade = filled(lanes, float32(decay) * tile.signs[i])
            as_input = load(lanes, table, tile.places[uint64(middle)])
            store(sources, base + middle, multiply_add(fade, as_input, error))
            hidden = load(lanes, sources, n.first_negative + at + t)
            pull = filled(lanes, gains[i]) * hidden - fade * load(lanes, table, tile.targets[i])
            store(sources, n.first_target + at + t, pull)
    for place in range(n.places):
        total = total + load(lanes, running, place)
        store(sources, base + place, total - load(lanes, sources, base + place))


@inner
def update(
    n: Sizes, drawn: Drawn, slot: int, columns: Columns, group: int, own: Scratch, owner: int
) -> None:
    """Add the batch's updates to one owner's rows."""
    lanes, table, sources = n.lanes, columns.table[group], columns.sources[group]
    rows, rates, order = drawn.rows[slot], drawn.rates[slot], drawn.order[slot]
    gains, bounds = columns.gains[group], drawn.bounds[slot][2 * owner :]
    for j in range(bounds[0], bounds[1]):
        i, later = order[uint64(j)], order[uint64(j + AHEAD)]
        prefetch(lanes, table, rows[later])
        prefetch(lanes, sources, later)
        gain, row = filled(lanes, rates[i]), rows[i]
        store(table, row, multiply_add(gain, load(lanes, sources, i), load(lanes, table, row)))
    for j in range(bounds[1], bounds[2]):
        prefetch(lanes, table, rows[order[uint64(j + AHEAD)]])
        i = order[uint64(j)]
        number = uint64(i - n.first_negative)
        hidden, gain_at = n.first_negative + own.first_user[number], own.first_score[number]
        total = filled(lanes, 0)
        for user in range(SHARING):
            gain = filled(lanes, gains[uint64(gain_at + user * n.sets)])
            total = multiply_add(gain, load(lanes, sources, hidden + user * n.sets), total)
        store(
            table,
            rows[i],
            multiply_add(filled(lanes, rates[i]), total, load(lanes, table, rows[i])),
        )
