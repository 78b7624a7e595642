"""Means of many bags of rows, which differ in size."""

import numpy as np

from cbowkit.backend import Array, backend_of, device_of, is_on_cpu, put_beside
from cbowkit.host.spans import spans

_WIDEST = 64  # rows in a strip


def weighted_means(table: Array, rows: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> Array:
    """(B, D), beside the table. Bag i has the next `sizes[i]` of `rows` and their `weights`.

    An empty bag gives zeros. The bags are cut into strips of one width, so that a long one adds no
    padding to the others.
    """
    backend, count = backend_of(table), len(sizes)
    means = backend.xp.zeros((count, table.shape[1]), dtype=table.dtype, device=device_of(table))
    width = min(1 << (len(rows) // max(2 * count, 1)).bit_length(), _WIDEST)
    strips = -(-sizes // width)
    owners = np.repeat(np.arange(count, dtype=np.int32), strips)
    padding = strips * width - sizes
    slots = np.arange(len(rows)) + np.repeat(np.cumsum(padding) - padding, sizes)
    ids = np.zeros((len(owners), width), np.int32)
    shares = np.zeros(ids.shape, np.float32)
    ids.reshape(-1)[slots], shares.reshape(-1)[slots] = rows, weights
    shares /= np.bincount(owners, shares.sum(axis=1), count).astype(np.float32)[owners, None]
    cells = 2**18 if is_on_cpu(table) else 2**26
    for span in spans(len(owners), max(cells // (width * table.shape[1]), 1)):
        sums = backend.weighted_sum(
            table, put_beside(table, ids[span]), put_beside(table, shares[span])
        )
        means = backend.add_rows(means, put_beside(table, owners[span]), sums)
    return means
