"""Batches as groups of examples that have rows in common, so that the step moves each row once.

A tile's examples fall into runs of R neighbours, whose windows overlap, and into sets of M, which
have the same negatives. A `Batch` is the case where each example is a tile of its own.
"""

from typing import NamedTuple

from cbowkit.backend.arrays import Array, device_of, namespace_of
from cbowkit.backend.rows import widened
from cbowkit.sampling.stream import Batch, Tiles

_RUN = 16


class Groups(NamedTuple):
    """In `inputs` and `outputs`, a group's own targets come first."""

    inputs: Array  # (..., tiles, runs, P) ids
    context: Array  # (..., tiles, runs, R, P) bool: which of them are an example's context
    outputs: Array  # (..., tiles, sets, M + K) ids


def groups_of_one(batch: Batch) -> Groups:
    xp, target = namespace_of(batch.target), widened(batch.target)[..., None]
    inside = batch.context_mask & batch.mask[..., None]
    return Groups(
        xp.concat([target, widened(batch.contexts)], axis=-1)[..., None, :],
        xp.concat([xp.zeros_like(target, dtype=xp.bool), inside], axis=-1)[..., None, None, :],
        xp.concat([target, widened(batch.negatives)], axis=-1)[..., None, :],
    )


def groups_of(tiles: Tiles) -> Groups:
    xp, device = namespace_of(tiles.words), device_of(tiles.words)
    *lead, size, slots = tiles.inside.shape
    run, window = min(size, _RUN), slots // 2
    places = (xp.arange(run + slots, device=device) + window) % (run + slots)
    starts = xp.arange(0, size, run, device=device)[:, None]
    inputs = xp.take(tiles.words, xp.reshape(starts + places, (-1,)), axis=-1)
    inputs = xp.reshape(inputs, (*lead, size // run, -1))

    # Each example's window, with itself in the middle, is padded to one more than the run's
    # places. Cut anew at their number, each row lies one place further along.
    inside = xp.reshape(tiles.inside, (*lead, -1, run, slots))
    blank = xp.zeros((*inside.shape[:-1], run), dtype=xp.bool, device=device)
    padded = xp.concat([inside[..., :window], blank[..., :1], inside[..., window:], blank], axis=-1)
    flat = xp.reshape(padded, (*inputs.shape[:-1], -1))[..., : run * (run + slots)]
    context = xp.roll(xp.reshape(flat, (*inside.shape[:-1], -1)), -window, axis=-1)

    targets = by_set(inputs[..., :run, None], tiles.negatives.shape[-2])[..., 0]
    return Groups(inputs, context, xp.concat([targets, tiles.negatives], axis=-1))


def by_set(values: Array, sets: int) -> Array:
    """(..., runs, R, X) to (..., sets, M, X)."""
    xp, (*lead, runs, run, size) = namespace_of(values), values.shape
    return xp.moveaxis(xp.reshape(values, (*lead, runs * run // sets, sets, size)), -3, -2)


def by_run(values: Array, runs: int) -> Array:
    """(..., sets, M, X) to (..., runs, R, X)."""
    xp, (*lead, sets, users, size) = namespace_of(values), values.shape
    return xp.reshape(xp.moveaxis(values, -3, -2), (*lead, runs, sets * users // runs, size))
