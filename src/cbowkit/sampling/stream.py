"""Subsampling a chunk and cutting batches from it, on the device of any backend."""

from typing import Any, NamedTuple

from cbowkit.backend.arrays import Array, device_of, namespace_of
from cbowkit.backend.operations import neighbours, true_positions
from cbowkit.backend.rows import take_rows
from cbowkit.backend.transforms import jit_on_jax
from cbowkit.sampling.hashing import random_bits
from cbowkit.sampling.negatives import AliasTable, draw
from cbowkit.sampling.plan import TILE, Chunk, Plan, Shape


class Batch(NamedTuple):
    """B examples for a window of w and K negatives. Whatever is masked out holds id 0."""

    contexts: Array  # (B, 2w) int32: the w words before the target, then the w after it
    context_mask: Array  # (B, 2w) bool: within the example's radius and sentence
    target: Array  # (B,) int32
    negatives: Array  # (B, K) int32
    mask: Array  # (B,) bool: a real example, with at least one context word


class Tiles(NamedTuple):
    """Stacked batches, each as tiles of T neighbouring targets."""

    words: Array  # (S, tiles, T + 2w): the targets, with a window on both sides
    inside: Array  # (S, tiles, T, 2w): as `Batch.context_mask`
    negatives: Array  # (S, tiles, sets, K): target t has set t % sets


class Stream(NamedTuple):
    """The tokens of a chunk that subsampling kept, with a window of padding at both ends."""

    words: Array
    sentences: Array  # the sentence number of each word; -1 for padding
    tile_starts: Array
    radius_key: Array
    negative_key: Array


@jit_on_jax("window")
def subsample(
    tokens: Array, rows: Array, thresholds: Array, key: Array, window: int
) -> tuple[Array, Array, Array]:
    """The words and sentences of a `Stream`, and how many tokens it holds."""
    xp, device = namespace_of(tokens), device_of(tokens)
    places = xp.arange(tokens.shape[0], dtype=xp.int32, device=device)
    keep = (random_bits(places, key) >> 1) < take_rows(thresholds, tokens)
    kept = xp.sum(xp.astype(keep, xp.int32), dtype=xp.int32)
    origin, real = true_positions(keep), places < kept
    ends = xp.cumulative_sum(xp.astype(tokens == 0, xp.int32), dtype=xp.int32)

    def padded(values: Array, filler: int) -> Array:
        margin = xp.full(window + TILE, filler, dtype=xp.int32, device=device)
        return xp.concat([margin[:window], xp.where(real, values, filler), margin])

    words = take_rows(rows, take_rows(tokens, origin))
    return padded(words, 0), padded(take_rows(ends, origin), -1), kept


def cut_tiles(stream: Stream, noise: AliasTable, first: Array, count: int, shape: Shape) -> Tiles:
    """Batches `first` to `first + count - 1` of a stream. Those past its end are empty."""
    xp, device = namespace_of(stream.words), device_of(stream.words)
    window, tiles = shape.window, shape.batch_size // shape.tile

    def span(start: int, stop: int) -> Array:
        return xp.arange(start, stop, dtype=xp.int32, device=device)

    turns = xp.minimum(first * tiles + span(0, count * tiles), stream.tile_starts.shape[0] - 1)
    places = take_rows(stream.tile_starts, turns)[:, None] + span(0, shape.tile + 2 * window)
    words, sentences = take_rows(stream.words, places), take_rows(stream.sentences, places)
    position, sentence = places[:, : shape.tile, None], sentences[:, window:-window, None]

    inside = (neighbours(sentences, window) == sentence) & (sentence >= 0)
    if shape.random_radius:
        shrink = ((random_bits(position, stream.radius_key) >> 16) * window) >> 16
        steps_away = xp.concat([window - span(0, window), span(1, window + 1)])
        inside = inside & (steps_away <= window - xp.astype(shrink, xp.int32))

    # Sharing negatives saves most of the rows that a CPU fetches. Shared by targets that are
    # spread out, they give vectors nearly as good as unshared ones.
    number = position[:, :1, :] // shape.tile * shape.sets + span(0, shape.sets)[:, None]
    drawn = draw(
        noise, random_bits(number * shape.negative + span(0, shape.negative), stream.negative_key)
    )
    return Tiles(*(xp.reshape(x, (count, tiles, *x.shape[1:])) for x in (words, inside, drawn)))


def batches_of(tiles: Tiles) -> Batch:
    """The tiles' examples one by one, as stacked batches."""
    xp, (count, number, size, slots) = namespace_of(tiles.words), tiles.inside.shape
    mask, window = xp.any(tiles.inside, axis=-1), slots // 2
    sets = xp.arange(size, dtype=xp.int32, device=device_of(mask)) % tiles.negatives.shape[2]
    fields = (
        xp.where(tiles.inside, neighbours(tiles.words, window), 0),
        tiles.inside,
        xp.where(mask, tiles.words[..., window:-window], 0),
        xp.where(mask[..., None], xp.take(tiles.negatives, sets, axis=2), 0),
        mask,
    )
    return Batch(*(xp.reshape(x, (count, number * size, *x.shape[3:])) for x in fields))


class Sampler:
    """A `Plan` with its tables on a device. `place` puts a host array there."""

    def __init__(self, plan: Plan, place: Any, *, keep_chunks: bool = False) -> None:
        self.plan, self._place = plan, place
        self.noise = AliasTable(*map(place, plan.noise))
        self._tables = place(plan.vocabulary.rows), place(plan.thresholds)
        self._resident: dict[int, Array] = {}
        self._keep_chunks = keep_chunks

    def stream(self, chunk: Chunk) -> tuple[Stream, int]:
        """The chunk's stream, and the number of batches in it."""
        plan, place = self.plan, self._place
        tokens = self._resident.get(chunk.number)
        if tokens is None:
            tokens = place(plan.tokens(chunk))
            if self._keep_chunks:
                self._resident[chunk.number] = tokens
        words, sentences, kept = subsample(
            tokens, *self._tables, place(chunk.keys.keep), plan.shape.window
        )
        kept = int(kept)
        rest = map(place, (plan.tile_starts(chunk, kept), chunk.keys.radius, chunk.keys.negative))
        return Stream(words, sentences, *rest), -(-kept // plan.shape.batch_size)


def batches_per_call(shape: Shape, on_cpu: bool) -> int:
    """How many batches to cut at once: as many as fit a CPU's cache, or keep a GPU busy."""
    return min(max((2**18 if on_cpu else 2**22) // (shape.batch_size * shape.width), 1), 16)
