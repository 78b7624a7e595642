"""What the training loop asks of an engine."""

from abc import ABC, abstractmethod

import numpy as np

from cbowkit.backend.arrays import Array
from cbowkit.backend.memory import Need
from cbowkit.sampling.plan import Chunk, Plan
from cbowkit.start import Start
from cbowkit.step import Weights

_PER_WORD = 96  # bytes, for the tables of sampling and for saving the keys
_PER_TOKEN = 24  # bytes, for a chunk and the stream made from it
_COMPILER = 2**27  # bytes


def host_needs(plan: Plan, start: Start, tables: float) -> list[Need]:
    """What a run takes on the host up to a saved model, apart from its batches."""
    need = start.need(tables)
    return [
        need._replace(size=need.size + _PER_WORD * start.vocab_size),
        Need(_COMPILER + _PER_TOKEN * plan.capacity, "the trainer's buffers", "free some memory"),
    ]


def batch_need(plan: Plan, size: int) -> Need:
    shape = plan.shape
    return Need(
        size,
        f"a batch of {shape.batch_size:,} targets with window={shape.window} and "
        f"negative={shape.negative}",
        "lower batch_size",
    )


class Engine(ABC):
    batches_per_call: int
    writes_files = True  # false on all processes of a distributed run but one

    @abstractmethod
    def load(self, chunk: Chunk) -> int:
        """Subsample a chunk, and return its number of batches."""

    @abstractmethod
    def run(self, first: int, rates: np.ndarray) -> Array:
        """Train on batches `first` onwards. Returns `step.totals`, perhaps with rows of zeros."""

    @abstractmethod
    def weights(self) -> Weights:
        """The weights, in arrays that may change or go with the next `run`."""

    def anyone(self, wish: bool) -> bool:
        """Whether `wish` is true on any process of the run."""
        return wish
