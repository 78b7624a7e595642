"""The twin of the step's losses and dscores, from the groups' parts of the scores."""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint32

from cbowkit.engines.cpu.buffers import Extras, Scratch
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.forward import SCORE_UNIT, SQUARE_UNIT
from cbowkit.engines.cpu.machine import power_of_two
from cbowkit.engines.cpu.sizes import Sizes
from cbowkit.engines.cpu.views import Listed, Tile, whole_vectors

LOSS_UNIT = SCORE_UNIT / 2


@inner
def find_slopes(
    n: Sizes, tile: Tile, partial: np.ndarray, number: int, own: Scratch, norm_cap: float
) -> int:
    """Set `own.slopes` and `own.scales` for tile `number`, and return its loss in fixed point."""
    for k in range(len(own.sums)):
        sums = own.sums[k]
        for t in range(n.targets):
            sums[t] = 0
        for group in range(n.groups):
            part = partial[group, number, k]
            for t in range(n.targets):
                sums[t] += part[t]
    squares, cap = own.sums[1 + n.negative], float32(norm_cap * SQUARE_UNIT)
    for t in range(n.targets):
        own.scales[t] = cap / max(float32(uint32(squares[t])), cap)
    loss = 0
    for k in range(len(n.skipgram), 1 + n.negative):
        loss += _slopes(own.sums[k], tile.signs[k], own.slopes[k], n.targets, n.unit)
    return loss


@inner
def find_extra_slopes(n: Sizes, listed: Listed, partial: np.ndarray, extras: Extras) -> Any:
    """Set `extras.slopes`, from the tile's first extra on, and return their loss."""
    first, sums = int64(listed.bounds[0]), extras.sums
    count = whole_vectors(listed.bounds[n.targets] - first)
    for i in range(count):
        sums[i] = 0
    for group in range(n.groups):
        part = partial[group][first:]
        for i in range(count):
            sums[i] += part[i]
    return _slopes(sums, listed.signs[first:], extras.slopes, count, n.unit)


@inner(fastmath={"contract"})
def _slopes(sums: np.ndarray, signs: np.ndarray, slopes: np.ndarray, count: int, unit: int) -> Any:
    """Polynomials give exp and log to float32 accuracy, and let the loop be vectorised."""
    loss, one, per_unit = 0, float32(1), float32(1 / unit)
    for i in range(count):
        weight, score = float32(signs[i]) * per_unit, float32(sums[i]) * float32(1 / SCORE_UNIT)
        margin = score if weight > 0 else -score
        x = max(-abs(margin), float32(-30)) * float32(1.442695041)
        whole = np.rint(x)
        small = float32(0)
        for c in (1.535336e-4, 1.339887e-3, 9.618437e-3, 5.550332e-2, 0.2402265, 0.6931472, 1.0):
            small = small * (x - whole) + float32(c)
        small *= power_of_two(int32(whole))  # exp(-|margin|)
        s, series = small / (small + float32(2)), float32(0)
        for c in (2 / 11, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
            series = series * (s * s) + float32(c)  # log(1 + small) / s
        # The terms go through `sums`, as an int64 here would halve the vectors.
        term = s * series + max(-margin, float32(0))
        sums[i] = int32(term * float32(LOSS_UNIT) + float32(0.5))
        slopes[i] = weight * (small if margin > 0 else one) / (one + small)
    for i in range(count):
        loss += int64(sums[i]) * abs(int64(signs[i]))
    return loss
