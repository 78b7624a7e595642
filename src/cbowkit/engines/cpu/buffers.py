"""The memory that the kernel works in. Every size that it relies on is set here."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cbowkit.backend.memory import aligned_zeros
from cbowkit.engines.cpu.machine import LANES, MAX_VECTORS
from cbowkit.sampling.plan import Shape

AHEAD = 8  # entries between a prefetch and its update
RUN = 5  # negatives that an unrolled loop takes at once, where their number is a multiple
_GAP = 2**14  # numbers


class Sizes(NamedTuple):
    """A tile's places are its targets and a window on both sides. A tile has an entry for each
    row that it touches: its places, then its targets, then its negatives."""

    lanes: tuple[int, ...]  # as long as a group's part of a row has vectors
    run: tuple[int, ...]  # as long as `RUN`, or 1
    groups: int  # of columns
    threads: int
    vocab_size: int
    window: int
    negative: int
    tile: int
    targets: int  # in a tile, padded to `LANES`
    sets: int  # of negatives, in a tile
    places: int  # in a tile
    negatives: int  # in a tile, set by set
    entries: int  # in a tile
    scores: int  # in a tile: each target's with itself, then with its first negative, and so on
    tiles: int  # in a batch
    ring: int  # a power of two, less one: the mask for `Scratch.running`


class Drawn(NamedTuple):
    """Batches that are drawn ahead, one to each first index. None of it depends on the weights."""

    rows: np.ndarray  # each entry's row; output rows follow input rows
    rates: np.ndarray  # each entry's damped learning rate
    keeps: np.ndarray  # what weight decay leaves of a row, at its first entry; 1 at the others
    left: np.ndarray  # each target's number of context words before it
    right: np.ndarray
    signs: np.ndarray  # each score's sign, as in `step.Terms`


class Columns(NamedTuple):
    """What each group of columns has to itself, one group to each first index."""

    table: np.ndarray  # `Tables.split`
    sources: np.ndarray  # for each tile, the error of each place and each target's hidden vector
    partial: np.ndarray  # for odd and even batches, in fixed point: the scores, then each |hidden|²
    gains: np.ndarray  # each score's slope, scaled as `step.NORM_CAP` scales its hidden vector


class Scratch(NamedTuple):
    """One thread's own."""

    firsts: np.ndarray  # for each row of the table, a mark of its first entry in the batch
    first: np.ndarray  # for each entry, the first entry that has its row
    counts: np.ndarray  # each entry's hits
    hits: np.ndarray  # each row's hits, at its first entry
    fades: np.ndarray  # the same, counting only hits as a target
    radius: np.ndarray  # of each target of a tile
    inverses: np.ndarray  # one over each size that a context can have
    running: np.ndarray  # a ring of rows, longer than a window
    products: np.ndarray  # 16 integers for each sum that 16 targets have in `partial`
    sums: np.ndarray
    slopes: np.ndarray


def _groups(vectors: int, workers: int) -> int:
    """Into how many groups a row of so many vectors is best cut."""

    def cost(groups: int) -> int:  # a group's bookkeeping costs about as much as two vectors
        return math.ceil(groups / workers) * (math.ceil(vectors / groups) + 2)

    return min(range(math.ceil(vectors / MAX_VECTORS), vectors + 1), key=cost)


def choose_sizes(shape: Shape, vocab_size: int, vector_size: int, workers: int) -> Sizes:
    targets, vectors = max(shape.tile, LANES), math.ceil(vector_size / LANES)
    places, negatives = targets + 2 * shape.window, shape.sets * shape.negative
    groups = _groups(vectors, workers)
    return Sizes(
        lanes=(0,) * math.ceil(vectors / groups),
        run=(0,) * (1 if shape.negative % RUN else RUN),
        groups=groups,
        threads=min(groups, workers),
        vocab_size=vocab_size,
        window=shape.window,
        negative=shape.negative,
        tile=shape.tile,
        targets=targets,
        sets=shape.sets,
        places=places,
        negatives=negatives,
        entries=places + targets + negatives,
        scores=targets * (1 + shape.negative),
        tiles=shape.batch_size // shape.tile,
        ring=(1 << (2 * shape.window + 1).bit_length()) - 1,
    )


def _zeros(dtype: type, *shape: int) -> np.ndarray:
    """Zeros, with the last axis lengthened to whole cache lines, and aligned to them.

    They share no page with another array, which a core's prefetcher would take from its owner.
    """
    line, page = (size // np.dtype(dtype).itemsize for size in (64, 4096))
    shape = (*shape[:-1], math.ceil(shape[-1] / line) * line)
    return aligned_zeros(math.prod(shape) + 2 * page, dtype)[page:-page].reshape(shape)


def size_in_bytes(n: Sizes) -> int:
    """What `allocate` would take."""
    sizes = []

    def count(dtype: type, *shape: int) -> np.ndarray:
        sizes.append(np.dtype(dtype).itemsize * math.prod(shape))
        return np.empty(0)

    allocate(n, count)
    return sum(sizes)


def allocate(
    n: Sizes, zeros: Callable[..., np.ndarray] = _zeros
) -> tuple[Drawn, Columns, list[Scratch]]:
    width, targets, entries = len(n.lanes) * LANES, n.tiles * n.targets, n.tiles * n.entries
    slots = n.threads * max(2**14 // targets, 1)
    drawn = Drawn(
        rows=zeros(np.uint32, slots, entries + AHEAD),
        rates=zeros(np.float32, slots, entries),
        keeps=zeros(np.float32, slots, entries),
        left=zeros(np.uint16, slots, targets),
        right=zeros(np.uint16, slots, targets),
        signs=zeros(np.int8, slots, n.tiles * n.scores),
    )

    def tiled(dtype: type, size: int, *copies: int) -> np.ndarray:
        # Spare tiles keep a core's prefetcher from running on into the next group.
        return zeros(dtype, *copies, n.groups, n.tiles + math.ceil(_GAP / size), size)

    columns = Columns(
        table=np.empty(0),
        sources=tiled(np.float32, (n.places + n.targets) * width),
        partial=tiled(np.int32, n.scores + n.targets, 2),
        gains=tiled(np.float32, n.scores),
    )
    scratch = [
        Scratch(
            firsts=zeros(np.int32, 2 * n.vocab_size),
            first=zeros(np.uint32, entries),
            counts=zeros(np.int32, entries),
            hits=zeros(np.int32, entries),
            fades=zeros(np.int32, entries),
            radius=zeros(np.int32, n.targets),
            inverses=1 / np.arange(2 * n.window + 1, dtype=np.float32).clip(1),
            running=zeros(np.float32, (n.ring + 1) * width),
            products=zeros(np.int32, (n.negative + 2) * LANES * LANES),
            sums=zeros(np.int32, n.scores + n.targets),
            slopes=zeros(np.float32, n.scores),
        )
        for _ in range(n.threads)
    ]
    return drawn, columns, scratch
