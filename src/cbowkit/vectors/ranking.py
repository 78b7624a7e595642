"""Cosines and the largest of them, computed where the matrix lives."""

import math

import array_api_extra as xpx
import numpy as np

from cbowkit.backend.arrays import Array, device_of, is_jax, is_on_cpu, namespace_of, to_numpy
from cbowkit.backend.operations import matmul
from cbowkit.backend.transforms import jit_on_jax


@jit_on_jax()
def inverse_norms(rows: Array) -> Array:
    """One over each row's length, and 0 for a row of zeros."""
    xp = namespace_of(rows)
    squares = xp.sum(rows * rows, axis=-1) if is_jax(rows) else xp.vecdot(rows, rows)
    return xp.astype(squares > 0, rows.dtype) / xp.sqrt(xp.where(squares > 0, squares, 1.0))


@jit_on_jax()
def unit(rows: Array) -> Array:
    return rows * inverse_norms(rows)[..., None]


@jit_on_jax()
def cosines(queries: Array, matrix: Array, inverse: Array) -> Array:
    """(Q, V), for (Q, D) queries and the `inverse_norms` of the matrix."""
    scores = matmul(unit(queries), matrix.T)
    scores *= inverse
    return scores


def top_k(scores: Array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k largest of each row of (Q, V) scores, and their columns, best first, on the host."""
    values, columns = _top_k(scores, min(k, scores.shape[1]))
    return to_numpy(values), to_numpy(columns)


@jit_on_jax("k")
def _top_k(scores: Array, k: int) -> tuple[Array, Array]:
    xp, (count, size) = namespace_of(scores), scores.shape
    columns = xp.broadcast_to(xp.arange(size, device=device_of(scores)), scores.shape)
    depth = math.isqrt(size // k)
    if depth > 1:
        # The k best lie in the k groups with the best maxima, and maxima are cheap.
        groups = size // depth
        maxima = xp.max(xp.reshape(scores[:, : groups * depth], (count, depth, groups)), axis=1)
        best = xpx.argpartition(-maxima, k - 1)[:, :k]
        members = best[:, None, :] + groups * columns[:, :depth, None]
        columns = xp.concat(
            [xp.reshape(members, (count, -1)), columns[:, groups * depth :]], axis=1
        )
        scores = xp.take_along_axis(scores, columns, axis=1)
    order = xp.argsort(-scores, axis=1, stable=True)[:, :k]
    return xp.take_along_axis(scores, order, axis=1), xp.take_along_axis(columns, order, axis=1)


def nearest(queries: Array, matrix: Array, inverse: Array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """`top_k` of `cosines`, a block of queries at a time so that memory stays bounded."""
    height = max((2**23 if is_on_cpu(matrix) else 2**27) // matrix.shape[0], 32)
    count = queries.shape[0]
    parts = [
        top_k(cosines(queries[top : min(top + height, count), :], matrix, inverse), k)
        for top in range(0, count, height)
    ]
    return np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])
