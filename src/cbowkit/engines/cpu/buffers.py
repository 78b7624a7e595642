"""The memory that the kernel works in. Scores are (1 + K, targets): the first row of each output
bag, and then its K negatives."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cbowkit.engines.cpu.machine import LANES, PARTS
from cbowkit.engines.cpu.sizes import FAR_AHEAD, Sizes
from cbowkit.host.pages import aligned_zeros

_GAP = 2**14  # numbers


class Drawn(NamedTuple):
    """Batches that are drawn ahead, one to each slot. None of it depends on the weights."""

    rows: np.ndarray  # each entry's row of the table: tile by tile, and then all the extras
    rates: np.ndarray  # each entry's damped learning rate
    keeps: np.ndarray  # what decay leaves of a row, at its first entry; 1 at the others
    left: np.ndarray  # each target's number of context words before it
    right: np.ndarray
    signs: np.ndarray  # each score's weight, negated for label 0


class Columns(NamedTuple):
    """What each group of columns has to itself, for each tile."""

    hidden: np.ndarray  # each target's h
    errors: np.ndarray  # each place's -dh
    partial: np.ndarray  # for odd and even batches, in fixed point: the scores, then each |h|²
    gains: np.ndarray  # each score's slope, capped as `step.NORM_CAP` says


class Scratch(NamedTuple):
    """One thread's own."""

    marks: np.ndarray  # for each row of the table, a mark of its first entry in the batch
    first: np.ndarray  # for each entry, the first entry that has its row
    hits: np.ndarray  # each entry's hits
    row_hits: np.ndarray  # each row's hits, at its first entry
    fades: np.ndarray  # the same, counting only hits as the first row of a bag
    radius: np.ndarray  # of each target of a tile
    inverses: np.ndarray  # one over each size that a context can have
    running: np.ndarray  # a ring of rows, longer than a window
    products: np.ndarray  # `PARTS` integers for each sum that a tile has in `partial`
    sums: np.ndarray  # of the groups' `partial`
    slopes: np.ndarray  # -dscore
    scales: np.ndarray  # what `step.NORM_CAP` leaves of each target's h


class Extras(NamedTuple):
    """The same for a batch's extras, where a model has any. Each tile's begin at a whole vector."""

    paths: np.ndarray  # the Huffman tree; of no width if there is none
    bounds: np.ndarray  # for each slot and tile, where each target's extras begin, and their end
    signs: np.ndarray  # for each slot
    partial: np.ndarray  # for odd and even batches, and each group
    gains: np.ndarray  # for each group; these include the rate
    sums: np.ndarray  # a thread's own
    slopes: np.ndarray  # a thread's own


class Buffers(NamedTuple):
    drawn: Drawn
    columns: Columns
    scratch: list[Scratch]  # for each thread
    extras: list[Extras | None]  # for each thread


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

    allocate(n, None, count)
    return sum(sizes)


def allocate(
    n: Sizes, paths: np.ndarray | None, zeros: Callable[..., np.ndarray] = _zeros
) -> Buffers:
    width, scores = len(n.lanes) * LANES, 1 + n.negative
    targets, fixed, extras = n.tiles * n.targets, n.tiles * n.entries, n.tiles * n.extras
    slots = n.threads * max(2**14 // (targets + extras // 8), 1)
    sign = np.int16 if n.skipgram else np.int8
    drawn = Drawn(
        rows=zeros(np.uint32, slots, fixed + extras + FAR_AHEAD),
        rates=zeros(np.float32, slots, fixed + extras),
        keeps=zeros(np.float32, slots, fixed),
        left=zeros(np.uint16, slots, n.tiles, n.targets),
        right=zeros(np.uint16, slots, n.tiles, n.targets),
        signs=zeros(sign, slots, n.tiles, scores, n.targets),
    )

    def tiled(dtype: type, *shape: int, copies: tuple[int, ...] = ()) -> np.ndarray:
        # Spare tiles keep a core's prefetcher from running on into the next group.
        return zeros(dtype, *copies, n.groups, n.tiles + math.ceil(_GAP / math.prod(shape)), *shape)

    columns = Columns(
        hidden=tiled(np.float32, n.targets * width),
        errors=tiled(np.float32, n.places * width),
        partial=tiled(np.int32, scores + 1, n.targets, copies=(2,)),
        gains=tiled(np.float32, scores, n.targets),
    )
    scratch = [
        Scratch(
            marks=zeros(np.int32, n.sections * n.vocab_size),
            first=zeros(np.uint32, fixed + extras),
            hits=zeros(np.int32, fixed + extras),
            row_hits=zeros(np.int32, fixed + extras),
            fades=zeros(np.int32, fixed),
            radius=zeros(np.int32, n.targets),
            inverses=1 / np.arange(2 * n.window + 1, dtype=np.float32).clip(1),
            running=zeros(np.float32, (n.ring + 1) * width),
            products=zeros(np.int32, (scores + 1) * n.targets * PARTS),
            sums=zeros(np.int32, scores + 1, n.targets),
            slopes=zeros(np.float32, scores, n.targets),
            scales=zeros(np.float32, n.targets),
        )
        for _ in range(n.threads)
    ]
    if paths is None and not extras:
        return Buffers(drawn, columns, scratch, [None] * n.threads)
    # Always read-only, since Numba would compile anew for an array that is not.
    tree = np.empty((n.vocab_size, 0), np.int32) if paths is None else paths.view()
    tree.flags.writeable = False
    shared = (
        tree,
        zeros(np.uint32, slots, n.tiles, n.targets + 1),
        zeros(sign, slots, extras + 1),
        zeros(np.int32, 2, n.groups, extras + _GAP),
        zeros(np.float32, n.groups, extras + _GAP),
    )
    own = [(zeros(np.int32, n.extras + 1), zeros(np.float32, n.extras + 1)) for _ in scratch]
    return Buffers(drawn, columns, scratch, [Extras(*shared, *arrays) for arrays in own])
