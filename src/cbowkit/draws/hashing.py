"""Randomness as a hash of a position, so that no choice depends on the order of the work."""

import hashlib

import numpy as np

from cbowkit.backend import Array, Namespace, backend_of, elementwise

# From Chris Wellons's hash-prospector. Both are below 2**31, as JAX requires of literals.
MULTIPLIERS = (0x21F0AAAD, 0x735A2D97)


def make_salt(*parts: int | str) -> np.ndarray:
    """Two uint32 words for, say, a seed, an epoch, a chunk and a purpose."""
    digest = hashlib.blake2b(" ".join(map(str, parts)).encode(), digest_size=8).digest()
    return np.frombuffer(digest, "<u4").astype(np.uint32)


def as_bits(x: Array) -> Array:
    """Integers modulo 2**32: as uint32, or as int64 on a backend that cannot compute in uint32."""
    ops = backend_of(x)
    return ops.computable(ops.xp.astype(x, ops.xp.uint32, copy=False))


def _mix(xp: Namespace, x: Array) -> Array:
    for shift, multiplier in zip((16, 15), MULTIPLIERS, strict=True):
        x = (x ^ (x >> shift)) * multiplier
        if x.dtype != xp.uint32:  # which wraps by itself
            x = x & 0xFFFFFFFF
    return x ^ (x >> 15)


@elementwise
def _hash(xp: Namespace, positions: Array, first: Array, second: Array) -> Array:
    return _mix(xp, _mix(xp, positions ^ first) ^ second)


def random_bits(positions: Array, salt: Array) -> Array:
    """32 bits for each position. Under one salt, different positions give different values."""
    salt = as_bits(salt)
    return _hash(as_bits(positions), salt[0, ...], salt[1, ...])


def permutation(size: int, salt: np.ndarray) -> np.ndarray:
    """0 to `size` - 1 in random order, on the host."""
    return np.argsort(random_bits(np.arange(size, dtype=np.uint32), salt))
