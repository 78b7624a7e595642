"""The twin of the damping and the decay in `model.step`.

A part of a batch is a tile's entries or, from part `tiles` on, a tile's extras.
"""

from numpy import float32, int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch_item, prefetch_to_write
from cbowkit.engines.cpu.machine.scalars import larger
from cbowkit.engines.cpu.sizes import FAR_AHEAD
from cbowkit.sampling.plan import SHARING

_TOP = 2  # in `Drawing.hand`


@inner(forceinline=True)
def _extent(w: Workspace, slot: int, part: int) -> tuple[int, int]:
    """Where a part's entries begin, and their number."""
    n = w.n
    if part < n.tiles:
        return part * n.entries, n.entries
    bounds = w.drawn.bounds[slot, part - n.tiles]
    return n.tiles * n.entries + bounds[0], int64(bounds[n.targets + 1]) - bounds[0]


def count_hits(w: Workspace, batch: int, slot: int, part: int, _: int) -> None:
    """Add each entry's hits and fades to those of its row, which its first entry keeps.

    Entry i marks its row with `top` - i. Each batch has a higher `top`, so old marks lose.
    """
    n, own, rows, (low, count) = w.n, w.drawing, w.drawn.rows.all[slot], _extent(w, slot, part)
    marks, first, hits = own.marks, own.first, own.hits.all
    row_hits, fades = own.row_hits, own.fades
    top = own.hand[_TOP] + (len(first) if part == 0 else 0)
    if top >= 2**32:
        top = len(first)
        for row in each(len(marks) // 2):
            marks[2 * row] = 0
    own.hand[_TOP] = top
    for j in each(count):
        i, row = low + j, int64(rows[low + j])
        prefetch_item(marks, 2 * rows[i + FAR_AHEAD])
        marks[2 * row] = mark = larger(int64(marks[2 * row]), top - i)
        first[i], own.paces[i], row_hits[i] = top - mark, own.row_paces[2 * row + 1], 0
    for j in each(count):
        row_hits[first[low + j]] += hits[low + j]
    if part < n.tiles:
        for i in range(count):
            fades[low + i] = 0
        for which in each(n.sets):
            inputs, outputs = low + n.margin + which, low + n.places + which * n.set_entries
            for user in each(SHARING):
                fade = hits[outputs + user]
                fades[first[inputs + user * n.sets]] += fade
                fades[first[outputs + user]] += fade


def damp(w: Workspace, batch: int, slot: int, part: int, _: int) -> None:
    """Set each entry's rate and keep."""
    n, own, call, (low, count) = w.n, w.drawing, w.call, _extent(w, slot, part)
    rates, first = w.drawn.rates.all[slot][low:], own.first[low:]
    paces, totals = own.paces[low:], own.totals
    most, decay = float32(call.hit_cap * n.unit), float32(call.decay / n.unit)
    rate, fading = float32(call.rates[batch]), count if part < n.tiles else 0  # extras never fade
    prefetch_to_write(rates, 0, count)
    prefetch_to_write(w.drawn.keeps.all[slot], low, fading)
    for i in each(count):
        totals[i] = own.row_hits[first[i]]
    for i in range(count):
        rates[i] = most / larger(totals[i], most) * rate * paces[i]
    keeps = w.drawn.keeps.all[slot]
    for i in range(fading):
        keeps[low + i] = float32(1) - decay * rates[i] * float32(own.fades[low + i])
        rates[i] = rates[i] if own.hits.all[low + i] else float32(0)
