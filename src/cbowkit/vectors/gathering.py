"""Gathering a file's records into one matrix, in little more memory than the matrix takes."""

import array
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from cbowkit.backend import Array
from cbowkit.files.keys import PackedKeys, pack_keys, unpack_keys
from cbowkit.vectors.subwords import Subwords

Part: TypeAlias = tuple[list[str], np.ndarray]  # some keys, and their rows end to end
MAX_RECORD = 2**24  # bytes


class Contents(NamedTuple):
    """What a vector file holds. Only the first row of a key that `repeats` is kept."""

    keys: Iterable[str]
    matrix: Array
    repeats: list[str]
    counts: np.ndarray | None = None
    subwords: Subwords | None = None


def undecodable(place: str, key: bytes, encoding: str) -> ValueError:
    return ValueError(
        f"{place}: the key {key[:40]!r} is not {encoding}; name its encoding (--encoding), or if "
        "only a few keys are cut, load it with unicode_errors='replace' (--unicode-errors)"
    )


class Gathered:
    """`keys` and `matrix`, and the number and key of the first row that is `not_finite`."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.keys = PackedKeys([])
        self.not_finite: tuple[int, str] | None = None
        self._hashes, self._starts = array.array("i"), [0]
        values = bytearray()  # grows in place, where joining at the end would take twice the memory
        for names, rows in parts:
            if not names:
                continue
            if not self.not_finite and not (finite := np.isfinite(rows)).all():
                row = int(finite.argmin()) // (rows.size // len(names))
                self.not_finite = self._starts[-1] + row, names[row]
            self.keys.runs.append(pack_keys(names))
            hashes = np.fromiter(map(hash, names), np.int64, len(names))
            self._hashes.frombytes(hashes.astype(np.intc).tobytes())
            self._starts.append(len(self._hashes))
            values += rows.data
        count = self._starts[-1]
        self.matrix = np.frombuffer(values, np.float32).reshape(count, -1 if count else 0)

    def drop_repeats(self) -> list[str]:
        """Keep each key's first row, moving the rows up in place. Returns the others' keys."""
        hashes = np.frombuffer(self._hashes, np.intc)
        ordered = np.sort(hashes)
        shared = ordered[1:][ordered[1:] == ordered[:-1]]
        del ordered
        if not shared.size:
            return []
        seen: set[str] = set()
        repeats, size = [], 0
        for run, (start, stop) in enumerate(zip(self._starts, self._starts[1:], strict=False)):
            some, rows = hashes[start:stop], self.matrix[start:stop]
            suspects = np.flatnonzero(shared.take(shared.searchsorted(some), mode="clip") == some)
            if suspects.size:
                names, kept = unpack_keys(self.keys.runs[run]), np.ones(len(rows), bool)
                for row in suspects.tolist():
                    if names[row] in seen:
                        kept[row] = False
                        repeats.append(names[row])
                    seen.add(names[row])
                self.keys.runs[run] = pack_keys([names[row] for row in np.flatnonzero(kept)])
                rows = rows[kept]
            if repeats:
                self.matrix[size : size + len(rows)] = rows
            size += len(rows)
        self.matrix = self.matrix[:size]
        return repeats
