"""The twin of `sampling.stream.cut_batches` and of `model.bags.fill`: a batch's rows and hits."""

from typing import Any

import numpy as np
from numpy import int32, int64, uint32, uint64

from cbowkit.draws.negatives import AliasTable
from cbowkit.engines.cpu.buffers import Drawn, Extras, Scratch
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine import LANES, prefetch, prefetch_part
from cbowkit.engines.cpu.sizes import Sizes
from cbowkit.engines.cpu.subsampling import random_bits
from cbowkit.engines.cpu.views import (
    Entries,
    Listed,
    Tile,
    entries_of,
    extras_of,
    fetch_tile,
    listed_of,
    tile_of,
    whole_vectors,
)
from cbowkit.sampling.plan import SHARING
from cbowkit.sampling.stream import Stream


@inner
def draw_batch(
    n: Sizes,
    stream: Stream,
    noise: AliasTable,
    shift: int,
    drawn: Drawn,
    own: Scratch,
    extras: Extras | None,
    batch: int,
    slot: int,
) -> int:
    """Fill `slot` with a batch, and `own.hits` with its entries' hits. Returns its extras."""
    count = 0
    for number in range(n.tiles):
        turn, last = batch * n.tiles + number, len(stream.tile_offsets) - 1
        offset = stream.tile_offsets[min(turn, last)]
        later, reach = stream.tile_offsets[min(turn + 1, last)], n.targets + 2 * n.window + LANES
        prefetch_part(stream.words[later:], 0, reach, False)
        prefetch_part(stream.sentences[later:], 0, reach, False)
        fetch_tile(n, drawn, (slot + n.threads) % len(drawn.rows), number, True)

        tile, hits = tile_of(n, drawn, slot, number), entries_of(n, own.hits, number)
        words, negatives = stream.words[offset:], tile.rows.negatives[: n.negatives]
        _draw_windows(n, stream, offset, own.radius, tile.left, tile.right)
        _draw_negatives(
            noise, shift, stream.negative_salt, offset // n.tile * n.negatives, negatives
        )
        _fill_targets(n, words, tile, hits)
        _fill_places(n, words, tile, hits)
        _fill_negatives(n, tile, hits)
        if extras is not None:
            listed = listed_of(n, drawn, extras, slot, number)
            count = _list_extras(n, words, extras.paths, tile, listed, count)
        for row in tile.rows.places[: n.entries]:  # for `damp`
            prefetch((0,), own.marks, row // LANES)
    if extras is not None:
        extra_hits, signs = extras_of(n, own.hits), extras.signs[slot]
        for i in range(count):
            extra_hits[i] = abs(signs[i])
    return count


@inner
def _draw_windows(
    n: Sizes, stream: Stream, offset: int, radius: np.ndarray, left: np.ndarray, right: np.ndarray
) -> None:
    first, second = stream.radius_salt[0], stream.radius_salt[1]
    middle = stream.sentences[offset + n.window :]
    for t in range(n.tile):
        shrink = uint32((random_bits(offset + t, first, second) >> 16) * n.window) >> 16
        radius[t], left[t], right[t] = (n.window - shrink) * (middle[t] >= 0), 0, 0
    for away in range(1, n.window + 1):
        before, after = stream.sentences[offset + n.window - away :], middle[away:]
        for t in range(n.tile):
            left[t] += (before[t] == middle[t]) & (int32(away) <= radius[t])
            right[t] += (after[t] == middle[t]) & (int32(away) <= radius[t])


@inner
def _draw_negatives(noise: AliasTable, shift: int, salt: Any, offset: int, out: np.ndarray) -> None:
    first, second = salt[0], salt[1]
    for i in range(len(out)):
        out[i] = random_bits(offset + i, first, second)
    for i in range(len(out)):
        bits = uint32(out[i])
        column = uint32(bits >> shift)
        alias, below = noise.aliases[column], (int64(bits) - int64(noise.limits[column])) >> 32
        out[i] = alias + (below & (int32(column) - alias))  # a branch here is mispredicted


@inner(forceinline=True)
def predictions(n: Sizes, tile: Tile, t: int) -> Any:
    """How many words target `t` predicts."""
    size = int32(tile.left[t] + tile.right[t])
    return size if len(n.skipgram) else int32(size > 0)


@inner
def _fill_targets(n: Sizes, words: np.ndarray, tile: Tile, hits: Entries) -> None:
    """Each output bag begins with its own word's row, which in skip-gram only decays."""
    middle, signs = words[n.window :], tile.signs[0]
    for t in range(n.targets):
        hits.targets[t] = predictions(n, tile, t) * n.unit
    for t in range(n.targets):
        tile.rows.targets[t] = middle[t] + n.vocab_size
        signs[t] = 0 if len(n.skipgram) else hits.targets[t]


@inner
def _fill_places(n: Sizes, words: np.ndarray, tile: Tile, hits: Entries) -> None:
    """A place is hit as its own target's word, and in CBOW by each window that covers it."""
    first, itself = words[n.window - n.margin :], hits.places[n.margin :]
    for place in range(n.places):
        tile.rows.places[place], hits.places[place] = first[place], 0
    for t in range(n.targets):
        itself[t] = hits.targets[t]
    for away in range(1, n.margin + 1):
        early, late = hits.places[n.margin - away :], hits.places[n.margin + away :]
        for t in range(n.targets):
            early[t] += tile.left[t] >= int32(away)
        for t in range(n.targets):
            late[t] += tile.right[t] >= int32(away)


@inner
def _fill_negatives(n: Sizes, tile: Tile, hits: Entries) -> None:
    """A negative weighs as many units as its target has predictions. In CBOW, it has no weight
    for a target that is the same word."""
    for which in range(n.sets):
        for k in range(n.negative):
            i, signs = uint64(which * n.negative + k), tile.signs[1 + k]
            row, total = uint32(tile.rows.negatives[i] + n.vocab_size), 0
            for user in range(SHARING):
                t = uint64(which + user * n.sets)
                if len(n.skipgram):
                    weight = predictions(n, tile, t)
                else:
                    weight = hits.targets[t] & (row != tile.rows.targets[t])
                signs[t], total = -weight, total + weight
            tile.rows.negatives[i], hits.negatives[i] = row, total


@inner
def _list_extras(
    n: Sizes, words: np.ndarray, paths: np.ndarray, tile: Tile, listed: Listed, count: int
) -> Any:
    """List the codes of the words predicted, after `count` other extras. Returns the new count."""
    for word in words[: (n.targets + 2 * n.window) * (paths.size > 0)]:
        prefetch_part(paths, word, paths.shape[1], False)
    for t in range(n.targets):
        listed.bounds[t], middle, first_link = count, t + n.window, 0
        own_path = paths[uint64(words[uint64(middle)])]
        if n.negative == 0:  # with no row for the word, its bag begins with its first node
            tile.rows.targets[t], sign = _node(n, own_path[0])
            tile.signs[0, t] *= sign
            first_link = 1
        if len(n.skipgram):
            left = int64(tile.left[t])
            for i in range(left + tile.right[t]):
                word = words[uint64(middle - left + i + (i >= left))]
                if n.negative:
                    listed.rows[uint64(count)] = word + n.vocab_size
                    listed.signs[uint64(count)] = n.unit
                    count += 1
                if paths.shape[1]:
                    count = _list_path(n, paths[uint64(word)], listed, count)
        elif predictions(n, tile, t):
            count = _list_path(n, own_path[first_link:], listed, count)
    listed.bounds[n.targets] = count
    for i in range(count, whole_vectors(count)):
        listed.rows[i] = listed.signs[i] = 0
    return whole_vectors(count)


@inner(forceinline=True)
def _list_path(n: Sizes, path: np.ndarray, listed: Listed, count: int) -> int:
    for link in path:
        if link < 0:
            break
        row, sign = _node(n, link)
        listed.rows[uint64(count)], listed.signs[uint64(count)] = row, sign * n.unit
        count += 1
    return count


@inner(forceinline=True)
def _node(n: Sizes, link: int) -> tuple[int, int]:
    """A link's row, in the last section, and its sign; 0 for the padding of a path."""
    row = (n.sections - 1) * n.vocab_size + (max(link, 0) >> 1)
    return row, (2 * (link & 1) - 1) * (link >= 0)
