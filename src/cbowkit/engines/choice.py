"""Choosing the engine for a backend."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

from cbowkit.backend import Array, anchor_for, backend_of, is_on_cpu
from cbowkit.checks import thread_count
from cbowkit.engines.engine import Engine, Job
from cbowkit.model.weights import FirstWeights


@dataclass(frozen=True)
class Hardware:
    """Where and how a run computes.

    With the same settings, none of it changes the result beyond rounding. But a GPU has a larger
    default batch, and adds its updates in an order that varies from run to run.
    """

    anchor: Array  # an empty array of the backend and device that the results will have
    portable: bool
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
        if engine not in ("auto", "portable"):
            raise ValueError(f"engine must be 'auto' or 'portable', got {engine!r}")
        if devices is None:
            anchor = anchor_for(backend, source)
        elif backend in ("auto", "jax") or getattr(backend, "__name__", "") == "jax.numpy":
            from cbowkit.engines.jit import device_list

            devices, anchor = device_list(devices)
        else:
            raise ValueError(f"devices= needs the jax backend, not {backend!r}")
        return cls(anchor, engine == "portable", thread_count(workers), devices)

    @property
    def is_gpu(self) -> bool:
        return not is_on_cpu(self.anchor)

    def engine(self, job: Job, first: FirstWeights) -> Engine:
        kind = backend_of(self.anchor).engine
        if not (self.portable or self.is_gpu or self.devices):
            from cbowkit.engines.cpu.engine import CpuEngine

            return CpuEngine(job, first, self.workers)
        if kind == "jit":
            from cbowkit.engines.jit import JitEngine

            return JitEngine(job, first, self.devices or list(self.anchor.devices()))
        if kind == "cuda" and not self.portable:
            from cbowkit.engines.cuda.engine import CudaEngine

            return CudaEngine(job, first, self.anchor)
        from cbowkit.engines.plain import PlainEngine

        return PlainEngine(job, first, self.anchor)
