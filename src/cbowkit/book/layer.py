"""The book's mutable layers on JAX, whose arrays never change and whose `jit` replays a record."""

from typing import Any, Self

from cbowkit.backend import Array, backend_of, is_traced, namespace_of, put_beside, register_pytree
from cbowkit.book import holders

FUNCTIONAL_FORM = (
    "Pass the layer as an argument and return what changes, as in "
    "jax.jit(lambda layer, x: layer.forward(x))(layer, x) or "
    "jax.grad(lambda layer: layer.forward(x).sum())(layer).params"
)


class Layer:
    """A pytree of `params` and `grads`. What `forward` keeps for `backward` is not part of it."""

    params: list[Array]
    grads: list[Array]
    _made_under_jit = False
    _follows_input = False  # whether the weights are yet to move to the first input's device

    def __new__(cls, *_: Any, **__: Any) -> Self:
        register_pytree(cls)
        holders.watch(layer := super().__new__(cls))
        return layer

    def _own(self, params: list[Array]) -> None:
        self.params = params
        self.grads = [namespace_of(param).zeros_like(param) for param in params]
        self._made_under_jit = backend_of(params[0]).is_staging()
        holders.note_starting_zeros(self)

    def _refuse_capture(self) -> None:
        W = self.params[0]
        if not is_traced(W) and not self._made_under_jit and backend_of(W).is_staging():
            raise RuntimeError(
                f"jax.jit would freeze the weights of this {type(self).__name__}, and miss every "
                f"later update. {FUNCTIONAL_FORM}"
            )

    def _begin_backward(self) -> None:
        self._refuse_capture()
        if not self._made_under_jit:
            holders.count_backward(self)

    def _move_to(self, array: Array) -> None:
        if is_traced(array) and not is_traced(self.params[0]) and not self._made_under_jit:
            raise RuntimeError(
                "the weights cannot move inside a transform, so create this model with "
                f"backend='jax' or backend='torch'. {FUNCTIONAL_FORM}"
            )
        for arrays in (self.params, self.grads):
            arrays[:] = [put_beside(array, W) for W in arrays]
        self._follows_input = False

    def _store_grad(self, index: int, grad: Array) -> None:
        """In place where possible, as callers keep the arrays that they collected from `grads`."""
        ops, old = backend_of(grad), self.grads[index]
        self.grads[index] = ops.overwritten(old, ops.xp.astype(grad, old.dtype, copy=False))

    def _static(self) -> dict[str, Any]:
        """The attributes that are settings."""
        return {}

    def tree_flatten(self) -> tuple[tuple[list[Array], list[Array]], Any]:
        return (self.params, self.grads), tuple(self._static().items())

    @classmethod
    def tree_unflatten(cls, static: Any, leaves: tuple[list[Array], list[Array]]) -> Self:
        layer = cls.__new__(cls)
        layer.params, layer.grads = leaves
        vars(layer).update(static)
        return layer


def no_forward(layer: object) -> RuntimeError:
    return RuntimeError(
        f"{type(layer).__name__}.backward needs a forward first; "
        "under a JAX transform, call both inside the one function"
    )
