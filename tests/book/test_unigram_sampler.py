import itertools
from collections import Counter

import numpy as np
import pytest
from backends import assert_beside, assert_close, assert_equal

from cbowkit import UnigramSampler

COUNTS = np.array([40, 0, 10, 5, 1, 20])
CORPUS = np.repeat(np.arange(6), COUNTS)
FIRST, SECOND = [[5, 3], [0, 5], [0, 3]], [[3, 4], [5, 2], [0, 2]]  # seed 1's draws


@pytest.mark.parametrize("power", [0.75, 0, -0.5])
def test_draws_follow_the_chances_of_the_words_that_are_left(power):
    sampler, count, target = UnigramSampler(CORPUS, power, 2), 40_000, 2
    shares = np.array([n**power if n else 0 for n in COUNTS.tolist()])
    chances = shares / shares.sum()
    assert_close(sampler.word_p, chances)
    seen = Counter(map(tuple, sampler.get_negative_sample(np.full(count, target)).tolist()))
    for a, b in itertools.product(range(6), repeat=2):
        left = 1 - chances[target]
        share = chances[a] / left * chances[b] / (left - chances[a]) * (len({a, b, target}) == 3)
        assert abs(seen[a, b] - count * share) <= 4 * (count * share) ** 0.5


def test_one_word_may_have_nearly_all_the_chance():
    sampler = UnigramSampler([0] * 1000 + [1, 2, 3], 10, 3)
    target = np.arange(400) % 4
    rows = np.column_stack([target, sampler.get_negative_sample(target)])
    assert_equal(np.sort(rows), np.tile(np.arange(4), (400, 1)))


def test_a_seed_gives_one_sequence_on_every_backend(xp, put):
    sampler, target = UnigramSampler(put(CORPUS), 0.75, 2), put([0, 1, 5], np.uint8)
    for expected in (FIRST, SECOND):
        found = sampler.get_negative_sample(target)
        assert_equal(found, expected)
    assert_beside(found, target)
    assert found.dtype == xp.int32
    assert UnigramSampler(CORPUS, 0.75, 2, seed=2).get_negative_sample([0, 1, 5]).tolist() != FIRST


def test_sizes():
    sampler = UnigramSampler(CORPUS, 1, 2, vocab_size=9)
    assert (sampler.vocab_size, UnigramSampler(CORPUS, 1, 2).vocab_size) == (9, 6)
    assert sampler.get_negative_sample([]).shape == (0, 2)
    sampler.sample_size = 4
    assert sampler.get_negative_sample([8]).shape == (1, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: UnigramSampler(CORPUS, 1, 5), ValueError, "needs 6 different words.*has 5"),
        (lambda: UnigramSampler([], 1, 1), ValueError, "corpus has 0"),
        (lambda: UnigramSampler(CORPUS, 1, 0), ValueError, "sample_size must be at least 1"),
        (lambda: UnigramSampler(CORPUS, float("nan"), 1), ValueError, "power"),
        (lambda: UnigramSampler(["a", "b"], 1, 1), TypeError, "integer ids"),
        (lambda: UnigramSampler([0, -1], 1, 1), ValueError, "corpus holds the id -1"),
        (lambda: UnigramSampler([0, 2**40], 1, 1), ValueError, "corpus holds the id 1099"),
        (lambda: UnigramSampler(CORPUS, 1, 1).get_negative_sample([6]), ValueError, "the id 6"),
        (lambda: UnigramSampler(CORPUS, 1, 1).get_negative_sample(0), ValueError, r"\(N,\)"),
        (lambda: UnigramSampler(CORPUS, 1, 1).word_p.fill(1), ValueError, "read-only"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
