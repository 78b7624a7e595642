"""The container of model and corpus files: safetensors, with a kind, version and checksums."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from cbowkit.files import PathLike
from cbowkit.files.writing import replacing

VERSIONS = {"model": 1, "corpus": 1}
_START = b'{"__metadata__":{"cbowkit'
_DTYPES = {"F32": "<f4", "I32": "<i4", "I64": "<i8", "U8": "u1"}


def checksum(data: np.ndarray | bytes) -> str:
    import xxhash

    return xxhash.xxh3_64_hexdigest(data if isinstance(data, bytes) else data.reshape(-1).data)


def pack_keys(keys: list[Any]) -> np.ndarray:
    """Words or integers as the bytes of a JSON list."""
    return np.frombuffer(json.dumps(keys, separators=(",", ":")).encode(), np.uint8)


def write_archive(
    path: PathLike, kind: str, info: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    index = {name: [checksum(array), array.shape] for name, array in arrays.items()}
    record = json.dumps({"kind": kind, "version": VERSIONS[kind], "info": info, "arrays": index})
    with replacing(path) as partial:
        if partial.exists():
            raise ValueError(f"cannot write a {kind} to {path}: it must be a regular file")
        try:
            # One entry, since safetensors writes several in no fixed order.
            save_file(arrays, partial, {"cbowkit": f"{checksum(record.encode())} {record}"})
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error


def names_model(path: PathLike) -> bool:
    return Path(path).suffix in (".cbow", ".safetensors")


def is_archive(path: PathLike) -> bool:
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(8 + len(_START))[8:] == _START


class Archive:
    """An open file. `archive[name]` maps an array read-only, once its checksum is confirmed."""

    def __init__(self, path: PathLike, kind: str | None = None) -> None:
        self.path = Path(path).expanduser()
        self.path.stat()
        if not is_archive(path):
            raise ValueError(f"{path} is not a cbowkit {kind or 'data'} file, or is damaged")
        self._bytes = np.asarray(np.memmap(self.path, np.uint8, "r"))
        self._start = 8 + int.from_bytes(self._bytes[:8].tobytes(), "little")
        try:
            self._header = json.loads(self._bytes[8 : min(self._start, 10**8)].tobytes())
            digest, text = self._header.pop("__metadata__")["cbowkit"].split(" ", 1)
            size = self._start + max(entry["data_offsets"][1] for entry in self._header.values())
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged("its header cannot be read") from error
        if digest != checksum(text.encode()):
            raise self._damaged("its header fails its checksum")
        if size != self._bytes.size:
            raise self._damaged(f"it has {self._bytes.size:,} bytes and should have {size:,}")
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

    def __getitem__(self, name: str) -> np.ndarray:
        digest, shape = self._index[name]
        try:
            entry = self._header[name]
            low, high = entry["data_offsets"]
            data = self._bytes[self._start + low : self._start + high]
            array: np.ndarray = data.view(_DTYPES[entry["dtype"]]).reshape(shape)
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(f"its {name} cannot be found") from error
        if checksum(array) != digest:
            raise self._damaged(f"the checksum of its {name} is wrong")
        return array

    def keys(self) -> list[Any]:
        return list(json.loads(self["keys"].tobytes()))

    def _damaged(self, reason: str) -> ValueError:
        return ValueError(f"{self.path} is cut or damaged: {reason}; restore it from a copy")
