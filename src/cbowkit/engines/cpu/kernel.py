"""One thread's schedule, as drawn in `__init__`, and the stages that each model runs under it."""

from typing import Any, NamedTuple

from cbowkit.engines.cpu import backward, damping, drawing, forward, listing, sigmoid, updating
from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.compiling import run_stages
from cbowkit.engines.cpu.meeting import ROUND, STEP, meet
from cbowkit.engines.cpu.sizes import Sizes
from cbowkit.engines.cpu.spans import each


class Stages(NamedTuple):
    """Lists of functions of (workspace, batch, slot, tile, group), or of their addresses."""

    draw: Any  # for each tile
    damp: Any  # for each batch
    forward: Any  # for each tile and group
    sigmoid: Any  # for each tile
    backward: Any  # for each tile and group
    update: Any  # for each tile and group
    update_extras: Any  # the same, but after all of `update`, where a row decays


def stages_for(n: Sizes) -> Stages:
    sampled, listed = bool(n.negative), bool(n.extras)
    return Stages(
        draw=[drawing.draw_windows, drawing.fill_bags, *[listing.list_extras] * listed],
        damp=[damping.damp],
        forward=[
            forward.copy_targets if n.skipgram else forward.average_windows,
            forward.score,
            *[forward.score_extras] * listed,
        ],
        sigmoid=[sigmoid.find_slopes],
        backward=[
            backward.find_errors if sampled else backward.find_first_errors,
            *[backward.add_extra_errors] * listed,
            updating.update_targets if n.skipgram else updating.update_windows,
        ],
        update=[updating.update_outputs],
        update_extras=[updating.update_extras] * listed,
    )


def work(w: Workspace) -> None:
    n, stages, thread, signals = w.n, w.stages, w.thread, w.call.signals
    threads, batches = w.call.threads, len(w.call.rates)
    trainers = threads if threads < n.groups else n.groups
    drawers = threads - trainers if threads > trainers else threads
    for turn in each((batches - 1) // n.batches + 2):
        # Draw this round's batches, and train on those of the round before.
        for i in each(n.batches):
            batch = turn * n.batches + i
            if batch < batches and i % drawers == threads - 1 - thread:
                slot = batch % (2 * n.batches)
                for tile in each(n.tiles):
                    run_stages(stages.draw, w, batch, slot, tile, 0)
                run_stages(stages.damp, w, batch, slot, 0, 0)
        for i in each(n.batches if turn and thread < trainers else 0):
            batch = (turn - 1) * n.batches + i
            if batch >= batches:
                break
            slot, mine = batch % (2 * n.batches), (n.groups - 1 - thread) // trainers + 1
            for g in each(mine):
                for tile in each(n.tiles):
                    run_stages(stages.forward, w, batch, slot, tile, thread + g * trainers)
            if not meet(signals, STEP, thread, trainers):
                return
            first = n.tiles * thread // trainers
            for tile in each(n.tiles * (thread + 1) // trainers - first):
                run_stages(stages.sigmoid, w, batch, slot, first + tile, 0)
            if not meet(signals, STEP, thread, trainers):
                return
            for g in each(mine):
                group = thread + (mine - 1 - g) * trainers  # the last is still in the cache
                for tile in each(n.tiles):
                    run_stages(stages.backward, w, batch, slot, tile, group)
                for tile in each(n.tiles):
                    run_stages(stages.update, w, batch, slot, tile, group)
                for tile in each(n.tiles):
                    run_stages(stages.update_extras, w, batch, slot, tile, group)
        if not meet(signals, ROUND, thread, threads):
            return
