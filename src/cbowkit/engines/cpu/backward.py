"""The twin of `step.backward`, for one tile and one group of columns. An error is -dh."""

from numpy import int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch, prefetch_item
from cbowkit.engines.cpu.machine.vectors import FEW, add_weighted, few_rows, few_vectors, filled
from cbowkit.engines.cpu.sizes import READY
from cbowkit.sampling.plan import SHARING


def find_errors(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    """Each turn's error from its own row and its negatives.

    On the way, it asks for the next set's rows, and for what other cores have written: the next
    tile's slopes, and this tile of a later batch.
    """
    n, table, width, drawn = w.n, w.call.table[group], w.call.widths[group], w.drawn
    coming, tile_slopes = (slot + READY - 1) % n.slots, w.shared.slopes[tile]
    share, sums = n.entries // n.sets + 1, SHARING + n.set_scores  # of a tile's, for each set
    for which in each(n.sets):
        prefetch(tile_slopes, len(tile_slopes) + which * sums, sums)
        for entries in (drawn.rates.places, drawn.keeps.places):
            prefetch(entries[coming, tile], which * share, share)
        prefetch(drawn.rows.places[coming, tile], which * share, share)
        prefetch_item(drawn.windows[coming, tile], 2 * which * SHARING)
        ids = drawn.rows.outputs[slot, tile][which * n.set_entries :]
        slopes = tile_slopes[n.targets + which * n.set_scores :]
        later = ids[n.set_entries + (n.places if which + 1 == n.sets else 0) :]
        for few in each(n.fews):
            k = few * FEW
            rows = few_rows(table, ids[SHARING + k :], n.negative - k, w.own.blanks[0])
            others = slopes[(1 + k) * SHARING :]
            for v in each(width):
                vectors, errors = few_vectors(rows, v), w.own.errors[v][which * SHARING :]
                for user in each(SHARING):
                    prefetch_item(table[later[k + user]], v)
                    prefetch_item(table[later[k + SHARING + user]], v)
                    error = errors[user] if few else filled(slopes[user]) * table[ids[user], v]
                    errors[user] = add_weighted(error, others[user:], SHARING, vectors)


def add_extra_errors(w: Workspace, batch: int, slot: int, tile: int, group: int) -> None:
    n, table, width, errors = w.n, w.call.table[group], w.call.widths[group], w.own.errors
    ids, bounds = w.drawn.rows.extras[slot], w.drawn.bounds[slot, tile]
    for t in each(n.targets):
        turn, i, end = w.shared.turns[n.margin + t], int64(bounds[t]), int64(bounds[t + 1])
        while i < end:
            rows = few_rows(table, ids[i:], end - i, w.own.blanks[0])
            slopes = w.shared.extra_slopes[i:]
            for v in each(width):
                errors[v, turn] = add_weighted(errors[v, turn], slopes, 1, few_vectors(rows, v))
            i += FEW
