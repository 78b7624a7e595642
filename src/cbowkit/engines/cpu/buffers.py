"""The memory that the kernel works in. Every size that it relies on is set here."""

from typing import NamedTuple

import numpy as np

from cbowkit.engines.cpu.machine import LANES, MAX_VECTORS
from cbowkit.sampling.plan import Shape

AHEAD = 16  # rows between a prefetch and its use


class Sizes(NamedTuple):
    """A batch has an entry for each row that it touches: first one for each place of each tile
    (its targets, and a window on both sides), then one for each target, then one for each
    negative of each pair of targets. It has a score for each target, then two for each negative.
    """

    lanes: tuple[int, ...]  # as long as a group's part of a row has vectors
    groups: int  # of columns
    owners: int  # tasks that share a group, by tiles when scoring and by rows when updating
    threads: int
    vocab_size: int
    window: int
    negative: int
    tile: int
    targets: int  # in a tile, made even
    places: int  # in a tile
    tiles: int  # in a batch
    first_target: int  # entry
    first_negative: int  # entry
    entries: int
    scores: int


class Drawn(NamedTuple):
    """Batches that are drawn ahead, one to each first index. None of it depends on the weights."""

    rows: np.ndarray  # each entry's row; output rows follow input rows
    rates: np.ndarray  # each entry's damped learning rate
    left: np.ndarray  # each target's number of context words before it
    right: np.ndarray
    signs: np.ndarray  # each score's sign, as in `step.Terms`
    order: np.ndarray  # the entries that count, by owner
    bounds: np.ndarray  # where in `order` each owner's single entries, and its negatives, begin


class Columns(NamedTuple):
    """What each group of columns has to itself, one group to each first index."""

    table: np.ndarray
    sources: np.ndarray  # what each place and target adds to its row; then the hidden vectors
    partial: np.ndarray  # this group's part of each score, in fixed point
    slopes: np.ndarray


class Scratch(NamedTuple):
    """One thread's own."""

    hits: np.ndarray  # for each row of the table; all zero between batches
    counts: np.ndarray  # each entry's hits
    radius: np.ndarray
    running: np.ndarray  # a row for each place of a tile
    products: np.ndarray  # 16 integers for each score of a tile


def choose_sizes(shape: Shape, vocab_size: int, vector_size: int, workers: int) -> Sizes:
    tiles, targets = shape.batch_size // shape.tile, shape.tile + shape.tile % 2
    vectors = -(-vector_size // LANES)

    def cost(split: tuple[int, int]) -> float:
        # A task costs its vectors, and about two more for bookkeeping. Owners pass rows from
        # core to core, which about doubles that; groups exchange only scores.
        groups, owners = split
        turns = -(-groups * owners // workers) * -(-tiles // owners)
        return turns * (-(-vectors // groups) + 2) * (2 if owners > 1 else 1)

    splits = [
        (groups, owners)
        for groups in range(-(-vectors // MAX_VECTORS), vectors + 1)
        for owners in range(1, max(min(workers // groups, tiles, 64), 1) + 1)
    ]
    groups, owners = min(splits, key=cost)
    places = targets + 2 * shape.window
    negatives = tiles * targets // 2 * shape.negative
    return Sizes(
        lanes=(0,) * -(-vectors // groups),
        groups=groups,
        owners=owners,
        threads=min(workers, groups * owners),
        vocab_size=vocab_size,
        window=shape.window,
        negative=shape.negative,
        tile=shape.tile,
        targets=targets,
        places=places,
        tiles=tiles,
        first_target=tiles * places,
        first_negative=tiles * (places + targets),
        entries=tiles * (places + targets) + negatives,
        scores=tiles * targets + 2 * negatives,
    )


def _zeros(count: int, size: int, dtype: type) -> np.ndarray:
    """(count, at least `size`) four-byte zeros. Each row starts on a cache line of its own."""
    size = -(-size // LANES) * LANES
    memory: np.ndarray = np.zeros(count * size + LANES, dtype)
    return memory[-memory.ctypes.data % 64 // 4 :][: count * size].reshape(count, size)


def allocate(sizes: Sizes) -> tuple[Drawn, Columns, list[Scratch]]:
    width, targets = len(sizes.lanes) * LANES, sizes.tiles * sizes.targets
    ahead = sizes.threads * max(2**13 // targets, 1)
    drawn = Drawn(
        rows=_zeros(ahead, sizes.entries + AHEAD, np.int32),
        rates=_zeros(ahead, sizes.entries, np.float32),
        left=_zeros(ahead, targets, np.int32),
        right=_zeros(ahead, targets, np.int32),
        signs=_zeros(ahead, sizes.scores, np.float32),
        order=_zeros(ahead, sizes.entries + AHEAD, np.uint32),
        bounds=_zeros(ahead, 2 * sizes.owners + 2, np.int32),
    )
    columns = Columns(
        table=_zeros(sizes.groups, 2 * sizes.vocab_size * width, np.float32),
        sources=_zeros(sizes.groups, (sizes.first_negative + targets) * width, np.float32),
        partial=_zeros(sizes.groups, sizes.scores, np.int32),
        slopes=_zeros(sizes.groups, sizes.scores, np.float32),
    )
    tile_scores = sizes.scores // sizes.tiles + LANES
    scratch = [
        Scratch(
            hits=_zeros(1, 2 * sizes.vocab_size, np.int32)[0],
            counts=_zeros(1, sizes.entries + 1, np.int32)[0],
            radius=_zeros(1, sizes.targets, np.int32)[0],
            running=_zeros(1, (sizes.places + 1) * width, np.float32)[0],
            products=_zeros(1, tile_scores * LANES, np.int32)[0],
        )
        for _ in range(sizes.threads)
    ]
    return drawn, columns, scratch
