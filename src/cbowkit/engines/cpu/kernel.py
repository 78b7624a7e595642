"""One thread's schedule, as drawn in `__init__`."""

import numpy as np
from numpy import uint32

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.compiling import inner, run_stages
from cbowkit.engines.cpu.machine.counters import SHORTEST, publish, read, sleep, take_number
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch, prefetch_item
from cbowkit.engines.cpu.sizes import READY

_BATCH, _STEP = 0, 1  # in `Drawing.hand`
_BRIEF = 3000  # reads of a counter; a shorter wait is over before a step of drawing would be
_LONG = 16_000  # reads with nothing to draw, before a nap; about as long as a batch


def work(w: Workspace) -> None:
    n, stages, thread, met, ready = w.n, w.stages, w.thread, w.call.met, w.call.ready
    batches, trainers = len(w.call.rates), len(met)
    w.drawing.hand[_STEP] = -1
    if thread >= trainers:
        _wait(w, met, 0, 1, 2 * batches, 0)
        return
    groups, first = (n.groups - 1 - thread) // trainers + 1, n.tiles * thread // trainers
    for batch in each(batches):
        slot = batch % n.slots
        for ahead in each(READY if batches - batch > READY else batches - batch):
            if not _wait(w, ready, (batch + ahead) % n.slots, 1, batch + ahead + 1, 0):
                return
        prefetch_item(ready[(batch + READY) % n.slots], 0)
        for i in each(groups):
            for tile in each(n.tiles):
                run_stages(stages.forward, w, batch, slot, tile, thread + i * trainers)

        publish(met[thread], 2 * batch + 1)
        if not _wait(w, met, 0, trainers, 2 * batch + 1, _BRIEF):
            return
        for i in each(n.tiles * (thread + 1) // trainers - first):
            run_stages(stages.sigmoid, w, batch, slot, first + i, 0)
        publish(met[thread], 2 * batch + 2)
        if not _wait(w, met, 0, trainers, 2 * batch + 2, _BRIEF):
            return

        prefetch(w.shared.slopes, 0, 1)
        for i in each(groups):
            group = thread + (groups - 1 - i) * trainers  # the last is still in the cache
            for part in (stages.backward, stages.update, stages.update_extras):
                for tile in each(n.tiles):
                    run_stages(part, w, batch, slot, tile, group)


@inner
def _wait(
    w: Workspace, counters: np.ndarray, first: int, many: int, count: int, patience: int
) -> bool:
    """Wait until `many` counters reach `count`, and draw meanwhile. False if the call is given up.

    On an idle machine the wait is short, and spinning is fastest. A long wait means that another
    thread has no core, so this one offers its own. Yielding would not do: it hands a busy process
    a whole time slice, at every meeting.
    """
    spins = 0
    for i in each(many):
        while read(counters[first + i]) < count:
            spins += 1
            if spins > patience and _draw_a_step(w):
                spins = patience
            elif spins > patience + _LONG:
                if read(w.call.abandoned):
                    return False
                sleep(uint32(SHORTEST))
    return True


@inner
def _draw_a_step(w: Workspace) -> bool:
    """Run one list of stages on one tile of a later batch, if any batch can be drawn yet."""
    n, call, hand = w.n, w.call, w.drawing.hand
    if hand[_STEP] < 0:
        hand[_BATCH], hand[_STEP] = take_number(call.claimed), 0
    batch, step, parts = hand[_BATCH], hand[_STEP], n.tiles * (2 if n.extras else 1)
    if batch >= len(call.rates):
        return False
    # A slot is free once every trainer has met in the batch after the one that was in it.
    if step == 0 and batch >= n.slots and read(call.met[0]) < 2 * (batch - n.slots + 2):
        return False
    if step < n.tiles:
        stages, part = w.stages.draw, step
    elif step < n.tiles + parts:
        stages, part = w.stages.tally, step - n.tiles
    else:
        stages, part = w.stages.damp, step - n.tiles - parts
    run_stages(stages, w, batch, batch % n.slots, part, 0)
    hand[_STEP] = step + 1
    if step + 1 == n.tiles + 2 * parts:
        hand[_STEP] = -1
        publish(call.ready[batch % n.slots], batch + 1)
    return True
