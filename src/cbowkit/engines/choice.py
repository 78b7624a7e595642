"""Choosing the engine for a backend."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from cbowkit.backend import Array, anchor_for, backend_of, is_on_cpu
from cbowkit.checks import thread_count
from cbowkit.engines.engine import Engine, Job
from cbowkit.engines.plain import PlainEngine
from cbowkit.model.weights import FirstWeights

_TOY = 0.6  # seconds; Numba takes longer than this even to load a kernel that is compiled


def _is_toy(job: Job, first: FirstWeights, epochs: int) -> bool:
    """Whether NumPy would soon be done, by its usual costs for an epoch, a batch and a float.

    Only the job counts, and not what is compiled or cached, so a call always gives the same bits.
    """
    if first.vocab_size > len(job.plan.ids):  # one of the many small updates of a large model
        return False
    batches = job.plan.shape.batches_for(len(job.plan.ids))
    floats = batches * job.plan.shape.batch_size * job.width * first.vector_size
    return epochs * (4e-3 + batches * 3.5e-4 + floats * 2e-9) < _TOY


@dataclass(frozen=True)
class Hardware:
    """Where and how a run computes.

    With the same settings, none of it changes the result beyond rounding. But a GPU has a larger
    default batch, and adds its updates in an order that varies from run to run.
    """

    anchor: Array  # an empty array of the backend and device that the results will have
    choice: str  # of engine
    workers: int
    devices: list[Any] | None

    @classmethod
    def choose(
        cls,
        source: object,
        backend: str | ModuleType,
        engine: str,
        workers: int | None,
        devices: Any = None,
    ) -> Self:
        if engine not in ("auto", "portable", "compiled"):
            raise ValueError(f"engine must be 'auto', 'portable' or 'compiled', got {engine!r}")
        if devices is None:
            anchor = anchor_for(backend, source)
        elif backend in ("auto", "jax") or getattr(backend, "__name__", "") == "jax.numpy":
            from cbowkit.engines.jit import device_list

            devices, anchor = device_list(devices)
        else:
            raise ValueError(f"devices= needs the jax backend, not {backend!r}")
        return cls(anchor, engine, thread_count(workers), devices)

    @property
    def is_gpu(self) -> bool:
        return not is_on_cpu(self.anchor)

    def engine(
        self, job: Job, first: FirstWeights, epochs: int, on_compile: Callable[[], None]
    ) -> Engine:
        kind = backend_of(self.anchor).engine
        if not (self.choice == "portable" or self.is_gpu or self.devices):
            if self.choice == "auto" and _is_toy(job, first, epochs):
                return PlainEngine(job, first, np.empty(0))
            from cbowkit.engines.cpu.engine import CpuEngine

            return CpuEngine(job, first, self.workers, on_compile)
        if kind == "jit":
            from cbowkit.engines.jit import JitEngine

            return JitEngine(job, first, self.devices or list(self.anchor.devices()))
        if kind == "cuda" and self.choice != "portable":
            from cbowkit.engines.cuda.engine import CudaEngine

            return CudaEngine(job, first, self.anchor)
        return PlainEngine(job, first, self.anchor)
