"""One thread's schedule.

The table is split into groups of columns, so that a row stays in one core's cache and threads
exchange only scores.

Nothing in the kernel checks its input. `buffers` sizes every array, and ids come from a `Plan`.
"""

from typing import NamedTuple

import numpy as np

from cbowkit.engines.cpu import passes
from cbowkit.engines.cpu.buffers import Columns, Drawn, Scratch, Sizes
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.drawing import damp, draw_batch
from cbowkit.engines.cpu.machine import nap, publish, read_published
from cbowkit.engines.cpu.tiles import fetch_tile, tile_of
from cbowkit.sampling.negatives import AliasTable
from cbowkit.sampling.stream import Stream

# Each thread has a row of `signals`, with each count on a cache line of its own.
MET, ABANDONED, SIGNALS = 0, 16, 32


class Call(NamedTuple):
    """Batches `first` onwards of a stream, one for each rate."""

    stream: Stream
    noise: AliasTable
    shift: int
    first: int
    rates: np.ndarray
    decay: float
    hit_cap: float
    norm_cap: float
    totals: np.ndarray  # (batches, 2): gets the loss and the number of examples
    signals: np.ndarray
    spins: int


@inner
def _meet(signals: np.ndarray, thread: int, threads: int, most: int) -> None:
    """Wait until all threads have come this far, or the call is given up.

    On an idle machine the wait is short, and spinning is fastest. A long wait means that another
    thread has no core, so this one offers its own. Yielding would not do: it hands a busy process
    a whole time slice, at every meeting.
    """
    count = signals[thread * SIGNALS + MET] + 1
    publish(signals, thread * SIGNALS + MET, count)
    for other in range(threads):
        spins = 0
        while read_published(signals, other * SIGNALS + MET) < count:
            spins += 1
            if spins > most:
                if read_published(signals, ABANDONED):
                    return
                nap()


def work(n: Sizes, call: Call, drawn: Drawn, columns: Columns, own: Scratch, thread: int) -> None:
    slots, signals = len(drawn.rows), call.signals
    own.firsts[:] = floor = 0
    for batch in range(len(call.rates)):
        slot = batch % slots
        if slot == 0:
            _meet(signals, thread, n.threads, call.spins)
            for b in range(batch + thread, min(batch + slots, len(call.rates)), n.threads):
                number, rate = call.first + b, call.rates[b]
                draw_batch(n, call.stream, call.noise, call.shift, drawn, own, number, b - batch)
                floor = damp(n, drawn, own, b - batch, floor, rate, call.decay, call.hit_cap)
            _meet(signals, thread, n.threads, call.spins)
        if read_published(signals, ABANDONED):
            return

        # Others may still be reading the scores of the batch before.
        partial, ahead = columns.partial[batch % 2], (slot + 1) % slots
        for number in range(n.tiles):
            tile, last = tile_of(n, drawn, slot, number), number + 1 == n.tiles
            later = tile_of(n, drawn, ahead if last else slot, 0 if last else number + 1)
            for group in range(thread, n.groups, n.threads):
                passes.score(n, tile, later, columns, group, own, partial[group, number])
        _meet(signals, thread, n.threads, call.spins)
        for number in range(n.tiles):
            tile, later = tile_of(n, drawn, slot, number), tile_of(n, drawn, ahead, number)
            fetch_tile(n, drawn, (slot + 2) % slots, number, False)
            loss = passes.find_slopes(n, tile, partial, own)
            for group in range(thread, n.groups, n.threads):
                passes.propagate(n, tile, later, columns, group, own, call.norm_cap)
            if thread == 0:
                call.totals[batch, 0] += loss
                call.totals[batch, 1] += tile.signs[: n.targets].sum()
        for group in range(thread, n.groups, n.threads):
            passes.update(n, drawn, slot, columns, group)
