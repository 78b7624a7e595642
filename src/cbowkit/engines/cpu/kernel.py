"""The twin of `step.run_steps`, held to its numbers by tests.

The table is split into groups of columns, so that a row stays in one core's cache and threads
exchange only scores. Scores are summed as integers, and each row takes its updates in the
order of the batch, so the bits do not depend on how the work is split.

Nothing here checks its input. `buffers` sizes every array, and ids come from a `Plan`.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, uint64

from cbowkit.engines.cpu.buffers import AHEAD, Columns, Drawn, Scratch, Sizes
from cbowkit.engines.cpu.drawing import draw_batch
from cbowkit.engines.cpu.machine import (
    LANES,
    add_atomically,
    entry,
    filled,
    inner,
    load,
    multiply_add,
    power_of_two,
    prefetch,
    read_atomically,
    store,
    store_whole_parts,
    sum_items,
    yield_core,
)
from cbowkit.sampling.negatives import AliasTable
from cbowkit.sampling.stream import Stream

_UNIT = 2.0**21  # a score of 1 in fixed point; scores lie within ±1024
ARRIVED, ABANDONED = 0, 16  # places in `signals`, on different cache lines


@inner(forceinline=True)
def _sum_products(products: np.ndarray, first: int, count: int, sums: np.ndarray) -> None:
    for i in range(0, count - LANES + 1, LANES):
        sum_items(products, first + i, sums, i)
    for i in range(count - count % LANES, count):
        total = 0
        for lane in range(LANES):
            total += products[uint64((first + i) * LANES + lane)]
        sums[uint64(i)] = total


@inner
def _score(
    n: Sizes, drawn: Drawn, slot: int, columns: Columns, group: int, own: Scratch, tile: int
) -> None:
    """Store a tile's hidden vectors, and this group's part of its scores."""
    lanes, table, running, products = n.lanes, columns.table[group], own.running, own.products
    at, each = tile * n.targets, n.targets // 2 * n.negative
    rows, left, right = drawn.rows[slot], drawn.left[slot][at:], drawn.right[slot][at:]
    places, targets = rows[tile * n.places :], rows[n.first_target + at :]
    negatives, sources = rows[n.first_negative + tile * each :], columns.sources[group]

    # Running sums of the places' rows give each window's sum as a difference.
    total = filled(lanes, 0)
    store(running, 0, total)
    for place in range(n.places):
        prefetch(lanes, table, places[place + AHEAD])
        total = total + load(lanes, table, places[place])
        store(running, place + 1, total)
    for t in range(n.targets):
        prefetch(lanes, table, targets[t + AHEAD])
        middle = t + n.window
        before = load(lanes, running, middle) - load(lanes, running, middle - left[t])
        after = load(lanes, running, middle + 1 + right[t]) - load(lanes, running, middle + 1)
        hidden = (before + after) * filled(lanes, float32(1) / float32(max(left[t] + right[t], 1)))
        store(sources, n.first_negative + at + t, hidden)
        store_whole_parts(
            products, t, hidden * filled(lanes, _UNIT) * load(lanes, table, targets[t])
        )
    for pair in range(n.targets // 2):
        one = load(lanes, sources, n.first_negative + at + 2 * pair) * filled(lanes, _UNIT)
        two = load(lanes, sources, n.first_negative + at + 2 * pair + 1) * filled(lanes, _UNIT)
        for i in range(pair * n.negative, (pair + 1) * n.negative):
            prefetch(lanes, table, negatives[uint64(i + AHEAD)])
            output = load(lanes, table, negatives[uint64(i)])
            store_whole_parts(products, n.targets + 2 * i, one * output)
            store_whole_parts(products, n.targets + 2 * i + 1, two * output)
    partial = columns.partial[group]
    _sum_products(products, 0, n.targets, partial[at:])
    _sum_products(products, n.targets, 2 * each, partial[n.tiles * n.targets + 2 * tile * each :])


@inner(fastmath={"contract"})
def _slopes(
    partial: np.ndarray,
    signs: np.ndarray,
    slopes: np.ndarray,
    work: np.ndarray,
    at: int,
    count: int,
) -> Any:
    """Turn `count` scores from `at` into slopes, and return their loss in fixed point.

    Polynomials give exp and log to float32 accuracy, and let the loop be vectorised.
    """
    signs, slopes = signs[at:], slopes[at:]
    work[:count] = 0
    for group in range(len(partial)):
        part = partial[group][at:]
        for i in range(count):
            work[i] += part[i]
    loss, one = 0, float32(1)
    for i in range(count):
        margin = signs[i] * float32(work[i]) * float32(1 / _UNIT)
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
def _propagate(
    n: Sizes,
    drawn: Drawn,
    slot: int,
    columns: Columns,
    group: int,
    own: Scratch,
    tile: int,
    decay: float,
) -> Any:
    """Store a tile's slopes and the summed error of each of its places. Returns its loss."""
    lanes, table, running, slopes = (
        n.lanes,
        columns.table[group],
        own.running,
        columns.slopes[group],
    )
    at, each = tile * n.targets, n.targets // 2 * n.negative
    rows, left, right = drawn.rows[slot], drawn.left[slot][at:], drawn.right[slot][at:]
    targets, negatives = rows[n.first_target + at :], rows[n.first_negative + tile * each :]
    later, signs = n.tiles * n.targets + 2 * tile * each, drawn.signs[slot]
    loss = _slopes(columns.partial, signs, slopes, own.products, at, n.targets)
    loss += _slopes(columns.partial, signs, slopes, own.products, later, 2 * each)

    # Each error goes in where its window opens and out where it closes, so that running sums,
    # less the place's own error, give the total for each place.
    sources, base, total = columns.sources[group], tile * n.places, filled(lanes, 0)
    for place in range(n.places + 1):
        store(running, place, total)
    for place in range(n.window):
        store(sources, base + place, total)
        store(sources, base + n.places - 1 - place, total)
    mine, against, places = slopes[at:], slopes[later:], rows[base + n.window :]
    for pair in range(n.targets // 2):
        one = filled(lanes, mine[2 * pair]) * load(lanes, table, targets[2 * pair])
        two = filled(lanes, mine[2 * pair + 1]) * load(lanes, table, targets[2 * pair + 1])
        for i in range(pair * n.negative, (pair + 1) * n.negative):
            prefetch(lanes, table, negatives[uint64(i + AHEAD)])
            output = load(lanes, table, negatives[uint64(i)])
            one = multiply_add(filled(lanes, against[uint64(2 * i)]), output, one)
            two = multiply_add(filled(lanes, against[uint64(2 * i + 1)]), output, two)
        for t, error in ((2 * pair, one), (2 * pair + 1, two)):
            prefetch(lanes, table, targets[uint64(t + AHEAD)])
            opens, closes = t + n.window - left[uint64(t)], t + n.window + 1 + right[uint64(t)]
            store(running, opens, load(lanes, running, opens) + error)
            store(running, closes, load(lanes, running, closes) - error)
            shrink = filled(lanes, float32(decay) * signs[uint64(at + t)])
            own_in, own_out = (
                load(lanes, table, places[uint64(t)]),
                load(lanes, table, targets[uint64(t)]),
            )
            prefetch(lanes, table, places[uint64(t + AHEAD)])
            store(sources, base + n.window + t, multiply_add(shrink, own_in, error))
            pull = filled(lanes, mine[uint64(t)]) * load(lanes, sources, n.first_negative + at + t)
            store(sources, n.first_target + at + t, pull - shrink * own_out)
    for place in range(n.places):
        total = total + load(lanes, running, place)
        store(sources, base + place, total - load(lanes, sources, base + place))
    return loss


@inner
def _update(n: Sizes, drawn: Drawn, slot: int, columns: Columns, group: int, owner: int) -> None:
    """Add the batch's updates to one owner's rows."""
    lanes, table, sources = n.lanes, columns.table[group], columns.sources[group]
    rows, rates, order = drawn.rows[slot], drawn.rates[slot], drawn.order[slot]
    slopes, bounds = columns.slopes[group], drawn.bounds[slot][2 * owner :]
    for j in range(bounds[0], bounds[1]):
        prefetch(lanes, table, rows[order[uint64(j + AHEAD)]])
        i = order[uint64(j)]
        gain, row = filled(lanes, rates[i]), rows[i]
        store(table, row, multiply_add(gain, load(lanes, sources, i), load(lanes, table, row)))
    against, reciprocal = slopes[n.tiles * n.targets :], 2**36 // n.negative + 1
    for j in range(bounds[1], bounds[2]):
        prefetch(lanes, table, rows[order[uint64(j + AHEAD)]])
        i = order[uint64(j)]
        number = i - n.first_negative
        hidden = n.first_negative + 2 * (number * reciprocal >> 36)  # of pair `number // negative`
        value = load(lanes, table, rows[i])
        for half in range(2):
            gain = filled(lanes, rates[i] * against[uint64(2 * number + half)])
            value = multiply_add(gain, load(lanes, sources, hidden + half), value)
        store(table, rows[i], value)


@inner
def _meet(signals: np.ndarray, threads: int) -> bool:
    """Wait for every thread. False if the call is abandoned, since one may never come."""
    goal, spins = (add_atomically(signals, ARRIVED) // threads + 1) * threads, 0
    while read_atomically(signals, ARRIVED) < goal:
        spins += 1
        if spins > 20_000:
            yield_core()
            if read_atomically(signals, ABANDONED):
                return False
    return True


@entry
def work(
    n: Sizes,
    stream: Stream,
    noise: AliasTable,
    shift: int,
    cap: float,
    decay: float,
    drawn: Drawn,
    columns: Columns,
    first: int,
    rates: np.ndarray,
    totals: np.ndarray,
    signals: np.ndarray,
    own: Scratch,
    thread: int,
) -> None:
    """One thread's share of batches `first` onwards, one for each rate.

    `totals[batch, tile]` gets the loss and the number of examples.
    """
    for batch in range(len(rates)):
        slot = batch % len(drawn.rows)
        for phase in range(0 if slot == 0 else 1, 4):
            if phase == 0:
                for b in range(batch + thread, min(batch + len(drawn.rows), len(rates)), n.threads):
                    draw_batch(
                        n, stream, noise, shift, drawn, own, first + b, b - batch, rates[b], cap
                    )
            for task in range(thread, n.groups * n.owners * (phase > 0), n.threads):
                group, owner = divmod(task, n.owners)
                if phase == 3:
                    _update(n, drawn, slot, columns, group, owner)
                    continue
                for tile in range(n.tiles * owner // n.owners, n.tiles * (owner + 1) // n.owners):
                    if phase == 1:
                        _score(n, drawn, slot, columns, group, own, tile)
                        continue
                    loss = _propagate(n, drawn, slot, columns, group, own, tile, decay)
                    if group == 0:
                        signs, examples = drawn.signs[slot][tile * n.targets :], 0
                        for t in range(n.targets):
                            examples += signs[t] > 0
                        totals[batch, tile, 0], totals[batch, tile, 1] = loss, examples
            if not _meet(signals, n.threads):
                return
