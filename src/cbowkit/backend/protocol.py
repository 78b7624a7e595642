"""What cbowkit asks of an array library, answered with the array API standard alone.

Each library's file overrides what it can do faster, or must do otherwise.
"""

import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np

from cbowkit.host import allowance

Array: TypeAlias = Any
Namespace: TypeAlias = Any
Function: TypeAlias = Callable[..., Any]
_protected: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def unsupported(what: str, remedy: str) -> TypeError:
    return TypeError(
        f"got {what}, but only dense arrays of NumPy, CuPy, JAX and PyTorch are supported; {remedy}"
    )


class Backend:
    engine = "plain"  # which array engine trains on its devices
    in_place = True  # whether an array can be written to
    can_freeze = False  # whether `protected` makes every write fail

    def __init__(self, xp: Namespace) -> None:
        self.xp = xp

    # Where arrays live.

    def accepted(self, x: Array) -> Array:
        """A caller's array, as one that behaves as the standard says."""
        return x

    def device(self, x: Array) -> Any:
        """The `device=` for a new array that will be combined with `x`."""
        return compat.device(x)

    def is_on_cpu(self, x: Array) -> bool:
        return True

    def capacity(self, x: Array) -> int:
        """Bytes that new arrays can take on the device of `x`."""
        return allowance.free_memory()

    def current(self, x: Array) -> AbstractContextManager[Any]:
        """A context in which operations run on the device of `x`."""
        return nullcontext()

    def put(self, x: Array, values: Array) -> Array:
        """`values`, from NumPy or from this library, on the device of `x`."""
        return self.xp.asarray(values, device=compat.device(x))

    def to_numpy(self, x: Array) -> np.ndarray:
        return np.from_dlpack(x, device="cpu")

    def unsplit(self, x: Array) -> Array:
        """`x`, whole on each of its devices if it is split in a way that forbids indexing it."""
        return x

    def viewed(self, x: Array) -> Array:
        """`x`, or a NumPy view of it where small operations are faster that way."""
        return x

    def protected(self, x: Array) -> Array:
        """`x`, marked so that `writable` copies it."""
        _protected[id(x)] = x
        return x

    def writable(self, x: Array) -> Array:
        return self.xp.asarray(x, copy=True) if _protected.get(id(x)) is x else x

    def overwritten(self, x: Array, values: Array | float) -> Array:
        """`x` with `values`, of its type, in place of its own. In place where possible."""
        with self.untracked():
            x[...] = values
        return x

    # Types.

    def computable(self, x: Array) -> Array:
        """`x`, or its values as int64 where the library has no arithmetic for its unsigned type."""
        return x

    def is_half(self, x: Array) -> bool:
        """Whether `x` holds floats of under 32 bits, in which a long sum stalls or overflows."""
        return getattr(x.dtype, "itemsize", 4) < 4 and self.xp.isdtype(x.dtype, "real floating")

    def summable(self, x: Array) -> Array:
        """`x`, as float32 if it `is_half`."""
        return self.xp.astype(x, self.xp.float32) if self.is_half(x) else x

    def summable_type(self, x: Array) -> Any:
        return self.xp.float32 if self.is_half(x) else x.dtype

    # Compiling and differentiating.

    def is_traced(self, x: Array) -> bool:
        """Whether `x` stands for an array inside a transform, and so has no value to read."""
        return False

    def is_staging(self) -> bool:
        """Whether operations are being recorded, to be replayed without their side effects."""
        return False

    def is_tracked(self, x: Array) -> bool:
        """Whether automatic differentiation may be following `x`."""
        return self.is_traced(x)

    def untracked(self) -> AbstractContextManager[Any]:
        """A context whose operations automatic differentiation does not follow."""
        return nullcontext()

    def compiled(self, function: Function, static: tuple[str, ...], donate: tuple[str, ...]) -> Any:
        return function

    def fused(self, function: Function) -> Function:
        """The elementwise `function(xp, *arrays)` as a function of the arrays."""
        return lambda *arrays: function(self.xp, *arrays)

    def scan(self, body: Function, carry: Any, *stacks: Array) -> tuple[Any, Array]:
        """Call `carry, y = body(carry, *rows)` along the first axis of `stacks`; stack the ys."""
        # Not `stack`, for which CuPy would send a table from the host, and so break a CUDA graph.
        count, ys = stacks[0].shape[0], None
        for i in range(count):
            carry, y = body(carry, *(stack[i, ...] for stack in stacks))
            if ys is None:
                ys = self.xp.empty((count, *y.shape), dtype=y.dtype, device=self.device(y))
            ys[i, ...] = y
        return carry, ys

    def after(self, table: Array, values: Array) -> Array:
        """(B, D) `values`, which a compiler must not use before `table` is computed."""
        return values

    def block_size(self, x: Array, on_cpu: int, on_gpu: int) -> int:
        """How much of a long computation to do at once, so that its temporaries stay small."""
        return on_cpu if self.is_on_cpu(x) else on_gpu

    # Whole arrays.

    def matmul(self, a: Array, b: Array) -> Array:
        """`a @ b` in full precision."""
        return a @ b

    def squared_lengths(self, vectors: Array) -> Array:
        """(..., 1), for (..., D)."""
        return self.xp.vecdot(vectors, vectors)[..., None]

    def neighbours(self, sequence: Array, window: int) -> Array:
        """(..., N) to (..., N - 2w, 2w): the w items before each inner one, then the w after it."""
        shape = (*sequence.shape[:-1], max(sequence.shape[-1] - 2 * window, 0), 2 * window)
        if 0 in shape:
            return self.xp.empty(shape, dtype=sequence.dtype, device=self.device(sequence))
        return self._neighbours(sequence, window, shape)

    def _neighbours(self, sequence: Array, window: int, shape: tuple[int, ...]) -> Array:
        offsets = [j for j in range(2 * window + 1) if j != window]
        return self.xp.stack([sequence[..., j : j + shape[-2]] for j in offsets], axis=-1)

    def true_positions(self, mask: Array) -> Array:
        """The positions where 1-D `mask` is true.

        Where shapes must be fixed, bad ones follow, up to the length of `mask`.
        """
        return self.xp.nonzero(mask)[0]

    def widened(self, ids: Array) -> Array:
        """`ids` in a signed type that holds any row number, where a bad id stays bad."""
        xp = self.xp
        return xp.astype(ids, xp.int64 if xp.iinfo(ids.dtype).bits == 64 else xp.int32, copy=False)

    def one_hot(self, ids: Array, width: int, dtype: Any) -> Array:
        """Rows of zeros with a one in column `ids`, of shape `ids.shape + (width,)`."""
        columns = self.xp.arange(width, dtype=self.xp.int32, device=self.device(ids))
        return self.xp.astype(self.widened(ids)[..., None] == columns, dtype)

    def _marked(self, zeros: Array, ids: Array, width: int) -> Array:
        """`one_hot` by writing into flat `zeros`, for libraries that take an array as an index."""
        cells = self.xp.arange(0, zeros.shape[0], width, dtype=self.xp.int64)
        cells += self.xp.astype(self.xp.reshape(ids, (-1,)), self.xp.int64, copy=False)
        zeros[cells] = 1
        return self.xp.reshape(zeros, (*ids.shape, width))

    # Rows of a (V, D) table. `ids` and `weights` are (B, N), and `vectors` (B, D). The ids must
    # have been checked; under `jax.jit`, where they cannot be, a bad one writes nothing. Sums
    # over a table that `is_half` are made, and returned, in float32.

    def take_rows(self, table: Array, ids: Array, fill: float | None = None) -> Array:
        """`table[ids]`, for `ids` of any shape. Under `jit` a bad id reads `fill`, or else NaN."""
        if self.is_tracked(table) and self.is_half(table):
            return self.xp.astype(self._terms(table, ids, fill), table.dtype)
        return self._take_rows(table, ids, fill)

    def _terms(self, table: Array, ids: Array, fill: float | None = None) -> Array:
        """`summable` rows."""
        if self.is_tracked(table):  # the gradient of a gather is a sum, in the table's type
            table = self.summable(table)
        return self.summable(self._take_rows(table, ids, fill))

    def _take_rows(self, table: Array, ids: Array, fill: float | None) -> Array:
        rows = self.xp.take(table, self.xp.reshape(ids, (-1,)), axis=0)
        return self.xp.reshape(rows, (*ids.shape, *table.shape[1:]))

    def add_rows(self, table: Array, ids: Array, values: Array) -> Array:
        """`table[ids] += values` for 1-D `ids`, counting repeats. In place where possible."""
        if self.is_half(table) and ids.shape[0]:
            # A row's values are summed at its first place among the sorted ids, and rounded once.
            xp, unsorted, ids = self.xp, ids, self.xp.sort(ids)
            sums = xp.zeros_like(values, dtype=xp.float32)
            values = self.add_rows(sums, xp.searchsorted(ids, unsorted), values)
        if values.dtype != table.dtype:
            values = self.xp.astype(values, table.dtype)
        return self._add_rows(table, ids, values)

    def _add_rows(self, table: Array, ids: Array, values: Array) -> Array:
        # The standard has no scatter, so this is the product that defines it.
        marks = self.one_hot(ids, table.shape[0], table.dtype)
        table += self.xp.tensordot(marks, values, axes=((0,), (0,)))
        return table

    def weighted_sum(self, table: Array, ids: Array, weights: Array) -> Array:
        """(B, D): each example's rows times its weights, summed."""
        return self.xp.sum(self._terms(table, ids) * weights[..., None], axis=1)

    def dot_rows(self, table: Array, ids: Array, vectors: Array) -> Array:
        """(B, N): the dot products of each example's vector with its rows."""
        return self.xp.sum(self._terms(table, ids) * vectors[:, None, :], axis=2)

    def scatter_add(
        self, table: Array, ids: Array, weights: Array, vectors: Array, extra: Array = None
    ) -> Array:
        """Add each example's vector, times its weights, to its rows, and its (B, D) `extra` to
        the first of them. In place where possible."""
        xp = self.xp
        values, used = weights[..., None] * vectors[:, None, :], weights != 0
        if extra is not None:
            first = xp.arange(ids.shape[1], device=self.device(ids)) == 0
            values, used = (
                xp.where(first[:, None], values + extra[:, None, :], values),
                used | first,
            )
        ids = xp.reshape(self._only(ids, used), (-1,))
        return self.add_rows(table, ids, xp.reshape(values, (-1, table.shape[1])))

    def count_hits(self, ids: Array, hits: Array, size: int) -> Array:
        """(B, N): for each of `ids`, the total of `hits` over all that name its row of `size`."""
        xp, hits = self.xp, self.summable(hits)
        used, flat = xp.reshape(self._only(ids, hits != 0), (-1,)), xp.reshape(hits, (-1,))
        return self.take_rows(self.add_rows(self._counters(ids, hits, size), used, flat), ids)

    def _counters(self, ids: Array, hits: Array, size: int) -> Array:
        """`size` counters, of which at least those of `ids` are zero."""
        return self.xp.zeros(size, dtype=hits.dtype, device=self.device(hits))

    def _only(self, ids: Array, used: Array) -> Array:
        """`ids` for `add_rows`, which may skip those that are not `used`."""
        return ids
