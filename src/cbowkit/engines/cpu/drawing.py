"""The twin of `sampling.stream`: subsampling, windows and negatives, and each row's damping."""

from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint32, uint64

from cbowkit.engines.cpu.buffers import Drawn, Scratch, Sizes
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import LANES, prefetch, prefetch_part
from cbowkit.engines.cpu.tiles import fetch_tile, tile_of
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
        turn, last = batch * n.tiles + number, len(stream.tile_starts) - 1
        start, later = stream.tile_starts[min(turn, last)], stream.tile_starts[min(turn + 1, last)]
        prefetch_part(stream.words[later:], 0, n.places + LANES, False)
        prefetch_part(stream.sentences[later:], 0, n.places + LANES, False)
        fetch_tile(n, drawn, (slot + n.threads) % len(drawn.rows), number, True)
        tile, words = tile_of(n, drawn, slot, number), stream.words[start:]
        left, right, targets, negatives = tile.left, tile.right, tile.targets, tile.negatives
        _draw_windows(n, stream, start, own.radius, left, right)
        origin = start // n.tile * n.negatives
        _draw_negatives(noise, shift, stream.negative_key, origin, negatives[: n.negatives])

        covered = own.counts[number * n.entries :]
        real, shared = covered[n.places :], covered[n.places + n.targets :]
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
        for which in range(n.sets):
            for k in range(n.negative):
                i, against = uint64(which * n.negative + k), tile.signs[(1 + k) * n.targets :]
                row, count = uint32(negatives[i] + n.vocab_size), 0
                for user in range(SHARING):
                    at = uint64(which + user * n.sets)
                    counts = real[at] & (row != targets[at])
                    against[at], count = -counts, count + counts
                negatives[i], shared[i] = row, count
        for touched in tile.places[: n.entries]:  # for `damp`
            prefetch((0,), own.firsts, touched // LANES)


@inner
def damp(
    n: Sizes,
    drawn: Drawn,
    own: Scratch,
    slot: int,
    floor: int,
    rate: float,
    decay: float,
    cap: float,
) -> int:
    """Set the rates and keeps of a drawn batch's entries. Returns the next `floor`.

    Marks in `own.firsts` up to `floor` are left from other batches.
    """
    rows, rates, keeps = drawn.rows[slot], drawn.rates[slot], drawn.keeps[slot]
    first, counts, hits, fades = own.first, own.counts, own.hits, own.fades
    size = n.tiles * n.entries
    top = floor + size
    for i in range(size):
        hits[i] = fades[i] = 0
    for i in range(size):
        mark = own.firsts[rows[i]] = max(own.firsts[rows[i]], int32(top - i))
        first[i] = top - mark
    for i in range(size):
        hits[first[i]] += counts[i]
    for tile in range(n.tiles):
        at = tile * n.entries
        real, inputs, outputs = (
            counts[at + n.places :],
            first[at + n.window :],
            first[at + n.places :],
        )
        for t in range(n.targets):
            fades[inputs[t]] += real[t]
            fades[outputs[t]] += real[t]
    for i in range(size):
        rates[i] = hits[first[i]]
    for i in range(size):
        damped = float32(cap) / max(rates[i], float32(cap)) * float32(rate)
        keeps[i] = float32(1) - float32(decay) * damped * float32(fades[i])
        rates[i] = damped if counts[i] else float32(0)
    return top
