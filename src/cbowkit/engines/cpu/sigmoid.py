"""The twin of the step's losses and dscores, for one tile, from the groups' parts of its scores."""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint32

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch, prefetch_to_write
from cbowkit.engines.cpu.machine.scalars import larger, power_of_two
from cbowkit.engines.cpu.sizes import SCORE_UNIT

# Polynomials, to float32 accuracy: 2 ** x within ±1/2, and log(1 + x) / x from 0 to 1.
_POWER = 1.535336e-4, 1.339887e-3, 9.618437e-3, 5.550332e-2, 0.2402265, 0.6931472, 1.0
_LOG = -8.567909e-3, 4.419021e-2, -0.1078198, 0.177546, -0.2449868, 0.33276, -0.4999743, 0.9999998


def find_slopes(w: Workspace, batch: int, slot: int, tile: int, _: int) -> None:
    """Set the tile's slopes, and add its loss to the batch's."""
    n, sums = w.n, w.own.sums
    cap, per_unit, loss = float32(w.call.norm_cap * SCORE_UNIT), float32(1 / n.unit), 0
    prefetch(w.drawn.signs[(slot + 1) % w.n.slots, tile], 0, n.scores)
    for listed in each(2 if n.extras else 1):
        if listed:
            first = int64(w.drawn.bounds[slot, tile, 0])
            squares, count = 0, w.drawn.bounds[slot, tile, n.targets + 1] - first
            slopes, signs = w.shared.extra_slopes[first:], w.drawn.extra_signs[slot][first:]
        else:
            first, squares, count = 0, n.targets, n.scores
            slopes, signs = w.shared.slopes[tile], w.drawn.signs[slot, tile]
        prefetch_to_write(slopes, 0, squares + count)
        for group in each(n.groups):
            part = (
                w.shared.extra_partial[group][first:] if listed else w.shared.partial[group, tile]
            )
            for i in range(squares + count):
                sums[i] = part[i] + (sums[i] if group else 0)
        for t in range(squares):
            slopes[t] = cap / larger(float32(uint32(sums[t])), cap)
        loss += _slopes(sums[squares:], signs, slopes[squares:], count, per_unit)
    w.call.totals[w.thread, batch, 0] += loss


@inner(fastmath={"contract"})
def _slopes(
    sums: np.ndarray, signs: np.ndarray, slopes: np.ndarray, count: int, per_unit: Any
) -> Any:
    """The weighted loss in fixed point. Several short loops are faster than one long one."""
    loss, one = 0, float32(1)
    for i in range(count):
        x = larger(-abs(float32(sums[i])) * float32(1.442695041 / SCORE_UNIT), float32(-43))
        whole, power = np.rint(x), float32(_POWER[0])
        for j in range(1, len(_POWER)):
            power = power * (x - whole) + float32(_POWER[j])
        slopes[i] = power * power_of_two(int32(whole))  # exp(-|score|)
    for i in range(count):
        small, weight, series = slopes[i], float32(signs[i]) * per_unit, float32(_LOG[0])
        for j in range(1, len(_LOG)):
            series = series * small + float32(_LOG[j])
        wrong = int32(-sums[i] if weight > 0 else sums[i])  # how far the score is on the wrong side
        # The losses go through `sums`, as an int64 here would halve the vectors.
        sums[i] = int32(small * series * float32(SCORE_UNIT) + float32(0.5)) + larger(
            wrong, int32(0)
        )
        slopes[i] = weight * (small if wrong < 0 else one) / (one + small)
    for i in range(count):
        loss += int64(sums[i]) * abs(int64(signs[i]))
    return loss
