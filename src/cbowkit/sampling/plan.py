"""What an epoch visits and in what order: the part of sampling that the host decides.

An epoch is a series of chunks. A chunk is subsampled into a stream of tokens, the stream is cut
into tiles of neighbouring targets, and a batch is some tiles in shuffled order.
"""

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cbowkit.draws.hashing import make_salt, permutation
from cbowkit.draws.negatives import AliasTable, alias_table

if TYPE_CHECKING:
    from cbowkit.files.stored import StoredArray
    from cbowkit.text.vocabulary import Vocabulary

PIECE = 2**18  # tokens; a chunk is gathered from pieces all over the corpus
PIECES_PER_CHUNK = 16
TILE = 64
SHARING = 8  # targets, spread over a tile, that have the same negatives
MAX_WINDOW, MAX_NEGATIVE, MAX_BATCH, MAX_IDS = 1000, 1000, 2**20, 2**25


def default_sample(tokens: int) -> float:
    """1e-3, or more for a small corpus, so that a word seen under 260 times is never dropped."""
    return min(max(1e-3, 100 / tokens), 0.5)


def check_batch(batch_size: int, width: int) -> None:
    if batch_size * width > MAX_IDS:
        raise ValueError(
            f"a batch would hold {batch_size * width:,} ids and the limit is {MAX_IDS:,}; "
            "lower batch_size, window or negative"
        )


class Shape(NamedTuple):
    """The sizes that fix the shape of a batch."""

    batch_size: int
    window: int
    negative: int  # drawn for each target
    random_radius: bool = True

    @property
    def width(self) -> int:
        """The ids in one example."""
        return 2 * self.window + 1 + self.negative

    @property
    def tile(self) -> int:
        return math.gcd(self.batch_size, TILE)

    @property
    def sets(self) -> int:
        """Sets of negatives in a tile. Target t of the tile has set t % sets."""
        return max(self.tile // SHARING, 1)

    def batches_for(self, targets: int) -> int:
        return -(-targets // self.batch_size)


class Salts(NamedTuple):
    """What the hash is salted with for each purpose, for one chunk in one epoch."""

    keep: np.ndarray
    radius: np.ndarray
    negative: np.ndarray
    order: np.ndarray


class Chunk(NamedTuple):
    number: int  # the same tokens have the same number in every epoch
    length: int
    salts: Salts


@dataclass(frozen=True, eq=False)
class Plan:
    ids: "StoredArray"  # `Corpus.stored`
    vocabulary: "Vocabulary"
    shape: Shape
    sample: float
    seed: int
    ns_exponent: float
    shuffle: bool = True

    @functools.cached_property
    def noise(self) -> AliasTable:
        return alias_table(self.vocabulary.counts, self.ns_exponent)

    @functools.cached_property
    def thresholds(self) -> np.ndarray:
        """For each value of `ids`: a token is kept if 31 random bits are below this.

        With f the word's share of the tokens, its chance is sqrt(sample / f) + sample / f.
        """
        counts, rows = self.vocabulary.counts, self.vocabulary.rows
        ratio = (self.sample or 1.0) * int(counts.sum()) / np.maximum(counts, 1)
        chance = np.minimum(np.sqrt(ratio) + ratio, 1)
        return np.where(rows < 0, 0, chance[rows] * 2**31).astype(np.uint32)

    @functools.cached_property
    def _spans(self) -> list[list[tuple[int, int]]]:
        """The pieces of each chunk. A piece ends with a sentence, if one ends near enough."""
        cuts = [0]
        for cut in range(PIECE, len(self.ids), PIECE):
            ends = np.flatnonzero(self.ids[cut - PIECE // 4 : cut] == 0)
            cuts.append(cut - PIECE // 4 + int(ends[-1]) + 1 if ends.size else cut)
        pieces = list(zip(cuts, [*cuts[1:], len(self.ids)], strict=True))
        count = -(-len(pieces) // PIECES_PER_CHUNK)
        if self.shuffle:
            return [pieces[i::count] for i in range(count)]
        each = -(-len(pieces) // count)
        return [pieces[i : i + each] for i in range(0, len(pieces), each)]

    @functools.cached_property
    def lengths(self) -> list[int]:
        return [sum(high - low + 1 for low, high in spans) for spans in self._spans]

    @functools.cached_property
    def capacity(self) -> int:
        """A length, in whole tiles, that holds any chunk with at least one place to spare."""
        return (max(self.lengths) // TILE + 1) * TILE

    def chunks(self, epoch: int) -> list[Chunk]:
        return [self._chunk(epoch, number) for number in self._chunk_order(epoch)]

    def chunk(self, epoch: int, turn: int) -> Chunk:
        """`chunks(epoch)[turn]`."""
        return self._chunk(epoch, self._chunk_order(epoch)[turn])

    def _chunk_order(self, epoch: int) -> list[int]:
        return list(self._order(len(self.lengths), make_salt(self.seed, epoch, "chunks")).tolist())

    def _chunk(self, epoch: int, number: int) -> Chunk:
        salts = (make_salt(self.seed, epoch, number, purpose) for purpose in Salts._fields)
        return Chunk(number, self.lengths[number], Salts(*salts))

    def pieces(self, chunk: Chunk) -> dict[int, np.ndarray]:
        """The chunk's parts of `ids`, by where each lies in the chunk. An end follows each."""
        pieces, at = {}, 0
        for low, high in self._spans[chunk.number]:
            pieces[at] = self.ids[low:high]
            at += high - low + 1
        return pieces

    def tokens(self, chunk: Chunk) -> np.ndarray:
        """The chunk as one array, with ends up to `capacity`."""
        tokens = np.zeros(self.capacity, np.int32)
        for at, piece in self.pieces(chunk).items():
            tokens[at : at + len(piece)] = piece
        return tokens

    def tile_offsets(self, chunk: Chunk, kept: int) -> np.ndarray:
        """Where each tile begins, in the order visited, for a stream of `kept` tokens.

        The one partly filled tile comes last, and then empty tiles to a fixed length.
        """
        tile = self.shape.tile
        offsets = np.full(self.capacity // tile + 1, self.capacity, np.int32)
        whole = kept // tile
        offsets[:whole] = self._order(whole, chunk.salts.order) * tile
        offsets[whole] = whole * tile
        return offsets

    def _order(self, size: int, salt: np.ndarray) -> np.ndarray:
        return permutation(size, salt) if self.shuffle else np.arange(size)
