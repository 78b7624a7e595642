"""The container of model and corpus files: safetensors, with a kind, version and checksums."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash

from cbowkit.files import PathLike
from cbowkit.files.keys import unpack_keys
from cbowkit.files.opened import OpenFile
from cbowkit.files.stored import StoredArray
from cbowkit.files.streams import is_stream
from cbowkit.files.writing import replacing

VERSIONS = {"model": 2, "corpus": 1, "phrases": 1, "compat": 1}
_START = b'{"__metadata__":{"cbowkit'
_DTYPES = {"F32": "<f4", "I32": "<i4", "I64": "<i8", "U8": "u1"}
_MAX_HEADER = 10**8  # bytes, as in safetensors
_ALIGNMENT = 64  # bytes; JAX on a CPU shares such memory, and copies any other
_READ = 2**20  # bytes read at a time, so that they are checked while in the cache


def checksum(data: np.ndarray | bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data if isinstance(data, bytes) else data.reshape(-1).data)


def write_archive(
    path: PathLike, kind: str, info: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    index = {name: [checksum(array), array.shape] for name, array in arrays.items()}
    record = json.dumps({"kind": kind, "version": VERSIONS[kind], "info": info, "arrays": index})
    with replacing(path) as partial:
        try:
            # One entry, since safetensors writes several in no fixed order.
            save_file(arrays, partial, {"cbowkit": f"{checksum(record.encode())} {record}"})
        except SafetensorError as error:
            if code := re.search(r"os error (\d+)", str(error)) if os.name == "posix" else None:
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise OSError(f"cannot write {path}: {error}") from error


def names_model(path: PathLike) -> bool:
    return Path(path).suffix in (".cbow", ".safetensors")


def is_for_archive(output: PathLike) -> bool:
    """Whether `output` has a model's name, or already holds a model or corpus."""
    return names_model(output) or (not is_stream(output) and is_archive(output))


def is_archive(path: PathLike) -> bool:
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(8 + len(_START))[8:] == _START


class Archive:
    """An open file, whose arrays are given once their checksums are confirmed.

    `archive[name]` reads one into private memory, `mapped` maps it, and `stored` leaves it in the
    file. All come from the file that was opened, whatever has taken its name since.
    """

    def __init__(self, path: PathLike, kind: str | None = None) -> None:
        self.path = Path(path).expanduser()
        self.path.stat()
        foreign = f"{path} is not a cbowkit {kind or 'data'} file, or is damaged"
        if not self.path.is_file():
            raise ValueError(foreign)
        self._file = OpenFile(self.path.open("rb", buffering=0), self.path)
        length = self._file.status().st_size
        opening = self._bytes(0, min(8 + len(_START), length))
        if opening[8:] != _START:
            raise ValueError(foreign)
        self._start = 8 + int.from_bytes(opening[:8], "little")
        header = self._bytes(8, min(self._start, length, _MAX_HEADER))
        try:
            self._header = json.loads(header)
            digest, text = self._header.pop("__metadata__")["cbowkit"].split(" ", 1)
            size = self._start + max(entry["data_offsets"][1] for entry in self._header.values())
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged("its header cannot be read") from error
        if digest != checksum(text.encode()):
            raise self._damaged("its header fails its checksum")
        if size != length:
            raise self._damaged(f"it has {length:,} bytes and should have {size:,}")
        record = json.loads(text)
        self.kind, self.version = record["kind"], record["version"]
        if self.version > VERSIONS.get(self.kind, 0):
            raise ValueError(
                f"{path} is in {self.kind} format {self.version}, which is newer than this "
                "release reads; upgrade cbowkit"
            )
        if kind not in (None, self.kind):
            raise ValueError(f"{path} is a cbowkit {self.kind} file, not a {kind} file")
        self.info: dict[str, Any] = record["info"]
        self._index = record["arrays"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        del self._file  # which closes, unless a stored array has it

    def __getitem__(self, name: str) -> np.ndarray:
        return self.first_rows(name, None)

    def has(self, name: str) -> bool:
        return name in self._index

    def first_rows(self, name: str, count: int | None) -> np.ndarray:
        """`archive[name][:count]`, without the memory of the other rows."""
        offset, size, dtype, shape = self._find(name)
        kept, digest = size, xxhash.xxh3_64()
        if count is not None and count < shape[0]:
            kept, shape = size // shape[0] * count, [count, *shape[1:]]
        memory = np.empty(kept + _ALIGNMENT, np.uint8)
        data = memory[-memory.ctypes.data % _ALIGNMENT :][:kept]
        spare = np.empty(min(size - kept, _READ), np.uint8)
        parts = [data[at : at + _READ] for at in range(0, kept, _READ)]
        for part in parts + [spare[: size - at] for at in range(kept, size, _READ)]:
            self._file.read_into(part, offset)
            digest.update(part.data)
            offset += part.size
        self._confirm(name, digest.hexdigest())
        memory.flags.writeable = data.flags.writeable = False
        return data.view(dtype).reshape(shape)

    def mapped(self, name: str) -> np.ndarray:
        """A read-only array that shares the file's memory, so the file must not be overwritten."""
        offset, size, dtype, shape = self._find(name)
        data = self._file.mapped(offset, size)
        self._confirm(name, checksum(data))
        return data.view(dtype).reshape(shape)

    def stored(self, name: str) -> StoredArray:
        offset, _, dtype, shape = self._find(name)
        array = StoredArray(self._file, offset, dtype, shape)
        self._confirm(name, array.digest)
        return array

    def keys(self) -> list[Any]:
        return unpack_keys(self["keys"])

    def _bytes(self, start: int, stop: int) -> bytes:
        data = np.empty(stop - start, np.uint8)
        self._file.read_into(data, start)
        return data.tobytes()

    def _find(self, name: str) -> tuple[int, int, np.dtype[Any], list[int]]:
        """An array's offset and size in bytes, its dtype and its shape."""
        try:
            entry, shape = self._header[name], self._index[name][1]
            (low, high), dtype = entry["data_offsets"], np.dtype(_DTYPES[entry["dtype"]])
            size = math.prod(shape) * dtype.itemsize
            if type(low) is int and low >= 0 and high - low == size:
                return self._start + low, size, dtype, shape
        except (ValueError, KeyError, TypeError):
            pass
        raise self._damaged(f"its {name} cannot be found")

    def _confirm(self, name: str, digest: str) -> None:
        if digest != self._index[name][0]:
            raise self._damaged(f"the checksum of its {name} is wrong")

    def _damaged(self, reason: str) -> ValueError:
        return ValueError(f"{self.path} is cut or damaged: {reason}; restore it from a copy")
