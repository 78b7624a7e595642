"""The twin of `sampling.stream.cut_batches` and of `model.bags.fill`: a tile's rows and hits."""

from numpy import int32, int64, uint32

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine import LANES
from cbowkit.engines.cpu.spans import each, prefetch
from cbowkit.engines.cpu.subsampling import random_bits
from cbowkit.sampling.plan import SHARING


def draw_windows(w: Workspace, batch: int, slot: int, tile: int, _: int) -> None:
    """Choose each target's window, copy the tile's words to `own.words`, and draw its negatives."""
    n, stream, noise, radius = w.n, w.call.stream, w.call.noise, w.own.radius
    turn, last = (w.call.first + batch) * n.tiles + tile, len(stream.tile_offsets) - 1
    offset = stream.tile_offsets[turn if turn < last else last]
    later, reach = stream.tile_offsets[turn + 1 if turn < last else last], n.targets + 2 * n.window
    prefetch(stream.words[later:], reach + LANES)
    prefetch(stream.sentences[later:], reach + LANES)
    words, source = w.own.words, stream.words[offset:]
    for i in range(reach):
        words[i] = source[i]

    left, right = w.drawn.left[slot, tile], w.drawn.right[slot, tile]
    first, second, middle = (
        stream.radius_salt[0],
        stream.radius_salt[1],
        stream.sentences[offset + n.window :],
    )
    for t in range(n.tile):
        shrink = uint32((random_bits(offset + t, first, second) >> 16) * n.window) >> 16
        radius[t], left[t], right[t] = (n.window - shrink) * (middle[t] >= 0), 0, 0
    for step in each(n.window):
        away = int32(step + 1)
        before, after = stream.sentences[offset + n.window - away :], middle[away:]
        for t in range(n.tile):
            left[t] += (before[t] == middle[t]) & (away <= radius[t])
            right[t] += (after[t] == middle[t]) & (away <= radius[t])

    first, second, out = (
        stream.negative_salt[0],
        stream.negative_salt[1],
        w.drawn.rows.negatives[slot, tile],
    )
    position = offset // n.tile * n.negatives
    for i in each(n.negatives):
        bits = random_bits(position + i, first, second)
        column = uint32(bits >> w.call.shift)
        alias, below = noise.aliases[column], (int64(bits) - int64(noise.limits[column])) >> 32
        out[i] = (
            n.vocab_size + alias + (below & (int32(column) - alias))
        )  # a branch is mispredicted


def fill_bags(w: Workspace, batch: int, slot: int, tile: int, _: int) -> None:
    """Set the rows, hits and signs of the tile's places, targets and negatives."""
    n, words, rows, hits = w.n, w.own.words, w.drawn.rows, w.own.hits
    left, right, signs = (
        w.drawn.left[slot, tile],
        w.drawn.right[slot, tile],
        w.drawn.signs[slot, tile],
    )

    # Each output bag begins with its own word's row, which in skip-gram only decays.
    targets, own_hits, middle = rows.targets[slot, tile], hits.targets[tile], words[n.window :]
    predicted, most = 0, int32(2 * n.window if n.skipgram else 1)
    for t in range(n.targets):
        size = int32(left[t] + right[t])
        predictions = size if size < most else most
        own_hits[t], targets[t] = predictions * n.unit, middle[t] + n.vocab_size
        signs[t] = 0 if n.skipgram else predictions
        predicted += predictions
    w.call.totals[w.thread, batch, 1] += predicted

    # A place is hit as its own target's word, and in CBOW by each window that covers it.
    places, place_hits, first = (
        rows.places[slot, tile],
        hits.places[tile],
        words[n.window - n.margin :],
    )
    for place in range(n.places):
        places[place], place_hits[place] = first[place], 0
    for shift in each(2 * n.margin + 1):
        some, away = place_hits[shift:], int32(abs(shift - n.margin))
        side = left if shift < n.margin else right
        for t in range(n.targets):
            some[t] += own_hits[t] if away == 0 else int32(side[t] >= away)

    # A negative weighs as many units as its target has predictions. In CBOW, it has no weight
    # for a target that is the same word.
    negatives, negative_hits, shift = rows.negatives[slot, tile], hits.negatives[tile], n.unit >> 1
    for which in each(n.sets):
        for k in each(n.negative):
            i, some, total = which * n.negative + k, signs[(1 + k) * n.targets :], 0
            row = -1 if n.skipgram else int64(negatives[i])
            for user in range(SHARING):
                t = which + user * n.sets
                weight = (own_hits[t] >> shift) * (row != targets[t])
                some[t], total = -weight, total + weight
            negative_hits[i] = total
