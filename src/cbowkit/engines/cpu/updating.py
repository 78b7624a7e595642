"""The twin of the step's updates, for one tile and one group of columns.

No input row is read after the forward pass, so they are updated as soon as a tile has its errors.
Output rows wait for the whole batch's.
"""

from numpy import int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine import filled, row_adder
from cbowkit.engines.cpu.sizes import AHEAD
from cbowkit.engines.cpu.spans import each, prefetch
from cbowkit.sampling.plan import SHARING

_add_users = row_adder(SHARING)


def update_windows(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """CBOW's input rows. Each place takes the errors of the windows that cover it.

    An error goes in where its window opens and out where it closes, so that running sums, less
    the place's own error, give the totals.
    """
    n, drawn, table, width = w.n, w.drawn, w.call.table[group], w.call.widths[group]
    rows, rates, keeps = (
        drawn.rows.places[slot, tile],
        drawn.rates.places[slot, tile],
        drawn.keeps.places[slot, tile],
    )
    lefts, rights, errors, ring = (
        drawn.left[slot, tile],
        drawn.right[slot, tile],
        w.own.errors,
        w.own.changes,
    )
    total, leftover = ring[n.ring + 1], ring[n.places & n.ring]
    for v in each(width):
        total[v] = leftover[v] = filled(0)
    for place in each(n.places):
        prefetch(table[rows[place + AHEAD]], width)
        middle, t = place + n.margin, place if place < n.targets else 0  # whose error is then 0
        opens, closes = ring[(middle - lefts[t]) & n.ring], ring[(middle + 1 + rights[t]) & n.ring]
        entering, itself, change = errors[middle], errors[place], ring[place & n.ring]
        row, rate, keep = table[rows[place]], filled(rates[place]), filled(keeps[place])
        for v in each(width):
            error = entering[v]
            opens[v] = opens[v] + error
            closes[v] = closes[v] - error
            total[v] = covering = total[v] + change[v]
            change[v] = filled(0)
            row[v] = keep * row[v] + rate * (covering - itself[v])


def update_targets(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Skip-gram's input rows."""
    drawn, table, width = w.drawn, w.call.table[group], w.call.widths[group]
    rows, rates, keeps = (
        drawn.rows.places[slot, tile],
        drawn.rates.places[slot, tile],
        drawn.keeps.places[slot, tile],
    )
    for t in each(w.n.targets):
        prefetch(table[rows[t + AHEAD]], width)
        row, error, rate, keep = table[rows[t]], w.own.errors[t], filled(rates[t]), filled(keeps[t])
        for v in each(width):
            row[v] = keep * row[v] + rate * error[v]


def update_outputs(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """The targets' own rows and then the negatives, in the order of their entries."""
    n, drawn, table, width = w.n, w.drawn, w.call.table[group], w.call.widths[group]
    rows, rates, keeps = (
        drawn.rows.targets[slot, tile],
        drawn.rates.targets[slot, tile],
        drawn.keeps.targets[slot, tile],
    )
    hidden, scales, gains = w.shared.hidden[group, tile], w.shared.slopes[tile], w.own.gains
    for k in each(1 + n.negative):
        some, slopes = gains[k * n.targets :], scales[(1 + k) * n.targets :]
        for t in range(n.targets):
            some[t] = slopes[t] * scales[t]
    for t in each(n.targets):
        prefetch(table[rows[t + AHEAD]], width)
        row, h, gain, keep = (
            table[rows[t]],
            hidden[t],
            filled(rates[t] * gains[t]),
            filled(keeps[t]),
        )
        for v in each(width):
            row[v] = keep * row[v] + gain * h[v]
    for which in each(n.sets):
        for k in each(n.negative):
            i = n.targets + which * n.negative + k
            prefetch(table[rows[i + AHEAD]], width)
            row, some = table[rows[i]], gains[(1 + k) * n.targets + which :]
            _add_users(
                row, keeps[i], row, rates[i], some, n.sets, hidden, w.own.users[which], width
            )


def update_extras(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    table, width, hidden = w.call.table[group], w.call.widths[group], w.shared.hidden[group, tile]
    rows, rates, bounds = (
        w.drawn.rows.extras[slot],
        w.drawn.rates.extras[slot],
        w.drawn.bounds[slot, tile],
    )
    for t in each(w.n.targets):
        h, scale, first = hidden[t], w.shared.slopes[tile, t], int64(bounds[t])
        for j in each(bounds[t + 1] - first):
            i = first + j
            row, gain = table[rows[i]], filled(w.shared.extra_slopes[i] * scale * rates[i])
            for v in each(width):
                row[v] = row[v] + gain * h[v]
