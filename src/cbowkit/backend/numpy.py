"""NumPy, the reference."""

import functools
from typing import Any

import numpy as np

from cbowkit.backend.protocol import Array, Backend, Namespace
from cbowkit.host.pages import aligned_zeros


class NumpyBackend(Backend):
    can_freeze = True

    def __init__(self) -> None:
        pass

    @functools.cached_property
    def xp(self) -> Namespace:
        import array_api_compat.numpy  # which takes 20 MB, and is not needed to load vectors

        return array_api_compat.numpy

    def accepted(self, x: Array) -> Array:
        return np.asarray(x) if isinstance(x, np.generic | np.matrix) else x

    def device(self, x: Array) -> Any:
        return "cpu"

    def put(self, x: Array, values: Array) -> Array:
        return np.asarray(values)

    def to_numpy(self, x: Array) -> np.ndarray:
        return np.asarray(x)

    def protected(self, x: Array) -> Array:
        if isinstance(x, np.ndarray):
            x = x.view(np.ndarray)
            x.flags.writeable = False
        return x

    def writable(self, x: Array) -> Array:
        return x if x.flags.writeable else x.copy()

    def is_half(self, x: Array) -> bool:
        return x.dtype.itemsize == 2 and x.dtype.kind in "fV"  # the second is JAX's bfloat16

    def _neighbours(self, sequence: Array, window: int, shape: tuple[int, ...]) -> Array:
        # Each half window is viewed as one opaque item, which NumPy copies whole. Blocks keep the
        # result in cache between writing its left and right halves.
        sequence = np.ascontiguousarray(sequence)
        half = np.dtype((np.void, window * sequence.itemsize))
        strides = (*sequence.strides, (window + 1) * sequence.itemsize)
        halves: np.ndarray = np.ndarray((*shape[:-1], 2), half, sequence, 0, strides)
        result = np.empty(halves.shape, half)
        for top in range(0, shape[-2], 8192):
            for side in (0, 1):
                result[..., top : top + 8192, side] = halves[..., top : top + 8192, side]
        return result.view(sequence.dtype)

    def one_hot(self, ids: Array, width: int, dtype: Any) -> Array:
        return self._marked(aligned_zeros(ids.size * width, dtype), ids, width)

    def _take_rows(self, table: Array, ids: Array, fill: float | None) -> Array:
        return table.take(ids, axis=0)

    def _add_rows(self, table: Array, ids: Array, values: Array) -> Array:
        if not table.flags.writeable:  # np.add.at ignores the flag
            raise ValueError("cannot update a read-only array; pass a copy")
        if table.ndim == 1 or not table.flags.c_contiguous:
            np.add.at(table, ids, values)
            return table
        # np.add.at is fast only in one dimension, and adds a complex number as fast as a real.
        cells = table
        if table.shape[1] % 2 == 0 and table.dtype == np.float32:
            cells, values = (
                table.view(np.complex64),
                np.ascontiguousarray(values).view(np.complex64),
            )
        numbers = ids.astype(np.intp)[:, None] * cells.shape[1] + np.arange(cells.shape[1])
        np.add.at(cells.reshape(-1), numbers.reshape(-1), values.reshape(-1))
        return table

    def weighted_sum(self, table: Array, ids: Array, weights: Array) -> Array:
        return (weights[:, None, :] @ self._terms(table, ids))[:, 0, :]

    def dot_rows(self, table: Array, ids: Array, vectors: Array) -> Array:
        return (vectors[:, None, :] @ self._terms(table, ids).mT)[:, 0, :]

    def scatter_add(
        self, table: Array, ids: Array, weights: Array, vectors: Array, extra: Array = None
    ) -> Array:
        example, slot = np.nonzero(weights)  # much of a bag is padding
        self.add_rows(table, ids[example, slot], weights[example, slot, None] * vectors[example])
        return table if extra is None else self.add_rows(table, ids[:, 0], extra)

    def _counters(self, ids: Array, hits: Array, size: int) -> Array:
        counters = np.empty(size, hits.dtype)
        counters[ids] = 0  # in a time that does not grow with the vocabulary
        return counters


NUMPY = NumpyBackend()
