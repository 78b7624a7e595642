"""Row primitives: all that the training step and a sparse `MatMul` do to a table.

`table` is (V, D). A group of M examples has C rows of it in common: `ids` is (..., C), `weights`
(..., M, C) and `vectors` (..., M, D).

Ids must have been checked. Under `jax.jit`, where they cannot be, a bad id reads as NaN and
writes nothing.
"""

import math
from typing import Any

import array_api_extra as xpx
import numpy as np

from cbowkit.backend.arrays import Array, device_of, is_cupy, is_jax, namespace_of, place_beside
from cbowkit.backend.memory import aligned_zeros
from cbowkit.backend.operations import matmul
from cbowkit.backend.transforms import computed


def take_rows(table: Array, ids: Array, fill: float | None = None) -> Array:
    """`table[ids]`, of shape `ids.shape + table.shape[1:]`. On JAX, `fill` replaces NaN."""
    if isinstance(table, np.ndarray):
        return table.take(ids, axis=0)
    if is_jax(table):
        return table.at[ids].get(mode="fill", fill_value=fill, wrap_negative_indices=False)
    xp = namespace_of(table)
    rows = xp.take(table, xp.reshape(ids, (-1,)), axis=0)
    return xp.reshape(rows, (*ids.shape, *table.shape[1:]))


def rows_at(table: Array, numbers: Any) -> Array:
    """`take_rows` at row numbers on the host."""
    return take_rows(table, place_beside(table, np.asarray(numbers, np.int32)))


def add_rows(table: Array, ids: Array, values: Array) -> Array:
    """`table[ids] += values` for 1-D `ids`, counting repeats. In place except on JAX."""
    xp = namespace_of(table)
    if is_jax(table):
        return table.at[ids].add(values, mode="drop", wrap_negative_indices=False)
    if is_cupy(table):
        xp.add.at(table, ids, values)
    elif isinstance(table, np.ndarray):
        _numpy_add_rows(table, ids, values)
    else:
        # The standard has no scatter, so other libraries get the product that defines it.
        marks = indicator_rows(ids, table.shape[0], table.dtype)
        table += xp.tensordot(marks, values, axes=((0,), (0,)))
    return table


def _numpy_add_rows(table: np.ndarray, ids: np.ndarray, values: np.ndarray) -> None:
    if not table.flags.writeable:  # np.add.at ignores the flag
        raise ValueError("cannot update a read-only array; pass a copy")
    if table.ndim == 1 or not table.flags.c_contiguous:
        np.add.at(table, ids, values)
        return
    # np.add.at has a fast loop only in one dimension, and adds a complex number as fast as a real.
    if table.shape[1] % 2 == 0 and table.dtype == values.dtype == np.float32:
        table, values = table.view(np.complex64), np.ascontiguousarray(values).view(np.complex64)
    width = table.shape[1]
    cells = ids.astype(np.intp)[:, None] * width + np.arange(width)
    np.add.at(table.reshape(-1), cells.reshape(-1), values.reshape(-1))


def indicator_rows(ids: Array, width: int, dtype: object) -> Array:
    """Rows of zeros with a one in column `ids`, of shape `ids.shape + (width,)`."""
    xp, device = namespace_of(ids), device_of(ids)
    if isinstance(ids, np.ndarray) or is_cupy(ids):
        size = math.prod(ids.shape) * width
        cells = xp.arange(0, size, width, dtype=xp.int64)
        cells += xp.astype(xp.reshape(ids, (-1,)), xp.int64, copy=False)
        flat = xp.zeros(size, dtype=dtype) if is_cupy(ids) else aligned_zeros(size, dtype)
        flat[cells] = 1
        return xp.reshape(flat, (*ids.shape, width))
    columns = xp.arange(width, dtype=xp.int32, device=device)
    return xp.astype(widened(ids)[..., None] == columns, dtype)


def widened(ids: Array) -> Array:
    """`ids` in a signed type that holds any row number, where a bad id stays bad."""
    xp = namespace_of(ids)
    return xp.astype(ids, xp.int64 if xp.iinfo(ids.dtype).bits == 64 else xp.int32, copy=False)


def _is_lone(groups: Array) -> bool:
    """Whether each group is one example. Such sums are not written as matrix products, which JAX
    could not fuse with the gather, and have no spare axes, which slow XLA on a CPU tenfold."""
    return bool(groups.shape[-2] == 1)


def _flat(x: Array) -> Array:
    return namespace_of(x).reshape(x, (-1, x.shape[-1]))


def weighted_sum(table: Array, ids: Array, weights: Array) -> Array:
    """(..., M, D): for each example, the sum of its group's rows times its weights."""
    if ids.shape[-1] == 1:
        return weights * take_rows(table, ids)
    if isinstance(table, np.ndarray) or not _is_lone(weights):
        return matmul(weights, take_rows(table, ids))
    xp = namespace_of(table)
    sums = xp.sum(take_rows(table, _flat(ids)) * _flat(weights)[..., None], axis=1)
    return xp.reshape(sums, (*weights.shape[:-1], table.shape[1]))


def dot_rows(table: Array, ids: Array, vectors: Array) -> Array:
    """(..., M, C): for each example, the dot products of its vector with its group's rows."""
    if isinstance(table, np.ndarray) or not _is_lone(vectors):
        return matmul(vectors, take_rows(table, ids).mT)
    xp = namespace_of(table)
    dots = xp.sum(take_rows(table, _flat(ids)) * _flat(vectors)[:, None, :], axis=2)
    return xp.reshape(dots, (*vectors.shape[:-1], ids.shape[-1]))


def squared_lengths(vectors: Array) -> Array:
    """(..., 1), for (..., D)."""
    xp = namespace_of(vectors)
    if is_cupy(vectors):  # CuPy has no vecdot, and the one that stands in for it copies its input
        from cbowkit.backend import cupy_kernels

        return cupy_kernels.sum_of_squares(vectors, axis=-1, keepdims=True)
    if not is_jax(vectors):
        return xp.vecdot(vectors, vectors)[..., None]
    return xp.reshape(xp.sum(_flat(vectors) ** 2, axis=1), (*vectors.shape[:-1], 1))


def scatter_add(
    table: Array, ids: Array, weights: Array, vectors: Array, extra: Array = None
) -> Array:
    """Add each example's vector, times its weights, to its group's rows, and (..., M, D) `extra`
    to the first M of them. In place except on JAX."""
    xp = namespace_of(table)
    if _is_lone(weights):
        parts = ids, weights, vectors, extra
        return _scatter_lone(table, *(x if x is None else _flat(x) for x in parts))
    values = matmul(computed(weights.mT), vectors)
    if extra is not None:
        values = xpx.at(values)[..., : extra.shape[-2], :].add(extra)
    return add_rows(table, xp.reshape(ids, (-1,)), _flat(values))


def _scatter_lone(table: Array, ids: Array, weights: Array, vectors: Array, extra: Array) -> Array:
    """Much of a lone example's window is padding, which is skipped."""
    xp = namespace_of(table)
    if isinstance(table, np.ndarray):
        example, slot = np.nonzero(weights)
        add_rows(table, ids[example, slot], weights[example, slot, None] * vectors[example])
        return table if extra is None else add_rows(table, ids[:, 0], extra)
    values, used = weights[..., None] * vectors[:, None, :], weights != 0
    if extra is not None:
        first = xp.arange(ids.shape[1], device=device_of(ids)) == 0
        values, used = xp.where(first[:, None], values + extra[:, None, :], values), used | first
    return add_rows(table, xp.reshape(_only(ids, used), (-1,)), _flat(values))


def count_hits(ids: Array, weights: Array, vocab_size: int) -> Array:
    """For each entry of (S, ...) `ids`, the total weight of its id within its batch of the S."""
    xp, device = namespace_of(ids), device_of(ids)
    batches = ids.shape[0]
    if is_jax(ids) and batches > 1 and vocab_size > 16 * math.prod(ids.shape[1:]):
        import jax

        # One counter serves each batch in turn, and stays in cache.
        stacks = ids[:, None], weights[:, None]
        return jax.lax.map(lambda one: count_hits(one[0], one[1], vocab_size)[0], stacks)
    starts = xp.arange(batches, dtype=xp.int32, device=device) * vocab_size
    cells = xp.reshape(xp.reshape(ids, (batches, -1)) + starts[:, None], (-1,))
    weights = xp.reshape(weights, (-1,))
    if isinstance(ids, np.ndarray):  # clear only what is used, whatever the vocabulary's size
        totals = np.empty(batches * vocab_size, weights.dtype)
        totals[cells] = 0
    else:
        totals = xp.zeros(batches * vocab_size, dtype=weights.dtype, device=device)
    totals = add_rows(totals, _only(cells, weights != 0), weights)
    return xp.reshape(take_rows(totals, cells), ids.shape)


def _only(ids: Array, used: Array) -> Array:
    """On JAX, send unused entries out of range, or padding would all contend for row 0."""
    return namespace_of(ids).where(used, ids, -1) if is_jax(ids) else ids
