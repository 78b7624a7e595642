"""The base of the layers that hold one (V, H) table, alone or as a part of a larger layer."""

from typing import Any, Self

from cbowkit.backend import as_array, namespace_of, on_device_of
from cbowkit.book.layer import Layer

beside_weights = on_device_of(lambda self, *_, **__: self.params[0])


class TableLayer(Layer):
    @on_device_of(lambda self, W: W)
    def __init__(self, W: Any) -> None:
        W = as_array(W)
        if not namespace_of(W).isdtype(W.dtype, "real floating"):
            raise TypeError(f"W must be floating point, got {W.dtype}; convert it to float32")
        if W.ndim != 2:
            raise ValueError(f"W must be a matrix, got shape {tuple(W.shape)}")
        self._own([W])

    @classmethod
    def part_of(cls, whole: Layer, index: int = 0, **settings: Any) -> Self:
        """A layer over the table `whole.params[index]`."""
        return cls.tree_unflatten(settings, ([], [])).borrow(whole, index)

    def borrow(self, whole: Layer, index: int = 0) -> Self:
        """Take the table and its gradient anew, since on JAX each update replaces them."""
        self.params, self.grads = [whole.params[index]], [whole.grads[index]]
        self._made_under_jit = True  # the whole checks that it is not captured
        return self
