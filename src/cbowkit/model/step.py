"""The training step of every model: the specification that every engine follows.

An example is a bag of input rows, scored against a labelled bag of output rows:

    h       = the weighted mean of the input rows                  Embedding
    scores  = h · each output row                                  EmbeddingDot
    loss    = Σ weight × cross-entropy(label, σ(score))            SigmoidWithLoss
    dscores = weight × (σ(score) - label)
    dh      = Σ dscore × output row

A whole batch is scored against the weights as they stood. Then each input row moves by
-rate × its weight × dh, and each output row by -rate × dscore × h. As in word2vec.c, an input row
takes the whole of dh and not its share. Three things are added to the book's update:

- Damping. If a row's hits in the batch add up to more than `Rule.hit_cap`, its rate is multiplied
  by hit_cap / hits. Sorted or repetitive text would otherwise diverge.
- Decay. The first row of each bag, which belongs to the example's own word, shrinks by
  rate × decay × its hits.
- Where |h|² exceeds `NORM_CAP`, the output rows take h × NORM_CAP / |h|² in place of h.

A row's rate is also multiplied by its pace, which slows or freezes what is already well learnt.

Mikolov et al., "Distributed Representations of Words and Phrases and their Compositionality",
2013. The names are those of chapter 4 of Koki Saito's "Deep Learning from Scratch 2".
"""

from typing import NamedTuple

from cbowkit.backend import Array, Backend, Namespace, elementwise
from cbowkit.model.bags import Bag, Examples
from cbowkit.model.weights import Weights

NORM_CAP = 25.0


class Rule(NamedTuple):
    """The numbers of one update, as arrays with no axes."""

    rate: Array
    decay: Array
    hit_cap: Array


def forward(ops: Backend, weights: Weights, examples: Examples) -> tuple[Array, Array]:
    """h of shape (B, D), and the scores of shape (B, M)."""
    h = ops.weighted_sum(weights.input, examples.inputs.ids, examples.shares)
    return h, ops.dot_rows(weights.output, examples.outputs.ids, h)


def backward(
    ops: Backend, weights: Weights, examples: Examples, scores: Array
) -> tuple[Array, Array]:
    """The derivatives of the summed loss: dh of shape (B, D), and dscores of shape (B, M)."""
    dscores = _dscores(scores, examples.labels, examples.outputs.weights)
    return ops.weighted_sum(weights.output, examples.outputs.ids, dscores), dscores


def step(ops: Backend, weights: Weights, examples: Examples, rule: Rule) -> tuple[Weights, Array]:
    """The new weights, and the `totals` before the step. Tables change in place, except on JAX."""
    h, scores = forward(ops, weights, examples)
    dh, dscores = backward(ops, weights, examples, scores)
    new_input = _update(ops, weights.input, examples.inputs, examples.inputs.weights, dh, rule)
    dscores, h = _capped(dscores, ops.squared_lengths(h)), ops.after(new_input, h)
    new_output = _update(ops, weights.output, examples.outputs, dscores, h, rule)
    return Weights(new_input, new_output), totals(ops, examples, scores)


def _update(ops: Backend, table: Array, bag: Bag, amounts: Array, by: Array, rule: Rule) -> Array:
    """Move each of the bag's rows against (B, N) `amounts` times (B, D) `by`."""
    hits = ops.count_hits(bag.ids, bag.hits, table.shape[0])
    rates = _damped(hits, -rule.rate, rule.hit_cap) * bag.paces
    shrink = ops.weighted_sum(table, bag.ids[:, :1], rule.decay * rates[:, :1] * bag.hits[:, :1])
    return ops.scatter_add(table, bag.ids, rates * amounts, by, shrink)


def totals(ops: Backend, examples: Examples, scores: Array) -> Array:
    """(2,): the summed loss, and the number of words predicted."""
    xp, losses = ops.xp, _losses(scores, examples.labels, examples.outputs.weights)
    return xp.stack([xp.sum(losses), xp.sum(examples.predictions)])


@elementwise
def _losses(xp: Namespace, scores: Array, labels: Array, weights: Array) -> Array:
    sizes = xp.abs(scores)  # log(1 + exp(score)) - label × score, in a form that cannot overflow
    return weights * (xp.log1p(xp.exp(-sizes)) + 0.5 * sizes + (0.5 - labels) * scores)


@elementwise
def _dscores(xp: Namespace, scores: Array, labels: Array, weights: Array) -> Array:
    sigmoid = 0.5 + 0.5 * xp.tanh(0.5 * scores)
    return weights * (sigmoid - labels)


@elementwise
def _damped(xp: Namespace, hits: Array, rate: Array, cap: Array) -> Array:
    return rate * cap / xp.maximum(hits, cap)


@elementwise
def _capped(xp: Namespace, dscores: Array, squares: Array) -> Array:
    return dscores * NORM_CAP / xp.maximum(squares, NORM_CAP)
