"""Optimizers that change `params`: in place, or on JAX by replacing the items of the list."""

import math
from collections.abc import Callable

from cbowkit.backend import Array, backend_of, current_device, jitted, namespace_of, summable
from cbowkit.book.holders import is_unwritten, replace_param
from cbowkit.checks import real_number


def _subtract(params: list[Array], change: Callable[[int], Array]) -> None:
    for i in range(len(params)):
        param, ops = params[i], backend_of(params[i])
        with current_device(param), ops.untracked():
            param -= ops.xp.astype(change(i), param.dtype, copy=False)
        if ops.in_place:
            params[i] = param  # which is new only if it was a NumPy scalar
        else:
            replace_param(params, i, param)


def _check(params: list[Array], grads: list[Array]) -> None:
    shapes = [[tuple(array.shape) for array in arrays] for arrays in (params, grads)]
    if not isinstance(params, list) or shapes[0] != shapes[1]:
        raise ValueError(
            f"params and grads must be lists of like shapes, got {shapes[0]} and {shapes[1]}"
        )
    for param, grad in zip(params, grads, strict=True):
        namespace_of(param, grad)
    if any(backend.is_staging() for backend in set(map(backend_of, params))):
        raise RuntimeError(
            "update changes its arguments, which jax.jit would lose. Call it outside, or return "
            "new weights: jax.tree.map(lambda p, g: p - lr * g, model, jax.grad(loss)(model))"
        )
    if any(map(is_unwritten, params, grads)):
        raise RuntimeError(
            "grads holds a layer's starting zeros, or sums of them. JAX arrays never change, so "
            "call backward, and then pass each layer's own lists: "
            "optimizer.update(layer.params, layer.grads)"
        )


class SGD:
    """param -= lr * grad.

    Args:
        lr: The learning rate, above 0.

    >>> import numpy as np
    >>> params = [np.ones(2)]
    >>> SGD(lr=0.5).update(params, [np.ones(2)]); params
    [array([0.5, 0.5])]
    """

    def __init__(self, lr: float = 0.01) -> None:
        self.lr = real_number("lr", lr)

    def update(self, params: list[Array], grads: list[Array]) -> None:
        """Take one step: in place, or on JAX by replacing the items of `params`.

        On JAX, `params` may also be a copy of a layer's list, and the layer gets the new arrays.

        Args:
            params: A list of arrays, such as `model.params`.
            grads: Their gradients, in a list of like shapes.

        Raises:
            ValueError: The shapes differ.
            RuntimeError: On JAX, the call is under `jit`, or `grads` was taken before `backward`.
        """
        _check(params, grads)
        _subtract(params, lambda i: self.lr * grads[i])


@jitted()
def _adam(
    grad: Array, m: Array, v: Array, rate: float, pull1: float, pull2: float
) -> tuple[Array, Array, Array]:
    """Both moments, and what to subtract."""
    grad = summable(grad)
    m += pull1 * (grad - m)
    v += pull2 * (grad * grad - v)
    return m, v, rate * m / (namespace_of(v).sqrt(v) + 1e-7)


class Adam:
    """Adam (Kingma and Ba, 2015). One instance serves one list of params.

    For params of half precision, the moments are kept in float32.

    Args:
        lr: The learning rate, above 0.
        beta1: The share of the gradients' running mean that each step keeps, from 0 to below 1.
        beta2: The same for their squares.
    """

    def __init__(self, lr: float = 0.001, beta1: float = 0.9, beta2: float = 0.999) -> None:
        self.lr = real_number("lr", lr)
        self.beta1 = real_number("beta1", beta1, zero=True, below=1)
        self.beta2 = real_number("beta2", beta2, zero=True, below=1)
        self.iter = 0
        self.m: list[Array] = []
        self.v: list[Array] = []

    def update(self, params: list[Array], grads: list[Array]) -> None:
        """Take one step, as `SGD.update` does.

        Args:
            params: A list of arrays, with the same shapes at every call.
            grads: Their gradients, in a list of like shapes.

        Raises:
            ValueError: The shapes differ from each other, or from those of the first call.
            RuntimeError: As for `SGD.update`.
        """
        _check(params, grads)
        if not self.iter:
            self.m, self.v = [0.0] * len(params), [0.0] * len(params)
        elif [m.shape for m in self.m] != [param.shape for param in params]:
            raise ValueError("this Adam was first used on other params; make one for each list")
        self.iter += 1
        rate = self.lr * math.sqrt(1 - self.beta2**self.iter) / (1 - self.beta1**self.iter)

        pulls = 1 - self.beta1, 1 - self.beta2  # taken here, before JAX rounds them to float32

        def change(i: int) -> Array:
            *moments, step = _adam(grads[i], self.m[i], self.v[i], rate, *pulls)
            self.m[i], self.v[i] = moments
            return step

        _subtract(params, change)
