"""The models. Each is only a way of filling an example's two bags from a target and its window.

| model     | input bag  | words predicted | weight of a negative     |
| CBOW      | the window | the target      | 1                        |
| skip-gram | the target | the window's m  | m / `SKIPGRAM_DRAWS`     |

To predict a word is to score the rows of its code. With negative sampling, that is the word's own
output row, with label 1. With hierarchical softmax, it is the nodes of the word's path in the
Huffman tree, labelled by the turn taken at each. With both, it is the row and then the path.
"""

import math
from typing import NamedTuple

from cbowkit.backend import Array, backend_of, namespace_of
from cbowkit.sampling.plan import SHARING
from cbowkit.sampling.stream import Batch

# Skip-gram's m predictions share their negatives. Twice as many at half the weight, rather than m
# times as many, give vectors as good from less than half the scores.
SKIPGRAM_DRAWS = 2


class Bag(NamedTuple):
    """N rows of a table for each of B examples. The first belongs to the example's own word."""

    ids: Array  # (B, N)
    weights: Array  # (B, N); 0 for padding
    hits: Array  # (B, N): the weights, but that the first row has one for each word predicted
    paces: Array = 1.0  # (B, N), or one number: a factor on each row's rate


class Examples(NamedTuple):
    inputs: Bag
    outputs: Bag
    labels: Array  # (B, M): 1 or 0 for each output row

    def paced(self, inputs: Array, outputs: Array) -> "Examples":
        """The same, given a pace for each row of each table."""
        pairs = (self.inputs, inputs), (self.outputs, outputs)
        one, other = (bag._replace(paces=backend_of(p).take_rows(p, bag.ids)) for bag, p in pairs)
        return Examples(one, other, self.labels)

    @property
    def predictions(self) -> Array:
        """(B,): how many words each example predicts."""
        return self.inputs.hits[:, 0]

    @property
    def shares(self) -> Array:
        """The input weights, scaled to add up to 1."""
        xp, weights = namespace_of(self.labels), self.inputs.weights
        return weights / xp.maximum(xp.sum(weights, axis=1, keepdims=True), 1.0)


def hit_cap(batch_size: int, window: int, skipgram: bool) -> float:
    """At least the hits of one negative, which would otherwise be damped while positives are not.

    In skip-gram, where a target predicts `window` + 1 words on average, a negative has more.
    """
    each = (window + 1) / SKIPGRAM_DRAWS if skipgram else 1
    return max(SHARING, math.sqrt(batch_size / 64)) * float(each)


def width(window: int, negatives: int, skipgram: bool, depth: int) -> int:
    """The rows in both bags of an example, for a tree of `depth`, or 0 for no tree."""
    code = bool(negatives) + depth
    return negatives + (2 + 2 * window * code if skipgram else 1 + 2 * window + code)


def fill(batch: Batch, outputs: Array, skipgram: bool, paths: Array | None) -> Examples:
    """A batch's examples for the table `outputs`. `paths` is the Huffman tree, if there is one."""
    xp, dtype = namespace_of(outputs), backend_of(outputs).summable_type(outputs)
    target, negatives = batch.target[:, None], batch.negatives
    present = xp.astype(batch.context_mask & batch.mask[:, None], dtype)
    m = xp.sum(present, axis=1, keepdims=True)
    real, nothing = xp.minimum(m, 1.0), xp.zeros_like(m)

    def code(words: Array, weights: Array) -> list[_Slots]:
        return _code(words, weights, outputs.shape[0], negatives.shape[1] > 0, paths)

    if skipgram:
        predictions, inputs = m, [_Slots(target, real, nothing)]
        own = _Slots(code(target, real)[0].ids[:, :1], nothing, nothing)  # here only to decay
        positives = [own, *code(batch.contexts, present)]
        against = xp.broadcast_to(m / SKIPGRAM_DRAWS, negatives.shape)
    else:
        predictions = real
        inputs = [_Slots(target, nothing, nothing), _Slots(batch.contexts, present, present)]
        positives = code(target, real)
        against = real * xp.astype(negatives != target, dtype)  # the target is never its negative

    def joined(parts: list[_Slots]) -> tuple[Bag, Array]:
        ids, weights, labels = (xp.concat(field, axis=1) for field in zip(*parts, strict=True))
        return Bag(ids, weights, xp.concat([predictions, weights[:, 1:]], axis=1)), labels

    noise = _Slots(negatives, against, xp.zeros_like(against))
    return Examples(joined(inputs)[0], *joined([*positives, noise]))


class _Slots(NamedTuple):
    """Part of a bag. Each field is (B, some number)."""

    ids: Array
    weights: Array
    labels: Array


def _code(words: Array, weights: Array, size: int, sampled: bool, paths: Array) -> list[_Slots]:
    """The rows that predict (B, n) `words`, in an output table of `size` rows."""
    xp = namespace_of(words)
    parts = [_Slots(words, weights, xp.ones_like(weights))] if sampled else []
    if paths is not None:
        links, first_node = backend_of(paths).take_rows(paths, words), size - paths.shape[0]
        fields = (
            first_node + xp.maximum(links, 0) // 2,
            weights[..., None] * xp.astype(links >= 0, weights.dtype),
            xp.astype(links % 2, weights.dtype),
        )
        shape = words.shape[0], words.shape[1] * paths.shape[1]
        parts.append(_Slots(*(xp.reshape(field, shape) for field in fields)))
    return parts
