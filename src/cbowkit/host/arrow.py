"""Handing NumPy memory to Arrow. `pa.array` and `to_numpy` would each import pandas."""

from typing import Any

import numpy as np
import pyarrow as pa


def from_numpy(values: np.ndarray) -> Any:
    """The numbers as a flat Arrow array. `np.from_dlpack` is the way back."""
    flat = np.ascontiguousarray(values, values.dtype.newbyteorder("=")).reshape(-1)
    kind = pa.from_numpy_dtype(flat.dtype)
    return pa.Array.from_buffers(kind, flat.size, [None, pa.py_buffer(flat)])


def lines_of(data: bytes) -> Any:
    """UTF-8 text as an Arrow array of its lines, each with its line end."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    offsets = np.concatenate([[0], ends, [len(data)] * (data[-1:] != b"\n")]).astype(np.int32)
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def to_numpy(values: Any) -> np.ndarray:
    """An Arrow array of numbers or booleans, chunked or not, with none missing."""
    if not len(values):
        return np.empty(0, bool if pa.types.is_boolean(values.type) else np.int64)
    if isinstance(values, pa.ChunkedArray):
        parts = [to_numpy(chunk) for chunk in values.chunks if len(chunk)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    if pa.types.is_boolean(values.type):
        return np.from_dlpack(values.cast(pa.uint8())).view(bool)
    return np.from_dlpack(values)
