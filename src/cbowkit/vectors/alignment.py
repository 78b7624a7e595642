"""The orthogonal map that brings one set of vectors closest to another (Procrustes' problem)."""

import numpy as np

from cbowkit.backend import Array, matmul, namespace_of, put_beside, to_numpy
from cbowkit.host.spans import spans
from cbowkit.vectors import ranking
from cbowkit.vectors.lookup import Lookup

_ROWS_AT_ONCE = 2**13


def fitted_rotation(source: Lookup, target: Lookup) -> np.ndarray:
    """The orthogonal (D, D) R with the greatest sum of cos(source[key] R, target[key])."""
    size, other_size = source.matrix.shape[1], target.matrix.shape[1]
    if size != other_size:
        raise ValueError(f"cannot align vectors of {size} dimensions to those of {other_size}")
    pairs = [(row, at) for row, at in enumerate(target.gather_rows(source.keys)) if at >= 0]
    if len(pairs) < (needed := min(size, len(source))):
        raise ValueError(
            f"the vectors share {len(pairs):,} keys, and it takes {needed:,} to fix the map; "
            f"their first keys are {source.keys[0]!r} and {target.keys[0]!r}"
        )
    shared, products = np.array(pairs), np.zeros((size, size))
    for span in spans(len(shared), _ROWS_AT_ONCE):
        mine, theirs = (
            ranking.unit(to_numpy(side.take(rows)).astype(float))
            for side, rows in zip((source, target), shared[span].T, strict=True)
        )
        products += mine.T @ theirs
    left, _, right = np.linalg.svd(products)
    return np.asarray(left @ right, np.float32)


def rotated(matrix: Array, rotation: np.ndarray) -> Array:
    xp = namespace_of(matrix)
    with np.errstate(over="ignore", invalid="ignore"):
        result = matmul(matrix, put_beside(matrix, rotation))
    if not xp.all(xp.isfinite(result)):
        raise ValueError("a vector is too long for float32 once it is turned; scale them down")
    return result
