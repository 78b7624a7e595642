"""The memory that the kernel works in.

A tile's scores are those of the targets' own rows, then those of their first negatives, and so on.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cbowkit.draws.negatives import AliasTable
from cbowkit.engines.cpu.machine import FEW, LANES, PARTS, VECTOR
from cbowkit.engines.cpu.sizes import FAR_AHEAD, Sizes
from cbowkit.engines.cpu.spans import LINE
from cbowkit.host.pages import aligned_zeros
from cbowkit.sampling.plan import SHARING
from cbowkit.sampling.stream import Stream

_PAGE = 4096  # bytes
_SLACK = FAR_AHEAD + 4 * LANES  # entries that are read past the last, to no effect


class Entries(NamedTuple):
    """Views of an array that has a number for each entry of a batch. Each runs on past its end."""

    all: np.ndarray  # tile by tile, and then all the extras
    places: np.ndarray  # for each tile
    targets: np.ndarray  # for each tile
    negatives: np.ndarray  # for each tile, set by set
    extras: np.ndarray


class Drawn(NamedTuple):
    """Batches that are drawn ahead, one to each slot. None of it depends on the weights."""

    rows: Entries  # each entry's row of the table
    rates: Entries  # each entry's damped learning rate
    keeps: Entries  # what decay leaves of a row, at its first entry; 1 at the others
    left: np.ndarray  # each target's number of context words before it
    right: np.ndarray
    signs: np.ndarray  # each score's weight, negated for label 0
    extra_signs: np.ndarray
    bounds: np.ndarray  # for each tile, where each target's extras begin, and their end


class Shared(NamedTuple):
    """What the stages of one batch pass on. Each tile's extras begin at a whole vector."""

    hidden: np.ndarray  # for each group and tile, each target's h
    partial: np.ndarray  # for each group and tile, in fixed point: each |h|², then the scores
    extra_partial: np.ndarray  # for each group
    slopes: np.ndarray  # for each tile: what `step.NORM_CAP` leaves of each h, then each -dscore
    extra_slopes: np.ndarray


class Scratch(NamedTuple):
    """One thread's own."""

    marks: np.ndarray  # for each row of the table, its first entry in the batch
    first: Entries  # for each entry, the first entry that has its row
    hits: Entries  # each entry's hits
    row_hits: np.ndarray  # each row's hits, at its first entry
    fades: np.ndarray  # the same, counting only hits as the first row of a bag
    words: np.ndarray  # of a tile, with a window on each side
    radius: np.ndarray  # of each target of a tile
    inverses: np.ndarray  # one over each size that a context can have
    users: np.ndarray  # the targets that share each set of negatives
    running: np.ndarray  # a ring of sums of rows, longer than a window
    changes: np.ndarray  # a ring of the changes in a running sum, and after it the sum
    errors: np.ndarray  # the -dh of each place of a tile; always 0 where there is no target
    products: np.ndarray  # the parts of each sum in `partial`
    sums: np.ndarray  # of the groups' `partial`
    gains: np.ndarray  # a tile's slopes, capped


class Call(NamedTuple):
    """Batches `first` onwards of a stream, one for each rate."""

    stream: Stream
    noise: AliasTable
    shift: int
    paths: np.ndarray  # the Huffman tree; of no width if there is none
    first: int
    rates: np.ndarray
    paces: np.ndarray  # for each row of the table
    decay: float
    hit_cap: float
    norm_cap: float
    table: np.ndarray  # `Tables.split`
    widths: np.ndarray  # of each group
    threads: int
    signals: np.ndarray
    totals: np.ndarray  # for each thread and batch: loss in fixed point, and words predicted


class Workspace(NamedTuple):
    """All that one thread works with."""

    n: Sizes
    call: Call
    drawn: Drawn
    shared: Shared
    own: Scratch
    stages: Any  # `kernel.Stages`
    thread: int


def _zeros(dtype: Any, *shape: int, apart: int = LINE) -> np.ndarray:
    """Zeros whose first axis has a stride of a whole number of `apart` bytes.

    They share no page with another array, which a core's prefetcher would take from its owner.
    """
    size = np.dtype(dtype).itemsize
    used = math.prod(shape[1:]) * size
    stride = -(-used // apart) * apart if shape[1:] else size
    memory = aligned_zeros(shape[0] * stride + 2 * _PAGE, np.uint8)[_PAGE:-_PAGE]
    return memory.reshape(shape[0], stride)[:, :used].view(dtype).reshape(shape)


def _entries(n: Sizes, array: np.ndarray) -> Entries:
    fixed, reach = n.tiles * n.entries, n.entries + FAR_AHEAD
    windows = np.lib.stride_tricks.sliding_window_view(array, reach, axis=-1)
    tiles = windows[..., : fixed : n.entries, :]
    parts = (tiles[..., first:] for first in (0, n.places, n.places + n.targets))
    return Entries(array, *parts, array[..., fixed:])


def size_in_bytes(n: Sizes) -> int:
    """What `allocate` would take."""
    sizes = []

    def count(dtype: Any, *shape: int, apart: int = LINE) -> np.ndarray:
        sizes.append(np.dtype(dtype).itemsize * math.prod(shape))
        return np.broadcast_to(np.zeros((), dtype), shape)

    allocate(n, count)
    return sum(sizes)


def allocate(
    n: Sizes, zeros: Callable[..., np.ndarray] = _zeros
) -> tuple[Drawn, Shared, list[Scratch]]:
    fixed, extras = n.tiles * n.entries + _SLACK, n.tiles * n.extras + _SLACK
    slots, sums = 2 * n.batches, n.targets * (2 + FEW * n.fews)
    drawn = Drawn(
        rows=_entries(n, zeros(np.uint32, slots, fixed + extras)),
        rates=_entries(n, zeros(np.float32, slots, fixed + extras)),
        keeps=_entries(n, zeros(np.float32, slots, fixed)),
        left=zeros(np.uint16, slots, n.tiles, n.targets),
        right=zeros(np.uint16, slots, n.tiles, n.targets),
        signs=zeros(np.int16, slots, n.tiles, n.scores),
        extra_signs=zeros(np.int16, slots, extras),
        bounds=zeros(np.uint32, slots, n.tiles, n.targets + 1),
    )
    gap = 16 * _PAGE  # keeps a core's prefetcher from running on into the next group
    shared = Shared(
        hidden=zeros(VECTOR, n.groups, n.tiles, n.targets, n.width, apart=gap),
        partial=zeros(np.int32, n.groups, n.tiles, sums, apart=gap),
        extra_partial=zeros(np.int32, n.groups, extras, apart=gap),
        slopes=zeros(np.float32, n.tiles, sums),
        extra_slopes=zeros(np.float32, extras),
    )
    scratch = [
        Scratch(
            marks=zeros(np.uint32, n.sections * n.vocab_size),
            first=_entries(n, zeros(np.uint32, fixed + extras)),
            hits=_entries(n, zeros(np.int32, fixed + extras)),
            row_hits=zeros(np.int32, fixed + extras),
            fades=zeros(np.int32, fixed),
            words=zeros(np.int32, n.targets + 2 * n.window),
            radius=zeros(np.int32, n.targets),
            inverses=1 / np.arange(2 * n.window + 1, dtype=np.float32).clip(1),
            users=np.arange(SHARING * n.sets, dtype=np.uint32).reshape(SHARING, -1).T.copy(),
            running=zeros(VECTOR, n.ring + 1, n.width),
            changes=zeros(VECTOR, n.ring + 2, n.width),
            errors=zeros(VECTOR, n.places + n.margin, n.width),
            products=zeros(PARTS, max(sums, n.extras + LANES)),
            sums=zeros(np.int32, max(sums, n.extras)),
            gains=zeros(np.float32, max(n.scores, FEW)),
        )
        for _ in range(n.threads)
    ]
    return drawn, shared, scratch
