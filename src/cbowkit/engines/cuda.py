"""The portable step on CuPy, with kernels for its row primitives, replayed as a CUDA graph."""

import numpy as np

from cbowkit.backend import cupy_kernels
from cbowkit.backend.arrays import Array
from cbowkit.backend.cupy_graph import Replay
from cbowkit.engines.portable import PortableEngine, train_batches
from cbowkit.sampling.plan import Chunk


class CudaEngine(PortableEngine):
    _copies = 1
    _replay: Replay | None = None

    def run(self, first: int, rates: np.ndarray) -> Array:
        if self._replay is None:
            self._knobs = self._controls(first, rates)
            self._recorded = self._stream
            arguments = self._weights, self._stream, self._sampler.noise, self._knobs, self._shape
            self._replay = Replay(lambda: train_batches(*arguments, False, cupy_kernels)[1])
        self._knobs[...] = self._controls(first, rates)
        return self._replay()

    def load(self, chunk: Chunk) -> int:
        count = super().load(chunk)
        if self._replay is not None:  # which reads the arrays of the first stream
            for recorded, new in zip(self._recorded, self._stream, strict=True):
                recorded[...] = new
        return count
