"""The twin of `step.forward`, for one tile and one group of columns.

The stages prefetch the rows of the next tile as they go.
"""

from typing import Any

from numpy import int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import (
    FEW,
    SCORE_UNIT,
    add_products,
    dot_rows,
    filled,
    no_parts,
    sum_parts,
)
from cbowkit.engines.cpu.sizes import FAR_AHEAD
from cbowkit.engines.cpu.spans import each, prefetch, prefetch_to_write
from cbowkit.sampling.plan import SHARING

SQUARE_UNIT = 2.0**18  # a |h|² of 1 in fixed point


@inner
def _next_rows(w: Workspace, slot: int, tile: int) -> Any:
    """The rows of the next tile. They may be being drawn, and so serve only to prefetch."""
    if tile + 1 < w.n.tiles:
        return w.drawn.rows.places[slot, tile + 1]
    return w.drawn.rows.places[(slot + 1) % (2 * w.n.batches), 0]


def average_windows(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """CBOW's h, with its square and its score for the target's own row.

    Running sums of the places' rows give each window's sum as a difference.
    """
    n, table, width, running = w.n, w.call.table[group], w.call.widths[group], w.own.running
    places, targets = w.drawn.rows.places[slot, tile], w.drawn.rows.targets[slot, tile]
    lefts, rights = w.drawn.left[slot, tile], w.drawn.right[slot, tile]
    hidden, products, later = (
        w.shared.hidden[group, tile],
        w.own.products,
        _next_rows(w, slot, tile),
    )
    for v in each(width):
        running[0, v] = filled(0)
    for place in each(n.places):
        prefetch(table[later[place]], width)
        row, before, after = (
            table[places[place]],
            running[place & n.ring],
            running[(place + 1) & n.ring],
        )
        t, middle = place - 2 * n.margin, place - n.margin
        if t < 0:
            for v in each(width):
                after[v] = before[v] + row[v]
            continue
        left, right, out = lefts[t], rights[t], hidden[t]
        first, last = running[(middle - left) & n.ring], running[(middle + 1 + right) & n.ring]
        itself, output = table[places[middle]], table[targets[t]]
        share, square, dot = filled(w.own.inverses[left + right]), no_parts(), no_parts()
        for v in each(width):
            after[v] = before[v] + row[v]
            out[v] = h = (last[v] - first[v] - itself[v]) * share
            square = add_products(square, h * filled(SQUARE_UNIT), h)
            dot = add_products(dot, h * filled(SCORE_UNIT), output[v])
        products[t], products[n.targets + t] = square, dot


def copy_targets(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Skip-gram's h, with its square."""
    table, width, later = w.call.table[group], w.call.widths[group], _next_rows(w, slot, tile)
    places, hidden = w.drawn.rows.places[slot, tile], w.shared.hidden[group, tile]
    for t in each(w.n.targets):
        prefetch(table[later[t]], width)
        row, out, square = table[places[t]], hidden[t], no_parts()
        for v in each(width):
            out[v] = h = row[v]
            square = add_products(square, h * filled(SQUARE_UNIT), h)
        w.own.products[t] = square


def score(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Score the negatives set by set, and write this group's part of the tile's sums."""
    n, table, width, hidden = (
        w.n,
        w.call.table[group],
        w.call.widths[group],
        w.shared.hidden[group, tile],
    )
    negatives, products = w.drawn.rows.negatives[slot, tile], w.own.products
    partial, later = w.shared.partial[group, tile], _next_rows(w, slot, tile)[n.places :]
    prefetch_to_write(partial, n.targets + n.scores)  # which another core last read
    for which in each(n.sets):
        for user in each(SHARING):
            t = which + user * n.sets
            prefetch(table[later[t]], width)
            for few in each(n.fews):
                out, ids = (
                    products[(2 + few * FEW) * n.targets + t :],
                    negatives[which * n.negative + few * FEW :],
                )
                dot_rows(out, n.targets, hidden[t], table, ids, width)
    sum_parts(partial, products, n.targets + n.scores)


def score_extras(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    table, width, hidden = w.call.table[group], w.call.widths[group], w.shared.hidden[group, tile]
    rows, bounds, products = w.drawn.rows.extras[slot], w.drawn.bounds[slot, tile], w.own.products
    first = int64(bounds[0])
    count, partial = bounds[w.n.targets] - first, w.shared.extra_partial[group][first:]
    scattered = len(w.call.paths[0]) > 0  # a window's rows are the targets', and already fetched
    for t in each(w.n.targets):
        i, end = int64(bounds[t]), int64(bounds[t + 1])
        while i < end:
            for ahead in each(FEW if scattered else 0):
                prefetch(table[rows[i + ahead + FAR_AHEAD]], width)
            prefetch_to_write(partial[i - first :], 1)
            dot_rows(products[i - first :], 1, hidden[t], table, rows[i:], width)
            i += FEW
    if count:
        sum_parts(partial, products, count)
