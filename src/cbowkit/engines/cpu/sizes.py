"""Every size that the kernel relies on."""

import math
from typing import NamedTuple

from cbowkit.engines.cpu.machine import LANES, MAX_VECTORS
from cbowkit.sampling.plan import Shape

AHEAD = 8  # entries between a prefetch and its update
FAR_AHEAD = 48  # extras between a prefetch and its first use
_UNROLL = 5  # negatives that a loop takes at once, where their number is a multiple


class Sizes(NamedTuple):
    # The length of a tuple is part of its type, and so a constant of the compiled code.
    lanes: tuple[int, ...]  # as long as a group's part of a row has vectors
    unroll: tuple[int, ...]  # as long as `_UNROLL`, or 1
    skipgram: tuple[int, ...]  # of length 1 for skip-gram, and empty for CBOW

    groups: int  # of columns
    threads: int
    vocab_size: int  # the rows of each section of the table
    sections: int
    window: int
    negative: int  # drawn for each target
    unit: int  # what a weight of 1 is, in hits and in signs
    ring: int  # a power of two, less one: the mask for `Scratch.running`

    # In a tile:
    tile: int  # its real length
    targets: int  # that, padded to `LANES`
    margin: int  # places on each side of the targets
    places: int
    sets: int  # of negatives
    negatives: int
    entries: int  # places, targets and negatives
    extras: int  # at most; a multiple of `LANES`

    tiles: int  # in a batch


def choose_sizes(
    shape: Shape, table: tuple[int, int, int], skipgram: bool, depth: int, unit: int, workers: int
) -> Sizes:
    """`table` is its sections, their rows and their columns. `depth` is the tree's, or 0."""
    sections, vocab_size, vector_size = table
    targets, vectors = max(shape.tile, LANES), math.ceil(vector_size / LANES)
    margin, code = 0 if skipgram else shape.window, bool(shape.negative) + depth
    places, negatives = targets + 2 * margin, shape.sets * shape.negative
    groups = _groups(vectors, workers)
    return Sizes(
        lanes=(0,) * math.ceil(vectors / groups),
        unroll=(0,) * (1 if shape.negative % _UNROLL else _UNROLL),
        skipgram=(0,) * skipgram,
        groups=groups,
        threads=min(groups, workers),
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
        extras=targets * (2 * shape.window * code if skipgram else code - 1),
        tiles=shape.batch_size // shape.tile,
    )


def _groups(vectors: int, workers: int) -> int:
    """Into how many groups a row of so many vectors is best cut."""

    def cost(groups: int) -> int:  # a group's bookkeeping costs about as much as two vectors
        return math.ceil(groups / workers) * (math.ceil(vectors / groups) + 2)

    return min(range(math.ceil(vectors / MAX_VECTORS), vectors + 1), key=cost)
