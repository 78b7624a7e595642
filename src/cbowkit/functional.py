"""The trainer as pure functions over `Weights` and `Batch`, for use in a program of your own.

Whatever a batch masks out has no effect. Eager calls check its other ids. Under `jax.jit` they
cannot: an example with a bad id is left out, and makes the loss NaN.
"""

from types import ModuleType

from cbowkit import step as spec
from cbowkit.backend import rows
from cbowkit.backend.arrays import Array, device_of, namespace_of, on_device_of
from cbowkit.backend.checks import check_range, integer_array, real_number, whole_number
from cbowkit.backend.choice import anchor_for
from cbowkit.backend.memory import require_memory
from cbowkit.backend.protection import writable
from cbowkit.backend.transforms import jit_on_jax
from cbowkit.sampling.groups import groups_of_one
from cbowkit.sampling.stream import Batch
from cbowkit.start import Start
from cbowkit.step import Weights, word_vectors

__all__ = ["Batch", "Weights", "gradient", "init", "loss", "stack", "step", "steps", "word_vectors"]

_beside_weights = on_device_of(lambda weights, *_, **__: weights.input)


def init(
    vocab_size: int, vector_size: int, *, seed: int = 1, backend: str | ModuleType = "auto"
) -> Weights:
    """The float32 weights that `train` starts from.

    >>> init(7, 5, backend="numpy").input.shape
    (7, 5)
    """
    sizes = whole_number("vocab_size", vocab_size), whole_number("vector_size", vector_size)
    start, anchor = Start(*sizes, whole_number("seed", seed, 0)), anchor_for(backend)
    require_memory(anchor, start.need(2)._replace(remedy="make them smaller"))
    return start.weights(anchor)


def _check(weights: Weights, batch: Batch, ndim: int) -> None:
    namespace_of(*weights, *batch)
    lead = batch.target.shape
    if weights.input.ndim != 2 or weights.input.shape != weights.output.shape:
        raise ValueError(f"both tables must be (V, D), got {[table.shape for table in weights]}")
    if (
        len(lead) != ndim
        or not lead == batch.mask.shape == batch.contexts.shape[:-1] == batch.negatives.shape[:-1]
        or batch.context_mask.shape != batch.contexts.shape
    ):
        raise ValueError(
            f"expected {'one batch' if ndim == 1 else 'batches joined by stack()'}, got fields "
            f"of shapes {[field.shape for field in batch]}"
        )
    for ids in (batch.contexts, batch.target, batch.negatives):
        integer_array("the batch", ids)
    check_range("the batch", _used_ids(batch), weights.input.shape[0])


@jit_on_jax()
def _used_ids(batch: Batch) -> Array:
    """(..., B, 2w + 1 + K): the contexts, target and negatives, with 0 for what is masked out."""
    xp, inside = namespace_of(*batch), batch.context_mask & batch.mask[..., None]
    real = xp.any(inside, axis=-1, keepdims=True)
    parts = (inside, batch.contexts), (real, batch.target[..., None]), (real, batch.negatives)
    return xp.concat([xp.where(used, rows.widened(ids), 0) for used, ids in parts], axis=-1)


def _sound(batch: Batch, table: Array) -> tuple[Batch, Array]:
    """`batch` without masked ids or examples with a bad id, and NaN if it had such an example."""
    xp, ids, slots = namespace_of(table), _used_ids(batch), batch.contexts.shape[-1]
    good = xp.all((ids >= 0) & (ids < table.shape[0]), axis=-1)
    ids = xp.where(good[..., None], ids, 0)
    parts = ids[..., :slots], batch.context_mask, ids[..., slots], ids[..., slots + 1 :]
    zero = xp.zeros((), dtype=table.dtype, device=device_of(table))
    return Batch(*parts, batch.mask & good), xp.where(xp.all(good, axis=-1), zero, xp.nan)


@_beside_weights
def loss(weights: Weights, batch: Batch) -> Array:
    """The mean, over the batch's real examples, of -log σ(h·t) - Σ log σ(-h·n).

    h is the mean input row of the context; t and n are the output rows of the target and of each
    negative that differs from it (Mikolov et al., 2013).
    """
    _check(weights, batch, 1)
    return _loss(weights, batch)


@jit_on_jax()
def _loss(weights: Weights, batch: Batch) -> Array:
    batch, alarm = _sound(batch, weights.input)
    terms = spec.terms_of(groups_of_one(batch), weights.input.dtype)
    return _mean(spec.totals(spec.forward(weights, terms)[1], terms.signs)) + alarm


def _mean(totals: Array) -> Array:
    return totals[..., 0] / namespace_of(totals).maximum(totals[..., 1], 1.0)


@_beside_weights
def gradient(weights: Weights, batch: Batch) -> Weights:
    """The gradient of `loss`, as dense tables. It equals `jax.grad(loss)`."""
    _check(weights, batch, 1)
    return _gradient(weights, batch)


@jit_on_jax()
def _gradient(weights: Weights, batch: Batch) -> Weights:
    batch = _sound(batch, weights.input)[0]
    xp, terms = namespace_of(*weights), spec.terms_of(groups_of_one(batch), weights.input.dtype)
    hidden, scores = spec.forward(weights, terms)
    scale = -1 / xp.maximum(xp.sum(terms.signs[..., 0]), 1.0)
    slopes = spec.score_slopes(scores, terms.signs) * scale
    errors = rows.weighted_sum(weights.output, terms.outputs, slopes)
    return Weights(
        rows.scatter_add(xp.zeros_like(weights.input), terms.inputs, terms.shares, errors),
        rows.scatter_add(xp.zeros_like(weights.output), terms.outputs, slopes, hidden),
    )


def stack(batches: list[Batch]) -> Batch:
    """Join batches along a new first axis, for `steps`."""
    xp = namespace_of(batches[0].target)
    return Batch(*(xp.stack(fields) for fields in zip(*batches, strict=True)))


@jit_on_jax(donate=("weights",))
def _steps(weights: Weights, batches: Batch, rates: Array, decay: Array) -> tuple[Weights, Array]:
    xp, single = namespace_of(rates), batches.target.ndim == 1
    batches, alarm = _sound(batches, weights.input)
    if single:
        batches = Batch(*(field[None, ...] for field in batches))
    rates = xp.broadcast_to(rates, batches.target.shape[:1])
    weights, totals = spec.run_steps(weights, groups_of_one(batches), rates, decay)
    return weights, _mean(totals[0, :] if single else totals) + alarm


def _own(weights: Weights) -> Weights:
    return Weights(*map(writable, weights))


def _numbers(table: Array, **values: float | Array) -> list[Array]:
    for name, value in values.items():
        if isinstance(value, int | float):
            real_number(name, value, zero=True)
    xp, device = namespace_of(table), device_of(table)
    return [xp.asarray(value, dtype=table.dtype, device=device) for value in values.values()]


@_beside_weights
def step(
    weights: Weights, batch: Batch, rate: float | Array, weight_decay: float | Array = 0.0
) -> tuple[Weights, Array]:
    """The trainer's update on one batch: the new weights, and the `loss` before it.

    It touches only the batch's rows, and so uses `weights` up: JAX donates their buffers and the
    other backends write into them. A `Model`'s tables are copied first, and so stay as they are.
    `rate` is for each example, as in word2vec; see `cbowkit.step`.

    >>> import cbowkit
    >>> batch = next(cbowkit.batches([0, 1, 2, 3], batch_size=4, backend="numpy"))
    >>> weights, before = step(init(4, 8, backend="numpy"), batch, 0.05)
    >>> bool(loss(weights, batch) < before)
    True
    """
    _check(weights, batch, 1)
    return _steps(
        _own(weights), batch, *_numbers(weights.input, rate=rate, weight_decay=weight_decay)
    )


@_beside_weights
def steps(
    weights: Weights, batches: Batch, rates: float | Array, weight_decay: float | Array = 0.0
) -> tuple[Weights, Array]:
    """`step` on each of S stacked batches, in one `lax.scan` on JAX. Returns (S,) losses.

    `rates` is one number, or one for each batch.
    """
    _check(weights, batches, 2)
    return _steps(
        _own(weights), batches, *_numbers(weights.input, rate=rates, weight_decay=weight_decay)
    )
