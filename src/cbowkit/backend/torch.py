"""PyTorch, whose autograd follows every operation that is not `untracked`."""

import sys
from contextlib import AbstractContextManager
from typing import Any

import array_api_compat.torch
import numpy as np
import torch

from cbowkit.backend.protocol import Array, Backend, unsupported

_STORAGE_ONLY = (torch.uint16, torch.uint32, torch.uint64)  # cannot be added, shifted or compared


class TorchBackend(Backend):
    def __init__(self) -> None:
        super().__init__(array_api_compat.torch)

    def accepted(self, x: Array) -> Array:
        if x.layout != torch.strided or x.is_nested:
            raise unsupported("a sparse or nested tensor", "convert it to a dense one")
        return x

    def device(self, x: Array) -> Any:
        return x.device

    def is_on_cpu(self, x: Array) -> bool:
        return bool(x.is_cpu)

    def capacity(self, x: Array) -> int:
        if not x.is_cuda:
            return super().capacity(x) if x.is_cpu else sys.maxsize
        cached = torch.cuda.memory_reserved(x.device) - torch.cuda.memory_allocated(x.device)
        return int(torch.cuda.mem_get_info(x.device)[0] + cached)

    def put(self, x: Array, values: Array) -> Array:
        if isinstance(values, np.ndarray):
            # A tensor cannot be read-only, run backwards or have another byte order.
            native = values.dtype.newbyteorder("=")
            values = torch.from_numpy(np.require(values, native, ["C", "W"]))
        return self.computable(values).to(x.device)

    def to_numpy(self, x: Array) -> np.ndarray:
        x = self.accepted(x)
        return np.asarray((x.float() if x.dtype == torch.bfloat16 else x).numpy(force=True))

    def protected(self, x: Array) -> Array:
        return super().protected(x.detach() if x.requires_grad else x)

    def is_traced(self, x: Array) -> bool:
        return bool(x.is_meta) or torch.func.debug_unwrap(x, recurse=False) is not x

    def is_tracked(self, x: Array) -> bool:
        return bool(x.requires_grad) and torch.is_grad_enabled()

    def untracked(self) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = torch.no_grad()
        return context

    def computable(self, x: Array) -> Array:
        return x.long() if x.dtype in _STORAGE_ONLY else x

    def matmul(self, a: Array, b: Array) -> Array:
        return self.xp.matmul(a, b)  # `@` refuses operands of two types

    def squared_lengths(self, vectors: Array) -> Array:
        # Unlike vecdot, this makes no temporary as large as its input.
        return torch.linalg.vector_norm(vectors, dim=-1, keepdim=True) ** 2

    def _neighbours(self, sequence: Array, window: int, shape: tuple[int, ...]) -> Array:
        spans = sequence.unfold(-1, 2 * window + 1, 1)
        return torch.cat([spans[..., :window], spans[..., window + 1 :]], dim=-1)

    def one_hot(self, ids: Array, width: int, dtype: Any) -> Array:
        if self.is_traced(ids):
            return super().one_hot(ids, width, dtype)
        zeros = torch.zeros((*ids.shape, width), dtype=dtype, device=ids.device)
        return zeros.scatter_(-1, ids.long()[..., None], 1)

    def _take_rows(self, table: Array, ids: Array, fill: float | None) -> Array:
        return table.index_select(0, ids.reshape(-1)).reshape((*ids.shape, *table.shape[1:]))

    def _add_rows(self, table: Array, ids: Array, values: Array) -> Array:
        return table.index_add_(0, ids.long(), values)  # int32 ids take a slower path


TORCH = TorchBackend()
