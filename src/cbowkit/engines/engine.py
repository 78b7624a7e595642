"""What the training loop asks of an engine."""

from abc import ABC, abstractmethod

import numpy as np

from cbowkit.backend.arrays import Array
from cbowkit.sampling.plan import Chunk
from cbowkit.step import Weights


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
