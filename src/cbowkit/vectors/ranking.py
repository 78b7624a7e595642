"""Cosines and the largest of them, computed where the matrix lives."""

import functools
import math
import operator

import array_api_extra as xpx
import numpy as np

from cbowkit.backend import (
    Array,
    backend_of,
    device_of,
    is_on_cpu,
    jitted,
    matmul,
    namespace_of,
    to_numpy,
)
from cbowkit.host.spans import spans

_BAND = 16
# Any finite float32 may be in a vector. Both of these are powers of two, so they round nothing.
_SQUARABLE = 2.0**32  # a vector with a larger value is shrunk before it is measured
_HEADROOM = 2.0**16  # queries are this much too short and inverses too large, so both stay in range


def inverse_norms(rows: Array) -> Array:
    """`_HEADROOM` over each row's length, and 0 for a row of zeros. Only for this module's use."""
    with np.errstate(over="ignore"):
        inverse, largest = _inverse_norms(rows)
    if math.isfinite(largest):
        return inverse
    parts = []
    for span in spans(rows.shape[0], max(min(2**20 // rows.shape[1], rows.shape[0] // 16), 64)):
        shrinking = _shrinking(rows[span, :])
        parts.append(_inverse_norms(rows[span, :] * shrinking)[0] * shrinking[:, 0])
    return namespace_of(rows).concat(parts)


@jitted()
def _inverse_norms(rows: Array) -> tuple[Array, Array]:
    """Those, and the largest squared length. They are right only if that is finite."""
    xp, squares = namespace_of(rows), backend_of(rows).squared_lengths(rows)[..., 0]
    inverse = xp.astype(squares > 0, rows.dtype) / (xp.sqrt(squares) / _HEADROOM + 1e-30)
    return inverse, xp.max(squares)


def _shrinking(rows: Array) -> Array:
    """(..., 1): factors that make the rows safe to square, which are 1 for ordinary rows."""
    xp = namespace_of(rows)
    return _SQUARABLE / xp.maximum(xp.max(abs(rows), axis=-1, keepdims=True), _SQUARABLE)


@jitted()
def unit(rows: Array) -> Array:
    return _unit(rows * _shrinking(rows))


@jitted()
def _unit(rows: Array) -> Array:
    """For rows that are safe to square."""
    squares = backend_of(rows).squared_lengths(rows)
    return rows / namespace_of(rows).where(squares > 0, squares**0.5, 1.0)


def unit_row(matrix: Array, inverse: Array, row: int) -> Array:
    """`unit(matrix[row])`, made quicker by the `inverse_norms`."""
    return matrix[row, :] * inverse[row] / _HEADROOM


def direction(vectors: list[Array], weights: list[float], *, are_units: bool) -> Array:
    """The `unit` vector along a weighted sum, even if the sum itself would overflow."""
    exponent = math.frexp(sum(map(abs, weights)))[1]
    terms = zip(weights, vectors, strict=True)
    total = functools.reduce(operator.add, (math.ldexp(w, -exponent) * v for w, v in terms))
    return _unit(total) if are_units else unit(total)


@jitted()
def cosines(query: Array, matrix: Array, inverse: Array) -> Array:
    """(V,), for a (D,) `unit` query and the `inverse_norms` of the matrix."""
    scores = matmul(matrix, query / _HEADROOM)
    scores *= inverse
    return scores


def best_of(scores: Array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k largest of (V,) scores, and their indices, best first, on the host."""
    if not is_on_cpu(scores):
        values, indices = top_k(scores[None, :], k)
        return to_numpy(values)[0], to_numpy(indices)[0]
    # For one query on a CPU, a threshold takes a third of the array calls of `top_k`.
    scores, k = to_numpy(scores), min(k, scores.shape[0])
    bands = max(min(len(scores) // 32, 1024), k)
    maxima = scores[: len(scores) // bands * bands].reshape(-1, bands).max(axis=0)
    maxima.partition(-k)
    indices = (scores >= maxima[-k]).nonzero()[0]
    indices = indices[(-scores[indices]).argsort(kind="stable")[:k]]
    return scores[indices], indices


@jitted("k")
def top_k(scores: Array, k: int) -> tuple[Array, Array]:
    """The k largest of each row of (Q, V) scores, and their columns, best first."""
    xp, (count, size) = namespace_of(scores), scores.shape
    columns = xp.broadcast_to(xp.arange(size, device=device_of(scores)), scores.shape)
    depth = math.isqrt(size // k)
    if depth > 1:
        # The k best lie in the k bands with the best maxima, and maxima are cheap.
        bands = size // depth
        maxima = xp.max(xp.reshape(scores[:, : bands * depth], (count, depth, bands)), axis=1)
        best = xpx.argpartition(-maxima, k - 1)[:, :k]
        members = xp.reshape(best[:, None, :] + bands * columns[:, :depth, None], (count, -1))
        columns = xp.concat([members, columns[:, bands * depth :]], axis=1)
        scores = xp.take_along_axis(scores, columns, axis=1)
    order = xp.argsort(-scores, axis=1, stable=False)[:, :k]
    return xp.take_along_axis(scores, order, axis=1), xp.take_along_axis(columns, order, axis=1)


@jitted()
def _band_maxima(rows: Array, inverse: Array, queries: Array) -> Array:
    """(V / `_BAND`, Q): each query's best cosine within each band of rows."""
    xp = namespace_of(rows)
    # Scale whichever is smaller. On a GPU the rows may be the whole matrix.
    if queries.shape[0] < rows.shape[1]:
        scores = matmul(rows, queries.T)
        scores *= inverse[:, None]
    else:
        scores = matmul(rows * inverse[:, None], queries.T)
    return xp.max(xp.reshape(scores, (-1, _BAND, queries.shape[0])), axis=1)


@jitted("k")
def _best_in_bands(
    queries: Array, bands: Array, matrix: Array, inverse: Array, k: int
) -> tuple[Array, Array]:
    """`top_k` among each query's bands of rows, and the last rows, which are in no band."""
    xp, count, size = namespace_of(matrix), queries.shape[0], matrix.shape[0]
    span = functools.partial(xp.arange, dtype=bands.dtype, device=device_of(matrix))
    rest = xp.broadcast_to(span(size - size % _BAND, size), (count, size % _BAND))
    rows = xp.concat(
        [xp.reshape(bands[..., None] * _BAND + span(_BAND), (count, -1)), rest], axis=1
    )
    backend = backend_of(matrix)
    scores = backend.dot_rows(matrix, rows, queries) * backend.take_rows(inverse, rows)
    values, indices = top_k(scores, k)
    return values, xp.take_along_axis(rows, indices, axis=1)


def nearest(queries: Array, matrix: Array, inverse: Array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k best cosines for each of (Q, D) queries, and their rows, best first, on the host.

    Memory stays near a fixed number of `cells`, whatever Q and V.
    """
    xp, (size, width) = namespace_of(matrix), matrix.shape
    cells, parts = 2**22 if is_on_cpu(matrix) else 2**27, []
    if size < 4 * k * _BAND:
        for span in spans(queries.shape[0], max(cells // size, 1)):
            some = unit(queries[span, :]) / _HEADROOM
            parts.append(top_k(matmul(some, matrix.T) * inverse, k))
    else:
        # Only the maximum of each band is kept, so the scores never leave the cache. The few
        # bands that hold the best are then scored again.
        for span in spans(queries.shape[0], min(max(2 * cells * _BAND // size, 32), 1024)):
            some = unit(queries[span, :]) / _HEADROOM
            blocks = spans(size - size % _BAND, cells // 1024)
            maxima = xp.concat([_band_maxima(matrix[b, :], inverse[b], some) for b in blocks])
            bands = top_k(maxima.T, k)[1]
            for few in spans(some.shape[0], max(cells // (4 * k * _BAND * width), 1)):
                parts.append(_best_in_bands(some[few, :], bands[few, :], matrix, inverse, k))
    values, rows = (to_numpy(xp.concat(part)) for part in zip(*parts, strict=True))
    return values, rows
