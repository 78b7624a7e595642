"""The memory that the kernel works in. Every size that it relies on is set here."""

import math
from typing import NamedTuple

import numpy as np

from cbowkit.engines.cpu.machine import LANES, MAX_VECTORS
from cbowkit.sampling.plan import SHARING, Shape

AHEAD = 16  # entries between a prefetch and its update
_MAX_TEAMS = 64


class Sizes(NamedTuple):
    """A tile's places are its targets and a window on both sides. A batch has an entry for each
    row that it touches: all its places, then all its targets, then all its negatives."""

    lanes: tuple[int, ...]  # as long as a group's part of a row has vectors
    groups: int  # of columns
    members: int  # threads in a team
    teams: int
    vocab_size: int
    window: int
    negative: int
    tile: int
    targets: int  # in a tile, padded to `SHARING`
    sets: int  # of negatives, in a tile
    places: int  # in a tile
    negatives: int  # in a tile, set by set
    scores: int  # in a tile: each target's with itself, then with its first negative, and so on
    tiles: int  # in a batch
    first_target: int  # entry
    first_negative: int  # entry
    entries: int


class Drawn(NamedTuple):
    """Batches that are drawn ahead, one to each first index. None of it depends on the weights."""

    rows: np.ndarray  # each entry's row; output rows follow input rows
    rates: np.ndarray  # each entry's damped learning rate
    left: np.ndarray  # each target's number of context words before it
    right: np.ndarray
    signs: np.ndarray  # for each tile, each score's sign, as in `step.Terms`
    order: np.ndarray  # the entries that count, by the team that owns their row
    bounds: np.ndarray  # where in `order` each team's entries, and its negatives, begin


class Columns(NamedTuple):
    """What each group of columns has to itself, one group to each first index."""

    table: np.ndarray
    sources: np.ndarray  # what each place and target adds to its row; then the hidden vectors
    partial: np.ndarray  # for each tile, in fixed point: its scores, then each |hidden|²
    gains: np.ndarray  # each score's slope, times its target's `shrink`


class Scratch(NamedTuple):
    """One thread's own."""

    hits: np.ndarray  # for each row of the table
    counts: np.ndarray  # each entry's hits
    first_user: np.ndarray  # for each negative of a batch, the first target that has it
    first_score: np.ndarray  # and its score with that target
    radius: np.ndarray
    running: np.ndarray  # a row for each place of a tile
    products: np.ndarray  # 16 integers for each sum in `partial`
    slopes: np.ndarray
    shrink: np.ndarray  # for each target, what `step.NORM_CAP` scales its hidden vector by


def _split(vectors: int, tiles: int, workers: int) -> tuple[int, int, int]:
    """The groups, members and teams that should be fastest."""

    def cost(split: tuple[int, int, int]) -> float:
        # A group costs its vectors, and about two more for bookkeeping. Teams pass rows from core
        # to core, which about doubles that.
        groups, members, teams = split
        turns = math.ceil(groups / members) * math.ceil(tiles / teams)
        return turns * (math.ceil(vectors / groups) + 2) * (2 if teams > 1 else 1)

    splits = [
        (groups, min(groups, workers // teams), teams)
        for groups in range(math.ceil(vectors / MAX_VECTORS), vectors + 1)
        for teams in range(1, min(workers, tiles, _MAX_TEAMS) + 1)
    ]
    return min(splits, key=cost)


def choose_sizes(shape: Shape, vocab_size: int, vector_size: int, workers: int) -> Sizes:
    tiles, targets = shape.batch_size // shape.tile, max(shape.tile, SHARING)
    places, negatives = targets + 2 * shape.window, shape.sets * shape.negative
    vectors = math.ceil(vector_size / LANES)
    groups, members, teams = _split(vectors, tiles, workers)
    return Sizes(
        lanes=(0,) * math.ceil(vectors / groups),
        groups=groups,
        members=members,
        teams=teams,
        vocab_size=vocab_size,
        window=shape.window,
        negative=shape.negative,
        tile=shape.tile,
        targets=targets,
        sets=shape.sets,
        places=places,
        negatives=negatives,
        scores=targets * (1 + shape.negative),
        tiles=tiles,
        first_target=tiles * places,
        first_negative=tiles * (places + targets),
        entries=tiles * (places + targets + negatives),
    )


def _zeros(dtype: type, *shape: int) -> np.ndarray:
    """Four-byte zeros, with the last axis lengthened to whole cache lines, and aligned to them."""
    shape = (*shape[:-1], math.ceil(shape[-1] / LANES) * LANES)
    memory: np.ndarray = np.zeros(math.prod(shape) + LANES, dtype)
    return memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def allocate(n: Sizes) -> tuple[Drawn, Columns, list[Scratch]]:
    width, targets, threads = len(n.lanes) * LANES, n.tiles * n.targets, n.members * n.teams
    slots, sums = threads * max(2**13 // targets, 1), n.scores + n.targets
    drawn = Drawn(
        rows=_zeros(np.int32, slots, n.entries),
        rates=_zeros(np.float32, slots, n.entries),
        left=_zeros(np.int32, slots, targets),
        right=_zeros(np.int32, slots, targets),
        signs=_zeros(np.float32, slots, n.tiles, n.scores),
        order=_zeros(np.uint32, slots, n.entries + AHEAD),
        bounds=_zeros(np.int32, slots, 2 * n.teams + 2),
    )
    columns = Columns(
        table=_zeros(np.float32, n.groups, 2 * n.vocab_size * width),
        sources=_zeros(np.float32, n.groups, (n.first_negative + targets) * width),
        partial=_zeros(np.int32, n.groups, n.tiles, sums),
        gains=_zeros(np.float32, n.groups, n.tiles * n.scores),
    )
    tile, which, k = np.indices((n.tiles, n.sets, n.negative), np.uint32)
    scratch = [
        Scratch(
            hits=_zeros(np.int32, 2 * n.vocab_size),
            counts=_zeros(np.int32, n.entries),
            first_user=(tile * n.targets + which).ravel(),
            first_score=(tile * n.scores + (1 + k) * n.targets + which).ravel(),
            radius=_zeros(np.int32, n.targets),
            running=_zeros(np.float32, (n.places + 1) * width),
            products=_zeros(np.int32, (sums + LANES) * LANES),
            slopes=_zeros(np.float32, n.scores),
            shrink=_zeros(np.float32, n.targets),
        )
        for _ in range(threads)
    ]
    return drawn, columns, scratch
