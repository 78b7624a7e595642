"""From a sequence of ids to CBOW's inputs and labels."""

import math
from typing import Any

from cbowkit.backend import Array, backend_of, current_device, jitted, namespace_of
from cbowkit.book.one_hot import OneHot, item_size
from cbowkit.checks import (
    Need,
    check_range,
    integer_array,
    integer_sequence,
    require_memory,
    whole_number,
)


def create_contexts_target(corpus: Any, window_size: int = 1) -> tuple[Array, Array]:
    """Pair each id that has a full window with the ids around it.

    Args:
        corpus: (..., N) ids. Leading axes are separate sequences, and are kept.
        window_size: w, the number of ids taken on each side.

    Returns:
        `contexts`, of shape (..., N - 2w, 2w), with the w ids before each target and then the w
        after it; and `target`, of shape (..., N - 2w). Both have the backend, device and dtype of
        `corpus`, and are empty if N ≤ 2w.

    Raises:
        TypeError: The ids are not integers.
        ValueError: An id is negative, or `window_size` is below 1.
        MemoryError: The contexts would not fit.

    >>> contexts, target = create_contexts_target([0, 1, 2, 3, 4], window_size=1)
    >>> contexts.tolist(), target.tolist()
    ([[0, 2], [1, 3], [2, 4]], [1, 2, 3])
    """
    window = whole_number("window_size", window_size)
    ids = integer_sequence("corpus", corpus)
    with current_device(ids):
        check_range("corpus", ids)
        targets = math.prod(ids.shape[:-1]) * max(ids.shape[-1] - 2 * window, 0)
        size = targets * 2 * window * item_size(namespace_of(ids), ids.dtype)
        require_memory(ids, Need(size, "the contexts", "stream them with cbowkit.batches"))
        return _split(ids, window)


@jitted("window")
def _split(ids: Array, window: int) -> tuple[Array, Array]:
    contexts = backend_of(ids).neighbours(ids, window)
    start = min(window, ids.shape[-1])
    target = ids[..., start : start + contexts.shape[-2]] if contexts.shape[-2] else ids[..., :0]
    return contexts, namespace_of(ids).asarray(target, copy=True)


def convert_one_hot(
    corpus: Any, vocab_size: int, *, dtype: Any = None, sparse: bool = False
) -> Array:
    """Turn ids of any shape into one-hot rows.

    Args:
        corpus: Ids of any shape.
        vocab_size: V, the length of a row.
        dtype: A type of the backend of `corpus`. The default is int32.
        sparse: Whether to return a `OneHot`, which is a view of the ids.

    Returns:
        An array of shape `corpus.shape + (V,)`, on the backend and device of `corpus`.

    Raises:
        TypeError: The ids are not integers.
        ValueError: An id is outside 0 to V - 1. Under `jax.jit` or `vmap`, where it cannot be
            checked, its row is all zeros.
        MemoryError: The dense array would not fit.

    >>> convert_one_hot([2, 0], vocab_size=3).tolist()
    [[0, 0, 1], [1, 0, 0]]
    """
    vocab_size = whole_number("vocab_size", vocab_size, most=2**31 - 1)
    ids = integer_array("corpus", corpus)
    xp = namespace_of(ids)
    with current_device(ids):
        check_range("corpus", ids, vocab_size)
        dtype = xp.int32 if dtype is None else xp.empty(0, dtype=dtype).dtype
    one_hot = OneHot(ids, vocab_size, dtype)
    return one_hot if sparse else one_hot.to_dense()
