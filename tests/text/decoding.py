"""A corpus as the sentences that it stands for."""

import numpy as np


def sentences(corpus):
    assert corpus.counts.tolist() == np.bincount(corpus.ids, minlength=1)[1:].tolist()
    parts = np.split(corpus.ids, np.flatnonzero(corpus.ids == 0) + 1)
    assert not parts[-1].size
    found = [[corpus.keys[i - 1] for i in part[:-1]] for part in parts[:-1]]
    assert corpus.keys == list(dict.fromkeys(token for row in found for token in row))
    return found
