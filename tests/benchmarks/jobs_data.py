"""Made-up data whose structure is known."""

import numpy as np


def walks(seed, nodes=2000, blocks=10, inside=0.03, outside=0.0022, skew=0.0, count=10, steps=40):
    """Random walks on a graph of blocks, and each node's block. `skew` spreads out the degrees."""
    rng = np.random.default_rng(seed)
    block, pull = np.arange(nodes) % blocks, rng.lognormal(-(skew**2) / 2, skew, nodes)
    chances = np.where(block[:, None] == block, inside, outside) * pull[:, None] * pull
    edges = np.triu(rng.random((nodes, nodes)) < chances, 1)
    tails, heads = np.nonzero(edges | edges.T)
    firsts, degrees = np.searchsorted(tails, np.arange(nodes)), np.bincount(tails, minlength=nodes)
    path = [rng.permutation(np.repeat(np.flatnonzero(degrees), count))]
    while len(path) < steps:
        path.append(heads[firsts[path[-1]] + rng.integers(degrees[path[-1]])])
    return np.stack(path, axis=1).astype(str).tolist(), block


def sessions(seed, count, items=5000, kinds=100):
    """Shoppers who look at popular things of one kind, at what goes with the last, or at random."""
    rng = np.random.default_rng(seed)
    kind, popularity = rng.integers(kinds, size=items), 1 / (rng.permutation(items) + 20)
    members = [np.flatnonzero(kind == k) for k in range(kinds)]

    def draw(among, size):
        return rng.choice(among, size, p=popularity[among] / popularity[among].sum())

    of_kind = np.stack([draw(among, 2000) for among in members])
    partners = of_kind[kind[:, None], rng.integers(2000, size=(items, 3))]
    path = [draw(np.arange(items), count)]
    while len(path) < 12:
        last = path[-1]
        choices = (
            of_kind[kind[last], rng.integers(2000, size=count)],
            partners[last, rng.integers(3, size=count)],
            draw(np.arange(items), count),
        )
        path.append(np.choose(rng.choice(3, count, p=[0.55, 0.3, 0.15]), choices))
    rows, lengths = np.stack(path, axis=1).astype(str).tolist(), rng.integers(3, 13, count)
    return [row[:length] for row, length in zip(rows, lengths, strict=True)]
