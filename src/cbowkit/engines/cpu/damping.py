"""The twin of the damping and the decay in `model.step`, for one batch."""

from numpy import float32

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine import LANES, larger
from cbowkit.engines.cpu.spans import each


def damp(w: Workspace, batch: int, slot: int, _: int, __: int) -> None:
    """Add up each row's hits and fades at its first entry, and set each entry's rate and keep."""
    n, own, call = w.n, w.own, w.call
    rows, rates, keeps = w.drawn.rows.all[slot], w.drawn.rates.all[slot], w.drawn.keeps.all[slot]
    marks, first, hits, row_hits, fades = (
        own.marks,
        own.first.all,
        own.hits.all,
        own.row_hits,
        own.fades,
    )
    fixed = n.tiles * n.entries
    size = fixed + ((w.drawn.bounds[slot, n.tiles - 1, n.targets] + LANES - 1) & -LANES)
    for i in each(size):  # the mark that is written last is that of the row's first entry
        marks[rows[size - 1 - i]] = size - 1 - i
    for i in each(size):
        first[i] = mark = marks[rows[i]]
        row_hits[i] = 0
        row_hits[mark] += hits[i]
    for i in range(fixed):
        fades[i] = 0
    for tile in each(n.tiles):
        inputs, outputs, some = (
            own.first.places[tile][n.margin :],
            own.first.targets[tile],
            own.hits.targets[tile],
        )
        for t in each(n.targets):
            fades[inputs[t]] += some[t]
            fades[outputs[t]] += some[t]

    most, decay = float32(call.hit_cap * n.unit), float32(call.decay / n.unit)
    rate, paces = float32(call.rates[batch]), call.paces
    for i in each(size):
        rates[i] = most / larger(float32(row_hits[first[i]]), most) * rate * paces[rows[i]]
    for i in range(fixed):  # no extra is the first entry of a row that fades
        keeps[i] = float32(1) - decay * rates[i] * float32(fades[i])
        rates[i] = rates[i] if hits[i] else float32(0)
