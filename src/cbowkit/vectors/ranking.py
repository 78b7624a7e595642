"""Cosines and the largest of them, computed where the matrix lives."""

import functools
import math

import array_api_extra as xpx
import numpy as np

from cbowkit.backend.arrays import Array, device_of, is_on_cpu, namespace_of, to_numpy
from cbowkit.backend.operations import matmul
from cbowkit.backend.rows import dot_rows, squared_lengths, take_rows
from cbowkit.backend.transforms import jit_on_jax

_GROUP = 16


@jit_on_jax()
def inverse_norms(rows: Array) -> Array:
    """One over each row's length, and 0 for a row of zeros."""
    xp, squares = namespace_of(rows), squared_lengths(rows)[..., 0]
    return xp.astype(squares > 0, rows.dtype) / (xp.sqrt(squares) + 1e-30)


@jit_on_jax()
def unit(rows: Array) -> Array:
    squares = squared_lengths(rows)
    return rows / namespace_of(rows).where(squares > 0, squares**0.5, 1.0)


@jit_on_jax()
def cosines(direction: Array, matrix: Array, inverse: Array) -> Array:
    """(V,), for a (D,) `unit` query and the `inverse_norms` of the matrix."""
    scores = matmul(matrix, direction)
    scores *= inverse
    return scores


def best_of(scores: Array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k largest of (V,) scores, and their places, best first, on the host."""
    if not is_on_cpu(scores):
        values, places = _top_k(scores[None, :], k)
        return to_numpy(values)[0], to_numpy(places)[0]
    # For one query on a CPU, a threshold takes a third of the array calls of `_top_k`.
    scores, k = to_numpy(scores), min(k, scores.shape[0])
    groups = max(min(len(scores) // 32, 1024), k)
    maxima = scores[: len(scores) // groups * groups].reshape(-1, groups).max(axis=0)
    maxima.partition(-k)
    places = (scores >= maxima[-k]).nonzero()[0]
    places = places[(-scores[places]).argsort(kind="stable")[:k]]
    return scores[places], places


@jit_on_jax("k")
def _top_k(scores: Array, k: int) -> tuple[Array, Array]:
    """The k largest of each row of (Q, V) scores, and their columns, best first."""
    xp, (count, size) = namespace_of(scores), scores.shape
    columns = xp.broadcast_to(xp.arange(size, device=device_of(scores)), scores.shape)
    depth = math.isqrt(size // k)
    if depth > 1:
        # The k best lie in the k groups with the best maxima, and maxima are cheap.
        groups = size // depth
        maxima = xp.max(xp.reshape(scores[:, : groups * depth], (count, depth, groups)), axis=1)
        best = xpx.argpartition(-maxima, k - 1)[:, :k]
        members = xp.reshape(best[:, None, :] + groups * columns[:, :depth, None], (count, -1))
        columns = xp.concat([members, columns[:, groups * depth :]], axis=1)
        scores = xp.take_along_axis(scores, columns, axis=1)
    order = xp.argsort(-scores, axis=1, stable=False)[:, :k]
    return xp.take_along_axis(scores, order, axis=1), xp.take_along_axis(columns, order, axis=1)


@jit_on_jax()
def _group_maxima(rows: Array, inverse: Array, queries: Array) -> Array:
    """(V / `_GROUP`, Q): each query's best cosine within each run of rows."""
    xp = namespace_of(rows)
    # Scale whichever is smaller. On a GPU the rows may be the whole matrix.
    if queries.shape[0] < rows.shape[1]:
        scores = matmul(rows, queries.T)
        scores *= inverse[:, None]
    else:
        scores = matmul(rows * inverse[:, None], queries.T)
    return xp.max(xp.reshape(scores, (-1, _GROUP, queries.shape[0])), axis=1)


@jit_on_jax("k")
def _best_in_groups(
    queries: Array, groups: Array, matrix: Array, inverse: Array, k: int
) -> tuple[Array, Array]:
    """`_top_k` among each query's groups of rows, and the last rows, which are in no group."""
    xp, count, size = namespace_of(matrix), queries.shape[0], matrix.shape[0]
    span = functools.partial(xp.arange, dtype=groups.dtype, device=device_of(matrix))
    rest = xp.broadcast_to(span(size - size % _GROUP, size), (count, size % _GROUP))
    rows = xp.concat(
        [xp.reshape(groups[..., None] * _GROUP + span(_GROUP), (count, -1)), rest], axis=1
    )
    scores = dot_rows(matrix, rows, queries[:, None, :])[:, 0, :]
    values, places = _top_k(scores * take_rows(inverse, rows), k)
    return values, xp.take_along_axis(rows, places, axis=1)


def _spans(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def nearest(queries: Array, matrix: Array, inverse: Array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k best cosines for each of (Q, D) queries, and their rows, best first, on the host.

    Memory stays near a fixed number of `cells`, whatever Q and V.
    """
    xp, (size, width) = namespace_of(matrix), matrix.shape
    cells, parts = 2**22 if is_on_cpu(matrix) else 2**27, []
    if size < 4 * k * _GROUP:
        for span in _spans(queries.shape[0], max(cells // size, 1)):
            parts.append(_top_k(matmul(unit(queries[span, :]), matrix.T) * inverse, k))
    else:
        # Only the maximum of each group is kept, so the scores never leave the cache. The few
        # groups that hold the best are then scored again.
        for span in _spans(queries.shape[0], min(max(2 * cells * _GROUP // size, 32), 1024)):
            some = unit(queries[span, :])
            blocks = _spans(size - size % _GROUP, cells // 1024)
            maxima = xp.concat([_group_maxima(matrix[b, :], inverse[b], some) for b in blocks])
            groups = _top_k(maxima.T, k)[1]
            for few in _spans(some.shape[0], max(cells // (4 * k * _GROUP * width), 1)):
                parts.append(_best_in_groups(some[few, :], groups[few, :], matrix, inverse, k))
    values, rows = (to_numpy(xp.concat(part)) for part in zip(*parts, strict=True))
    return values, rows
