"""The twin of the step's updates, for one tile and one group of columns."""

from typing import Any

import numpy as np
from numpy import int64, uint64

from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import filled, load, multiply_add, prefetch, store
from cbowkit.engines.cpu.sizes import AHEAD, Sizes
from cbowkit.engines.cpu.views import Entries, Group, Listed
from cbowkit.sampling.plan import SHARING


@inner(forceinline=True)
def _add(n: Sizes, table: np.ndarray, arrays: Any, entry: int, change: Any) -> None:
    (rows, rates, keeps), i, lanes = arrays, uint64(entry), n.lanes
    prefetch(lanes, table, rows[uint64(entry + AHEAD)])
    kept = filled(lanes, keeps[i]) * load(lanes, table, rows[i])
    store(table, rows[i], multiply_add(filled(lanes, rates[i]), change, kept))


@inner
def update(n: Sizes, rows: Entries, rates: Entries, keeps: Entries, group: Group) -> None:
    lanes, table, hidden, gains = n.lanes, group.table, group.hidden, group.gains
    places = rows.places, rates.places, keeps.places
    for place in range(n.places):
        _add(n, table, places, place, load(lanes, group.errors, place))
    targets = rows.targets, rates.targets, keeps.targets
    for t in range(n.targets):
        _add(n, table, targets, t, filled(lanes, gains[0, t]) * load(lanes, hidden, t))
    negatives = rows.negatives, rates.negatives, keeps.negatives
    for which in range(n.sets):
        for k in range(n.negative):
            change = filled(lanes, 0)
            for user in range(SHARING):
                t = uint64(which + user * n.sets)
                gain = filled(lanes, gains[uint64(1 + k), t])
                change = multiply_add(gain, load(lanes, hidden, t), change)
            _add(n, table, negatives, which * n.negative + k, change)


@inner
def update_extras(n: Sizes, listed: Listed, group: Group, gains: np.ndarray) -> None:
    lanes, table, rows = n.lanes, group.table, listed.rows
    for t in range(n.targets):
        h = load(lanes, group.hidden, t)
        for i in range(int64(listed.bounds[t]), int64(listed.bounds[t + 1])):
            row = load(lanes, table, rows[i])
            store(table, rows[i], multiply_add(filled(lanes, gains[i]), h, row))
