"""Every size that the kernel relies on."""

import math
from typing import NamedTuple

from cbowkit.engines.cpu.machine.vectors import FEW, LANES
from cbowkit.sampling.plan import SHARING, Shape

SCORE_UNIT = 2.0**19  # 1 in fixed point, so scores lie within ±4096, and |h|² below 8192
AHEAD, FAR_AHEAD = 8, 48  # entries between a prefetch and its use: from the cache, from memory
READY = 3  # batches that are drawn before the first of them is trained on, for prefetching
_SPARES = 2  # threads, which are enough to draw for any number of trainers
_DRAWN = 2**14  # targets, about, that may be drawn ahead


class Sizes(NamedTuple):
    skipgram: bool
    vectors: int  # in a row
    width: int  # vectors in a group's part of a row; the last group may have fewer
    groups: int
    threads: int  # at most
    vocab_size: int  # the rows of each section of the table
    sections: int
    window: int
    negative: int  # drawn for each target
    fews: int  # how many times `FEW` covers them, and at least once
    unit: int  # what a weight of 1 is, in hits and in signs

    # In a set:
    set_entries: int  # its users' own rows, and then its negatives
    set_scores: int  # its users' scores for their own rows, and then for each negative

    # In a tile:
    tile: int  # its real length
    targets: int  # that, padded to `LANES`
    margin: int  # places on each side of the targets
    places: int
    sets: int
    entries: int  # its places, and then those of each set
    scores: int
    extras: int  # at most; a multiple of `LANES`

    tiles: int  # in a batch
    slots: int  # for batches that are drawn


def choose_sizes(
    shape: Shape, table: tuple[int, int, int], skipgram: bool, depth: int, unit: int, workers: int
) -> Sizes:
    """`table` is its sections, their rows and their columns. `depth` is the tree's, or 0."""
    sections, vocab_size, vector_size = table
    targets, vectors = max(shape.tile, LANES), math.ceil(vector_size / LANES)
    margin, code = 0 if skipgram else shape.window, bool(shape.negative) + depth
    places = targets + 2 * margin
    extras = targets * (2 * shape.window * code if skipgram else code - 1)
    set_entries, set_scores = SHARING + shape.negative, SHARING * (1 + shape.negative)
    width, tiles = math.ceil(vectors / workers), shape.batch_size // shape.tile
    groups = math.ceil(vectors / width)
    return Sizes(
        skipgram=skipgram,
        vectors=vectors,
        width=width,
        groups=groups,
        threads=min(workers, groups + _SPARES),
        vocab_size=vocab_size,
        sections=sections,
        window=shape.window,
        negative=shape.negative,
        fews=max(math.ceil(shape.negative / FEW), 1),
        unit=unit,
        set_entries=set_entries,
        set_scores=set_scores,
        tile=shape.tile,
        targets=targets,
        margin=margin,
        places=places,
        sets=shape.sets,
        entries=places + shape.sets * set_entries,
        scores=shape.sets * set_scores,
        extras=extras,
        tiles=tiles,
        slots=READY + 1 + min(_DRAWN // (tiles * (targets + extras // 8)) + _SPARES, 32),
    )
