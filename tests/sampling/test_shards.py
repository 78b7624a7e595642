"""`keys=`, `shard=`, and the length and position of a stream."""

import copy
import hashlib
import pickle

import numpy as np
import oracles
import pytest
from backends import assert_beside, assert_equal

import cbowkit
from cbowkit.sampling import iterator, plan

IDS = np.arange(1500).reshape(75, 20) ** 2 % 61
OPTIONS = {"batch_size": 24, "window": 2, "sample": 0.01, "shuffle": True, "epochs": 2}
WORDS = [["red", "fox", "red", "hen"], ["big", "hen", "red"]]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(plan, "PIECE", 128)
    monkeypatch.setattr(plan, "PIECES_PER_CHUNK", 4)


def stream(ids=IDS, **options):
    return cbowkit.batches(ids, **OPTIONS | {"backend": "numpy"} | options)


def drawn(batches):
    """With no call of `len`, which `list` would make."""
    return [[cbowkit.to_numpy(field).tolist() for field in batch] for batch in batches]


def test_the_integers_are_those_that_stored_checkpoints_rest_on(put):
    found = repr(drawn(stream(put(IDS), backend="auto"))).encode()
    assert hashlib.sha256(found).hexdigest()[:16] == "fcd5bca49de24a24"


@pytest.mark.parametrize("n", [1, 2, 3, 7, 40, 200])
def test_shards_take_turns_and_are_equally_long(n):
    whole = drawn(stream())
    empty = [np.zeros_like(field).tolist() for field in whole[0]]
    whole += [empty] * (-len(whole) % n)
    for i in {0, n // 2, n - 1}:
        shard = stream(shard=(i, n))
        assert drawn(shard) == whole[i::n]
        assert len(shard) == len(stream(shard=(i, n))) == shard.position == len(whole) // n


def test_a_shard_is_the_same_on_every_backend(put):
    shard = stream(put(IDS), shard=(10, 11), backend="auto")
    found = list(shard)
    assert drawn(found) == drawn(stream(shard=(10, 11)))
    assert not cbowkit.to_numpy(found[-1].mask).any()
    for padding, real in zip(found[-1], found[0], strict=True):
        assert (padding.dtype, padding.shape) == (real.dtype, real.shape)
        assert_beside(padding, put(IDS))
    shard.position = 3
    assert drawn([next(pickle.loads(pickle.dumps(shard)))]) == drawn(found[3:4])


def test_a_shard_cuts_only_its_own_batches(monkeypatch):
    real, counts = iterator.cut_batches, []
    monkeypatch.setattr(iterator, "cut_batches", lambda *a: counts.append(a[3]) or real(*a))
    monkeypatch.setattr(plan, "PIECE", 2**18)
    total = len(drawn(stream(sample=0, batch_size=4, shard=(1, 8))))
    assert total == 94
    assert sum(counts) <= 1.4 * total


@pytest.mark.parametrize("shard", [(0, 1), (2, 3)])
def test_resuming_at_every_position(shard):
    whole, going = drawn(stream(shard=shard)), stream(shard=shard)
    for position in range(len(whole)):
        assert going.position == position
        twins = pickle.loads(pickle.dumps(going)), copy.copy(going)
        for twin in (*twins, stream(shard=shard, start=position), going):
            assert drawn([next(twin)]) == [whole[position]]
    assert drawn(pickle.loads(pickle.dumps(going))) == []
    going.position = 5
    assert (len(going), drawn(going)) == (len(whole), whole[5:])


def test_an_interrupted_stream_goes_on(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    going = stream()
    with monkeypatch.context() as patch:
        patch.setattr(iterator, "cut_batches", interrupt)
        with pytest.raises(KeyboardInterrupt):
            next(going)
    assert drawn(going) == drawn(stream())


KEYS = ["hen", "owl", "red", "fox"]


@pytest.mark.parametrize(
    "keys",
    [
        KEYS,
        np.array(KEYS),
        {"red": 2, "hen": 0, "fox": 3, "owl": 1},
        dict(enumerate(KEYS)),
        cbowkit.Vectors(KEYS, np.eye(4)),
    ],
)
def test_keys_fix_the_ids(keys):
    found = cbowkit.batches(WORDS, keys=keys, sample=0, min_count=2, negative=50, backend="numpy")
    batch = next(found)
    assert (found.keys, found.counts.tolist()) == (KEYS, [2, 0, 3, 1])
    assert_equal(batch.target[batch.mask], [2, 3, 2, 0, 0, 2])
    assert set(batch.negatives[batch.mask].ravel().tolist()) == {0, 2, 3}


def test_keys_renumber_integers(put):
    found = cbowkit.batches([[70, 5, 9, 70]], keys=put([5, 70, 8]), sample=0, backend="numpy")
    batch = next(found)
    assert found.keys == [5, 70, 8]
    assert_equal(batch.target[batch.mask], [1, 0, 1])


def test_a_streams_own_keys_change_nothing():
    corpus = cbowkit.Corpus(oracles.zipf_sentences(30))
    first = stream(corpus, min_count=5)
    assert drawn(stream(corpus, keys=first.keys)) == drawn(first)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"shard": 2}, TypeError, "pair"),
        ({"shard": (2, 2)}, ValueError, "i in shard.*at most 1"),
        ({"shard": (-1, 2)}, ValueError, "i in shard.*at least 0"),
        ({"shard": (0, 0)}, ValueError, "n in shard"),
        ({"shard": (0.0, 2)}, TypeError, "integer"),
        ({"keys": "red"}, TypeError, "order of their ids; got str"),
        ({"keys": {"red", "hen"}}, TypeError, "order of their ids; got set"),
        ({"keys": ["red", "red"]}, ValueError, "'red' is repeated"),
        ({"keys": [0, 1]}, ValueError, r"no word.*\[0, 1\].*'red'"),
        ({"keys": []}, ValueError, "no word"),
    ],
)
def test_bad_shards_and_keys(options, error, message):
    with pytest.raises(error, match=message):
        cbowkit.batches(WORDS, **options)


@pytest.mark.parametrize("name", ["shuffle", "random_radius"])
def test_a_string_is_not_a_flag(name):
    with pytest.raises(TypeError, match=f"{name} must be True or False"):
        cbowkit.batches(IDS, **{name: "no"})


def test_subsampling_in_blocks_gives_the_same_batches(xp, monkeypatch):
    expected = list(cbowkit.batches(IDS, **OPTIONS, min_count=40, backend="numpy"))
    monkeypatch.setattr("cbowkit.backend.Backend.block_size", lambda *_: 50)
    stream = cbowkit.batches(IDS, **OPTIONS, min_count=40, backend=xp)
    assert len(stream) == len(expected)
    for batch, other in zip(stream, expected, strict=True):
        assert_equal(batch.contexts, other.contexts)
