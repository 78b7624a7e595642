"""One thread's schedule.

The table is split into groups of columns, so that a row stays in one core's cache and threads
exchange only scores. A team of threads covers all the groups. With more threads there are more
teams: each scores some of a batch's tiles, and then updates the rows that it owns.

Nothing in the kernel checks its input. `buffers` sizes every array, and ids come from a `Plan`.
"""

from typing import NamedTuple

import numpy as np

from cbowkit.engines.cpu import passes
from cbowkit.engines.cpu.buffers import Columns, Drawn, Scratch, Sizes
from cbowkit.engines.cpu.drawing import damp, draw_batch
from cbowkit.engines.cpu.machine import entry, inner, publish, read_published, yield_core
from cbowkit.sampling.negatives import AliasTable
from cbowkit.sampling.stream import Stream

# Each thread has a row of `signals`, with each count on a cache line of its own.
SCORED, MET, ABANDONED, SIGNALS = 0, 16, 32, 48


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
    totals: np.ndarray  # (tiles, batches, 2): gets the loss and the number of examples
    signals: np.ndarray


@inner
def _wait(signals: np.ndarray, kind: int, count: int, first: int, threads: int) -> None:
    """Wait until some threads have reached `count`, or the call is given up."""
    for thread in range(first, first + threads):
        spins = 0
        while read_published(signals, thread * SIGNALS + kind) < count:
            spins += 1
            if spins > 20_000:
                if read_published(signals, ABANDONED):
                    return
                yield_core()


@inner
def _meet(signals: np.ndarray, thread: int, threads: int) -> None:
    count = signals[thread * SIGNALS + MET] + 1
    publish(signals, thread * SIGNALS + MET, count)
    _wait(signals, MET, count, 0, threads)


@entry
def work(n: Sizes, call: Call, drawn: Drawn, columns: Columns, own: Scratch, thread: int) -> None:
    team, member = divmod(thread, n.members)
    threads, slots, signals = n.teams * n.members, len(drawn.rows), call.signals
    low, high = n.tiles * team // n.teams, n.tiles * (team + 1) // n.teams
    own.hits[:] = floor = scored = 0
    for batch in range(len(call.rates)):
        slot = batch % slots
        if slot == 0:
            for b in range(batch + thread, min(batch + slots, len(call.rates)), threads):
                number, rate = call.first + b, call.rates[b]
                draw_batch(n, call.stream, call.noise, call.shift, drawn, own, number, b - batch)
                floor = damp(n, drawn, own, b - batch, floor, rate, call.hit_cap)
            _meet(signals, thread, threads)
        if read_published(signals, ABANDONED):
            return

        # Scoring runs a tile ahead, so that the team's scores have arrived when they are needed.
        for turn in range(low, high + 1):
            wraps = turn + 1 >= high
            later = passes.tile_of(n, drawn, (slot + wraps) % slots, low if wraps else turn + 1)
            if turn < high:
                tile = passes.tile_of(n, drawn, slot, turn)
                for group in range(member, n.groups, n.members):
                    passes.score(n, tile, later, columns, group, own)
                publish(signals, thread * SIGNALS + SCORED, scored + 1)
            if turn > low:
                _wait(signals, SCORED, scored, team * n.members, n.members)
                tile = passes.tile_of(n, drawn, slot, turn - 1)
                loss = passes.find_slopes(n, tile, columns.partial, own, call.norm_cap)
                for group in range(member, n.groups, n.members):
                    passes.propagate(n, tile, later, columns, group, own, call.decay)
                if member == 0:
                    call.totals[turn - 1, batch, 0] = loss
                    for t in range(n.targets):
                        call.totals[turn - 1, batch, 1] += tile.signs[t]
            scored += turn < high

        if n.teams > 1:
            _meet(signals, thread, threads)
        for group in range(member, n.groups, n.members):
            passes.update(n, drawn, slot, columns, group, own, team)
        _meet(signals, thread, threads)
