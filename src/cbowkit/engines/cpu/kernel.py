"""One thread's schedule, as drawn in `__init__`."""

from typing import NamedTuple

import numpy as np

from cbowkit.draws.negatives import AliasTable
from cbowkit.engines.cpu import backward, forward, sigmoid, updating
from cbowkit.engines.cpu.buffers import Columns, Drawn, Extras, Scratch
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.damping import count_hits, damp
from cbowkit.engines.cpu.drawing import draw_batch, predictions
from cbowkit.engines.cpu.machine import nap, publish, read_published
from cbowkit.engines.cpu.sizes import Sizes
from cbowkit.engines.cpu.views import Tile, entries_of, fetch_tile, group_of, listed_of, tile_of
from cbowkit.sampling.stream import Stream

# Each thread has a row of `signals`, with each count on a cache line of its own.
MET, ABANDONED, SIGNALS = 0, 16, 32
_SPINS = 160_000  # reads of another thread's progress before a nap; about as long as a batch


class Call(NamedTuple):
    """Batches `first` onwards of a stream, one for each rate."""

    stream: Stream
    noise: AliasTable
    shift: int
    first: int
    rates: np.ndarray
    paces: np.ndarray  # for each row of the table
    decay: float
    hit_cap: float
    norm_cap: float
    table: np.ndarray  # `Tables.split`
    totals: np.ndarray  # (batches, 2): gets the loss and the number of words predicted
    signals: np.ndarray


def work(
    n: Sizes,
    call: Call,
    drawn: Drawn,
    columns: Columns,
    own: Scratch,
    extras: Extras | None,
    thread: int,
) -> None:
    slots, batches, table = len(drawn.rows), len(call.rates), call.table
    own.marks[:] = floor = 0
    for batch in range(batches):
        slot = batch % slots
        if slot == 0:
            _meet(call.signals, thread, n.threads)
            for b in range(batch + thread, min(batch + slots, batches), n.threads):
                into, number = b - batch, call.first + b
                size = n.tiles * n.entries + draw_batch(
                    n, call.stream, call.noise, call.shift, drawn, own, extras, number, into
                )
                count_hits(n, drawn, own, into, size, floor)
                rate = call.rates[b]
                damp(n, drawn, own, into, size, call.paces, rate, call.decay, call.hit_cap)
                floor += size
            _meet(call.signals, thread, n.threads)
        if read_published(call.signals, ABANDONED):
            return

        # Scores go to two buffers in turn, as others may still be reading those of the last batch.
        odd, ahead = batch % 2, (slot + 1) % slots
        for number in range(n.tiles):
            tile, last = tile_of(n, drawn, slot, number), number + 1 == n.tiles
            later = tile_of(n, drawn, ahead if last else slot, 0 if last else number + 1)
            for g in range(thread, n.groups, n.threads):
                group = group_of(table, columns, g, number)
                if len(n.skipgram):
                    forward.copy_targets(n, tile, group)
                else:
                    forward.average_windows(n, tile, later, group, own)
                forward.score(n, tile, later, group, own, columns.partial[odd, g, number])
                if extras is not None:
                    listed = listed_of(n, drawn, extras, slot, number)
                    forward.score_extras(n, listed, group, own, extras.partial[odd, g])
        _meet(call.signals, thread, n.threads)

        for number in range(n.tiles):
            tile, later = tile_of(n, drawn, slot, number), tile_of(n, drawn, ahead, number)
            fetch_tile(n, drawn, (slot + 2) % slots, number, False)
            loss = sigmoid.find_slopes(n, tile, columns.partial[odd], number, own, call.norm_cap)
            if extras is not None:
                listed = listed_of(n, drawn, extras, slot, number)
                loss += sigmoid.find_extra_slopes(n, listed, extras.partial[odd], extras)
            for g in range(thread, n.groups, n.threads):
                group = group_of(table, columns, g, number)
                backward.find_gains(n, group, own)
                backward.find_errors(n, tile, later, group, own)
                if extras is not None:
                    backward.add_extra_errors(n, listed, group, own, extras.slopes, extras.gains[g])
                if not len(n.skipgram):
                    backward.spread_errors(n, tile, group, own)
            if thread == 0:
                _tally(n, tile, loss, call.totals[batch])

        for g in range(thread, n.groups, n.threads):
            _update(n, table, drawn, columns, extras, slot, g)


@inner
def _update(
    n: Sizes,
    table: np.ndarray,
    drawn: Drawn,
    columns: Columns,
    extras: Extras | None,
    slot: int,
    g: int,
) -> None:
    """Go through the entries in order, since a row decays at its first."""
    for number in range(n.tiles):
        rows = entries_of(n, drawn.rows[slot], number)
        rates = entries_of(n, drawn.rates[slot], number)
        keeps = entries_of(n, drawn.keeps[slot], number)
        updating.update(n, rows, rates, keeps, group_of(table, columns, g, number))
    if extras is not None:
        for number in range(n.tiles):
            listed = listed_of(n, drawn, extras, slot, number)
            updating.update_extras(n, listed, group_of(table, columns, g, number), extras.gains[g])


@inner(forceinline=True)
def _tally(n: Sizes, tile: Tile, loss: int, totals: np.ndarray) -> None:
    count = 0
    for t in range(n.targets):
        count += predictions(n, tile, t)
    totals[0] += loss / (sigmoid.LOSS_UNIT * n.unit)
    totals[1] += count


@inner
def _meet(signals: np.ndarray, thread: int, threads: int) -> None:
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
            if spins > _SPINS:
                if read_published(signals, ABANDONED):
                    return
                nap()
