"""One-hot arrays, dense or held as their ids."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from cbowkit.backend import (
    Array,
    Namespace,
    backend_of,
    jitted,
    namespace_of,
    on_device_of,
    put_beside,
    register_pytree,
    to_numpy,
)
from cbowkit.checks import Need, require_memory


def item_size(xp: Namespace, dtype: object) -> int:
    """Bytes in one element of `dtype`."""
    if xp.isdtype(dtype, "bool"):
        return 1
    info = xp.iinfo if xp.isdtype(dtype, "integral") else xp.finfo
    return int(info(dtype).bits) // 8


@jitted()
def _taken(ids: Array, rows: Array) -> Array:
    ops = backend_of(ids)
    return ops.xp.take(ops.computable(ids), ops.widened(rows), axis=0)


class OneHot:
    """A one-hot array that stores only its ids, as made by `convert_one_hot(sparse=True)`.

    It is indexed like the dense array on every axis but the last, `MatMul` and
    `SoftmaxWithLoss` take it, and it is a JAX pytree.

    Args:
        ids: The column of the one in each row, as an array of any backend.
        vocab_size: V, the length of a row.
        dtype: The type of the dense array.
    """

    def __new__(cls, *_: Any, **__: Any) -> Self:
        register_pytree(cls)
        return super().__new__(cls)

    def __init__(self, ids: Array, vocab_size: int, dtype: Any) -> None:
        self.ids, self.vocab_size, self.dtype = ids, vocab_size, dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the dense array: `ids.shape + (V,)`."""
        return (*self.ids.shape, self.vocab_size)

    @property
    def ndim(self) -> int:
        """The number of axes of the dense array."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements of the dense array."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["OneHot"]:
        return (self[i] for i in range(len(self)))

    @on_device_of(lambda self, index: self.ids)
    def __getitem__(self, index: Any) -> "OneHot":
        parts = list(index) if isinstance(index, tuple) else [index]
        has_ellipsis = any(part is Ellipsis for part in parts)
        axes = sum(part is not None and part is not Ellipsis for part in parts)
        if parts and parts[-1] is not Ellipsis and (has_ellipsis or axes >= self.ndim):
            last = parts.pop()
            if not (isinstance(last, slice) and last == slice(None)):
                raise IndexError(
                    f"the last axis of a sparse one-hot array of shape {self.shape} cannot be "
                    "indexed; use .ids or .to_dense()"
                )
        xp = namespace_of(self.ids)
        parts = [np.asarray(part) if isinstance(part, list) else part for part in parts]
        parts = [put_beside(self.ids, p) if isinstance(p, np.ndarray) else p for p in parts]
        if (
            len(parts) == 1
            and getattr(parts[0], "ndim", 0) == 1
            and xp.isdtype(parts[0].dtype, "integral")
        ):
            return OneHot(_taken(self.ids, parts[0]), self.vocab_size, self.dtype)
        if not has_ellipsis and all(isinstance(part, int | slice) for part in parts):
            parts.append(Ellipsis)
        return OneHot(xp.asarray(self.ids[tuple(parts)]), self.vocab_size, self.dtype)

    def argmax(self, axis: int) -> Array:
        """The place of the one in each row.

        Args:
            axis: The last axis, as -1 or by its number.

        Returns:
            The ids, of shape `shape[:-1]`.

        Raises:
            ValueError: `axis` is another one.
        """
        if axis not in (-1, self.ndim - 1):
            raise ValueError(f"a sparse one-hot array has argmax on its last axis, not on {axis}")
        return self.ids

    @on_device_of(lambda self: self.ids)
    def to_dense(self) -> Array:
        """Write out the zeros and ones.

        Returns:
            An array of `shape`, on the backend and device of the ids.

        Raises:
            MemoryError: It would not fit.
        """
        size = self.size * item_size(namespace_of(self.ids), self.dtype)
        what = f"a dense one-hot array of shape {self.shape}"
        remedy = "use convert_one_hot(..., sparse=True) and keep it so"
        require_memory(self.ids, Need(size, what, remedy))
        return backend_of(self.ids).one_hot(self.ids, self.vocab_size, self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a sparse one-hot array cannot become dense without a copy")
        return np.asarray(to_numpy(self.to_dense()), dtype=dtype)

    def __repr__(self) -> str:
        return f"OneHot(shape={self.shape})"

    def tree_flatten(self) -> tuple[tuple[Array], tuple[int, Any]]:
        return (self.ids,), (self.vocab_size, self.dtype)

    @classmethod
    def tree_unflatten(cls, static: tuple[int, Any], leaves: tuple[Array]) -> Self:
        return cls(*leaves, *static)
