import itertools

import numpy as np
import oracles
import pytest
from backends import assert_beside, assert_equal
from hypothesis import given
from hypothesis import strategies as st

import cbowkit
from cbowkit.draws.hashing import make_salt, random_bits
from cbowkit.draws.negatives import alias_table
from cbowkit.sampling import plan


def joined(source, **options):
    found = list(cbowkit.batches(source, **{"backend": "numpy"} | options))
    return cbowkit.Batch(
        *(
            np.concatenate([cbowkit.to_numpy(x) for x in field])
            for field in zip(*found, strict=True)
        )
    )


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(plan, "PIECE", 256)
    monkeypatch.setattr(plan, "PIECES_PER_CHUNK", 4)


def test_hash_matches_python_integers(put):
    def mix(x):
        x = (x ^ x >> 16) * 0x21F0AAAD % 2**32
        x = (x ^ x >> 15) * 0x735A2D97 % 2**32
        return x ^ x >> 15

    key, positions = make_salt(1, "a"), [0, 1, 2**31, 2**32 - 1]
    expected = [mix(mix(p ^ int(key[0])) ^ int(key[1])) for p in positions]
    assert_equal(random_bits(put(positions, np.uint32), put(key)), expected)


def check_alias_table(counts, exponent=0.75):
    limits, aliases = alias_table(counts, exponent)
    shares = np.array([float(count) ** exponent if count else 0 for count in counts])
    room = 2**32 // len(limits)
    own = limits - np.arange(len(limits)) * room
    draws = own + np.bincount(aliases, room - own, len(limits))
    assert 0 <= own.min() <= own.max() < room
    assert np.abs(draws[: len(counts)] - shares / shares.sum() * 2**32).max() < 1.01
    assert not draws[len(counts) :].any()


@pytest.mark.parametrize("exponent", [0.75, -1, -0.5, 0, 1])
@given(st.lists(st.integers(0, 3) | st.integers(0, 2**40), min_size=1, max_size=40).filter(any))
def test_alias_table_is_exact(exponent, counts):
    check_alias_table(np.array(counts), exponent)


@pytest.mark.parametrize("counts", [[7], [1] * 8, 10**8 // np.arange(1, 10**6)])
def test_alias_table_at_its_extremes(counts):
    check_alias_table(np.array(counts))


@pytest.mark.usefixtures("small_chunks")
@given(st.sampled_from([1, 7, 24, 128]), st.integers(1, 6))
def test_fixed_windows_match_the_loop(batch_size, window):
    sentences, expected = oracles.zipf_sentences(100), []
    for s in sentences:
        for i in range(len(s) if len(s) > 1 else 0):
            around = range(i - window, i + window + 1)
            expected.append([s[i]] + [s[j] if 0 <= j < len(s) else -1 for j in around if j != i])
    for shuffle in (False, True):
        all_ = joined(
            sentences,
            batch_size=batch_size,
            window=window,
            sample=0,
            random_radius=False,
            shuffle=shuffle,
        )
        found = np.c_[all_.target, np.where(all_.context_mask, all_.contexts, -1)][
            all_.mask
        ].tolist()
        assert sorted(found) == sorted(expected)
        assert (found == expected) != shuffle


@pytest.mark.usefixtures("small_chunks")
def test_a_line_longer_than_a_chunk_is_all_used():
    all_ = joined(np.arange(5000), sample=0, shuffle=True)
    assert_equal(np.sort(all_.target[all_.mask]), np.arange(5000))


def test_the_draws_have_the_right_distributions(rng):
    shares = np.array([0.7, 0.2, 0.09, 0.01])
    ids = rng.choice(4, size=400_000, p=shares)
    all_ = joined(ids, sample=0.01, window=4)
    kept = np.bincount(all_.target[all_.mask]) / np.bincount(ids)
    radii = all_.context_mask[all_.mask][9:-9].sum(axis=1) // 2
    negatives = all_.negatives[all_.mask].ravel()
    np.testing.assert_allclose(
        kept, np.minimum(np.sqrt(0.01 / shares) + 0.01 / shares, 1), rtol=0.02
    )
    np.testing.assert_allclose(np.bincount(radii)[1:] / len(radii), 0.25, rtol=0.03)
    np.testing.assert_allclose(
        np.bincount(negatives) / len(negatives), shares**0.75 / sum(shares**0.75), rtol=0.04
    )


def test_a_negative_exponent_favours_rare_words():
    all_ = joined(np.repeat([0, 1, 2], [64_000, 16_000, 4000]), sample=0, ns_exponent=-0.5)
    negatives = all_.negatives[all_.mask].ravel()
    np.testing.assert_allclose(np.bincount(negatives) / len(negatives), [1 / 7, 2 / 7, 4 / 7], 0.03)
    with pytest.raises(ValueError, match="ns_exponent must be from -1 to 1"):
        cbowkit.batches([0, 1], ns_exponent=1.5)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("batch_size", [5, 128])
def test_every_backend_draws_the_same_integers(xp, put, rng, batch_size):
    ids = rng.zipf(1.5, size=(60, 20)) % 40
    options = {"batch_size": batch_size, "sample": 0.01, "shuffle": True, "epochs": 2}
    for found, expected in zip(
        joined(put(ids), **options, backend="auto"), joined(ids, **options), strict=True
    ):
        assert_equal(found, expected)
    batch = next(cbowkit.batches(put(ids), **options, backend=xp))
    assert [field.dtype for field in batch] == [xp.int32, xp.bool, xp.int32, xp.int32, xp.bool]
    assert_beside(batch.contexts, put(ids))


@pytest.mark.usefixtures("small_chunks")
def test_starting_at_any_batch():
    def stream(**options):
        return cbowkit.batches(
            oracles.zipf_sentences(),
            batch_size=64,
            epochs=2,
            shuffle=True,
            backend="numpy",
            **options,
        )

    for start in (1, 17, 60, 10**6):
        for found, expected in zip(
            stream(start=start), itertools.islice(stream(), start, None), strict=True
        ):
            assert all(map(np.array_equal, found, expected))
    assert not np.array_equal(next(stream(seed=2)).target, next(stream()).target)


def test_ids_of_a_corpus_index_its_keys():
    ids = [[10**12, 5, 5]]
    with pytest.raises(ValueError, match=r"Corpus\(ids\)"):
        cbowkit.batches(ids)
    stream = cbowkit.batches(cbowkit.Corpus(ids), backend="numpy")
    batch = next(stream)
    assert [stream.keys[i] for i in batch.target[batch.mask]] == ids[0]


def test_positions_and_counts_past_32_bits():
    corpus = cbowkit.Corpus([[1, 2]])
    corpus.counts = np.array([3 * 2**31, 2**31])
    vocabulary = cbowkit.text.vocabulary.Vocabulary.select(corpus, 1, None)
    ids = np.broadcast_to(np.int32(1), (2**33,))
    long = plan.Plan(ids, vocabulary, plan.Shape(8, 1, 1), 0.01, seed=1, ns_exponent=0.75)
    chunks = long.chunks(0)
    assert sum(chunk.length for chunk in chunks) == 2**33 + 2**33 // plan.PIECE
    assert len({chunk.salts.keep.tobytes() for chunk in chunks}) == len(chunks)
    assert long.tokens(chunks[-1]).sum() == plan.PIECE * plan.PIECES_PER_CHUNK
    np.testing.assert_allclose(
        long.thresholds / 2**31, [0, (1 / 75) ** 0.5 + 1 / 75, 0.24], rtol=1e-6
    )
