"""Each stage of the CPU kernel on one thread, and the critical path that they imply on more cores.

A trainer's work is timed by training, on one thread, vectors that are as wide as its columns.
"""

import collections
import functools
import math
from unittest import mock

import numba
import numpy as np
from llvmlite import ir
from measuring import header, once, row
from numba.core import cgutils
from numba.extending import intrinsic
from trainers import MODELS, SETTINGS

import cbowkit
from cbowkit.engines.cpu import compiling, engine, sizes
from cbowkit.engines.cpu.machine.spans import I64, operation
from cbowkit.engines.cpu.machine.vectors import LANES
from cbowkit.engines.cpu.stages import stages_for
from cbowkit.sampling.plan import TILE

CORES = 1, 2, 4, 8, 16
MEETING = 500  # ns, assumed: a round trip between cores that share no cache
DRAWING = "draw", "tally", "damp"
CYCLES = np.zeros(64, np.int64)  # for each stage, and last the time of the latest tick


@intrinsic
def tick(_, number):
    """Add the cycles since the last tick to a stage's, unless the kernel has been left since."""

    def emit(builder, number):
        read = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(I64, []), "llvm.readcyclecounter"
        )
        cycles = builder.inttoptr(I64(CYCLES.ctypes.data), I64.as_pointer())
        total, latest = (builder.gep(cycles, [i]) for i in (number, I64(len(CYCLES) - 1)))
        now = builder.call(read, [])
        spent = builder.sub(now, builder.load(latest))
        spent = builder.select(builder.icmp_signed("<", spent, I64(10**6)), spent, I64(0))
        builder.store(builder.add(builder.load(total), spent), total)
        builder.store(now, latest)

    return operation(numba.void, [numba.intp], emit)


@functools.cache
def ticking_stage(number, workspace):
    return compiling.inner((workspace, *[numba.intp] * 4))(lambda w, a, b, c, d: tick(number))


def stage_times(corpus, **settings):
    """The ns that a target takes in each stage and in loading, and the model."""
    names, spent, train, load = (
        [],
        collections.Counter(),
        *(getattr(engine.CpuEngine, name) for name in ("train", "load")),
    )

    def with_ticks(n):
        stages = stages_for(n)
        names[:] = [(part, f.__name__) for part, some in stages._asdict().items() for f in some]
        numbers = iter(range(len(names)))
        return stages._make([x for f in some for x in (f, next(numbers))] for some in stages)

    def address(stage, workspace):
        if callable(stage):
            return compiling.stage_address(stage, workspace)
        (result,) = ticking_stage(stage, numba.typeof(workspace)).overloads.values()
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    def timed(method, *arguments):
        seconds, result = once(lambda: method(*arguments))
        spent[method.__name__] += seconds
        spent["batches"] += result if method is load else 0
        return result

    with (
        mock.patch.multiple(engine, stages_for=with_ticks, stage_address=address),
        mock.patch.object(engine.CpuEngine, "train", lambda *given: timed(train, *given)),
        mock.patch.object(engine.CpuEngine, "load", lambda *given: timed(load, *given)),
    ):
        for source in (np.arange(9000).reshape(-1, 10) % 500, corpus):  # the first compiles
            CYCLES[:] = 0
            spent.clear()
            model = cbowkit.train(source, backend="numpy", engine="compiled", workers=1, **settings)
    per_target = 1e9 / (spent["batches"] * model.settings.batch_size)
    shares = CYCLES[: len(names)] / CYCLES[: len(names)].sum()
    times = dict(zip(names, shares * spent["train"] * per_target, strict=True))
    return times, spent["load"] * per_target, model


def critical_path(cores, vectors, batch_size, times, loading):
    """The ns that a target takes, given one trainer's `times`."""
    width = math.ceil(vectors / cores)
    trainers = math.ceil(vectors / width)
    threads, tiles = min(cores, trainers + sizes._SPARES), math.ceil(batch_size / TILE)
    drawing = sum(time for (part, _), time in times.items() if part in DRAWING)
    sigmoid = sum(time for (part, _), time in times.items() if part == "sigmoid")
    rows = sum(times.values()) - drawing - sigmoid
    busiest = rows + sigmoid * math.ceil(tiles / trainers) / tiles
    evenly = (rows * vectors / width + sigmoid + drawing) / threads
    meetings = 2 * MEETING / batch_size * (trainers > 1)
    return max(busiest, evenly) + meetings + (loading / threads if threads == trainers else 0)


def main(options):
    corpus, vectors = cbowkit.Corpus(options.corpus), math.ceil(options.dimensions / LANES)
    for name in options.only.split(",") if options.only else ["cbow"]:
        settings = SETTINGS | MODELS[name][0] | {"epochs": 1, "vector_size": options.dimensions}
        found = {}
        for cores in CORES:
            columns = {"vector_size": math.ceil(vectors / cores) * LANES} if cores > 1 else {}
            *found[cores], model = stage_times(corpus, **settings | columns)
            settings["batch_size"] = model.settings.batch_size
        header(f"{name}, ns a target on one trainer's columns", *(f"{n} cores" for n in CORES))
        for stage in found[1][0]:
            row(stage[1], *(f"{found[cores][0][stage]:.0f}" for cores in CORES))
        row("subsampling", *(f"{found[cores][1]:.0f}" for cores in CORES))
        paths = (critical_path(n, vectors, settings["batch_size"], *found[n]) for n in CORES)
        row("critical path, calculated", *(f"{path:.0f}" for path in paths))
