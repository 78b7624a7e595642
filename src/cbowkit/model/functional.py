"""The step's public form: it checks its arguments, and takes a `Batch` in place of bags.

Whatever a batch masks out has no effect. Eager calls check its other ids. Under `jax.jit` they
cannot: an example with a bad id is left out, and makes the loss NaN.
"""

from numbers import Real
from types import ModuleType

from cbowkit.backend import (
    Array,
    anchor_for,
    as_array,
    backend_of,
    device_of,
    is_traced,
    jitted,
    namespace_of,
    on_device_of,
    put_beside,
)
from cbowkit.checks import (
    check_range,
    flag,
    integer_array,
    real_number,
    require_memory,
    whole_number,
)
from cbowkit.model import bags
from cbowkit.model import step as spec
from cbowkit.model.weights import FirstWeights, Known, Weights
from cbowkit.sampling.stream import Batch

_beside_weights = on_device_of(lambda weights, *_, **__: getattr(weights, "input", None))


def init(
    vocab_size: int,
    vector_size: int,
    *,
    seed: int = 1,
    backend: str | ModuleType = "auto",
    both: bool = False,
) -> Weights:
    """The float32 weights that `train` starts from.

    Args:
        vocab_size: V, the number of words.
        vector_size: D, the number of dimensions.
        seed: Fixes the values, which are the same on every backend.
        backend: Where to make the tables; see `get_backend`.
        both: Whether to make twice the output rows, for negatives and a tree together.

    Returns:
        A (V, D) input table that is uniform within ±0.1, and an output table of zeros.

    Raises:
        MemoryError: The tables would not fit.

    >>> init(7, 5, backend="numpy").input.shape
    (7, 5)
    """
    sizes = whole_number("vocab_size", vocab_size), whole_number("vector_size", vector_size)
    sections = [Known()] * (2 + flag("both", both))
    first, anchor = (
        FirstWeights(*sizes, whole_number("seed", seed, 0), sections),
        anchor_for(backend),
    )
    require_memory(anchor, first.need(len(sections))._replace(remedy="make them smaller"))
    return first.on(anchor)


@_beside_weights
def loss(weights: Weights, batch: Batch, *, skipgram: bool = False, paths: Array = None) -> Array:
    """The mean loss for each word that the batch predicts (Mikolov et al., 2013).

    For CBOW it is -log σ(h·t) - Σ log σ(-h·n). h is the mean input row of the context, and t and n
    are the output rows of the target and of each negative that differs from it.

    Args:
        weights: The (V, D) tables.
        batch: One `Batch`, of the same backend.
        skipgram: If true, h is the target's input row, t is each context word in turn, and each
            negative counts half.
        paths: The result of `huffman_paths`, to add the loss of hierarchical softmax. For that
            loss alone, pass batches that have no negatives.

    Returns:
        An array with no axes, which `jax.grad` and PyTorch's autograd can differentiate. It is 0
        for an empty batch, and float32 for tables of half precision.

    Raises:
        ValueError: The shapes do not fit together, or an id in use is not a row of the tables.
        TypeError: The arrays are of different backends, the tables are not floating point, or the
            ids are not integers.
    """
    return _loss(weights, batch, *_checked(weights, batch, 1, skipgram, paths))


@jitted("skipgram")
def _loss(weights: Weights, batch: Batch, skipgram: bool, paths: Array) -> Array:
    ops, (examples, alarm) = backend_of(weights.input), _examples(weights, batch, skipgram, paths)
    return _mean(spec.totals(ops, examples, spec.forward(ops, weights, examples)[1])) + alarm


@_beside_weights
def gradient(
    weights: Weights, batch: Batch, *, skipgram: bool = False, paths: Array = None
) -> Weights:
    """The gradient of `loss`, derived by hand. It equals what automatic differentiation gives.

    Args:
        weights, batch, skipgram, paths: As for `loss`.

    Returns:
        Dense tables with the shapes and types of `weights`.

    Raises:
        ValueError, TypeError: As for `loss`.
    """
    return _gradient(weights, batch, *_checked(weights, batch, 1, skipgram, paths))


@jitted("skipgram")
def _gradient(weights: Weights, batch: Batch, skipgram: bool, paths: Array) -> Weights:
    ops, examples = backend_of(weights.input), _examples(weights, batch, skipgram, paths)[0]
    h, scores = spec.forward(ops, weights, examples)
    dh, dscores = spec.backward(ops, weights, examples, scores)
    count = ops.xp.maximum(ops.xp.sum(examples.predictions), 1.0)
    inputs, outputs = map(ops.xp.zeros_like, weights)
    return Weights(
        ops.scatter_add(inputs, examples.inputs.ids, examples.shares / count, dh),
        ops.scatter_add(outputs, examples.outputs.ids, dscores / count, h),
    )


@_beside_weights
def step(
    weights: Weights,
    batch: Batch,
    rate: float | Array,
    weight_decay: float | Array = 0.0,
    *,
    skipgram: bool = False,
    paths: Array = None,
) -> tuple[Weights, Array]:
    """The trainer's update on one batch, which touches only the batch's rows.

    Args:
        weights: The (V, D) tables. Their memory is reused for the result, so do not use them
            again: JAX deletes them, and the other backends write into them. A `Model`'s tables
            are copied first, and so stay as they are.
        batch: One `Batch`, of the same backend.
        rate: The learning rate for each word predicted, as in word2vec.
        weight_decay: A target's rows shrink by `rate` times this.
        skipgram, paths: As for `loss`.

    Returns:
        The new weights, and the `loss` before the update.

    Raises:
        ValueError, TypeError: As for `loss`, or `rate` or `weight_decay` is negative.

    >>> import cbowkit
    >>> batch = next(cbowkit.batches([0, 1, 2, 3], batch_size=4, backend="numpy"))
    >>> weights, before = step(init(4, 8, backend="numpy"), batch, 0.05)
    >>> bool(loss(weights, batch) < before)
    True
    """
    model = _checked(weights, batch, 1, skipgram, paths)
    with backend_of(weights.input).untracked():
        return _step(_own(weights), batch, *_numbers(weights, batch, rate, weight_decay), *model)


@jitted("skipgram", donate=("weights",))
def _step(
    weights: Weights, batch: Batch, rate: Array, decay: Array, skipgram: bool, paths: Array
) -> tuple[Weights, Array]:
    ops, (examples, alarm) = backend_of(weights.input), _examples(weights, batch, skipgram, paths)
    size, slots = batch.contexts.shape
    cap = ops.xp.full_like(decay, bags.hit_cap(size, max(slots // 2, 1), skipgram))
    weights, totals = spec.step(ops, weights, examples, spec.Rule(rate, decay, cap))
    return weights, _mean(totals) + alarm


def stack(batches: list[Batch]) -> Batch:
    """Join batches along a new first axis, for `steps`.

    Args:
        batches: A list of S batches of one shape and backend.

    Returns:
        A `Batch` whose fields have a first axis of length S.

    Raises:
        ValueError: The list is empty, or the batches differ in shape.
    """
    if not batches:
        raise ValueError("stack needs at least one batch, and the list is empty")
    shapes = {tuple(tuple(field.shape) for field in batch) for batch in batches}
    if len(shapes) > 1:
        raise ValueError(f"stack needs batches of one shape, got fields of {sorted(shapes)}")
    xp = namespace_of(*(batch.target for batch in batches))
    return Batch(*(xp.stack(fields) for fields in zip(*batches, strict=True)))


@_beside_weights
def steps(
    weights: Weights,
    batches: Batch,
    rates: float | Array,
    weight_decay: float | Array = 0.0,
    *,
    skipgram: bool = False,
    paths: Array = None,
) -> tuple[Weights, Array]:
    """`step` on each of S stacked batches, in one `lax.scan` on JAX.

    Args:
        weights: The (V, D) tables, whose memory is reused as in `step`.
        batches: S batches, joined by `stack`.
        rates: One learning rate, or (S,): one for each batch.
        weight_decay, skipgram, paths: As for `step`.

    Returns:
        The new weights, and the (S,) losses before each update.

    Raises:
        ValueError, TypeError: As for `step`.
    """
    model = _checked(weights, batches, 2, skipgram, paths)
    with backend_of(weights.input).untracked():
        return _steps(
            _own(weights), batches, *_numbers(weights, batches, rates, weight_decay), *model
        )


@jitted("skipgram", donate=("weights",))
def _steps(
    weights: Weights, batches: Batch, rates: Array, decay: Array, skipgram: bool, paths: Array
) -> tuple[Weights, Array]:
    def one(weights: Weights, rate: Array, *fields: Array) -> tuple[Weights, Array]:
        return _step(weights, Batch(*fields), rate, decay, skipgram, paths)

    ops = backend_of(rates)
    return ops.scan(one, weights, ops.xp.broadcast_to(rates, batches.target.shape[:1]), *batches)


def _checked(
    weights: Weights, batch: Batch, ndim: int, skipgram: bool, paths: Array
) -> tuple[bool, Array]:
    """Refuse what does not fit together. Returns `skipgram`, and `paths` beside the weights."""
    for name, value, kind in (("weights", weights, Weights), ("the batch", batch, Batch)):
        if not all(hasattr(value, field) for field in kind._fields):
            raise TypeError(
                f"{name} must be a {kind.__name__}, got {type(value).__name__}; "
                f"make one with {kind.__name__}({', '.join(kind._fields)})"
            )
    xp, ops = namespace_of(*map(as_array, weights), *batch), backend_of(weights.input)
    for table in weights:
        if not xp.isdtype(ops.summable_type(table), "real floating"):
            raise TypeError(f"the tables must be floating point, got {table.dtype}")
    lead, shape = batch.target.shape, weights.input.shape
    if (
        len(lead) != ndim
        or not lead == batch.mask.shape == batch.contexts.shape[:-1] == batch.negatives.shape[:-1]
        or batch.context_mask.shape != batch.contexts.shape
    ):
        raise ValueError(
            f"expected {'one batch' if ndim == 1 else 'batches joined by stack()'}, got fields "
            f"of shapes {[tuple(field.shape) for field in batch]}"
        )
    both = paths is not None and batch.negatives.shape[-1] > 0
    if len(shape) != 2 or weights.output.shape != (shape[0] * (1 + both), shape[1]):
        rule = (
            "paths and negatives together need the tables of init(..., both=True), and paths alone "
            "need batches(..., negative=0)"
            if both
            else "both tables must be (V, D), unless there are paths and negatives"
        )
        raise ValueError(f"{rule}; got tables of shapes {[tuple(t.shape) for t in weights]}")
    for ids in (batch.contexts, batch.target, batch.negatives):
        integer_array("the batch", ids)
    for mask in (batch.mask, batch.context_mask):
        if mask.dtype != xp.bool:
            raise TypeError(f"the masks of the batch must be bool, got {mask.dtype}")
    check_range("the batch", _used_ids(batch), shape[0])
    if is_traced(skipgram):
        raise TypeError("skipgram must be True or False; under jax.jit, name it in static_argnames")
    return flag("skipgram", skipgram), None if paths is None else _checked_paths(paths, weights)


def _checked_paths(paths: Array, weights: Weights) -> Array:
    paths, size = put_beside(weights.input, integer_array("paths", paths)), weights.input.shape[0]
    if paths.ndim != 2 or paths.shape[0] != size or not paths.shape[1]:
        raise ValueError(f"paths must be huffman_paths of {size:,} counts, got shape {paths.shape}")
    paths = backend_of(paths).widened(paths)
    check_range("paths", namespace_of(paths).max(paths)[None] + 1, 2 * size)
    return paths


@jitted()
def _used_ids(batch: Batch) -> Array:
    """(..., B, 2w + 1 + K): the contexts, target and negatives, with 0 for what is masked out."""
    ops, inside = backend_of(batch.mask), batch.context_mask & batch.mask[..., None]
    real = ops.xp.any(inside, axis=-1, keepdims=True)
    parts = (inside, batch.contexts), (real, batch.target[..., None]), (real, batch.negatives)
    return ops.xp.concat([ops.xp.where(used, ops.widened(ids), 0) for used, ids in parts], axis=-1)


def _examples(
    weights: Weights, batch: Batch, skipgram: bool, paths: Array
) -> tuple[bags.Examples, Array]:
    """The bags without any example that has a bad id; and NaN if there was one, or else 0."""
    table, ids, slots = weights.input, _used_ids(batch), batch.contexts.shape[1]
    xp = namespace_of(table)
    good = xp.all((ids >= 0) & (ids < table.shape[0]), axis=1)
    ids = xp.where(good[:, None], ids, 0)
    parts = ids[:, :slots], batch.context_mask, ids[:, slots], ids[:, slots:][:, 1:]
    examples = bags.fill(Batch(*parts, batch.mask & good), weights.output, skipgram, paths)
    zero = xp.zeros((), dtype=examples.labels.dtype, device=device_of(table))
    return examples, xp.where(xp.all(good), zero, xp.nan)


def _mean(totals: Array) -> Array:
    return totals[0] / namespace_of(totals).maximum(totals[1], 1.0)


def _own(weights: Weights) -> Weights:
    return Weights(*map(backend_of(weights.input).writable, weights))


def _numbers(
    weights: Weights, batch: Batch, rate: float | Array, weight_decay: float | Array
) -> tuple[Array, Array]:
    ops = backend_of(weights.input)
    kind = {"dtype": ops.summable_type(weights.input), "device": ops.device(weights.input)}

    def checked(name: str, value: float | Array, each: tuple[int, ...]) -> Array:
        if isinstance(value, Real | str | None):
            value = real_number(name, value, zero=True)
        array = ops.xp.asarray(value, **kind)
        if tuple(array.shape) not in ((), each):
            other = f", or one for each of the {each[0]} batches" if each else ""
            raise ValueError(f"{name} must be one number{other}; got shape {tuple(array.shape)}")
        return array

    stacked = tuple(batch.target.shape[:-1])
    return checked("rate", rate, stacked), checked("weight_decay", weight_decay, ())
