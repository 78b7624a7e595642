"""The twin of the step's losses and dscores, for one tile, from the groups' parts of its scores."""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint32

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.forward import SQUARE_UNIT
from cbowkit.engines.cpu.machine import LANES, SCORE_UNIT, larger, power_of_two
from cbowkit.engines.cpu.spans import each, prefetch_to_write

LOSS_UNIT = SCORE_UNIT / 2


def find_slopes(w: Workspace, batch: int, slot: int, tile: int, _: int) -> None:
    """Set the tile's slopes, and add its loss to the batch's."""
    n, sums = w.n, w.own.sums
    cap, per_unit, loss = float32(w.call.norm_cap * SQUARE_UNIT), float32(1 / n.unit), 0
    for listed in each(2 if n.extras else 1):
        if listed:
            first = int64(w.drawn.bounds[slot, tile, 0])
            squares, count = 0, (w.drawn.bounds[slot, tile, n.targets] - first + LANES - 1) & -LANES
            slopes, signs = w.shared.extra_slopes[first:], w.drawn.extra_signs[slot][first:]
        else:
            first, squares, count = 0, n.targets, n.scores
            slopes, signs = w.shared.slopes[tile], w.drawn.signs[slot, tile]
        prefetch_to_write(slopes, squares + count)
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
    """Polynomials give exp and log to float32 accuracy, and let the loop be vectorised."""
    loss, one = 0, float32(1)
    for i in range(count):
        weight, score = float32(signs[i]) * per_unit, float32(sums[i]) * float32(1 / SCORE_UNIT)
        margin = score if weight > 0 else -score
        x = larger(-abs(margin), float32(-30)) * float32(1.442695041)
        whole = np.rint(x)
        small = float32(0)
        for c in (1.535336e-4, 1.339887e-3, 9.618437e-3, 5.550332e-2, 0.2402265, 0.6931472, 1.0):
            small = small * (x - whole) + float32(c)
        small *= power_of_two(int32(whole))  # exp(-|margin|)
        s, series = small / (small + float32(2)), float32(0)
        for c in (2 / 11, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
            series = series * (s * s) + float32(c)  # log(1 + small) / s
        # The terms go through `sums`, as an int64 here would halve the vectors.
        term = s * series + larger(-margin, float32(0))
        sums[i] = int32(term * float32(LOSS_UNIT) + float32(0.5))
        slopes[i] = weight * (small if margin > 0 else one) / (one + small)
    for i in range(count):
        loss += int64(sums[i]) * abs(int64(signs[i]))
    return loss
