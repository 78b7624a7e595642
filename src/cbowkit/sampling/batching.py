"""The trainer's batches, for use in other models."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from cbowkit.backend import anchor_for
from cbowkit.checks import flag, number_between, real_number, whole_number
from cbowkit.sampling.iterator import Batches, Shard
from cbowkit.sampling.plan import (
    MAX_BATCH,
    MAX_NEGATIVE,
    MAX_WINDOW,
    Plan,
    Shape,
    check_batch,
    default_sample,
)
from cbowkit.text.corpus import Corpus
from cbowkit.text.spelling import Key
from cbowkit.text.vocabulary import Vocabulary


def batches(
    corpus: Any,
    *,
    batch_size: int = 1024,
    window: int = 5,
    negative: int = 5,
    ns_exponent: float = 0.75,
    sample: float | None = None,
    min_count: int = 1,
    random_radius: bool = True,
    shuffle: bool = False,
    epochs: int = 1,
    seed: int = 1,
    keys: Iterable[Key] | None = None,
    shard: tuple[int, int] = (0, 1),
    start: int = 0,
    backend: str | ModuleType = "auto",
) -> Batches:
    """Stream `Batch`es of one shape in bounded memory. The same seed gives the same integers on
    every backend.

    Args:
        corpus: A `Corpus`, or anything that one is made from. Without `keys`, the integers of an
            array or list are used as the ids, and other words are numbered commonest first.
        batch_size: B, the number of examples in a batch, padding included.
        window: w, the most context words on each side of a target.
        negative: K, the number of negatives for each target.
        ns_exponent: Negatives are drawn in proportion to count ** `ns_exponent`.
        sample: The threshold for subsampling common words; 0 keeps every token. The default is
            0.001, or more for a small corpus.
        min_count: Words that occur less often are dropped. It does not apply with `keys`.
        random_radius: Whether each example has a random radius from 1 to w, or always w.
        shuffle: Whether to shuffle the examples, anew in each epoch.
        epochs: The number of passes over the corpus.
        seed: Fixes every random choice.
        keys: The vocabulary, in the order of the ids: a list, `Vectors`, or a mapping such as the
            book's `word_to_id`. Other words are dropped.
        shard: (i, n), to get only batches i, i + n, i + 2n and so on. A shard that would be
            shorter than the others ends with an empty batch.
        start: The `position` to begin at.
        backend: Where to draw the batches. "auto" follows an array, and otherwise `get_backend`.

    Returns:
        An iterator of `Batch`es. Id i stands for its `keys[i]`, which occurs `counts[i]` times.
        `len` gives the number of batches in the shard over all epochs, and `position` the number
        of the next one. A pickled copy goes on from the same batch.

    Raises:
        ValueError: A setting is out of range, a key is repeated, or no word is left.
        TypeError: A setting or the corpus is of the wrong type.

    >>> stream = batches([[0, 1, 2], [3, 4]], batch_size=8, window=1, sample=0, backend="numpy")
    >>> batch = next(stream)
    >>> batch.target[batch.mask].tolist(), batch.contexts[1].tolist()
    ([0, 1, 2, 3, 4], [0, 2])
    """
    shape = Shape(
        whole_number("batch_size", batch_size, most=MAX_BATCH),
        whole_number("window", window, most=MAX_WINDOW),
        whole_number("negative", negative, least=0, most=MAX_NEGATIVE),
        flag("random_radius", random_radius),
    )
    check_batch(shape.batch_size, shape.width)
    ns_exponent = number_between("ns_exponent", ns_exponent, -1, 1)
    min_count, epochs = whole_number("min_count", min_count, 0), whole_number("epochs", epochs)
    seed, start = whole_number("seed", seed, 0), whole_number("start", start, 0)
    if sample is not None:
        sample = real_number("sample", sample, zero=True, below=1)
    shuffle = flag("shuffle", shuffle)
    part, anchor = _checked_shard(shard), anchor_for(backend, corpus)
    encoded = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    if keys is not None:
        vocabulary = Vocabulary.fixed(encoded, keys)
    else:
        vocabulary = Vocabulary.select(encoded, min_count, None)
        if encoded is not corpus and isinstance(vocabulary.keys[0], int):
            vocabulary = vocabulary.with_keys_as_rows()
    sample = default_sample(int(vocabulary.counts.sum())) if sample is None else sample
    plan = Plan(encoded.stored, vocabulary, shape, sample, seed, ns_exponent, shuffle)
    return Batches(plan, anchor, epochs, part, start)


def _checked_shard(shard: Any) -> Shard:
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be a pair (i, n), such as (0, 4); got {shard!r}")
    count = whole_number("n in shard=(i, n)", shard[1])
    return Shard(whole_number("i in shard=(i, n)", shard[0], 0, count - 1), count)
