"""Drawing each example's own negative words."""

from typing import Any

import numpy as np

from cbowkit.backend import Array, backend_of, is_traced, on_device_of, put_beside, to_numpy
from cbowkit.checks import (
    Need,
    check_range,
    integer_array,
    integer_sequence,
    number_between,
    require_memory,
    whole_number,
)
from cbowkit.draws.hashing import make_salt, random_bits

_MOST_WORDS = 2**30
_TICKETS = 2**30  # about how many are shared out; times 32 random bits, they still fit in int64


class UnigramSampler:
    """Draws word i with the chance `word_p[i]` = count[i] ** power / Σ count ** power.

    An example's negatives differ from its target and from each other. The draws are made on the
    host, in integers, so a seed gives the same sequence of them on every backend.

    Args:
        corpus: Word ids, which are counted. A word that does not occur is never drawn.
        power: From -10 to 10. At 1 the chances follow the counts, and at 0 they are equal.
        sample_size: K, the number of negatives for each example.
        seed: Fixes the draws.
        vocab_size: V. The default is one more than the largest id in `corpus`.

    Raises:
        TypeError: `corpus` does not hold integers.
        ValueError: An id is out of range, or `corpus` has fewer than K + 1 different words.

    >>> sampler = UnigramSampler([0, 0, 1, 2], power=1, sample_size=2)
    >>> sampler.word_p.tolist()
    [0.5, 0.25, 0.25]
    >>> [sorted(row) for row in sampler.get_negative_sample([0, 2]).tolist()]
    [[1, 2], [0, 1]]
    """

    @on_device_of(lambda self, corpus, *_, **__: corpus)
    def __init__(
        self,
        corpus: Any,
        power: float,
        sample_size: int,
        *,
        seed: int = 1,
        vocab_size: int | None = None,
    ) -> None:
        self._power = number_between("power", power, -10, 10)
        self._seed, self._calls = whole_number("seed", seed, 0), 0
        counts = _counts(corpus, vocab_size)
        self._words = int(np.count_nonzero(counts))
        self.vocab_size, self.sample_size = len(counts), sample_size
        shares = np.maximum(counts, 1.0) ** self._power * (counts > 0)
        self._word_p: np.ndarray = shares / shares.sum()
        # Each word holds a run of tickets, which ends before its number in `_ends`.
        self._tickets = np.ceil(self._word_p * _TICKETS).astype(np.int64)
        self._ends = np.cumsum(self._tickets)

    @property
    def power(self) -> float:
        """The exponent of the counts."""
        return self._power

    @property
    def word_p(self) -> np.ndarray:
        """(V,) read-only NumPy chances, before an example's own words are ruled out."""
        chances: np.ndarray = backend_of(self._word_p).protected(self._word_p)
        return chances

    @property
    def sample_size(self) -> int:
        """The number of negatives for each example. It can be assigned."""
        return self._sample_size

    @sample_size.setter
    def sample_size(self, value: int) -> None:
        size = whole_number("sample_size", value)
        if size >= self._words:
            raise ValueError(
                f"sample_size={size} needs {size + 1} different words, a target and its "
                f"negatives, but corpus has {self._words}"
            )
        self._sample_size = size

    @on_device_of(lambda self, target: target)
    def get_negative_sample(self, target: Any) -> Array:
        """Draw new negatives.

        Args:
            target: (N,) ids.

        Returns:
            (N, K) int32 ids, on the backend and device of `target`.

        Raises:
            ValueError: `target` has another shape, or an id is out of range.
            RuntimeError: The call is under `jax.jit` or `jax.vmap`.
        """
        target = integer_array("target", target)
        if target.ndim != 1:
            raise ValueError(f"target must be ids of shape (N,), got {tuple(target.shape)}")
        if is_traced(target) or backend_of(target).is_staging():
            raise RuntimeError(
                "negatives cannot be drawn under jax.jit or jax.vmap, which would repeat one draw. "
                "Call sampler.get_negative_sample(target) outside, and pass the result to forward "
                "as negatives="
            )
        on_host = to_numpy(target)
        check_range("target", on_host, self.vocab_size)
        return put_beside(target, self._draw(on_host))

    def _draw(self, target: np.ndarray) -> np.ndarray:
        """One column at a time, from the tickets of the words that are not yet in the row."""
        count, size = len(target), self.sample_size
        salt = make_salt(self._seed, self._calls, "unigram")
        bits = random_bits(np.arange(size * count), salt).astype(np.int64).reshape(size, count)
        self._calls += 1
        words = np.empty((size + 1, count), np.int32)
        words[0] = target
        for k in range(size):
            taken = np.sort(words[: k + 1], axis=0)
            gaps = self._tickets[taken]
            removed = gaps.cumsum(axis=0)
            ticket = bits[k] * (self._ends[-1] - removed[-1]) >> 32
            ticket += (gaps * (ticket >= self._ends[taken] - removed)).sum(axis=0)
            words[k + 1] = self._ends.searchsorted(ticket, side="right")
        return np.ascontiguousarray(words[1:].T)


def _counts(corpus: Any, vocab_size: int | None) -> np.ndarray:
    if is_traced(corpus):
        raise RuntimeError("corpus is counted on the host; make the sampler outside jax.jit")
    ids = to_numpy(integer_sequence("corpus", corpus)).reshape(-1)
    if vocab_size is None:
        vocab_size = min(int(ids.max(initial=0)) + 1, _MOST_WORDS)
    size = whole_number("vocab_size", vocab_size, most=_MOST_WORDS)
    check_range("corpus", ids, size)
    require_memory(ids, Need(40 * size, f"the chances of {size:,} words", "number them from 0"))
    return np.bincount(ids.astype(np.intp, copy=False), minlength=size)
