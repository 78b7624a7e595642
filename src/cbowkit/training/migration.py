"""Bringing the record of an older model file up to the present format."""

from typing import Any

import numpy as np

from cbowkit.files.archive import Archive
from cbowkit.vectors.subwords import WEIGHT

_MIXES = (0.75, 1.5)  # the only ones that wrote format 1
# The rules under which every run of format 1 was trained.
_SETTINGS_OF_1 = {
    "skipgram": False,
    "hierarchical": False,
    "ns_exponent": 0.75,
    "pace_exponent": 0.0,
    "memory": 0.0,
    "polish": False,
    "subwords": False,
    "subword_weight": WEIGHT,
}


def current_info(archive: Archive) -> dict[str, Any]:
    """A model's `info` in the present format. The arrays of format 1 need no change."""
    info = archive.info
    if archive.version == 1:
        info = info | {
            "settings": _SETTINGS_OF_1 | info["settings"],
            "report": info["report"] | {"uncounted": 0, "chosen": []},
            "mix": _mix_of(archive),
            "scale": 1.0,
        }
    return info


def _mix_of(archive: Archive) -> float:
    """Format 1 stores the vectors but not their mix, which any output row that is not 0 shows."""
    tables = [archive.stored(name) for name in ("input", "output", "vectors")]
    for top in range(0, len(tables[0]), 1024):
        inputs, outputs, vectors = (table[top : top + 1024] for table in tables)
        errors = [np.abs(inputs + mix * outputs - vectors).max() for mix in _MIXES]
        if errors[0] != errors[1]:
            return _MIXES[np.argmin(errors)]
    return _MIXES[0]
