"""Whole-array operations that the standard leaves slow, imprecise or of unknown shape."""

import numpy as np

from cbowkit.backend.arrays import Array, Namespace, device_of, is_cupy, is_jax, namespace_of


def matmul(a: Array, b: Array) -> Array:
    """`a @ b` in full precision. On a GPU JAX would use TF32; a precision the user set stands."""
    if is_jax(a):
        import jax

        chosen = jax.default_matmul_precision.value
        return jax.numpy.matmul(a, b, precision=None if chosen else "highest")
    return a @ b


def neighbours(sequence: Array, window: int) -> Array:
    """(..., N) to (..., N - 2w, 2w): the w items before each inner item, then the w after it."""
    xp = namespace_of(sequence)
    count = max(sequence.shape[-1] - 2 * window, 0)
    shape = (*sequence.shape[:-1], count, 2 * window)
    if 0 in shape:
        return xp.empty(shape, dtype=sequence.dtype, device=device_of(sequence))
    if isinstance(sequence, np.ndarray):
        return _numpy_neighbours(sequence, window, shape)
    if is_cupy(sequence):
        from cbowkit.backend import cupy_kernels

        return cupy_kernels.neighbours(sequence, window, shape)
    if is_jax(sequence):  # XLA fuses this gather into one pass, and a stack into a slower one
        slots = xp.arange(2 * window, dtype=xp.int32)
        places = xp.arange(count, dtype=xp.int32)[:, None] + slots + (slots >= window)
        return sequence.at[..., places].get(mode="promise_in_bounds", wrap_negative_indices=False)
    offsets = [j for j in range(2 * window + 1) if j != window]
    return xp.stack([sequence[..., j : j + count] for j in offsets], axis=-1)


def _numpy_neighbours(sequence: np.ndarray, window: int, shape: tuple[int, ...]) -> np.ndarray:
    # Each half window is viewed as one opaque item, which NumPy copies whole. Blocks keep the
    # result in cache between writing its left and right halves.
    sequence = np.ascontiguousarray(sequence)
    half = np.dtype((np.void, window * sequence.itemsize))
    halves = np.ndarray(
        (*shape[:-1], 2), half, sequence, 0, (*sequence.strides, (window + 1) * sequence.itemsize)
    )
    result = np.empty(halves.shape, half)
    for start in range(0, shape[-2], 8192):
        for side in (0, 1):
            result[..., start : start + 8192, side] = halves[..., start : start + 8192, side]
    return result.view(sequence.dtype)


def true_positions(mask: Array) -> Array:
    """The int32 positions where 1-D `mask` is true, padded with 0 to the length of `mask`."""
    xp = namespace_of(mask)
    if is_jax(mask):
        return xp.astype(xp.nonzero(mask, size=mask.shape[0], fill_value=0)[0], xp.int32)
    found = xp.nonzero(mask)[0]
    positions = xp.zeros(mask.shape, dtype=xp.int32, device=device_of(mask))
    positions[: found.shape[0]] = xp.astype(found, xp.int32)
    return positions


def item_size(xp: Namespace, dtype: object) -> int:
    """Bytes in one element of `dtype`."""
    if xp.isdtype(dtype, "bool"):
        return 1
    info = xp.iinfo if xp.isdtype(dtype, "integral") else xp.finfo
    return int(info(dtype).bits) // 8
