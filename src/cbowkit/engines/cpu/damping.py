"""The twin of the damping and the decay in `model.step`."""

import numpy as np
from numpy import float32, int32

from cbowkit.engines.cpu.buffers import Drawn, Scratch
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.sizes import Sizes
from cbowkit.engines.cpu.views import entries_of


@inner
def count_hits(n: Sizes, drawn: Drawn, own: Scratch, slot: int, size: int, floor: int) -> None:
    """Add up the hits and fades of a batch's `size` entries, at the first entry of each row.

    Marks in `own.marks` up to `floor` are left from other batches. These go up to `floor + size`.
    """
    rows, first, top = drawn.rows[slot], own.first, floor + size
    for i in range(size):
        own.row_hits[i] = 0
    for i in range(n.tiles * n.entries):
        own.fades[i] = 0
    for i in range(size):
        mark = own.marks[rows[i]] = max(own.marks[rows[i]], int32(top - i))
        first[i] = top - mark
    for i in range(size):
        own.row_hits[first[i]] += own.hits[i]
    for tile in range(n.tiles):
        hits, firsts = entries_of(n, own.hits, tile).targets, entries_of(n, first, tile)
        inputs, outputs = firsts.places[n.margin :], firsts.targets
        for t in range(n.targets):
            own.fades[inputs[t]] += hits[t]
            own.fades[outputs[t]] += hits[t]


@inner
def damp(
    n: Sizes,
    drawn: Drawn,
    own: Scratch,
    slot: int,
    size: int,
    paces: np.ndarray,
    rate: float,
    decay: float,
    cap: float,
) -> None:
    """Set the rates and keeps of the entries that `count_hits` counted."""
    rows, rates, keeps = drawn.rows[slot], drawn.rates[slot], drawn.keeps[slot]
    most, decay = float32(cap * n.unit), float32(decay / n.unit)
    for i in range(size):
        rates[i] = own.row_hits[own.first[i]]
    for i in range(size):
        rates[i] = most / max(rates[i], most) * float32(rate)
    for i in range(size):
        rates[i] *= paces[rows[i]]
    for i in range(n.tiles * n.entries):  # no extra is the first entry of a row that fades
        keeps[i] = float32(1) - decay * rates[i] * float32(own.fades[i])
        rates[i] = rates[i] if own.hits[i] else float32(0)
