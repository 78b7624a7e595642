"""The array engine, recorded once and replayed."""

import numpy as np

from cbowkit.backend import Array
from cbowkit.engines.cuda.graph import Replay
from cbowkit.engines.cuda.kernels import KernelBackend
from cbowkit.engines.plain import PlainEngine
from cbowkit.sampling.plan import Chunk


class CudaEngine(PlainEngine):
    _copies = 1
    _replay: Replay | None = None

    def train(self, first: int, rates: np.ndarray) -> Array:
        if self._replay is None:
            self._ops, self._recorded = KernelBackend(), self._stream
            self._knobs = self._controls(first, rates)
            self._replay = Replay(lambda: self._steps(self._recorded, self._knobs))
        self._knobs[...] = self._controls(first, rates)
        return self._replay()

    def load(self, chunk: Chunk) -> int:
        count = super().load(chunk)
        if self._replay is not None:  # which reads the arrays of the first stream
            for recorded, new in zip(self._recorded, self._stream, strict=True):
                recorded[...] = new
        return count
