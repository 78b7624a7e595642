"""The array engine on JAX, with the tables split by columns over one or more devices.

Every device cuts the same batches and holds its columns of every row, so the only traffic is
the sum of the scores, which JAX derives from the sharding.
"""

from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from cbowkit.backend import Array
from cbowkit.engines.engine import Job
from cbowkit.engines.plain import PlainEngine
from cbowkit.files.archive import checksum
from cbowkit.model.weights import FirstWeights, Weights


def device_list(devices: Any) -> tuple[list[Any], Array]:
    """The devices of a mesh or list, and an empty array on the first that this process has."""
    found = list(np.ravel(devices.devices if isinstance(devices, Mesh) else devices))
    if not all(isinstance(d, jax.Device) for d in found) or len(set(found)) != len(found):
        raise TypeError(f"devices must be a jax Mesh or distinct JAX devices, got {devices!r}")
    local = [d for d in found if d.process_index == jax.process_index()]
    if not local:
        raise ValueError(f"devices holds none of this process's devices: {devices!r}")
    return found, jax.numpy.empty(0, device=local[0])


class JitEngine(PlainEngine):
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
        tables = self._weights
        if self._distributed:
            tables = multihost_utils.process_allgather(tables, tiled=True)
        return Weights(*(table[:, : self._vector_size] for table in tables))

    def anyone(self, wish: bool) -> bool:
        if self._distributed:
            return bool(multihost_utils.process_allgather(np.array(wish)).any())
        return wish
