"""The memory that the kernel works in. `__init__` explains the words."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cbowkit.draws.negatives import AliasTable
from cbowkit.engines.cpu.machine.prefetching import LINE
from cbowkit.engines.cpu.machine.vectors import LANES, PARTS, VECTOR
from cbowkit.engines.cpu.sizes import FAR_AHEAD, Sizes
from cbowkit.host.pages import aligned_zeros
from cbowkit.sampling.plan import SHARING
from cbowkit.sampling.stream import Stream

_PAGE = 4096  # bytes
_SLACK = FAR_AHEAD + LANES  # numbers past the last of a list, which are touched to no effect


class Entries(NamedTuple):
    """Views of an array that has a number for each entry of a batch."""

    all: np.ndarray  # tile by tile, and then all the extras
    places: np.ndarray  # for each tile; runs on through the next
    outputs: np.ndarray  # the same, from the tile's first set
    extras: np.ndarray  # each tile's begin at a multiple of `LANES`


class Drawn(NamedTuple):
    """Batches that are drawn ahead, one to each slot. None of it depends on the weights."""

    rows: Entries  # each entry's row of the table
    rates: Entries  # each entry's damped learning rate
    keeps: Entries  # what decay leaves of a row, at its first entry; 1 at the others
    windows: np.ndarray  # for each turn, its window's first place, and the one after its last
    signs: np.ndarray  # each score's weight, negated for label 0
    extra_signs: np.ndarray
    bounds: np.ndarray  # for each tile, where each target's extras begin, end, and end with padding


class Shared(NamedTuple):
    """What the stages of one batch pass on."""

    hidden: np.ndarray  # for each group, tile and vector, each turn's h
    partial: np.ndarray  # for each group and tile, in fixed point: each |h|², then the scores
    extra_partial: np.ndarray  # for each group
    slopes: np.ndarray  # for each tile: what `step.NORM_CAP` leaves of each h, then each -dscore
    extra_slopes: np.ndarray
    turns: np.ndarray  # of each place's target; `targets` in the margins
    middles: np.ndarray  # the place of each turn's target
    inverses: np.ndarray  # one over each size that a context can have


class Drawing(NamedTuple):
    """One thread's own, for the batch that it is drawing."""

    hand: np.ndarray  # the batch, its next step or -1 if there is none, and its highest mark
    words: np.ndarray  # of a tile, with a window on each side
    radius: np.ndarray  # of each target of the tile
    left: np.ndarray  # each target's number of context words before it
    right: np.ndarray
    predictions: np.ndarray  # how many words each target predicts
    weights: np.ndarray  # the same for the users of one set
    bits: np.ndarray  # random ones, for each negative of the tile
    marks: np.ndarray  # for each row of the table: a mark of its first entry, and then its pace
    row_paces: np.ndarray  # the same memory, as floats
    hits: Entries
    paces: np.ndarray  # of each entry
    first: np.ndarray  # for each entry, the first entry that has its row
    row_hits: np.ndarray  # each row's hits, at its first entry
    totals: np.ndarray  # the same at every entry of one tile
    fades: np.ndarray  # a row's hits as the first row of a bag, at its first entry


class Scratch(NamedTuple):
    """One thread's own, for the tile that it is training on."""

    running: np.ndarray  # sums of the places' rows, in one vector's columns
    changes: np.ndarray  # in such a sum of errors, at each place; left as zeros
    errors: np.ndarray  # for each vector, each turn's -dh, and then always 0
    blanks: np.ndarray  # a row of zeros and a row to write to, for when `FEW` rows are too many
    products: np.ndarray  # the parts of each sum in `partial`
    sums: np.ndarray  # of the groups' `partial`


class Call(NamedTuple):
    """Batches `first` onwards of a stream, one for each rate."""

    stream: Stream
    noise: AliasTable
    shift: int
    paths: np.ndarray  # the Huffman tree; of no width if there is none
    first: int
    rates: np.ndarray
    decay: float
    hit_cap: float
    norm_cap: float
    table: np.ndarray  # `Tables.split`
    widths: np.ndarray  # of each group
    totals: np.ndarray  # for each thread and batch: loss in fixed point, and words predicted

    # Counters:
    met: np.ndarray  # for each trainer, the meetings that it has come to
    ready: np.ndarray  # for each slot, one more than the batch that is in it
    claimed: np.ndarray  # the batches that some thread has taken to draw
    abandoned: np.ndarray  # 1 once the call is given up


class Workspace(NamedTuple):
    """All that one thread works with."""

    n: Sizes
    drawn: Drawn
    shared: Shared
    drawing: Drawing
    own: Scratch
    stages: Any  # `stages.Stages`
    thread: int
    call: Call


def _zeros(dtype: Any, *shape: int, apart: int = LINE) -> np.ndarray:
    """Zeros whose first axis, if there are several, has a stride of a multiple of `apart` bytes.

    They share no page with another array, which a core's prefetcher would take from its owner.
    """
    used = math.prod(shape[1:]) * np.dtype(dtype).itemsize
    stride = -(-used // apart) * apart if shape[1:] else used
    memory = aligned_zeros(shape[0] * stride + 2 * _PAGE, np.uint8)[_PAGE:-_PAGE]
    return np.asarray(memory.reshape(shape[0], stride)[:, :used].view(dtype).reshape(shape))


def _entries(n: Sizes, array: np.ndarray) -> Entries:
    fixed, reach = n.tiles * n.entries, 2 * n.entries + _SLACK
    windows = np.lib.stride_tricks.sliding_window_view(array, reach, axis=-1)
    tiles = windows[..., : fixed : n.entries, :]
    return Entries(array, tiles, tiles[..., n.places :], array[..., fixed:])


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
) -> tuple[Drawn, Shared, list[tuple[Drawing, Scratch]]]:
    """What the threads have in common, and what each has to itself."""
    fixed, extras = (n.tiles + 1) * n.entries + _SLACK, n.tiles * n.extras + _SLACK
    sums = (n.targets + n.scores + _SLACK) & -LANES
    drawn = Drawn(
        rows=_entries(n, zeros(np.uint32, n.slots, fixed + extras)),
        rates=_entries(n, zeros(np.float32, n.slots, fixed + extras)),
        keeps=_entries(n, zeros(np.float32, n.slots, fixed)),
        windows=zeros(np.uint16, n.slots, n.tiles, 2 * n.targets),
        signs=zeros(np.int16, n.slots, n.tiles, n.scores),
        extra_signs=zeros(np.int16, n.slots, extras),
        bounds=zeros(np.uint32, n.slots, n.tiles, n.targets + 2),
    )
    order = np.arange(n.targets, dtype=np.uint32)  # of the targets, by turn
    order[: SHARING * n.sets] = order[: SHARING * n.sets].reshape(SHARING, n.sets).T.ravel()
    gap = 16 * _PAGE  # keeps a core's prefetcher from running on into the next group
    shared = Shared(
        # One spare vector keeps a turn's vectors out of one set of the cache.
        hidden=zeros(VECTOR, n.groups, n.tiles, n.width, n.targets + 1, apart=gap),
        partial=zeros(np.int32, n.groups, n.tiles, sums, apart=gap),
        extra_partial=zeros(np.int32, n.groups, extras, apart=gap),
        slopes=zeros(np.float32, n.tiles, sums),
        extra_slopes=zeros(np.float32, extras),
        turns=np.pad(np.argsort(order), n.margin, constant_values=n.targets).astype(np.uint32),
        middles=order + n.margin,
        inverses=1 / np.arange(2 * n.window + 1, dtype=np.float32).clip(1),
    )

    def drawing() -> Drawing:
        marks = zeros(np.uint32, 2 * n.sections * n.vocab_size)
        return Drawing(
            hand=zeros(np.int64, 3),
            words=zeros(np.int32, n.targets + 2 * n.window),
            radius=zeros(np.int32, n.targets),
            left=zeros(np.int32, n.targets),
            right=zeros(np.int32, n.targets),
            predictions=zeros(np.int32, n.targets),
            weights=zeros(np.int32, SHARING),
            bits=zeros(np.uint32, n.sets * n.negative + 1),
            marks=marks,
            row_paces=marks.view(np.float32),
            hits=_entries(n, zeros(np.int32, fixed + extras)),
            paces=zeros(np.float32, fixed + extras),
            first=zeros(np.uint32, fixed + extras),
            row_hits=zeros(np.int64, fixed + extras),
            totals=zeros(np.float32, max(n.entries, n.extras)),
            fades=zeros(np.int32, fixed),
        )

    def scratch() -> Scratch:
        return Scratch(
            running=zeros(VECTOR, n.places + 1),
            changes=zeros(VECTOR, n.places + 1),
            errors=zeros(VECTOR, n.width, n.targets + 1),
            blanks=zeros(VECTOR, 2, n.width),
            products=zeros(PARTS, max(sums, n.extras + LANES)),
            sums=zeros(np.int32, max(sums, n.extras)),
        )

    return drawn, shared, [(drawing(), scratch()) for _ in range(n.threads)]
