"""The twin of `step.forward`, for one tile and one group of columns."""

from numpy import int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch_far, prefetch_to_write
from cbowkit.engines.cpu.machine.vectors import (
    FEW,
    add_dot,
    few_rows,
    few_vectors,
    filled,
    no_parts,
    sum_parts,
)
from cbowkit.engines.cpu.sizes import FAR_AHEAD, SCORE_UNIT
from cbowkit.sampling.plan import SHARING


def average_windows(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """CBOW's h. Running sums of the places' rows give each window's sum as a difference."""
    n, table, running = w.n, w.call.table[group], w.own.running
    rows, windows = w.drawn.rows.places[slot, tile], w.drawn.windows[slot, tile]
    middles, inverses = w.shared.middles, w.shared.inverses
    for v in each(w.call.widths[group]):
        total, hidden = filled(0), w.shared.hidden[group, tile, v]
        for place in each(n.places):
            running[place + 1] = total = total + table[rows[place], v]
        for turn in each(n.sets * SHARING):
            opens, closes = int64(windows[2 * turn]), int64(windows[2 * turn + 1])
            context = running[closes] - running[opens] - table[rows[middles[turn]], v]
            hidden[turn] = context * filled(inverses[closes - opens - 1])


def copy_targets(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Skip-gram's h."""
    table, rows, turns = w.call.table[group], w.drawn.rows.places[slot, tile], w.shared.turns
    for v in each(w.call.widths[group]):
        hidden = w.shared.hidden[group, tile, v]
        for t in each(w.n.targets):
            hidden[turns[t]] = table[rows[t], v]


def score(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Write this group's part of each |h|² and score, and prefetch the rows of the next tile.

    Scores of negatives that do not exist run into the next set's, which then replace them.
    """
    n, table, width, products = w.n, w.call.table[group], w.call.widths[group], w.own.products
    hidden, partial = w.shared.hidden[group, tile], w.shared.partial[group, tile]
    places, stride = w.drawn.rows.places, n.entries // (n.sets * n.fews)
    later = places[slot, tile + 1] if tile + 1 < n.tiles else places[(slot + 1) % n.slots, 0]
    for which in each(n.sets):
        ids = w.drawn.rows.outputs[slot, tile][which * n.set_entries :]
        out, sums = products[n.targets + which * n.set_scores :], SHARING + n.set_scores
        prefetch_to_write(partial, which * sums, sums)  # which another core last read
        for few in each(n.fews):
            rows = few_rows(table, ids[SHARING + few * FEW :], FEW, table[0])
            others = out[(1 + few * FEW) * SHARING :]
            coming = later[(which * n.fews + few) * stride :]
            for user in each(SHARING):
                turn, own_row = which * SHARING + user, table[ids[user]]
                three = coming[3 * user :]
                a, b, c = table[three[0]], table[three[1]], table[three[2]]
                square = own = none = no_parts()
                scores = none, none, none, none, none
                for v in each(width):
                    prefetch_far(a, v)
                    prefetch_far(b, v)
                    prefetch_far(c, v)
                    h = hidden[v, turn]
                    scaled = h * filled(SCORE_UNIT)
                    square, own = add_dot(square, scaled, h), add_dot(own, scaled, own_row[v])
                    scores = add_dot(scores, scaled, few_vectors(rows, v))
                products[turn], out[user] = square, own
                for i in range(FEW):
                    others[i * SHARING + user] = scores[i]
    sum_parts(partial, products, n.targets + n.scores)


def score_extras(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    n, table, width, products = w.n, w.call.table[group], w.call.widths[group], w.own.products
    hidden, bounds = w.shared.hidden[group, tile], w.drawn.bounds[slot, tile]
    first = int64(bounds[0])
    ids, partial = w.drawn.rows.extras[slot][first:], w.shared.extra_partial[group][first:]
    scattered = len(w.call.paths[0]) > 0  # a window's rows are the targets', and already fetched
    for t in each(n.targets):
        turn, i, end = w.shared.turns[n.margin + t], bounds[t] - first, bounds[t + 1] - first
        while i < end:
            later = few_rows(table, ids[i + FAR_AHEAD :], FEW, table[0])
            prefetch_to_write(partial, i, 1)
            rows, none = few_rows(table, ids[i:], FEW, table[0]), no_parts()
            scores = none, none, none, none, none
            for v in each(width):
                if scattered:
                    for j in range(FEW):
                        prefetch_far(later[j], v)
                scores = add_dot(scores, hidden[v, turn] * filled(SCORE_UNIT), few_vectors(rows, v))
            for j in range(FEW):
                products[i + j] = scores[j]
            i += FEW
    if bounds[n.targets] > first:
        sum_parts(partial, products, bounds[n.targets] - first)
