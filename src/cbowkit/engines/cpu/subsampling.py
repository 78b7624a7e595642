"""The twin of `draws.hashing` and of `sampling.stream.subsample`."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint32

from cbowkit.draws.hashing import MULTIPLIERS
from cbowkit.engines.cpu.compiling import inner
from cbowkit.engines.cpu.machine.loops import each


@inner(forceinline=True)
def random_bits(position: int, first: int, second: int) -> Any:
    x = uint32(position)
    for salt in (first, second):
        x = uint32(x ^ salt)
        x = uint32(uint32(x ^ (x >> 16)) * MULTIPLIERS[0])
        x = uint32(uint32(x ^ (x >> 15)) * MULTIPLIERS[1])
        x = uint32(x ^ (x >> 15))
    return x


class Piece(NamedTuple):
    tokens: np.ndarray
    offset: int  # in its chunk
    rows: np.ndarray
    thresholds: np.ndarray
    salt: np.ndarray
    words: np.ndarray
    sentences: np.ndarray


def subsample(piece: Piece) -> int:
    """Subsample the tokens into the front of `words` and `sentences`. Returns the number kept."""
    tokens, words, sentences = piece.tokens, piece.words, piece.sentences
    first, second = piece.salt[0], piece.salt[1]
    for i in range(len(tokens)):  # a loop of its own, to be vectorised
        words[i] = random_bits(piece.offset + i, first, second) >> 1
    kept, sentence = 0, piece.offset  # which no other piece's sentences reach
    for i in each(len(tokens)):
        token = uint32(tokens[i])
        keep = uint32(words[i]) < piece.thresholds[token]
        sentence += token == 0
        words[kept], sentences[kept] = piece.rows[token], sentence
        kept += keep
    return kept
