"""The count-based method that CBOW replaces: co-occurrences and their PPMI."""

import math
from typing import Any

from cbowkit.backend import (
    Array,
    as_array,
    backend_of,
    current_device,
    device_of,
    is_traced,
    jitted,
    namespace_of,
)
from cbowkit.checks import (
    Need,
    check_range,
    flag,
    integer_sequence,
    real_number,
    require_memory,
    whole_number,
)

_REMEDY = "keep fewer words, or use cbowkit.train, whose memory grows only with their number"


def create_co_matrix(corpus: Any, vocab_size: int, window_size: int = 1) -> Array:
    """(V, V) int32: how often word j stands within `window_size` of word i.

    Args:
        corpus: (..., N) ids. Leading axes are separate sequences.
        vocab_size: V, which must exceed every id.
        window_size: How far to look on each side. Windows are cut short at the ends.

    Returns:
        The (V, V) counts, on the backend and device of `corpus`.

    Raises:
        TypeError: The ids are not integers.
        ValueError: An id is outside 0 to V - 1.
        MemoryError: The matrix would not fit.

    >>> create_co_matrix([0, 1, 0, 2], vocab_size=3).tolist()
    [[0, 2, 1], [2, 0, 0], [1, 0, 0]]
    """
    size, window = whole_number("vocab_size", vocab_size), whole_number("window_size", window_size)
    ids = integer_sequence("corpus", corpus)
    with current_device(ids):
        what = f"a {size:,} x {size:,} co-occurrence matrix"
        require_memory(ids, Need(4 * size * size, what, _REMEDY))
        xp = namespace_of(ids)
        if size * (size + 1) > xp.iinfo(xp.arange(1).dtype).max:
            raise MemoryError(f"{what} has more cells than 32-bit JAX can index; {_REMEDY}")
        check_range("corpus", ids, size)
        return _count(ids, size, max(min(window, ids.shape[-1] - 1), 1))


@jitted("size", "window")
def _count(ids: Array, size: int, window: int) -> Array:
    xp, device = namespace_of(ids), device_of(ids)
    # The id `size` pads each sequence; its row and column are dropped at the end.
    dtype, side = xp.int32 if (size + 1) ** 2 < 2**31 else xp.int64, size + 1
    margin = xp.full((*ids.shape[:-1], window), size, dtype=dtype, device=device)
    parts = [margin, xp.astype(ids, dtype, copy=False), margin]
    flat = xp.reshape(xp.concat(parts, axis=-1), (-1,))
    # With few cells, counting one side and adding the transpose is the faster way.
    mirror = side * side < flat.shape[0] * window
    counts = xp.zeros(side * side, dtype=xp.int32, device=device)
    length = flat.shape[0] - 2 * window
    backend = backend_of(ids)
    block = backend.block_size(ids, 2**14, max(2**26 // window, 1))
    for start in range(0, length, block):
        stop = min(start + block, length)
        around = backend.neighbours(flat[start : stop + 2 * window], window)
        rows = flat[start + window : stop + window] * side
        ones = xp.ones(stop - start, dtype=xp.int32, device=device)
        for column in range(window if mirror else 2 * window):
            counts = backend.add_rows(counts, rows + around[:, column], ones)
    matrix = xp.reshape(counts, (side, side))[:size, :size]
    return matrix + matrix.T if mirror else matrix


def ppmi(C: Any, verbose: bool = False, eps: float = 1e-8) -> Array:
    """max(0, log2(C[i, j] N / (row sum i × column sum j) + eps)), where N is the sum of C.

    Args:
        C: A matrix of counts, such as `create_co_matrix` gives.
        verbose: Whether to print the progress. All cells are done at once, so that is one line.
        eps: Added to each ratio before the logarithm.

    Returns:
        A float32 matrix of the shape, backend and device of C.

    Raises:
        ValueError: C is not a matrix, or holds a negative number or NaN.
        MemoryError: The result would not fit.

    >>> ppmi([[0, 1], [1, 0]]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    C, verbose, eps = as_array(C), flag("verbose", verbose), real_number("eps", eps, zero=True)
    xp = namespace_of(C)
    if C.ndim != 2 or 0 in C.shape or not xp.isdtype(C.dtype, ("integral", "real floating")):
        raise ValueError(f"C must be a matrix of counts, got {C.dtype} of shape {tuple(C.shape)}")
    with current_device(C):
        what = f"the PPMI of a matrix of shape {tuple(C.shape)}"
        require_memory(C, Need(8 * math.prod(C.shape), what, _REMEDY))
        least = xp.min(backend_of(C).computable(C))
        if not is_traced(least) and not least >= 0:
            raise ValueError(f"C must hold counts, got the value {float(least):g}")
        result = _ppmi(C, eps)
    if verbose:
        print("100.0% done")
    return result


@jitted()
def _ppmi(C: Array, eps: float) -> Array:
    xp = namespace_of(C)
    ratio = xp.astype(C, xp.float32)
    rows, columns = xp.sum(ratio, axis=1, keepdims=True), xp.sum(ratio, axis=0)
    ratio *= xp.sum(rows) / xp.where(rows > 0, rows, 1.0)
    ratio /= xp.where(columns > 0, columns, 1.0)
    ratio += eps
    ratio = xp.maximum(ratio, 1.0)
    return xp.log2(ratio)
