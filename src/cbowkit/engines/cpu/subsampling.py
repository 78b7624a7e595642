"""The twin of `draws.hashing` and of `sampling.stream.subsample`."""

from typing import Any

import numpy as np
from numpy import uint32, uint64

from cbowkit.draws.hashing import MULTIPLIERS
from cbowkit.engines.cpu.compiling import inner


@inner(forceinline=True)
def random_bits(position: int, first: int, second: int) -> Any:
    x = uint32(position)
    for salt in (first, second):
        x = uint32(x ^ salt)
        x = uint32(uint32(x ^ (x >> 16)) * MULTIPLIERS[0])
        x = uint32(uint32(x ^ (x >> 15)) * MULTIPLIERS[1])
        x = uint32(x ^ (x >> 15))
    return x


def subsample(
    tokens: np.ndarray,
    offset: int,
    rows: np.ndarray,
    thresholds: np.ndarray,
    salt: np.ndarray,
    words: np.ndarray,
    sentences: np.ndarray,
) -> int:
    """Subsample a piece that lies at `offset` in its chunk, into the front of `words` and
    `sentences`. Returns the number of tokens kept."""
    first, second = salt[0], salt[1]
    for i in range(len(tokens)):  # a loop of its own, to be vectorised
        words[i] = random_bits(offset + i, first, second) >> 1
    kept, sentence = 0, offset  # which no other piece's sentences reach
    for i in range(len(tokens)):
        token = uint32(tokens[i])
        keep = uint32(words[i]) < thresholds[token]
        sentence += token == 0
        words[uint64(kept)], sentences[uint64(kept)] = rows[token], sentence
        kept += keep
    return kept
