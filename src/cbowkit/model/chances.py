"""The probability that a model gives each word."""

import numpy as np

from cbowkit.backend import Array, backend_of, matmul, namespace_of, put_beside


def sampled_chances(outputs: Array, h: Array, counts: np.ndarray, ns_exponent: float) -> Array:
    """(V,), for one (D,) h.

    Negative sampling learns log p(word | h) less the log of the word's chance as a negative, so
    that term is added back.
    """
    xp, prior = namespace_of(h), ns_exponent * np.log(np.maximum(counts, 1), dtype=np.float32)
    scores = matmul(outputs[: len(counts), :], h) + put_beside(h, prior)
    odds = xp.exp(scores - xp.max(scores))
    return odds / xp.sum(odds)


def tree_chances(outputs: Array, h: Array, paths: Array) -> Array:
    """(V,), for one (D,) h: the product of the chances of the turns on each word's path."""
    xp = namespace_of(h)
    scores = matmul(outputs[outputs.shape[0] - paths.shape[0] :, :], h)
    margins = xp.reshape(xp.stack([-scores, scores], axis=1), (-1,))  # for each link
    turns = xp.exp(-xp.logaddexp(xp.zeros_like(margins), -margins))
    turns = xp.concat([xp.ones_like(turns[:1]), turns])  # for the padding, at link -1
    return xp.prod(backend_of(h).take_rows(turns, paths + 1), axis=1)
