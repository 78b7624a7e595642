"""CBOW with negative sampling: the specification that every engine follows.

For a target t with context words C and negatives N, h is the mean input row of C, and

    loss = -log σ(h · output[t]) - Σ log σ(-h · output[n]),  over n in N other than t.

A step scores its whole batch against the weights as they stood, and then adds the updates.
As in word2vec.c, each context word gets the whole gradient of h, not its share. Each example
also shrinks both rows of its target by `rate * decay`. A row that the batch hits more than
`HIT_CAP` times has its updates scaled down to the weight of that many.

Mikolov et al., "Distributed Representations of Words and Phrases and their Compositionality",
2013.
"""

from types import ModuleType
from typing import NamedTuple

from cbowkit.backend import rows as portable_rows
from cbowkit.backend.arrays import Array, Namespace, namespace_of
from cbowkit.backend.transforms import elementwise, jit_on_jax, reads_first, scan
from cbowkit.sampling.hashing import random_bits
from cbowkit.sampling.stream import Batch

HIT_CAP = 24.0
OUTPUT_SHARE = 1.5
SPREAD = 0.1


class Weights(NamedTuple):
    input: Array  # (V, D): a word as context
    output: Array  # (V, D): a word as target


class Terms(NamedTuple):
    """A batch as ids and coefficients, none of which depends on the weights."""

    contexts: Array  # (..., B, 2w)
    present: Array  # 1 for each context word, 0 for padding
    shares: Array  # `present` over the example's number of context words
    words: Array  # (..., B, 1 + K): the target, then the negatives
    signs: Array  # 1 for the target, -1 for a negative, 0 for what does not count


@jit_on_jax()
def starting_rows(rows: Array, columns: Array, key: Array) -> Array:
    """Part of the starting input table: uniform in ±`SPREAD`. The output table starts at zero."""
    xp = namespace_of(rows)
    cells = random_bits(rows, key)[:, None] + xp.astype(columns, xp.uint32)
    return (xp.astype(random_bits(cells, key) >> 8, xp.float32) - 2**23) * (SPREAD / 2**23)


def terms_of(batch: Batch, dtype: object) -> Terms:
    xp = namespace_of(batch.target)
    target = batch.target[..., None]
    present = xp.astype(batch.context_mask & batch.mask[..., None], dtype)
    size = xp.sum(present, axis=-1, keepdims=True)
    real = xp.astype(size > 0, dtype)
    signs = xp.concat([real, -real * xp.astype(batch.negatives != target, dtype)], axis=-1)
    words = xp.concat([target, batch.negatives], axis=-1)
    return Terms(batch.contexts, present, present / xp.maximum(size, 1.0), words, signs)


def forward(
    weights: Weights, terms: Terms, rows: ModuleType = portable_rows
) -> tuple[Array, Array]:
    """The (B, D) mean context rows and the (B, 1 + K) scores."""
    hidden = rows.weighted_sum(weights.input, terms.contexts, terms.shares)
    return hidden, rows.dot_rows(weights.output, terms.words, hidden)


@elementwise
def score_losses(xp: Namespace, scores: Array, signs: Array) -> Array:
    return xp.logaddexp(scores * 0, -signs * scores) * xp.abs(signs)


@elementwise
def score_slopes(xp: Namespace, scores: Array, signs: Array, scale: Array) -> tuple[Array, Array]:
    """Minus the derivative of the loss by each score, and the same times `scale`."""
    slopes = signs * (0.5 - 0.5 * xp.tanh(0.5 * signs * scores))
    return slopes, slopes * scale


@elementwise
def _damped(xp: Namespace, hits: Array, counted: Array, rates: Array) -> Array:
    return xp.where(hits * counted > HIT_CAP, HIT_CAP / xp.maximum(hits, HIT_CAP), counted) * rates


def totals(scores: Array, signs: Array) -> Array:
    """(..., 2): the summed loss of each batch, and its number of examples."""
    xp = namespace_of(scores)
    losses = xp.sum(score_losses(scores, signs), axis=(-2, -1))
    return xp.stack([losses, xp.sum(signs[..., 0], axis=-1)], axis=-1)


def run_steps(
    weights: Weights, batches: Batch, rates: Array, decay: Array, rows: ModuleType = portable_rows
) -> tuple[Weights, Array]:
    """Take a step on each of S stacked batches. Returns the weights and the (S, 2) `totals`.

    `rows` supplies the row primitives. The tables are updated in place, except on JAX.
    """
    xp = namespace_of(weights.input)
    terms = terms_of(batches, weights.input.dtype)
    target, real = batches.target[..., None], terms.signs[..., :1]

    def row_rates(ids: Array, counted: Array) -> Array:
        hits = rows.count_hits(ids, counted, weights.input.shape[0])
        return _damped(hits, counted, rates[:, None, None])

    input_rates = row_rates(
        xp.concat([target, terms.contexts], axis=-1), xp.concat([real, terms.present], axis=-1)
    )
    output_rates = row_rates(terms.words, xp.abs(terms.signs))
    shrink = Weights(-decay * input_rates[..., :1], -decay * output_rates[..., :1])
    context_rates = xp.asarray(input_rates[..., 1:], copy=True)

    def one_step(weights: Weights, *parts: Array) -> tuple[Weights, Array]:
        target, shrink_in, shrink_out, context_rates, output_rates = parts[:5]
        terms = Terms(*parts[5:])
        hidden, scores = forward(weights, terms, rows)
        slopes, gains = score_slopes(scores, terms.signs, output_rates)
        errors = rows.weighted_sum(weights.output, terms.words, slopes)
        own_in, own_out = (rows.take_rows(table, target[:, 0]) for table in weights)
        inputs, outputs, hidden, errors, own_in, own_out = reads_first(
            *weights, hidden, errors, own_in, own_out
        )
        inputs = rows.scatter_add(inputs, terms.contexts, context_rates, errors)
        inputs = rows.scatter_add(inputs, target, shrink_in, own_in)
        outputs = rows.scatter_add(outputs, terms.words, gains, hidden)
        outputs = rows.scatter_add(outputs, target, shrink_out, own_out)
        return Weights(inputs, outputs), scores

    weights, scores = scan(one_step, weights, target, *shrink, context_rates, output_rates, *terms)
    return weights, totals(scores, terms.signs)


def word_vectors(weights: Weights) -> Array:
    """The (V, D) vectors to use, which score better than either table alone."""
    vectors = OUTPUT_SHARE * weights.output
    vectors += weights.input
    return vectors
