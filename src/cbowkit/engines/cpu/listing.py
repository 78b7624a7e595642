"""The rest of the twin of `model.bags.fill`: skip-gram's windows and a tree's paths, as extras."""

from numpy import int64

from cbowkit.engines.cpu.buffers import Workspace
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine.loops import each
from cbowkit.engines.cpu.machine.prefetching import prefetch
from cbowkit.engines.cpu.machine.vectors import LANES


def list_extras(w: Workspace, batch: int, slot: int, tile: int, _: int) -> None:
    """List the codes of the words that a tile predicts, after those of the tile before."""
    n, words, paths, bounds = w.n, w.drawing.words, w.call.paths, w.drawn.bounds[slot, tile]
    rows, signs, hits = w.drawn.rows.extras[slot], w.drawn.extra_signs[slot], w.drawing.hits.extras
    count = int64(w.drawn.bounds[slot, tile - 1, n.targets + 1]) if tile else 0
    first, depth = count, len(paths[0])
    for i in each(n.targets + 2 * n.window if depth else 0):
        prefetch(paths[words[i]], 0, depth)
    for t in each(n.targets):
        bounds[t], middle, skipped = count, t + n.window, 0
        left, right = int64(w.drawing.left[t]), int64(w.drawing.right[t])
        if n.negative == 0:  # with no row for the word, its bag begins with its first node
            turn = w.shared.turns[n.margin + t]
            if turn < n.scores:  # and not padding
                w.drawn.rows.outputs[slot, tile, turn], sign = _node(w, paths[words[middle], 0])
                w.drawn.signs[slot, tile, turn] *= sign
            skipped = 0 if n.skipgram else 1
        for i in each(left + right if n.skipgram else left + right > 0):
            word = words[middle - left + i + (i >= left) if n.skipgram else middle]
            if n.skipgram and n.negative:
                rows[count], signs[count] = word + n.vocab_size, n.unit
                count += 1
            for step in each(depth - skipped):
                link = paths[word, skipped + step]
                if link < 0:
                    break
                rows[count], sign = _node(w, link)
                signs[count] = sign * n.unit
                count += 1
    end = (count + LANES - 1) & -LANES
    bounds[n.targets], bounds[n.targets + 1] = count, end
    for i in each(end - count):
        rows[count + i] = signs[count + i] = 0
    for i in range(first, end):
        hits[i] = abs(signs[i])


@inner(forceinline=True)
def _node(w: Workspace, link: int) -> tuple[int, int]:
    """A link's row, in the last section, and its sign; 0 for the padding of a path."""
    real = link >= 0
    return (w.n.sections - 1) * w.n.vocab_size + (link >> 1) * real, (2 * (link & 1) - 1) * real
