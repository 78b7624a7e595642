"""A stable sort of rows by several integer columns."""

import numpy as np


def sorted_rows(columns: list[np.ndarray]) -> np.ndarray:
    """The indices that sort by the first column, then by the next, and keep ties in order.

    This is `np.lexsort(columns[::-1])` as a radix sort. Each pass packs as many bits of a column as
    fit above the row's present place, since NumPy sorts values several times as fast as indices.
    """
    count = len(columns[0])
    place_bits = count.bit_length()
    places = np.arange(count, dtype=np.min_scalar_type(count))
    rows = None
    for column in reversed(columns):
        low, high = int(column.min()), int(column.max())
        wide = column.view(np.uint64) if column.itemsize == 8 else column.astype(np.uint64)
        for shift in range(0, (high - low).bit_length(), 64 - place_bits):
            packed = wide.copy() if rows is None else wide.take(rows)
            packed -= np.uint64(low % 2**64)
            packed >>= shift
            packed <<= place_bits
            packed |= places
            packed.sort()
            packed &= 2**place_bits - 1
            rows = packed.view(np.int64) if rows is None else rows.take(packed.view(np.int64))
    return places if rows is None else rows
