"""Subsampling a chunk and cutting batches from it, on the device of any backend."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cbowkit.backend import Array, backend_of, jitted
from cbowkit.draws.hashing import random_bits
from cbowkit.draws.negatives import AliasTable, draw
from cbowkit.host.spans import spans
from cbowkit.sampling.plan import TILE, Chunk, Plan, Shape


class Batch(NamedTuple):
    """B examples for a window of w and K negatives. Whatever is masked out holds id 0.

    Attributes:
        contexts: (B, 2w) int32: the w words before the target, then the w after it.
        context_mask: (B, 2w) bool: true within the example's radius and sentence.
        target: (B,) int32: the word to predict.
        negatives: (B, K) int32: words drawn at random.
        mask: (B,) bool: true for a real example, which has at least one context word.
    """

    contexts: Array
    context_mask: Array
    target: Array
    negatives: Array
    mask: Array


class Stream(NamedTuple):
    """The tokens of a chunk that subsampling kept, with a window of padding at both ends."""

    words: Array
    sentences: Array  # the sentence number of each word; -1 for padding
    tile_offsets: Array
    radius_salt: Array
    negative_salt: Array


def _choices(tokens: Array, thresholds: Array, salt: Array) -> Iterator[tuple[Array, Array]]:
    """The tokens, in blocks that fit a CPU's cache, and which of them subsampling keeps."""
    ops, size = backend_of(tokens), tokens.shape[0]
    for span in spans(size, ops.block_size(tokens, 2**15, size)):
        places = ops.xp.arange(span.start, span.stop, dtype=ops.xp.int32, device=ops.device(tokens))
        block = tokens[span]
        yield block, (random_bits(places, salt) >> 1) < ops.take_rows(thresholds, block)


@jitted()
def _count_kept(tokens: Array, thresholds: Array, salt: Array) -> Array:
    xp = backend_of(tokens).xp
    return sum(xp.count_nonzero(keep) for _, keep in _choices(tokens, thresholds, salt))


@jitted("window")
def subsample(
    tokens: Array, rows: Array, thresholds: Array, salt: Array, window: int
) -> tuple[Array, Array, Array]:
    """The words and sentences of a `Stream`, and how many tokens it holds."""
    ops = backend_of(tokens)
    xp, words, sentences, kept, ended = ops.xp, [], [], 0, 0
    for block, keep in _choices(tokens, thresholds, salt):
        sources = ops.true_positions(keep)
        ends = ended + xp.cumulative_sum(xp.astype(block == 0, xp.int32), dtype=xp.int32)
        words.append(ops.take_rows(ops.take_rows(rows, block), sources, fill=0))
        sentences.append(ops.take_rows(ends, sources, fill=-1))
        kept, ended = kept + xp.count_nonzero(keep), ends[-1]

    def padded(parts: list[Array], filler: int) -> Array:
        rest = tokens.shape[0] - sum(part.shape[0] for part in parts) + window + TILE
        margin = xp.full(rest, filler, dtype=xp.int32, device=ops.device(tokens))
        return xp.concat([margin[:window], *parts, margin])

    return padded(words, 0), padded(sentences, -1), kept


def cut_batches(
    stream: Stream, noise: AliasTable, first: Array, count: int, shape: Shape, stride: int = 1
) -> Batch:
    """`count` batches of a stream, `stride` apart from `first` on. Any past its end are empty."""
    ops = backend_of(stream.words)
    xp, device = ops.xp, ops.device(stream.words)
    window, tiles = shape.window, shape.batch_size // shape.tile

    def span(low: int, high: int) -> Array:
        return xp.arange(low, high, dtype=xp.int32, device=device)

    turns = xp.reshape((first + stride * span(0, count))[:, None] * tiles + span(0, tiles), (-1,))
    turns = xp.minimum(turns, stream.tile_offsets.shape[0] - 1)
    places = ops.take_rows(stream.tile_offsets, turns)[:, None] + span(0, shape.tile + 2 * window)
    words, sentences = ops.take_rows(stream.words, places), ops.take_rows(stream.sentences, places)
    position, sentence = places[:, : shape.tile, None], sentences[:, window:-window, None]

    inside = (ops.neighbours(sentences, window) == sentence) & (sentence >= 0)
    if shape.random_radius:
        shrink = ((random_bits(position, stream.radius_salt) >> 16) * window) >> 16
        steps_away = xp.concat([window - span(0, window), span(1, window + 1)])
        inside = inside & (steps_away <= window - xp.astype(shrink, xp.int32))

    # Sharing negatives saves most of the rows that a CPU fetches. Shared by targets that are
    # spread out, they give vectors nearly as good as unshared ones.
    number = position[:, :1, :] // shape.tile * shape.sets + span(0, shape.sets)[:, None]
    drawn = draw(
        noise, random_bits(number * shape.negative + span(0, shape.negative), stream.negative_salt)
    )
    mask, sets = xp.any(inside, axis=-1), span(0, shape.tile) % shape.sets
    fields = (
        xp.where(inside, ops.neighbours(words, window), 0),
        inside,
        xp.where(mask, words[:, window:-window], 0),
        xp.where(mask[..., None], xp.take(drawn, sets, axis=1), 0),
        mask,
    )
    return Batch(*(xp.reshape(x, (count, shape.batch_size, *x.shape[2:])) for x in fields))


class Sampler:
    """A `Plan` with its tables on a device. `put` puts a host array there."""

    def __init__(self, plan: Plan, put: Any, *, keep_chunks: bool = False) -> None:
        self.plan, self._put = plan, put
        self.noise = AliasTable(*map(put, plan.noise))
        self._rows, self._thresholds = put(plan.vocabulary.rows), put(plan.thresholds)
        self._resident: dict[int, Array] = {}
        self._keep_chunks = keep_chunks

    def stream(self, chunk: Chunk) -> tuple[Stream, int]:
        """The chunk's stream, and the number of batches in it."""
        plan, put = self.plan, self._put
        tables = self._rows, self._thresholds, put(chunk.salts.keep)
        words, sentences, kept = subsample(self._tokens(chunk), *tables, plan.shape.window)
        kept = int(kept)
        rest = map(put, (plan.tile_offsets(chunk, kept), chunk.salts.radius, chunk.salts.negative))
        return Stream(words, sentences, *rest), plan.shape.batches_for(kept)

    def count(self, chunk: Chunk) -> int:
        """That number alone."""
        kept = _count_kept(self._tokens(chunk), self._thresholds, self._put(chunk.salts.keep))
        return self.plan.shape.batches_for(int(kept))

    def _tokens(self, chunk: Chunk) -> Array:
        tokens = self._resident.get(chunk.number)
        if tokens is None:
            tokens = self._put(self.plan.tokens(chunk))
            if self._keep_chunks:
                self._resident[chunk.number] = tokens
        return tokens


def batches_per_call(shape: Shape, on_cpu: bool) -> int:
    """How many batches to cut at once: as many as fit a CPU's cache, or keep a GPU busy."""
    return min(max((2**18 if on_cpu else 2**22) // (shape.batch_size * shape.width), 1), 16)
