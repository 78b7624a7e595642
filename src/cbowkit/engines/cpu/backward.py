"""The twin of `step.backward`, for one tile and one group of columns. An error is -dh."""

from numpy import float32, int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine import FEW, filled, row_adder
from cbowkit.engines.cpu.spans import each, prefetch
from cbowkit.sampling.plan import SHARING

_add_rows = row_adder(FEW)


def find_errors(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Store each target's error at its place, and prefetch negatives for the next batch.

    The slopes are 0 where a target's last few negatives do not exist.
    """
    n, table, width = w.n, w.call.table[group], w.call.widths[group]
    targets, negatives = w.drawn.rows.targets[slot, tile], w.drawn.rows.negatives[slot, tile]
    slopes, later = (
        w.shared.slopes[tile][n.targets :],
        w.drawn.rows.negatives[(slot + 1) % (2 * n.batches), tile],
    )
    prefetch(w.shared.slopes[tile + 1 :], 1)
    for which in each(n.sets):
        for user in each(SHARING):
            k = user
            while k < n.negative:
                prefetch(table[later[which * n.negative + k]], width)
                k += SHARING
            t = which + user * n.sets
            error, keep, base = w.own.errors[n.margin + t], slopes[t], table[targets[t]]
            for few in each(n.fews):
                some, ids = (
                    slopes[(1 + few * FEW) * n.targets + t :],
                    negatives[which * n.negative + few * FEW :],
                )
                _add_rows(error, keep, base, 1, some, n.targets, table, ids, width)
                keep, base = float32(1), error


def find_first_errors(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """The same where there are no negatives."""
    n, table, targets = w.n, w.call.table[group], w.drawn.rows.targets[slot, tile]
    for t in each(n.targets):
        error, row = w.own.errors[n.margin + t], table[targets[t]]
        slope = filled(w.shared.slopes[tile, n.targets + t])
        for v in each(w.call.widths[group]):
            error[v] = slope * row[v]


def add_extra_errors(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    n, table, width = w.n, w.call.table[group], w.call.widths[group]
    rows, bounds = w.drawn.rows.extras[slot], w.drawn.bounds[slot, tile]
    slopes, some = w.shared.extra_slopes, w.own.gains
    for t in each(n.targets):
        error, i, end = w.own.errors[n.margin + t], int64(bounds[t]), int64(bounds[t + 1])
        while i < end:
            for j in range(FEW):
                some[j] = slopes[i + j] * float32(i + j < end)
            _add_rows(error, 1, error, 1, some, 1, table, rows[i:], width)
            i += FEW
