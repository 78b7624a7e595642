"""The trainer's batches, for use in other models."""

import functools
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend.arrays import Array, current_device, is_on_cpu, place_beside
from cbowkit.backend.checks import real_number, whole_number
from cbowkit.backend.choice import anchor_for
from cbowkit.backend.transforms import jit_on_jax
from cbowkit.sampling.negatives import AliasTable
from cbowkit.sampling.plan import Plan, Shape, default_sample
from cbowkit.sampling.stream import Batch, Sampler, Stream, batches_of, batches_per_call, cut_tiles
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key
from cbowkit.text.vocabulary import Vocabulary


@jit_on_jax("count", "shape")
def _cut_apart(
    stream: Stream, noise: AliasTable, first: Array, count: int, shape: Shape
) -> list[Batch]:
    stacked = batches_of(cut_tiles(stream, noise, first, count, shape))
    return [Batch(*(field[i, ...] for field in stacked)) for i in range(count)]


class Batches(Iterator[Batch]):
    """The iterator that `batches` returns. Id i stands for `keys[i]`, seen `counts[i]` times."""

    def __init__(self, plan: Plan, anchor: Array, epochs: int, start: int) -> None:
        self.keys: list[Key] = plan.vocabulary.keys
        self.counts: np.ndarray = plan.vocabulary.counts
        self._plan, self._anchor, self._epochs, self._next = plan, anchor, epochs, start
        self._items = _generate(plan, anchor, epochs, start)

    def __next__(self) -> Batch:
        with current_device(self._anchor):
            batch = next(self._items)
        self._next += 1
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy goes on from the same batch."""
        return type(self), (self._plan, self._anchor, self._epochs, self._next)


def _generate(plan: Plan, anchor: Array, epochs: int, skip: int) -> Iterator[Batch]:
    place = functools.partial(place_beside, anchor)
    sampler, each = Sampler(plan, place), batches_per_call(plan.shape, is_on_cpu(anchor))
    for epoch in range(epochs):
        for chunk in plan.chunks(epoch):
            stream, count = sampler.stream(chunk)
            for first in range(skip, count, each):
                at = place(np.array(first, np.int32))
                yield from _cut_apart(stream, sampler.noise, at, each, plan.shape)[: count - first]
            skip = max(skip - count, 0)


def batches(
    corpus: Any,
    *,
    batch_size: int = 1024,
    window: int = 5,
    negative: int = 5,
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
    first. `sample=0` keeps every token. The same seed gives the same integers on every backend.

    >>> stream = batches([[0, 1, 2], [3, 4]], batch_size=8, window=1, sample=0, backend="numpy")
    >>> batch = next(stream)
    >>> batch.target[batch.mask].tolist(), batch.contexts[1].tolist()
    ([0, 1, 2, 3, 4], [0, 2])
    """
    shape = Shape.checked(batch_size, window, negative, random_radius)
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
    return Batches(
        Plan(encoded.stored, vocabulary, shape, sample, seed, shuffle), anchor, epochs, start
    )
