"""The tree of hierarchical softmax (Morin and Bengio, 2005), held as each word's path.

A tree over V words has V - 1 nodes. Row i of its paths lists the links from word i up to the root,
padded with -1. A link is 2 × node + turn, where a turn of 1 has the chance σ(h · the node's row).
"""

from typing import Any

import numpy as np

from cbowkit.backend import to_numpy


def huffman_paths(counts: Any) -> np.ndarray:
    """Build the Huffman tree of hierarchical softmax, in which common words have short paths.

    Args:
        counts: How often each of the V words occurs.

    Returns:
        A (V, L) int32 NumPy array. Row i lists 2 × node + turn for each step from word i up to the
        root, and is padded with -1.

    Raises:
        ValueError: `counts` is empty, or is not a list of whole numbers from 0 up.

    >>> huffman_paths([5, 2, 1]).tolist()
    [[3, -1], [1, 2], [0, 2]]
    """
    counts = to_numpy(counts)
    if counts.ndim != 1 or not counts.size or counts.dtype.kind not in "iu" or counts.min() < 0:
        raise ValueError(f"counts must list how often each word occurs, got {counts!r}")
    size = len(counts)
    links = _merge(np.maximum(counts, 1).astype(np.int64))
    columns = [links[:size]]
    while (above := np.where(columns[-1] < 0, -1, links[size + columns[-1] // 2])).max() >= 0:
        columns.append(above)
    return np.stack(columns, axis=1)


def _merge(counts: np.ndarray) -> np.ndarray:
    """The link to the parent of each word, and then of each node; -1 for the root."""
    links = np.full(2 * len(counts), -1, np.int32)
    items, nodes = np.arange(len(counts)), 0
    while len(items) > 1:
        order = np.argsort(counts, kind="stable")
        items, counts = items[order], counts[order]
        # No new node is lighter than the first, so all that is lighter than it pairs up at once.
        paired = int(np.searchsorted(counts, counts[0] + counts[1], side="right")) // 2 * 2
        links[items[:paired]] = 2 * nodes + np.arange(paired)
        parents = len(links) // 2 + nodes + np.arange(paired // 2)
        items = np.concatenate([items[paired:], parents])
        counts = np.concatenate([counts[paired:], counts[:paired:2] + counts[1:paired:2]])
        nodes += paired // 2
    return links


def grown(paths: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`paths` with the further words of `counts` added, so that every old node keeps its meaning.

    Each new word takes half the place of a word that is rare for its depth, under a new node.
    """
    while (known := len(paths)) < len(counts):
        depths = (paths >= 0).sum(axis=1)
        crowding = np.ldexp(np.maximum(counts[:known], 1), depths)
        added = min(len(counts) - known, max(known // 4, 1))
        hosts = np.argsort(crowding, kind="stable")[:added]
        length = max(paths.shape[1], depths[hosts].max() + 1)
        paths = np.pad(paths, ((0, added), (0, length - paths.shape[1])), constant_values=-1)
        links, above = 2 * np.arange(known - 1, known - 1 + added), paths[hosts, :-1]
        paths[hosts], paths[known:] = np.c_[links, above], np.c_[links + 1, above]
    return paths
