"""CBOW with negative sampling: the specification that every engine follows.

For a target t with context words C and negatives N, h is the mean input row of C, and

    loss = -log σ(h · output[t]) - Σ log σ(-h · output[n]),  over n in N other than t.

A step scores its whole batch against the weights as they stood, and then adds the updates.
As in word2vec.c, each context word gets the whole gradient of h, not its share. Each example
also shrinks both rows of its target by `rate * decay`.

Two limits keep sorted or repetitive text from diverging. A row that the batch hits more than
`hit_cap` times has its updates scaled down to the weight of that many. And where |h|² exceeds
`NORM_CAP`, the output rows take h times `NORM_CAP` / |h|², so a long h cannot lengthen them.

Mikolov et al., "Distributed Representations of Words and Phrases and their Compositionality",
2013.
"""

import math
from types import ModuleType
from typing import NamedTuple

from cbowkit.backend import rows as portable_rows
from cbowkit.backend.arrays import Array, Namespace, device_of, namespace_of
from cbowkit.backend.transforms import after, elementwise, jit_on_jax, scan
from cbowkit.sampling.hashing import random_bits
from cbowkit.sampling.stream import Batch

NORM_CAP = 25.0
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


def hit_cap(batch_size: int) -> float:
    return max(8.0, math.sqrt(batch_size / 64))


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
def score_slopes(xp: Namespace, scores: Array, signs: Array) -> Array:
    """Minus the derivative of the loss by each score."""
    return signs * (0.5 - 0.5 * xp.tanh(0.5 * signs * scores))


@elementwise
def _gains(xp: Namespace, slopes: Array, rates: Array, squares: Array) -> Array:
    return slopes * rates * NORM_CAP / xp.maximum(squares, NORM_CAP)


@elementwise
def _damped(xp: Namespace, hits: Array, counted: Array, cap: Array, rates: Array) -> Array:
    return xp.where(counted > 0, rates * cap / xp.maximum(hits, cap), counted)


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
    xp, device = namespace_of(weights.input), device_of(weights.input)
    terms = terms_of(batches, weights.input.dtype)
    target, real = batches.target[..., None], terms.signs[..., :1]

    cap = xp.full_like(rates[0], hit_cap(target.shape[1]))

    def row_rates(ids: Array, counted: Array) -> Array:
        hits = rows.count_hits(ids, counted, weights.input.shape[0])
        return _damped(hits, counted, cap, rates[:, None, None])

    # In both tables, an example's first row is its target's.
    inputs = xp.concat([target, terms.contexts], axis=-1)
    input_rates = row_rates(inputs, xp.concat([real, terms.present], axis=-1))
    output_rates = row_rates(terms.words, xp.abs(terms.signs))
    fades = -decay * input_rates[..., :1], -decay * output_rates[..., :1]
    input_rates = input_rates * xp.astype(
        xp.arange(inputs.shape[-1], device=device) > 0, rates.dtype
    )
    each = xp.arange(target.shape[1], dtype=xp.int32, device=device)[:, None]

    def one_step(weights: Weights, *parts: Array) -> tuple[Weights, Array]:
        target, inputs, input_rates, output_rates, fade_in, fade_out = parts[:6]
        terms = Terms(*parts[6:])
        hidden, scores = forward(weights, terms, rows)
        slopes = score_slopes(scores, terms.signs)
        gains = _gains(slopes, output_rates, rows.dot_rows(hidden, each, hidden))
        errors = rows.weighted_sum(weights.output, terms.words, slopes)
        faded = rows.weighted_sum(weights.input, target, fade_in)
        new_input = rows.scatter_add(weights.input, inputs, input_rates, errors, faded)
        faded = after(new_input, rows.weighted_sum(weights.output, target, fade_out))
        new_output = rows.scatter_add(weights.output, terms.words, gains, hidden, faded)
        return Weights(new_input, new_output), scores

    weights, scores = scan(
        one_step, weights, target, inputs, input_rates, output_rates, *fades, *terms
    )
    return weights, totals(scores, terms.signs)


def word_vectors(weights: Weights) -> Array:
    """The (V, D) vectors to use, which score better than either table alone."""
    vectors = OUTPUT_SHARE * weights.output
    vectors += weights.input
    return vectors
