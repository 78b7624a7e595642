"""The twin of the step's updates, for one tile and one group of columns.

No input row is read after the forward pass, so they are updated as soon as a tile has its errors.
Output rows wait for those of the whole batch.
"""

from numpy import int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch_item
from cbowkit.engines.cpu.machine.vectors import FEW, add_to_each, few_rows, filled
from cbowkit.engines.cpu.sizes import AHEAD
from cbowkit.sampling.plan import SHARING


def update_windows(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """CBOW's input rows. Each place takes the errors of the windows that cover it.

    An error goes in where its window opens and out where it closes, so that running sums, less
    the place's own error, give the totals.
    """
    n, drawn, table, changes = w.n, w.drawn, w.call.table[group], w.own.changes
    ids, windows, turns = drawn.rows.places[slot, tile], drawn.windows[slot, tile], w.shared.turns
    rates, keeps = drawn.rates.places[slot, tile], drawn.keeps.places[slot, tile]
    for v in each(w.call.widths[group]):
        errors, total = w.own.errors[v], filled(0)
        for turn in each(n.sets * SHARING):
            prefetch_item(table[ids[n.margin + turn]], v)
            error, opens, closes = errors[turn], windows[2 * turn], windows[2 * turn + 1]
            changes[opens] = changes[opens] + error
            changes[closes] = changes[closes] - error
        for place in each(n.places):
            total, changes[place], row = total + changes[place], filled(0), table[ids[place]]
            error = total - errors[turns[place]]
            row[v] = filled(keeps[place]) * row[v] + filled(rates[place]) * error


def update_targets(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Skip-gram's input rows."""
    drawn, table, errors = w.drawn, w.call.table[group], w.own.errors
    ids, rates = drawn.rows.places[slot, tile], drawn.rates.places[slot, tile]
    keeps = drawn.keeps.places[slot, tile]
    for t in each(w.n.targets):
        row, later, turn = table[ids[t]], table[ids[t + AHEAD]], w.shared.turns[t]
        rate, keep = filled(rates[t]), filled(keeps[t])
        for v in each(w.call.widths[group]):
            prefetch_item(later, v)
            row[v] = keep * row[v] + rate * errors[v, turn]


def update_outputs(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Cap each h, and update the rows of each set, while asking for those of the next."""
    n, drawn, table, width = w.n, w.drawn, w.call.table[group], w.call.widths[group]
    hidden, scales = w.shared.hidden[group, tile], w.shared.slopes[tile]
    for turn in each(n.targets):
        if scales[turn] < 1:
            for v in each(width):
                hidden[v, turn] = hidden[v, turn] * filled(scales[turn])
    for which in each(n.sets):
        first, slopes = which * n.set_entries, scales[n.targets + which * n.set_scores :]
        ids = drawn.rows.outputs[slot, tile][first:]
        rates = drawn.rates.outputs[slot, tile][first:]
        keeps = drawn.keeps.outputs[slot, tile][first:]
        later = ids[n.set_entries + (n.places if which + 1 == n.sets else 0) :]
        for few in each(n.fews):
            k = few * FEW
            rows = few_rows(table, ids[SHARING + k :], n.negative - k, w.own.blanks[1])
            others = slopes[(1 + k) * SHARING :]
            for v in each(width):
                users, zero = hidden[v][which * SHARING :], filled(0)
                sums = zero, zero, zero, zero, zero
                for user in each(SHARING):
                    prefetch_item(table[later[k + user]], v)
                    prefetch_item(table[later[k + SHARING + user]], v)
                    h = users[user]
                    if few == 0:
                        row, gain = table[ids[user]], filled(rates[user] * slopes[user])
                        row[v] = filled(keeps[user]) * row[v] + gain * h
                    sums = add_to_each(sums, others[user:], SHARING, h)
                for i in range(FEW):
                    row, entry = rows[i], SHARING + k + i
                    row[v] = filled(keeps[entry]) * row[v] + filled(rates[entry]) * sums[i]


def update_extras(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    table, hidden, slopes = w.call.table[group], w.shared.hidden[group, tile], w.shared.extra_slopes
    ids, rates = w.drawn.rows.extras[slot], w.drawn.rates.extras[slot]
    bounds, width = w.drawn.bounds[slot, tile], w.call.widths[group]
    for t in each(w.n.targets):
        first, turn = int64(bounds[t]), w.shared.turns[w.n.margin + t]
        for j in each(bounds[t + 1] - first):
            row, gain = table[ids[first + j]], filled(slopes[first + j] * rates[first + j])
            for v in each(width):
                row[v] = row[v] + gain * hidden[v, turn]
