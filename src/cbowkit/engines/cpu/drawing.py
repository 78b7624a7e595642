"""The twin of `sampling.stream`: subsampling, windows and negatives, and each row's damping."""

from typing import Any

import numpy as np
from numpy import float32, int32, uint32, uint64

from cbowkit.engines.cpu.buffers import Drawn, Scratch, Sizes
from cbowkit.engines.cpu.machine import entry, inner
from cbowkit.sampling.hashing import MULTIPLIERS
from cbowkit.sampling.negatives import AliasTable
from cbowkit.sampling.stream import Stream


@inner(forceinline=True)
def _random_bits(position: int, first: int, second: int) -> Any:
    x = uint32(position)
    for word in (first, second):
        x = uint32(x ^ word)
        x = uint32(uint32(x ^ (x >> 16)) * MULTIPLIERS[0])
        x = uint32(uint32(x ^ (x >> 15)) * MULTIPLIERS[1])
        x = uint32(x ^ (x >> 15))
    return x


@entry
def subsample(
    tokens: np.ndarray,
    rows: np.ndarray,
    thresholds: np.ndarray,
    key: np.ndarray,
    words: np.ndarray,
    sentences: np.ndarray,
) -> int:
    """Write the kept tokens at the start of `words` and `sentences`, and return their number."""
    first, second = key[0], key[1]
    for place in range(len(tokens)):  # a loop of its own, to be vectorised
        words[place] = _random_bits(place, first, second) >> 1
    kept = ends = 0
    for place in range(len(tokens)):
        token = uint32(tokens[place])
        keep = uint32(words[place]) < thresholds[token]
        ends += token == 0
        words[uint64(kept)], sentences[uint64(kept)] = rows[token], ends
        kept += keep
    return kept


@inner
def _draw_windows(
    n: Sizes, stream: Stream, start: int, radius: np.ndarray, left: np.ndarray, right: np.ndarray
) -> None:
    first, second = stream.radius_key[0], stream.radius_key[1]
    middle = stream.sentences[start + n.window :]
    for t in range(n.tile):
        shrink = uint32((_random_bits(start + t, first, second) >> 16) * n.window) >> 16
        radius[t], left[t], right[t] = (n.window - shrink) * (middle[t] >= 0), 0, 0
    for away in range(1, n.window + 1):
        before, after = stream.sentences[start + n.window - away :], middle[away:]
        for t in range(n.tile):
            left[t] += (before[t] == middle[t]) & (int32(away) <= radius[t])
            right[t] += (after[t] == middle[t]) & (int32(away) <= radius[t])


@inner
def _draw_negatives(noise: AliasTable, shift: int, key: Any, origin: int, out: np.ndarray) -> None:
    first, second = key[0], key[1]
    for i in range(len(out)):
        out[i] = _random_bits(origin + i, first, second)
    for i in range(len(out)):
        bits = uint32(out[i])
        column = uint32(bits >> shift)
        alias = noise.aliases[column]
        out[i] = alias + (bits < noise.limits[column]) * (int32(column) - alias)


@inner
def draw_batch(
    n: Sizes,
    stream: Stream,
    noise: AliasTable,
    shift: int,
    drawn: Drawn,
    own: Scratch,
    batch: int,
    slot: int,
    rate: float,
    cap: float,
) -> None:
    """Fill `slot` of `drawn` with a batch of the stream."""
    rows, signs, counts = drawn.rows[slot], drawn.signs[slot], own.counts
    left, right, each = drawn.left[slot], drawn.right[slot], n.targets // 2 * n.negative
    targets, negatives = rows[n.first_target :], rows[n.first_negative :]
    counts[:] = 0
    for tile in range(n.tiles):
        start = stream.tile_starts[min(batch * n.tiles + tile, len(stream.tile_starts) - 1)]
        at = tile * n.targets
        words, places = stream.words[start:], rows[tile * n.places :]
        for place in range(n.places):
            places[place] = words[place]
        _draw_windows(n, stream, start, own.radius, left[at:], right[at:])
        some = negatives[tile * each : (tile + 1) * each]
        _draw_negatives(noise, shift, stream.negative_key, start // 2 * n.negative, some)
        before, after, middle, own_targets = left[at:], right[at:], words[n.window :], targets[at:]
        for t in range(n.targets):
            own_targets[t] = middle[t]
        itself = counts[tile * n.places + n.window :]
        for t in range(n.targets):
            itself[t] = before[t] + after[t] > 0
        for away in range(1, n.window + 1):
            early = counts[tile * n.places + n.window - away :]
            late = counts[tile * n.places + n.window + away :]
            for t in range(n.targets):
                early[t] += before[t] >= int32(away)
            for t in range(n.targets):
                late[t] += after[t] >= int32(away)

    examples = n.tiles * n.targets
    real, against, shared = counts[n.first_target :], signs[examples:], counts[n.first_negative :]
    for t in range(examples):
        real[t] = left[t] + right[t] > 0
        signs[t] = real[t]
    for pair in range(examples // 2):
        one, two = targets[2 * pair], targets[2 * pair + 1]
        one_real, two_real = real[2 * pair], real[2 * pair + 1]
        for k in range(n.negative):
            i = uint64(pair * n.negative + k)
            first, second = one_real & (negatives[i] != one), two_real & (negatives[i] != two)
            against[i + i], against[i + i + uint64(1)], shared[i] = -first, -second, first + second
    for i in range(n.entries - n.first_target):
        targets[i] += n.vocab_size

    hits, rates = own.hits, drawn.rates[slot]
    for i in range(n.entries):
        hits[uint32(rows[i])] += counts[i]
    for i in range(n.entries):
        rates[i] = hits[uint32(rows[i])]
    for i in range(n.entries):
        hits[uint32(rows[i])] = 0
    for i in range(n.entries):
        rates[i] = float32(cap) / max(rates[i], float32(cap)) * float32(rate)
    _sort_by_owner(n, rows, counts, drawn.order[slot], drawn.bounds[slot])


@inner
def _sort_by_owner(
    n: Sizes, rows: np.ndarray, counts: np.ndarray, order: np.ndarray, bounds: np.ndarray
) -> None:
    """A stable counting sort. Entries with no hits go last. Uses up `counts`."""
    if n.owners == 1:
        size = bounds[0] = 0
        for kind in range(2):
            for i in range(kind * n.first_negative, n.entries if kind else n.first_negative):
                order[uint64(size)] = i
                size += counts[uint64(i)] > 0
            bounds[kind + 1] = size
        return
    for i in range(n.entries):
        owner = uint32(uint32(rows[i] * 40503) & 0xFFFF) * n.owners >> 16
        counts[i] = 2 * owner + (i >= n.first_negative) if counts[i] > 0 else 2 * n.owners
    bounds[:] = 0
    for i in range(n.entries):
        bounds[uint32(counts[i])] += 1
    for i in range(2 * n.owners):
        bounds[i + 1] += bounds[i]
    for i in range(n.entries - 1, -1, -1):
        kind = uint32(counts[uint64(i)])
        bounds[kind] -= 1
        order[uint32(bounds[kind])] = i
