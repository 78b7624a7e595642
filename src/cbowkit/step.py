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
from cbowkit.sampling.groups import Groups, by_run, by_set
from cbowkit.sampling.hashing import random_bits

NORM_CAP = 25.0
OUTPUT_SHARE = 0.75
SPREAD = 0.1


class Weights(NamedTuple):
    input: Array  # (V, D): a word as context
    output: Array  # (V, D): a word as target


class Terms(NamedTuple):
    """`Groups` as ids and coefficients, none of which depends on the weights."""

    inputs: Array  # (..., tiles, runs, P)
    present: Array  # (..., tiles, runs, R, P): 1 for each of an example's context words
    shares: Array  # `present` over their number
    outputs: Array  # (..., tiles, sets, M + K)
    signs: Array  # (..., tiles, sets, M, M + K): 1 for its target, -1 for a negative that counts


@jit_on_jax()
def starting_rows(rows: Array, columns: Array, key: Array) -> Array:
    """Part of the starting input table: uniform in ±`SPREAD`. The output table starts at zero."""
    xp = namespace_of(rows)
    cells = random_bits(rows, key)[:, None] + xp.astype(columns, xp.uint32)
    return (xp.astype(random_bits(cells, key) >> 8, xp.float32) - 2**23) * (SPREAD / 2**23)


def hit_cap(batch_size: int) -> float:
    return max(8.0, math.sqrt(batch_size / 64))


def terms_of(groups: Groups, dtype: object) -> Terms:
    xp, outputs = namespace_of(groups.inputs), groups.outputs[..., None, :]
    present = xp.astype(groups.context, dtype)
    size = xp.sum(present, axis=-1, keepdims=True)
    real = by_set(xp.astype(size > 0, dtype), groups.outputs.shape[-2])
    users = real.shape[-2]
    against = xp.astype(outputs[..., users:] != groups.outputs[..., :users, None], dtype)
    signs = xp.concat([_diagonal(real), -real * against], axis=-1)
    return Terms(groups.inputs, present, present / xp.maximum(size, 1.0), groups.outputs, signs)


def _diagonal(values: Array) -> Array:
    """(..., M, 1) to (..., M, M)."""
    xp, size = namespace_of(values), values.shape[-2]
    return (
        values if size == 1 else values * xp.eye(size, dtype=values.dtype, device=device_of(values))
    )


def _by_row(values: Array) -> Array:
    """(..., M, C) summed over a group's examples."""
    return values[..., 0, :] if values.shape[-2] == 1 else namespace_of(values).sum(values, axis=-2)


def forward(
    weights: Weights, terms: Terms, rows: ModuleType = portable_rows
) -> tuple[Array, Array]:
    """The mean context rows, (tiles, sets, M, D), and the scores, shaped like the signs."""
    hidden = rows.weighted_sum(weights.input, terms.inputs, terms.shares)
    hidden = by_set(hidden, terms.outputs.shape[-2])
    return hidden, rows.dot_rows(weights.output, terms.outputs, hidden)


@elementwise
def score_losses(xp: Namespace, scores: Array, signs: Array) -> Array:
    margins = signs * scores
    sizes = xp.abs(margins)
    return (xp.log1p(xp.exp(-sizes)) + 0.5 * (sizes - margins)) * xp.abs(signs)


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
    xp, batch = namespace_of(scores), (-4, -3, -2, -1)
    losses = xp.sum(score_losses(scores, signs), axis=batch)
    return xp.stack([losses, xp.sum(signs[..., : signs.shape[-2]], axis=batch)], axis=-1)


def run_steps(
    weights: Weights, groups: Groups, rates: Array, decay: Array, rows: ModuleType = portable_rows
) -> tuple[Weights, Array]:
    """Take a step on each of S stacked batches. Returns the weights and the (S, 2) `totals`.

    `rows` supplies the row primitives. The tables are updated in place, except on JAX.
    """
    xp, terms = namespace_of(weights.input), terms_of(groups, weights.input.dtype)
    (tiles, runs, run), users = terms.present.shape[1:4], terms.signs.shape[-2]
    cap = xp.full_like(rates[0], hit_cap(tiles * runs * run))

    def row_rates(ids: Array, counted: Array) -> Array:
        hits = rows.count_hits(ids, counted, weights.input.shape[0])
        return _damped(hits, counted, cap, rates[:, None, None, None])

    # Decay is a hit on the input row of a real example's target.
    real_by_set = _by_row(terms.signs[..., :users])
    real, counted = by_run(real_by_set[..., None], runs)[..., 0], _by_row(terms.present)
    counted = xp.concat([counted[..., :run] + real, counted[..., run:]], axis=-1)
    input_rates = row_rates(terms.inputs, counted)
    output_rates = row_rates(terms.outputs, _by_row(xp.abs(terms.signs)))
    fades = -decay * real * input_rates[..., :run], -decay * output_rates[..., :users]
    input_rates = terms.present * input_rates[..., None, :]

    def faded(table: Array, ids: Array, fade: Array) -> Array:
        targets = ids[..., : fade.shape[-1], None]
        return rows.weighted_sum(table, targets, fade[..., None, None])[..., 0, :]

    def one_step(weights: Weights, *parts: Array) -> tuple[Weights, Array]:
        (input_rates, output_rates, fade_in, fade_out), terms = parts[:4], Terms(*parts[4:])
        hidden, scores = forward(weights, terms, rows)
        slopes = score_slopes(scores, terms.signs)
        gains = _gains(slopes, output_rates[..., None, :], rows.squared_lengths(hidden))
        errors = by_run(rows.weighted_sum(weights.output, terms.outputs, slopes), runs)
        extra = faded(weights.input, terms.inputs, fade_in)
        new_input = rows.scatter_add(weights.input, terms.inputs, input_rates, errors, extra)
        extra = after(new_input, faded(weights.output, terms.outputs, fade_out))
        new_output = rows.scatter_add(weights.output, terms.outputs, gains, hidden, extra)
        return Weights(new_input, new_output), scores

    weights, scores = scan(one_step, weights, input_rates, output_rates, *fades, *terms)
    return weights, totals(scores, terms.signs)


@jit_on_jax()
def word_vectors(weights: Weights) -> Array:
    """The (V, D) vectors to use, which score better than either table alone."""
    vectors = OUTPUT_SHARE * weights.output
    vectors += weights.input
    return vectors
