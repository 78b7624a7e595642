"""The twin of `sampling.stream.cut_batches` and of `model.bags.fill`: a tile's rows and hits."""

from numpy import int32, int64, uint32

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch, prefetch_item, prefetch_to_write
from cbowkit.engines.cpu.machine.vectors import LANES
from cbowkit.engines.cpu.subsampling import random_bits
from cbowkit.sampling.plan import SHARING


def draw_windows(w: Workspace, batch: int, slot: int, tile: int, _: int) -> None:
    """Read the tile's words, choose each target's window, and draw the bits of the negatives."""
    n, stream, own = w.n, w.call.stream, w.drawing
    number, last = (w.call.first + batch) * n.tiles + tile, len(stream.tile_offsets) - 1
    offset = stream.tile_offsets[number if number < last else last]
    later, reach = stream.tile_offsets[number + 1 if number < last else last], len(own.words)
    prefetch(stream.words, later, reach + LANES)
    prefetch(stream.sentences, later, reach + LANES)
    prefetch_to_write(w.drawn.rows.places[slot, tile], 0, n.entries)
    prefetch_to_write(w.drawn.signs[slot, tile], 0, n.scores)
    prefetch_to_write(w.drawn.windows[slot, tile], 0, 2 * n.targets)

    first, second, count = stream.negative_salt[0], stream.negative_salt[1], n.sets * n.negative
    position = offset // n.tile * count
    for i in range(count):
        own.bits[i] = random_bits(position + i, first, second)
    for i in each(count):
        prefetch_item(w.call.noise.aliases, own.bits[i] >> w.call.shift)
        prefetch_item(w.call.noise.limits, own.bits[i] >> w.call.shift)

    for i in range(reach):
        own.words[i] = stream.words[offset + i]
    first, second = stream.radius_salt[0], stream.radius_salt[1]
    radius, left, right = own.radius, own.left, own.right
    middle = stream.sentences[offset + n.window :]
    for t in range(n.tile):
        shrink = uint32((random_bits(offset + t, first, second) >> 16) * n.window) >> 16
        radius[t], left[t], right[t] = (n.window - shrink) * (middle[t] >= 0), 0, 0
    for step in each(n.window):
        away = int32(step + 1)
        before, after = stream.sentences[offset + n.window - away :], middle[away:]
        for t in range(n.tile):
            left[t] += (before[t] == middle[t]) & (away <= radius[t])
            right[t] += (after[t] == middle[t]) & (away <= radius[t])


def fill_bags(w: Workspace, batch: int, slot: int, tile: int, _: int) -> None:
    """Set the rows, hits and signs of the tile's entries."""
    n, own, noise = w.n, w.drawing, w.call.noise
    words, left, right, predictions = own.words, own.left, own.right, own.predictions
    predicted, most = 0, int32(2 * n.window if n.skipgram else 1)
    for t in range(n.targets):
        size = int32(left[t] + right[t])
        predictions[t] = size = size if size < most else most
        predicted += size
    w.call.totals[w.thread, batch, 1] += predicted

    # A place is hit as its own target's word, and in CBOW by each window that covers it.
    rows, hits = w.drawn.rows.places[slot, tile], own.hits.places[tile]
    for place in range(n.places):
        rows[place], hits[place] = words[n.window - n.margin + place], 0
    for shift in each(2 * n.margin + 1):
        away, side = int32(abs(shift - n.margin)), left if shift < n.margin else right
        for t in range(n.targets):
            hits[shift + t] += predictions[t] * n.unit if away == 0 else int32(side[t] >= away)

    # Each output bag begins with its own word's row, which in skip-gram only decays. A negative
    # weighs as many units as its target has predictions, but nothing if it is CBOW's target.
    for which in each(n.sets):
        first = n.places + which * n.set_entries
        signs = w.drawn.signs[slot, tile][which * n.set_scores :]
        set_rows, set_hits = rows[first:], hits[first:]
        windows, weights = w.drawn.windows[slot, tile][2 * which * SHARING :], own.weights
        for user in range(SHARING):
            t = which + user * n.sets
            windows[2 * user] = n.margin + t - left[t]
            windows[2 * user + 1] = n.margin + t + 1 + right[t]
            weights[user] = weight = predictions[t]
            set_rows[user], set_hits[user] = words[n.window + t] + n.vocab_size, weight * n.unit
            signs[user] = 0 if n.skipgram else weight
        for k in each(n.negative):
            bits = own.bits[which * n.negative + k]
            column = uint32(bits >> w.call.shift)
            alias, below = noise.aliases[column], (int64(bits) - int64(noise.limits[column])) >> 32
            row = n.vocab_size + alias + (below & (int32(column) - alias))  # with no branch
            barred, total = -1 if n.skipgram else row, 0
            for user in range(SHARING):
                weight = weights[user] * (set_rows[user] != barred)
                signs[(1 + k) * SHARING + user], total = -weight, total + weight
            set_rows[SHARING + k], set_hits[SHARING + k] = row, total
