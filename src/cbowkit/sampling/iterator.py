"""Going through the batches of several epochs, or through one shard of them, from any position.

The batches of all epochs are numbered from 0. Shard i of n has those numbered i, i + n and so on.
"""

import bisect
import functools
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cbowkit.backend import Array, current_device, is_on_cpu, jitted, put_beside
from cbowkit.checks import whole_number
from cbowkit.draws.negatives import AliasTable
from cbowkit.sampling.plan import Chunk, Plan, Shape
from cbowkit.sampling.stream import Batch, Sampler, Stream, batches_per_call, cut_batches
from cbowkit.text.spelling import Key


class Shard(NamedTuple):
    number: int
    of: int


class Batches(Iterator[Batch]):
    """The iterator that `batches` returns. Id i stands for `keys[i]`, seen `counts[i]` times."""

    def __init__(self, plan: Plan, anchor: Array, epochs: int, shard: Shard, start: int) -> None:
        self.keys: list[Key] = plan.vocabulary.keys
        self.counts: np.ndarray = plan.vocabulary.counts
        self._plan, self._anchor, self._shard = plan, anchor, shard
        self._chunks = epochs * len(plan.lengths)
        self._firsts = [0]  # each chunk's first batch, as far as the chunks have been counted
        self._loaded: tuple[int, Stream] | None = None
        self.position = start

    @property
    def position(self) -> int:
        """The number of the next batch within this shard. Assign to it to go to another."""
        return self._position

    @position.setter
    def position(self, position: int) -> None:
        self._position = whole_number("position", position, least=0)
        self._ready: deque[Batch] = deque()

    def __len__(self) -> int:
        """The batches of all epochs in this shard, whatever the position."""
        with current_device(self._anchor):
            while len(self._firsts) <= self._chunks:
                self._count_next_chunk(load=False)
        return -(-self._firsts[-1] // self._shard.of)

    def __next__(self) -> Batch:
        if not self._ready:
            with current_device(self._anchor):
                self._ready.extend(self._cut())
        batch = self._ready.popleft()
        self._position += 1
        return batch

    def __repr__(self) -> str:
        return f"Batches(shard={tuple(self._shard)}, position={self._position})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from the same batch, and leaves behind all that it can make again."""
        state = {name: value for name, value in vars(self).items() if name != "_sampler"}
        return state | {"_loaded": None, "_ready": deque(), "_firsts": self._firsts[:]}

    @functools.cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._plan, functools.partial(put_beside, self._anchor))

    def _cut(self) -> list[Batch]:
        """One or more batches from the position on."""
        shape, number = self._plan.shape, self._position * self._shard.of + self._shard.number
        while number >= self._firsts[-1] and len(self._firsts) <= self._chunks:
            self._count_next_chunk(load=number < self._firsts[-1] + self._most)
        if number >= self._firsts[-1]:
            self._loaded = None
            if self._position >= len(self):
                raise StopIteration
            return [self._empty_batch()]
        turn = bisect.bisect_right(self._firsts, number) - 1
        # Both are the same at every call, so that one program is compiled.
        stride = min(self._shard.of, self._most)
        count = min(batches_per_call(shape, is_on_cpu(self._anchor)), -(-self._most // stride))
        first = put_beside(self._anchor, np.array(number - self._firsts[turn], np.int32))
        cut = _cut_apart(self._stream(turn), self._sampler.noise, first, count, shape, stride)
        return cut[: len(range(number, self._firsts[turn + 1], self._shard.of))]

    @property
    def _most(self) -> int:
        """No chunk has more batches."""
        return self._plan.shape.batches_for(self._plan.capacity)

    def _chunk(self, turn: int) -> Chunk:
        return self._plan.chunk(*divmod(turn, len(self._plan.lengths)))

    def _count_next_chunk(self, *, load: bool) -> None:
        """With `load` its stream is made as well, which costs little more than counting it."""
        turn = len(self._firsts) - 1
        if load:
            self._loaded = None  # to make room
            stream, count = self._sampler.stream(self._chunk(turn))
            self._loaded = turn, stream
        else:
            count = self._sampler.count(self._chunk(turn))
        self._firsts.append(self._firsts[-1] + count)

    def _stream(self, turn: int) -> Stream:
        if self._loaded is None or self._loaded[0] != turn:
            self._loaded = None
            self._loaded = turn, self._sampler.stream(self._chunk(turn))[0]
        return self._loaded[1]

    def _empty_batch(self) -> Batch:
        size, window, negative, _ = self._plan.shape
        widths = (2 * window,), (2 * window,), (), (negative,), ()
        kinds = np.int32, bool, np.int32, np.int32, bool
        fields = (np.zeros((size, *width), kind) for width, kind in zip(widths, kinds, strict=True))
        return Batch(*(put_beside(self._anchor, field) for field in fields))


@jitted("count", "shape", "stride")
def _cut_apart(
    stream: Stream, noise: AliasTable, first: Array, count: int, shape: Shape, stride: int
) -> list[Batch]:
    stacked = cut_batches(stream, noise, first, count, shape, stride)
    return [Batch(*(field[i, ...] for field in stacked)) for i in range(count)]
