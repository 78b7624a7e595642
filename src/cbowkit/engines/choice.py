"""Choosing the engine for a backend."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

from cbowkit.backend.arrays import (
    Array,
    is_cupy,
    is_jax,
    is_on_cpu,
)
from cbowkit.backend.choice import anchor_for
from cbowkit.backend.cores import thread_count
from cbowkit.engines.engine import Engine
from cbowkit.sampling.plan import Plan
from cbowkit.start import Start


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
            from cbowkit.engines.sharded import device_list

            devices, anchor = device_list(devices)
        else:
            raise ValueError(f"devices= needs the jax backend, not {backend!r}")
        return cls(anchor, engine == "portable", thread_count(workers), devices)

    @property
    def is_gpu(self) -> bool:
        return not is_on_cpu(self.anchor)

    def engine(self, plan: Plan, start: Start, decay: float) -> Engine:
        if self.devices is not None or (is_jax(self.anchor) and (self.portable or self.is_gpu)):
            from cbowkit.engines.sharded import JaxEngine

            return JaxEngine(plan, start, decay, self.devices or list(self.anchor.devices()))
        if is_cupy(self.anchor) and not self.portable:
            from cbowkit.engines.cuda import CudaEngine

            return CudaEngine(plan, start, decay, self.anchor)
        if self.portable:
            from cbowkit.engines.portable import PortableEngine

            return PortableEngine(plan, start, decay, self.anchor)
        from cbowkit.engines.cpu.engine import CpuEngine

        return CpuEngine(plan, start, decay, self.workers)
