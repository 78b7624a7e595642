"""Keys that a caller gives, as a list in the order of a table's rows."""

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cbowkit.backend import is_array, to_numpy
from cbowkit.text.spelling import Key


def keys_in_order(keys: Iterable[Any]) -> list[Key]:
    """Distinct keys, from an array, an iterable, or a mapping between keys and rows."""
    if isinstance(keys, Mapping):
        keys = _by_row(keys)
    elif is_array(keys):
        keys = to_numpy(keys).tolist()
    elif hasattr(keys, "to_pylist"):  # Arrow, which would yield its own scalars
        keys = keys.to_pylist()
    listed = [key.item() if isinstance(key, np.generic) else key for key in keys]
    if listed and isinstance(listed[0], list | np.ndarray):
        raise TypeError(f"keys must be strings or integers, got the row {listed[0]!r:.60}")
    if len(set(listed)) != len(listed):
        raise ValueError(f"the key {Counter(listed).most_common(1)[0][0]!r} is repeated")
    return listed


def _by_row(mapping: Mapping[Any, Any]) -> list[Any]:
    """The keys of a mapping from keys to rows, or from rows to keys, in the order of the rows."""
    for pairs in (mapping.items(), zip(mapping.values(), mapping, strict=True)):
        by_row = {row: key for key, row in pairs if isinstance(row, numbers.Integral)}
        if by_row.keys() == set(range(len(mapping))):
            return [by_row[row] for row in range(len(mapping))]  # type: ignore[index]
    raise ValueError(
        f"a mapping of keys must give each a row of its own from 0 to {len(mapping) - 1:,}; "
        "pass list(keys) if the rows are in the mapping's order"
    )
