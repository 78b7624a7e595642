"""The trainer's batches, for use in other models."""

import functools
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend import Array, anchor_for, current_device, is_on_cpu, jitted, put_beside
from cbowkit.checks import number_between, real_number, whole_number
from cbowkit.draws.negatives import AliasTable
from cbowkit.sampling.plan import (
    MAX_BATCH,
    MAX_NEGATIVE,
    MAX_WINDOW,
    Plan,
    Shape,
    check_batch,
    default_sample,
)
from cbowkit.sampling.stream import Batch, Sampler, Stream, batches_per_call, cut_batches
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key
from cbowkit.text.vocabulary import Vocabulary


@jitted("count", "shape")
def _cut_apart(
    stream: Stream, noise: AliasTable, first: Array, count: int, shape: Shape
) -> list[Batch]:
    stacked = cut_batches(stream, noise, first, count, shape)
    return [Batch(*(field[i, ...] for field in stacked)) for i in range(count)]


class Batches(Iterator[Batch]):
    """The iterator that `batches` returns. Id i stands for `keys[i]`, seen `counts[i]` times."""

    def __init__(self, plan: Plan, anchor: Array, epochs: int, first: int) -> None:
        self.keys: list[Key] = plan.vocabulary.keys
        self.counts: np.ndarray = plan.vocabulary.counts
        self._plan, self._anchor, self._epochs, self._next = plan, anchor, epochs, first
        self._items = _generate(plan, anchor, epochs, first)

    def __next__(self) -> Batch:
        with current_device(self._anchor):
            batch = next(self._items)
        self._next += 1
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy goes on from the same batch."""
        return type(self), (self._plan, self._anchor, self._epochs, self._next)


def _generate(plan: Plan, anchor: Array, epochs: int, skip: int) -> Iterator[Batch]:
    put = functools.partial(put_beside, anchor)
    sampler, each = Sampler(plan, put), batches_per_call(plan.shape, is_on_cpu(anchor))
    for epoch in range(epochs):
        for chunk in plan.chunks(epoch):
            stream, count = sampler.stream(chunk)
            for first in range(skip, count, each):
                at = put(np.array(first, np.int32))
                yield from _cut_apart(stream, sampler.noise, at, each, plan.shape)[: count - first]
            skip = max(skip - count, 0)


def batches(
    corpus: Any,
    *,
    batch_size: int = 1024,
    window: int = 5,
    negative: int = 5,
    ns_exponent: float = 0.75,
    sample: float | None = None,
    min_count: int = 1,
    random_radius: bool = True,
    shuffle: bool = False,
    epochs: int = 1,
    seed: int = 1,
    start: int = 0,
    backend: str | ModuleType = "auto",
) -> Batches:
    """Stream `Batch`es of one shape, from batch number `start`, in bounded memory.

    `corpus` is a `Corpus` or anything that one is made from. The integers of an array or list
    are used as the ids; for text or a `Corpus`, ids index the `keys` of the result, commonest
    first. `sample=0` keeps every token. Negatives are drawn in proportion to count **
    `ns_exponent`. The same seed gives the same integers on every backend.

    >>> stream = batches([[0, 1, 2], [3, 4]], batch_size=8, window=1, sample=0, backend="numpy")
    >>> batch = next(stream)
    >>> batch.target[batch.mask].tolist(), batch.contexts[1].tolist()
    ([0, 1, 2, 3, 4], [0, 2])
    """
    shape = Shape(
        whole_number("batch_size", batch_size, most=MAX_BATCH),
        whole_number("window", window, most=MAX_WINDOW),
        whole_number("negative", negative, least=0, most=MAX_NEGATIVE),
        bool(random_radius),
    )
    check_batch(shape.batch_size, shape.width)
    ns_exponent = number_between("ns_exponent", ns_exponent, -1, 1)
    min_count, epochs = whole_number("min_count", min_count, 0), whole_number("epochs", epochs)
    seed, start = whole_number("seed", seed, 0), whole_number("start", start, 0)
    if sample is not None:
        sample = real_number("sample", sample, zero=True, below=1)
    anchor = anchor_for(backend, corpus)
    encoded = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    vocabulary = Vocabulary.select(encoded, min_count, None)
    if encoded is not corpus and isinstance(vocabulary.keys[0], int):
        vocabulary = vocabulary.with_keys_as_rows()
    sample = default_sample(int(vocabulary.counts.sum())) if sample is None else sample
    plan = Plan(encoded.stored, vocabulary, shape, sample, seed, ns_exponent, shuffle)
    return Batches(plan, anchor, epochs, start)
