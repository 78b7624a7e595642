"""Keys as the bytes of JSON lists, which take a sixth of the memory of Python's strings."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

_KEY = re.compile(rb'"(?:[^"\\]++|\\.)*+"|-?[0-9]+')


def pack_keys(keys: list[Any]) -> np.ndarray:
    """Words or integers as the bytes of a JSON list."""
    return np.frombuffer(json.dumps(keys, separators=(",", ":")).encode(), np.uint8)


def unpack_keys(packed: np.ndarray) -> list[Any]:
    keys: list[Any] = json.loads(str(packed.data, "utf-8"))
    return keys


def first_keys(packed: np.ndarray, count: int) -> np.ndarray:
    """The first `count` of some packed keys, without unpacking the rest."""
    last = next(itertools.islice(_KEY.finditer(packed.data), count - 1, None), None)
    return packed if last is None else np.append(packed[: last.end()], np.uint8(ord("]")))


class PackedKeys:
    """A series of keys, held as runs that `pack_keys` made."""

    def __init__(self, runs: list[np.ndarray]) -> None:
        self.runs = runs

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(map(unpack_keys, self.runs))
