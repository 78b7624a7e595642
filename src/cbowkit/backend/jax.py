"""JAX, whose arrays never change, and whose functions are best compiled whole."""

import sys
from typing import Any

import jax
import jax.extend.core
import numpy as np

from cbowkit.backend.jax_modes import in_any_mode, varying_like
from cbowkit.backend.numpy import NUMPY
from cbowkit.backend.protocol import Array, Backend, Function

_LARGE = 2**24  # bytes


class JaxBackend(Backend):
    engine = "jit"
    in_place = False
    can_freeze = True

    def __init__(self) -> None:
        super().__init__(jax.numpy)
        self._not_staging: object = None
        self._compiled_one_hot = jax.jit(in_any_mode(super().one_hot), static_argnums=(1, 2))

    def device(self, x: Array) -> Any:
        return None  # a new array follows its operands, whether traced or sharded

    def is_on_cpu(self, x: Array) -> bool:
        return all(device.platform == "cpu" for device in x.devices())

    def capacity(self, x: Array) -> int:
        if self.is_on_cpu(x):
            return super().capacity(x)
        stats = x.addressable_shards[0].device.memory_stats()
        return int(stats["bytes_limit"] - stats["bytes_in_use"]) if stats else sys.maxsize

    def put(self, x: Array, values: Array) -> Array:
        if self._has_one_device(x) and (
            not isinstance(values, jax.Array) or self._has_one_device(values)
        ):
            return jax.device_put(values, *x.devices())
        return self.xp.asarray(values)

    def _has_one_device(self, x: Array) -> bool:
        return not self.is_traced(x) and len(x.devices()) == 1

    def to_numpy(self, x: Array) -> np.ndarray:
        return np.asarray(x)

    def unsplit(self, x: Array) -> Array:
        if not any(jax.typeof(x).sharding.spec):
            return x
        return jax.device_put(x, x.sharding.update(spec=jax.sharding.PartitionSpec()))

    def viewed(self, x: Array) -> Array:
        return np.asarray(x) if self._has_one_device(x) and self.is_on_cpu(x) else x

    def overwritten(self, x: Array, values: Array | float) -> Array:
        return values if isinstance(values, jax.Array) else self.xp.full_like(x, values)

    def is_traced(self, x: Array) -> bool:
        return isinstance(x, jax.core.Tracer)

    def is_staging(self) -> bool:
        """True under `jit` and `scan`, but not under `grad`."""
        # Finding out takes an operation on a device, so the last state that was not is remembered.
        state = jax.extend.core.get_opaque_trace_state()
        if self._not_staging is not None and state == self._not_staging:
            return False
        if self.is_traced(jax.lax.add(0, 0)):
            return True
        self._not_staging = state
        return False

    def compiled(self, function: Function, static: tuple[str, ...], donate: tuple[str, ...]) -> Any:
        return jax.jit(in_any_mode(function), static_argnames=static, donate_argnames=donate)

    def scan(self, body: Function, carry: Any, *stacks: Array) -> tuple[Any, Array]:
        carry = varying_like(carry, (carry, stacks))
        return jax.lax.scan(lambda state, rows: body(state, *rows), carry, stacks)

    def after(self, table: Array, values: Array) -> Array:
        # XLA updates an array in place only if the update depends on every read of it. Otherwise
        # it copies the whole array, twice.
        return values + 0 * table[0, :]

    def block_size(self, x: Array, on_cpu: int, on_gpu: int) -> int:
        return sys.maxsize  # XLA fuses the temporaries away

    def matmul(self, a: Array, b: Array) -> Array:
        # On a GPU JAX would use TF32. A precision that the user has set stands.
        chosen = jax.default_matmul_precision.value
        return self.xp.matmul(a, b, precision=None if chosen else "highest")

    def squared_lengths(self, vectors: Array) -> Array:
        # Spare axes would slow XLA on a CPU tenfold.
        flat = vectors.reshape(-1, vectors.shape[-1])
        return (flat**2).sum(axis=1).reshape(*vectors.shape[:-1], 1)

    def _neighbours(self, sequence: Array, window: int, shape: tuple[int, ...]) -> Array:
        # XLA fuses this gather into one pass, and a stack into a slower one.
        slots = self.xp.arange(2 * window, dtype=np.int32)
        items = self.xp.arange(shape[-2], dtype=np.int32)[:, None] + slots + (slots >= window)
        return sequence.at[..., items].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def true_positions(self, mask: Array) -> Array:
        return self.xp.nonzero(mask, size=mask.shape[0], fill_value=-1)[0].astype(np.int32)

    def one_hot(self, ids: Array, width: int, dtype: Any) -> Array:
        host = self.viewed(ids) if ids.size * width * np.dtype(dtype).itemsize >= _LARGE else ids
        if host is ids or self.is_staging() or not 0 <= host.min() <= host.max() < width:
            return self._compiled_one_hot(ids, width, dtype)
        # The system hands NumPy its zeros faster than XLA writes them, and JAX adopts them.
        dense = NUMPY.one_hot(host, width, dtype)
        return jax.device_put(dense, ids.device if ids.committed else None)

    def _take_rows(self, table: Array, ids: Array, fill: float | None) -> Array:
        return table.at[ids].get(mode="fill", fill_value=fill, wrap_negative_indices=False)

    def _add_rows(self, table: Array, ids: Array, values: Array) -> Array:
        return table.at[ids].add(values, mode="drop", wrap_negative_indices=False)

    def _only(self, ids: Array, used: Array) -> Array:
        return self.xp.where(used, ids, -1)  # or the padding would all contend for row 0


JAX = JaxBackend()
