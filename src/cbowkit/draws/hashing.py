"""Randomness as a hash of a position, so that no choice depends on the order of the work."""

import hashlib

import numpy as np

from cbowkit.backend import Array, Namespace, elementwise, namespace_of

# From Chris Wellons's hash-prospector. Both are below 2**31, as JAX requires of literals.
MULTIPLIERS = (0x21F0AAAD, 0x735A2D97)


def make_salt(*parts: int | str) -> np.ndarray:
    """Two uint32 words for, say, a seed, an epoch, a chunk and a purpose."""
    digest = hashlib.blake2b(" ".join(map(str, parts)).encode(), digest_size=8).digest()
    return np.frombuffer(digest, "<u4").astype(np.uint32)


def _mix(x: Array) -> Array:
    x = (x ^ (x >> 16)) * MULTIPLIERS[0]
    x = (x ^ (x >> 15)) * MULTIPLIERS[1]
    return x ^ (x >> 15)


@elementwise
def _hash(xp: Namespace, positions: Array, first: Array, second: Array) -> Array:
    return _mix(_mix(positions ^ first) ^ second)


def random_bits(positions: Array, salt: Array) -> Array:
    """A uint32 for each position. Under one salt, different positions give different values."""
    xp = namespace_of(positions)
    return _hash(xp.astype(positions, xp.uint32, copy=False), salt[0, ...], salt[1, ...])


def permutation(size: int, salt: np.ndarray) -> np.ndarray:
    """0 to `size` - 1 in random order, on the host."""
    return np.argsort(random_bits(np.arange(size, dtype=np.uint32), salt))
