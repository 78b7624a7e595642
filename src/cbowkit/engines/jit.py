"""The array engine on JAX, with the tables split by columns over one or more devices.

Every device cuts the same batches and holds its columns of every row, so the only traffic is
the sum of the scores, which JAX derives from the sharding.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from cbowkit.backend import Array
from cbowkit.engines.engine import Job
from cbowkit.engines.plain import PlainEngine
from cbowkit.files.archive import checksum
from cbowkit.model.weights import FirstWeights, Weights
from cbowkit.sampling.plan import Chunk

P = ParamSpec("P")
R = TypeVar("R")


def device_list(devices: Any) -> tuple[list[Any], Array]:
    """The devices of a mesh or list, and an empty array on the first that this process has."""
    found = list(np.ravel(devices.devices if isinstance(devices, Mesh) else devices))
    if not all(isinstance(d, jax.Device) for d in found) or len(set(found)) != len(found):
        raise TypeError(f"devices must be a jax Mesh or distinct JAX devices, got {devices!r}")
    local = [d for d in found if d.process_index == jax.process_index()]
    if not local:
        raise ValueError(f"devices holds none of this process's devices: {devices!r}")
    ranks = sorted({d.process_index for d in found})
    if 1 < len(ranks) < jax.process_count():  # each exchange would wait for the others for ever
        raise ValueError(
            f"devices holds those of processes {ranks}, but there are {jax.process_count()} "
            "processes; give devices of every process, or only of this one"
        )
    # Under `jax.set_mesh`, results have to lie on that mesh.
    return found, jax.numpy.empty(0, device=local[0] if jax.sharding.get_mesh().empty else None)


def _outside_any_mesh(method: Callable[P, R]) -> Callable[P, R]:
    """The engine has a mesh of its own, which JAX refuses under the caller's `jax.set_mesh`."""

    @functools.wraps(method)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with jax.set_mesh(None):
            return method(*args, **kwargs)

    return wrapper


class JitEngine(PlainEngine):
    @_outside_any_mesh
    def __init__(self, job: Job, first: FirstWeights, devices: list[Any]) -> None:
        self._mesh, self._shards = Mesh(np.array(devices), "columns"), len(devices)
        self._vector_size = first.vector_size
        self._distributed = len({d.process_index for d in devices}) > 1
        if self._distributed:
            self.writes_files = jax.process_index() == 0
            plan, model = job.plan, (job.skipgram, job.depth, job.decay, first.need(1))
            facts = plan.ids.digest, plan.shape, plan.sample, plan.ns_exponent, plan.seed, model
            digests = multihost_utils.process_allgather(
                np.frombuffer(checksum(repr(facts).encode()).encode(), np.uint8)
            )
            if (digests != digests[0]).any():
                raise ValueError("the processes were given different corpora or settings")
        super().__init__(job, first, device_list(devices)[1])

    @_outside_any_mesh
    def load(self, chunk: Chunk) -> int:
        return super().load(chunk)

    @_outside_any_mesh
    def train(self, first: int, rates: np.ndarray) -> Array:
        return super().train(first, rates)

    def _put(self, values: np.ndarray) -> Array:
        everywhere = NamedSharding(self._mesh, PartitionSpec())
        return jax.make_array_from_callback(values.shape, everywhere, lambda _: values)

    def _first_weights(self, first: FirstWeights) -> Weights:
        # Columns past the vector size, which even out the split, start at zero and stay there.
        width = -(-first.vector_size // self._shards)
        parts = [
            first.on(jax.numpy.empty(0, device=device), i * width, width)
            for i, device in enumerate(self._mesh.devices)
            if device.process_index == jax.process_index()
        ]
        sharding = NamedSharding(self._mesh, PartitionSpec(None, "columns"))

        def joined(tables: tuple[Array, ...]) -> Array:
            shape = tables[0].shape[0], width * self._shards
            return jax.make_array_from_single_device_arrays(shape, sharding, list(tables))

        return Weights(*map(joined, zip(*parts, strict=True)))

    def weights(self) -> Weights:
        mesh, tables = jax.sharding.get_mesh(), self._tables()
        if mesh.empty:
            return tables
        return Weights(*jax.device_put(tables, NamedSharding(mesh, PartitionSpec())))

    @_outside_any_mesh
    def _tables(self) -> Weights:
        tables = self._weights
        if self._distributed:
            tables = multihost_utils.process_allgather(tables, tiled=True)
        return Weights(*(table[:, : self._vector_size] for table in tables))

    @_outside_any_mesh
    def anyone(self, wish: bool) -> bool:
        if self._distributed:
            return bool(multihost_utils.process_allgather(np.array(wish)).any())
        return wish
