"""What the training loop asks of an engine, and what it gives one."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from cbowkit.backend import Array
from cbowkit.checks import Need
from cbowkit.model import bags
from cbowkit.model.weights import FirstWeights, Weights
from cbowkit.sampling.plan import Chunk, Plan

_PER_WORD = 128  # bytes, for the tables of sampling and for saving the keys
_PER_TOKEN = 24  # bytes, for a chunk and the stream made from it
_COMPILER = 2**27  # bytes


class Job(NamedTuple):
    """What to visit, and the model that learns from it."""

    plan: Plan
    skipgram: bool
    paths: np.ndarray | None  # the Huffman tree, for hierarchical softmax
    decay: float
    paces: np.ndarray  # (sections, V) float32: a factor on the rate of each row

    @property
    def depth(self) -> int:
        return 0 if self.paths is None else int(self.paths.shape[1])

    @property
    def width(self) -> int:
        shape = self.plan.shape
        return bags.width(shape.window, shape.negative, self.skipgram, self.depth)

    @property
    def hit_cap(self) -> float:
        return bags.hit_cap(self.plan.shape.batch_size, self.plan.shape.window, self.skipgram)

    def host_needs(self, first: FirstWeights, sections: float) -> list[Need]:
        """What a run takes on the host up to a saved model, apart from its batches."""
        tables = first.need(sections)
        buffers = _COMPILER + _PER_TOKEN * self.plan.capacity
        return [
            tables._replace(size=tables.size + _PER_WORD * first.vocab_size),
            Need(buffers, "the trainer's buffers", "free some memory"),
        ]

    def batch_need(self, size: int) -> Need:
        what = f"a batch of {self.plan.shape.batch_size:,} targets, each with {self.width:,} rows,"
        return Need(size, what, "lower batch_size, window or negative")


class Engine(ABC):
    batches_per_call: int
    writes_files = True  # false on all processes of a distributed run but one

    @abstractmethod
    def load(self, chunk: Chunk) -> int:
        """Subsample a chunk, and return its number of batches."""

    def expect(self, chunk: Chunk) -> None:  # noqa: B027
        """Hear which chunk will be loaded next."""

    @abstractmethod
    def train(self, first: int, rates: np.ndarray) -> Array:
        """Step on batches `first` onwards. Returns their `totals`, perhaps with rows of zeros."""

    @abstractmethod
    def weights(self) -> Weights:
        """The weights, in arrays that may change or go with the next call of `train`."""

    def anyone(self, wish: bool) -> bool:
        """Whether `wish` is true on any process of the run."""
        return wish
