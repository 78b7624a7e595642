"""Every size that the kernel relies on."""

import math
from typing import NamedTuple

from cbowkit.engines.cpu.machine import FEW, LANES
from cbowkit.sampling.plan import Shape

AHEAD = 8  # entries between a prefetch and its update
FAR_AHEAD = 48  # extras between a prefetch and its first use
_DRAWERS = 2  # spare threads, which are enough to draw for any number of others
_ROUND = 2**13  # targets, about, that each drawing thread draws between two meetings of all


class Sizes(NamedTuple):
    skipgram: bool
    vectors: int  # in a row
    width: int  # vectors in a group's part of a row; the last group may have fewer
    groups: int
    threads: int
    vocab_size: int  # the rows of each section of the table
    sections: int
    window: int
    negative: int  # drawn for each target
    unit: int  # what a weight of 1 is, in hits and in signs
    ring: int  # a power of two, less one: the mask for the rings in `Scratch`

    # In a tile:
    tile: int  # its real length
    targets: int  # that, padded to `LANES`
    margin: int  # places on each side of the targets
    places: int
    sets: int  # of negatives
    negatives: int
    entries: int  # places, targets and negatives
    extras: int  # at most; a multiple of `LANES`
    scores: int  # of the targets' own rows and their negatives
    fews: int  # how many times `FEW` covers a target's negatives

    tiles: int  # in a batch
    batches: int  # in a round


def choose_sizes(
    shape: Shape, table: tuple[int, int, int], skipgram: bool, depth: int, unit: int, workers: int
) -> Sizes:
    """`table` is its sections, their rows and their columns. `depth` is the tree's, or 0."""
    sections, vocab_size, vector_size = table
    targets, vectors = max(shape.tile, LANES), math.ceil(vector_size / LANES)
    margin, code = 0 if skipgram else shape.window, bool(shape.negative) + depth
    places, negatives = targets + 2 * margin, shape.sets * shape.negative
    extras = targets * (2 * shape.window * code if skipgram else code - 1)
    width, tiles = math.ceil(vectors / workers), shape.batch_size // shape.tile
    groups = math.ceil(vectors / width)
    threads = min(workers, groups + _DRAWERS)
    return Sizes(
        skipgram=skipgram,
        vectors=vectors,
        width=width,
        groups=groups,
        threads=threads,
        vocab_size=vocab_size,
        sections=sections,
        window=shape.window,
        negative=shape.negative,
        unit=unit,
        ring=(1 << (2 * margin + 1).bit_length()) - 1,
        tile=shape.tile,
        targets=targets,
        margin=margin,
        places=places,
        sets=shape.sets,
        negatives=negatives,
        entries=places + targets + negatives,
        extras=extras,
        scores=targets * (1 + shape.negative),
        fews=math.ceil(shape.negative / FEW),
        tiles=tiles,
        batches=(threads - groups or groups) * max(_ROUND // (tiles * (targets + extras // 8)), 1),
    )
