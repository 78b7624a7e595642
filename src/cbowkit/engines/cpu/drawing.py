"""The twin of `sampling.stream`: subsampling, windows and negatives, and each row's damping."""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint32, uint64

from cbowkit.engines.cpu.buffers import Drawn, Scratch, Sizes
from cbowkit.engines.cpu.machine import entry, inner
from cbowkit.engines.cpu.passes import tile_of
from cbowkit.sampling.hashing import MULTIPLIERS
from cbowkit.sampling.negatives import AliasTable
from cbowkit.sampling.plan import SHARING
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
    origin: int,
    rows: np.ndarray,
    thresholds: np.ndarray,
    key: np.ndarray,
    words: np.ndarray,
    sentences: np.ndarray,
) -> int:
    """Subsample a piece that lies at `origin` in its chunk, into the start of `words` and
    `sentences`. Returns the number of tokens kept."""
    first, second = key[0], key[1]
    for place in range(len(tokens)):  # a loop of its own, to be vectorised
        words[place] = _random_bits(origin + place, first, second) >> 1
    kept, sentence = 0, origin  # which no other piece's sentences reach
    for place in range(len(tokens)):
        token = uint32(tokens[place])
        keep = uint32(words[place]) < thresholds[token]
        sentence += token == 0
        words[uint64(kept)], sentences[uint64(kept)] = rows[token], sentence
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
        alias, below = noise.aliases[column], (int64(bits) - int64(noise.limits[column])) >> 32
        out[i] = alias + (below & (int32(column) - alias))  # a branch here is mispredicted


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
) -> None:
    """Fill `slot` of `drawn` with a batch, and `own.counts` with each entry's hits."""
    for number in range(n.tiles):
        start = stream.tile_starts[min(batch * n.tiles + number, len(stream.tile_starts) - 1)]
        tile, words = tile_of(n, drawn, slot, number), stream.words[start:]
        left, right, targets, negatives = tile.left, tile.right, tile.targets, tile.negatives
        _draw_windows(n, stream, start, own.radius, left, right)
        origin = start // n.tile * n.negatives
        _draw_negatives(noise, shift, stream.negative_key, origin, negatives[: n.negatives])

        covered, real = (
            own.counts[number * n.places :],
            own.counts[n.first_target + number * n.targets :],
        )
        for place in range(n.places):
            tile.places[place], covered[place] = words[place], 0
        middle, itself = words[n.window :], covered[n.window :]
        for t in range(n.targets):
            real[t] = itself[t] = left[t] + right[t] > 0
        for t in range(n.targets):
            targets[t], tile.signs[t] = middle[t] + n.vocab_size, real[t]
        for away in range(1, n.window + 1):
            early, late = covered[n.window - away :], covered[n.window + away :]
            for t in range(n.targets):
                early[t] += left[t] >= int32(away)
            for t in range(n.targets):
                late[t] += right[t] >= int32(away)

        # A negative counts for each of its targets that is real, and is another word.
        shared = own.counts[n.first_negative + number * n.negatives :]
        for which in range(n.sets):
            for k in range(n.negative):
                i, against = uint64(which * n.negative + k), tile.signs[(1 + k) * n.targets :]
                row, count = int32(negatives[i] + n.vocab_size), 0
                for user in range(SHARING):
                    at = uint64(which + user * n.sets)
                    counts = real[at] & (row != targets[at])
                    against[at], count = -counts, count + counts
                negatives[i], shared[i] = row, count


@inner
def damp(
    n: Sizes, drawn: Drawn, own: Scratch, slot: int, floor: int, rate: float, cap: float
) -> int:
    """Set the rates and the order of a drawn batch's entries. Returns the next `floor`.

    Values of `own.hits` up to `floor` are left from other batches, and stand for zero.
    """
    rows, rates, hits, counts = drawn.rows[slot], drawn.rates[slot], own.hits, own.counts
    for i in range(n.entries):
        row = uint32(rows[i])
        hits[row] = max(hits[row], int32(floor)) + counts[i]
    for i in range(n.entries):
        rates[i] = int32(hits[uint32(rows[i])] - floor)
    for i in range(n.entries):
        rates[i] = float32(cap) / max(rates[i], float32(cap)) * float32(rate)
    _sort_by_owner(n, rows, counts, drawn.order[slot], drawn.bounds[slot])
    return floor + n.tiles * n.targets * (2 * n.window + n.negative + 1)


@inner
def _sort_by_owner(
    n: Sizes, rows: np.ndarray, counts: np.ndarray, order: np.ndarray, bounds: np.ndarray
) -> None:
    """A stable counting sort. Entries with no hits go last. Uses up `counts`."""
    if n.teams == 1:
        size = bounds[0] = 0
        for kind in range(2):
            for i in range(kind * n.first_negative, n.entries if kind else n.first_negative):
                order[uint64(size)] = i
                size += counts[uint64(i)] > 0
            bounds[kind + 1] = size
        return
    for i in range(n.entries):
        owner = uint32(uint32(rows[i] * 40503) & 0xFFFF) * n.teams >> 16
        counts[i] = 2 * owner + (i >= n.first_negative) if counts[i] > 0 else 2 * n.teams
    bounds[:] = 0
    for i in range(n.entries):
        bounds[uint32(counts[i])] += 1
    for i in range(2 * n.teams):
        bounds[i + 1] += bounds[i]
    for i in range(n.entries - 1, -1, -1):
        kind = uint32(counts[uint64(i)])
        bounds[kind] -= 1
        order[uint32(bounds[kind])] = i
