import gzip
import pickle
import struct
import tracemalloc

import numpy as np
import pytest
from backends import assert_beside, assert_close, assert_equal
from hypothesis import given
from hypothesis import strategies as st

import cbowkit
from cbowkit import load_vectors
from cbowkit.files import reading
from cbowkit.vectors.hashed import ngram_hashes

WORDS = ["the", "</s>", "a", "café", "cafe\u0301", "図書館", "🙂ok", "x" * 70]
UNSEEN = ["them", "b", "cafés", "the\u0301", "図書", "\u09df", "two words", "y" * 99]
both_ways = pytest.mark.parametrize("mmap", [False, True])


def hashes(word, least, most):
    """FNV-1a of each n-gram, one byte at a time."""
    marked, found = f"<{word}>", []
    for start in range(len(marked)):
        for stop in range(start + max(least, 1), min(start + most, len(marked)) + 1):
            if stop - start > 1 or 0 < start < len(marked) - 1:
                state = 2166136261
                for byte in marked[start:stop].encode():
                    state = (state ^ (byte if byte < 128 else byte - 256)) * 16777619 % 2**32
                found.append(state)
    return found


class Model:
    """The bytes of a fastText file, and the vectors that it should give."""

    def __init__(self, words=WORDS, *, lengths=(3, 6), buckets=97, dim=5, version=12, labels=()):
        self.words, self.lengths, self.buckets, self.version = words, lengths, buckets, version
        self.input = np.random.default_rng(0).standard_normal((len(words) + buckets, dim), "f4")
        self.counts = [2**33, 2**24, 2**16, *range(len(words), 3, -1)][: len(words)]
        entries, flag = [*words, *labels], b"\0" * bool(version)
        kind = 3 if labels else 2
        parts = [
            struct.pack("<2i", 793712314, version) * bool(version),
            struct.pack("<12id", dim, 5, 5, 5, 5, 1, 2, kind, buckets, *lengths, 100, 1e-4),
            struct.pack("<3iq", len(entries), len(words), len(labels), 999),
            struct.pack("<q", -1) * bool(version),
        ]
        for word, count in zip(entries, self.counts + [1] * len(labels), strict=True):
            spelt = word.encode(errors="surrogateescape")
            parts.append(spelt + struct.pack("<xqb", count, word in labels))
        self.input_at = sum(map(len, parts))
        for matrix in (self.input, np.ones((len(labels or words), dim), "f4")):
            parts += [flag, struct.pack("<2q", *matrix.shape), matrix.tobytes()]
        self.data = b"".join(parts)

    def vector(self, word, limit=None):
        rows = [len(self.words) + h % self.buckets for h in hashes(word, *self.lengths)]
        rows = [] if word == "</s>" and self.version else rows
        own = [self.words.index(word)] if word in self.words[:limit] else []
        return self.input[own + rows].mean(axis=0, dtype=float)


@pytest.fixture
def load(tmp_path):
    def from_bytes(data, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.bin"  # an earlier one may be mapped
        path.write_bytes(data)
        return load_vectors(path, **options)

    return from_bytes


@given(st.lists(st.text(), min_size=1), st.integers(1, 4), st.integers(1, 7))
def test_hashes_equal_those_of_a_plain_loop(words, least, most):
    found, counts = ngram_hashes([word.encode() for word in words], (least, most))
    expected = [hashes(word, least, most) for word in words]
    assert [part.tolist() for part in np.split(found, counts.cumsum()[:-1])] == expected


@both_ways
@pytest.mark.parametrize(
    "options",
    [{}, {"version": 11}, {"version": 0}, {"lengths": (0, 2)}, {"labels": ["__label__a"]}],
)
def test_known_and_unseen_words(xp, load, mmap, options):
    model = Model(**options)
    vectors = load(model.data, mmap=mmap, backend=xp)
    expected = np.float32([model.vector(word) for word in WORDS + UNSEEN])
    assert_close(vectors[WORDS + UNSEEN], expected)
    assert_close(vectors["café"], expected[3])
    assert_close(vectors.take([5, 0]), expected[[5, 0]])
    assert_close(vectors.mean_vector(["a", "b"], normalize=False), expected[[2, 9]].mean(axis=0))
    before = cbowkit.to_numpy(vectors[WORDS])
    assert (vectors.keys, vectors.counts.tolist(), "them" in vectors) == (
        WORDS,
        model.counts,
        False,
    )
    units = expected / np.linalg.norm(expected, axis=1, keepdims=True)
    assert vectors.most_similar("them")[0][0] == WORDS[(units[:8] @ units[8]).argmax()]
    assert_equal(vectors.matrix, before)
    assert_beside(vectors["them"], xp.empty(0))


@both_ways
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # gensim's open file
@pytest.mark.parametrize(
    "name", ["lee_fasttext", "lee_fasttext_new", "non_ascii_fasttext", "crime-and-punishment"]
)
def test_vectors_equal_gensims(name, mmap):
    fasttext = pytest.importorskip("gensim.models.fasttext")
    from gensim.test.utils import datapath

    path = datapath(f"{name}.bin")
    ours, theirs = load_vectors(path, mmap=mmap), fasttext.load_facebook_vectors(path)
    words = [key for key in theirs.index_to_key if key != "</s>"] + UNSEEN
    assert_close(ours[words], theirs[words])
    assert ours.keys == theirs.index_to_key
    assert ours.counts.tolist() == theirs.expandos["count"].tolist()


@pytest.mark.parametrize("name", ["lee_fasttext", "toy-model", "pang_lee_polarity_fasttext"])
def test_vectors_equal_those_that_fasttext_printed(name):
    datapath = pytest.importorskip("gensim.test.utils").datapath
    options = {"encoding": "latin-1"}  # one corpus is not UTF-8
    ours, theirs = (load_vectors(datapath(name + end), **options) for end in (".bin", ".vec"))
    assert ours.keys == theirs.keys
    np.testing.assert_allclose(ours.matrix, theirs.matrix, rtol=1e-4, atol=1e-6)


@both_ways
def test_words_past_the_limit_are_unseen(load, mmap):
    model = Model()
    vectors = load(model.data, limit=3, mmap=mmap)
    assert (vectors.keys, len(vectors.counts), vectors.matrix.shape) == (WORDS[:3], 3, (3, 5))
    assert_close(vectors[WORDS], np.float32([model.vector(word, 3) for word in WORDS]))


@pytest.mark.parametrize("block", [77, 101])
def test_a_compressed_model_in_small_blocks(load, monkeypatch, block):
    model = Model(version=0)
    expected, packed = load(model.data), gzip.compress(model.data)
    monkeypatch.setattr(reading, "BLOCK", block)
    assert_equal(load(packed)[WORDS + UNSEEN], expected[WORDS + UNSEEN])
    with pytest.raises(ValueError, match="cut or damaged"):
        load(packed[:-5] + b"\1\2\3\4\5")
    with pytest.raises(ValueError, match="cannot be mapped"):
        load(packed, mmap=True)


@both_ways
@pytest.mark.parametrize(
    "options",
    [{"lengths": (0, 0)}, {"buckets": 0}, {"lengths": (5, 6)}, {"version": 11, "labels": ["_"]}],
)
def test_a_word_with_no_ngram_has_no_vector(load, mmap, options):
    model = Model(**options)
    vectors = load(model.data, mmap=mmap)
    assert_equal(vectors["a"], model.input[2])
    with pytest.raises(KeyError, match="'an' is not in the vocabulary"):
        vectors["an"]


@both_ways
def test_words_that_are_not_text(load, mmap):
    data = Model(["one", "caf\udce9", "caf\udce8", "two"]).data
    with pytest.raises(ValueError, match=r"word 2: the key b'caf\\xe9'.*unicode_errors"):
        load(data, mmap=mmap)
    named = load(data, mmap=mmap, encoding="latin-1")
    with pytest.warns(UserWarning, match="1 repeated keys"):
        replaced = load(data, mmap=mmap, unicode_errors="replace")
    assert replaced.keys == ["one", "caf\ufffd", "two"]
    assert_equal(replaced.matrix, named[["one", "café", "two"]])
    with pytest.raises(KeyError):
        named["図書"]


@both_ways
@pytest.mark.parametrize("version", [0, 12])
def test_a_cut_model_is_named(load, mmap, version):
    data = Model(version=version).data
    for size in [*range(76, len(data), 41), len(data) - 1]:
        with pytest.raises(ValueError, match="cut or damaged fastText model"):
            load(data[:size], mmap=mmap, limit=2)


@both_ways
@pytest.mark.parametrize(
    ("at", "patch", "message"),
    [
        (4, struct.pack("<i", 13), "version 13"),
        (8, struct.pack("<i", -5), "damaged fastText.*header"),
        (8, struct.pack("<i", 2**21), "damaged fastText.*shape"),
        (40, struct.pack("<i", 2**31 - 1), "damaged fastText.*shape"),
        (64, struct.pack("<2i", 2**31 - 1, 2**31 - 1), "damaged fastText.*dictionary"),
        (84, struct.pack("<q", 7), "quantised"),
        (Model().input_at, b"\1", "quantised"),
        (Model().input_at + 1, struct.pack("<q", 2**60), "damaged fastText.*shape"),
        (Model().input_at + 17, struct.pack("<f", np.nan), "damaged fastText.*NaN"),
    ],
)
def test_a_damaged_or_quantised_model_is_named(load, mmap, at, patch, message):
    data = Model().data
    with pytest.raises(ValueError, match=message):
        load(data[:at] + patch + data[at + len(patch) :], mmap=mmap)["the"]


@both_ways
def test_memory(tmp_path, mmap):
    model = Model([f"word{i}" for i in range(10_000)], buckets=70_000, dim=200)
    (tmp_path / "m").write_bytes(model.data)
    tracemalloc.start()
    try:
        vectors = load_vectors(tmp_path / "m", mmap=mmap)
        found = [vectors[word] for word in ("word9999", "unseen")]
        assert repr(vectors) == "Vectors(10,000 keys, 200 dimensions)"
        assert vectors.similarity("word1", "word1") == pytest.approx(1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (0.1 if mmap else 1.3) * model.input.nbytes
    assert_close(np.array(found), np.float32([model.vector(w) for w in ("word9999", "unseen")]))
    assert [vectors.index(word) for word in model.words[::99]] == list(range(0, 10_000, 99))


@both_ways
def test_copies_and_other_uses(load, tmp_path, mmap):
    data = Model().data
    expected = load(data)
    twin = pickle.loads(pickle.dumps(load(data, mmap=mmap)))
    assert_equal(twin[WORDS + UNSEEN], expected[WORDS + UNSEEN])
    assert twin.most_similar_batch(["them", "a"]) == expected.most_similar_batch(["them", "a"])
    assert_equal(load(data, mmap=mmap).with_subwords().matrix, expected.with_subwords().matrix)
    load(data, mmap=mmap).save(tmp_path / "v.txt")
    assert_equal(load_vectors(tmp_path / "v.txt").matrix, expected.matrix)


def test_training_carries_on_from_a_model(tmp_path):
    (tmp_path / "m.bin").write_bytes(Model(lengths=(2, 4)).data)
    model = cbowkit.train([["the", "a", "new"]] * 30, start=tmp_path / "m.bin", engine="portable")
    assert (model.keys, model.settings.subwords) == ([*WORDS, "new"], (2, 4))
