import pickle

import gensim.models
import numpy as np
import pytest
from gensim.test.utils import datapath

import cbowkit
from cbowkit import compat

FILE = datapath("euclidean_vectors.bin")
VECTOR = np.linspace(-1, 1, 10, dtype=np.float32)


@pytest.fixture(scope="module")
def theirs():
    return gensim.models.KeyedVectors.load_word2vec_format(FILE, binary=True)


@pytest.fixture
def ours():
    return compat.KeyedVectors.load_word2vec_format(FILE, binary=True)


def assert_same(a, b):
    if isinstance(a, list | tuple):
        assert len(a) == len(b)
        for x, y in zip(a, b, strict=True):
            assert_same(x, y)
    elif isinstance(a, str | bool):
        assert a == b
    else:
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


CALLS = {
    "lookups": lambda wv: [wv["war"], wv[3], wv[["war", 7]], wv.get_vector("war", norm=True)],
    "keys": lambda wv: [wv.index_to_key[:9], wv.key_to_index["war"], len(wv), wv.vector_size],
    "in": lambda wv: ["war" in wv, "nope" in wv, 5 in wv, 10**6 in wv, wv.get_index("nope", -1)],
    "matrices": lambda wv: [wv.vectors, wv.get_normed_vectors(), wv.get_vecattr("war", "count")],
    "one key": lambda wv: [wv.most_similar("war"), wv.most_similar(4), wv.similar_by_word("war")],
    "analogy": lambda wv: wv.most_similar(["war", ("peace", 0.5), VECTOR], ["army"], 5),
    "all scores": lambda wv: [wv.most_similar("war", topn=None), wv.most_similar("war", topn=0)],
    "clipped": lambda wv: wv.most_similar("war", clip_start=50, clip_end=400),
    "restricted": lambda wv: wv.similar_by_vector(VECTOR, restrict_vocab=30),
    "cosmul": lambda wv: wv.most_similar_cosmul(["war", "peace"], ["army"]),
    "pairs": lambda wv: [wv.similarity("war", "army"), wv.distance("war", "army")],
    "sets": lambda wv: wv.n_similarity(["war", "army", "nope"], ["peace"]),
    "distances": lambda wv: [wv.distances("war"), wv.distances(VECTOR, ["war", "army"])],
    "ranks": lambda wv: [wv.rank("war", "army"), wv.closer_than("war", "army")],
    "choices": lambda wv: [
        wv.doesnt_match(["war", "army", "nope", "the"]),
        wv.most_similar_to_given("war", ["the", "army"]),
        wv.rank_by_centrality(["war", "army", "the"]),
    ],
    "means": lambda wv: [
        wv.get_mean_vector(["war", "nope", VECTOR], [1, 2, -3]),
        wv.get_mean_vector(["war", "army"], pre_normalize=False, post_normalize=True),
        wv.get_mean_vector(["nope"]),
    ],
    "relative": lambda wv: wv.relative_cosine_similarity("war", "army"),
    "subset": lambda wv: wv.vectors_for_all(["war", "nope", "army", "war"]).vectors,
}


@pytest.mark.filterwarnings("ignore:Call to deprecated `init_sims`")  # by gensim itself
@pytest.mark.parametrize("call", CALLS)
def test_answers_are_gensims(ours, theirs, call):
    assert_same(CALLS[call](ours), CALLS[call](theirs))


@pytest.mark.parametrize("dummy4unknown", [False, True])
def test_evaluations_are_gensims(ours, theirs, dummy4unknown, tmp_path):
    pairs = [
        wv.evaluate_word_pairs(datapath("wordsim353.tsv"), dummy4unknown=dummy4unknown)
        for wv in (ours, theirs)
    ]
    assert_same(*pairs)
    answer = theirs.most_similar(["army", "peace"], ["war"])[0][0]
    path = tmp_path / "questions"
    path.write_text(f": a\nwar army peace {answer}\nwar army nope the\n: b\nwar army peace the\n")
    mine, gensims = (
        wv.evaluate_word_analogies(str(path), dummy4unknown=dummy4unknown) for wv in (ours, theirs)
    )
    assert mine == gensims
    assert mine[0] == 1 / (2 + dummy4unknown)


def test_queries_follow_every_kind_of_edit(ours):
    ours.most_similar("war")
    ours.vectors[ours.get_index("the")] = 50 * ours["war"]
    assert ours.most_similar("war")[0] == ("the", pytest.approx(1))
    ours["fresh"] = 3 * VECTOR
    assert ours.most_similar(VECTOR)[0] == ("fresh", pytest.approx(1))
    ours.add_vectors(["fresh", "fresher"], [-VECTOR, -VECTOR])
    assert_same(ours[["fresh", "fresher"]], np.array([3 * VECTOR, -VECTOR]))
    assert ours.get_vecattr("fresher", "count") == 0
    ours.vectors[0] = np.nan
    with pytest.raises(ValueError, match="'the' holds NaN"):
        ours.most_similar("war")


def test_reserved_rows_are_filled_in_order():
    wv = compat.KeyedVectors(2, count=2)
    assert [wv.add_vector(key, [i, 1]) for i, key in enumerate("abc")] == [0, 1, 2]
    assert wv.index_to_key == list("abc")


def test_bad_input_is_named(ours):
    with pytest.raises(KeyError, match="'warr' is not in the vocabulary"):
        ours.most_similar("warr")
    with pytest.raises(ValueError, match=r"shape \(1, 10\), got \(1, 3\)"):
        ours["novel"] = np.ones(3)
    with pytest.raises(ValueError, match="10 finite values"):
        ours.similar_by_vector(np.ones(3))
    with pytest.raises(AttributeError, match="key_to_index"):
        _ = ours.vocab
    assert "novel" not in ours


@pytest.mark.parametrize("binary", [False, True])
def test_word2vec_files_go_both_ways(ours, binary, tmp_path):
    ours = ours.vectors_for_all(["war", "army", "the"], copy_vecattrs=True)
    paths = str(tmp_path / "vectors"), str(tmp_path / "counts")
    ours.save_word2vec_format(*paths, binary=binary)
    theirs = gensim.models.KeyedVectors.load_word2vec_format(*paths, binary=binary)
    theirs.save_word2vec_format(*paths, binary=binary)
    back = compat.KeyedVectors.load_word2vec_format(*paths, binary=binary)
    assert back.index_to_key[0] == "the"
    assert (back[ours.index_to_key] == ours.vectors).all()
    assert back.get_vecattr("war", "count") == ours.get_vecattr("war", "count")


@pytest.mark.parametrize("mmap", [None, "r"])
def test_save_and_pickle_keep_everything(mmap, tmp_path):
    wv = compat.KeyedVectors(2, dtype=np.float64)
    wv.add_vectors(["a b", np.int64(7)], [[0.1, 2], [3, 4]])
    wv.set_vecattr("a b", "tag", "noun")
    wv.save(tmp_path / "wv")
    loaded = compat.KeyedVectors.load(tmp_path / "wv", mmap=mmap)
    assert loaded.vectors.flags.writeable == (mmap is None)
    for back in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert back.index_to_key == ["a b", 7]
        assert back.vectors.tolist() == [[0.1, 2], [3, 4]]
        assert back.get_vecattr("a b", "tag") == "noun"


def test_other_files_are_named(ours, theirs, tmp_path):
    theirs.save(str(tmp_path / "theirs"))
    ours.save(tmp_path / "ours")
    with pytest.raises(ValueError, match=r"is a pickle.*save_word2vec_format"):
        compat.KeyedVectors.load(tmp_path / "theirs")
    with pytest.raises(ValueError, match="load_word2vec_format"):
        compat.KeyedVectors.load(FILE)
    with pytest.raises(ValueError, match=r"use KeyedVectors\.load"):
        compat.Word2Vec.load(tmp_path / "ours")


def test_facebook_vectors_are_gensims(tmp_path):
    path, words = datapath("lee_fasttext_new.bin"), ["the", "unseenword"]
    theirs = gensim.models.fasttext.load_facebook_vectors(path)
    model = compat.load_facebook_model(path)
    model.wv.save(tmp_path / "wv")
    for wv in (model.wv, compat.KeyedVectors.load(tmp_path / "wv")):
        assert_same(wv[words], theirs[words])
        assert_same(wv.most_similar("unseenword"), theirs.most_similar("unseenword"))
        assert "unseenword" in wv
        assert "unseenword" not in wv.key_to_index
    with pytest.raises(NotImplementedError, match="further training"):
        model.train([words], epochs=1)


def test_conversion_to_and_from_native(ours):
    native = ours.to_native()
    assert isinstance(native, cbowkit.Vectors)
    back = compat.KeyedVectors.from_native(native)
    back.vectors[:] = 0
    assert (native.matrix == ours.vectors).all()


def test_a_vocabulary_file_may_be_compressed_and_must_hold_counts(ours, tmp_path):
    vectors, counts = tmp_path / "v.txt", tmp_path / "counts.gz"
    ours.set_vecattr(0, "count", 10**6)
    ours.save_word2vec_format(vectors, counts)
    assert ours.load_word2vec_format(vectors, counts).get_vecattr(0, "count") == 10**6
    with pytest.raises(ValueError, match=r"v\.txt must hold a word and its count"):
        ours.load_word2vec_format(vectors, vectors)
