"""The subword fit, and the vectors of unseen words."""

import collections
import json
import pickle

import numpy as np
import pytest
from backends import assert_beside, assert_close, assert_equal
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import cbowkit
from cbowkit import Vectors
from cbowkit.cli import app
from cbowkit.vectors import fitting, ngrams

STEMS = ("walk", "jump", "kick", "plum", "pear", "図書館")
KEYS = [stem + end for stem in STEMS for end in ("", "s", "ed", "er")]
WORDS = st.lists(st.text("ab<>猫\0\U0001f600", max_size=7), min_size=1, max_size=12, unique=True)


def ngrams_of(word, least, most):
    marked = ["open", *word, "close"]
    found = [
        tuple(marked[i : i + n]) for n in range(least, most + 1) for i in range(len(marked) - n + 1)
    ]
    return [gram for gram in found if gram not in (("open",), ("close",))]


def count_matrix(words, keys, lengths):
    """How often each word has each n-gram that two of the keys share."""
    owners = collections.Counter(g for key in keys for g in set(ngrams_of(key, *lengths)))
    shared = [gram for gram, count in owners.items() if count > 1]
    counts = [[ngrams_of(word, *lengths).count(gram) for gram in shared] for word in words]
    return np.array(counts, float).reshape(len(words), len(shared))


def sentences():
    rng = np.random.default_rng(0)
    return [rng.choice(KEYS[i % 2 * 12 :][:12], 6).tolist() for i in range(300)]


def train(source=None, **options):
    options = {"backend": "numpy", "vector_size": 16, "subwords": True} | options
    return cbowkit.train(source or sentences(), **options)


@pytest.fixture(scope="module")
def matrix():
    rng = np.random.default_rng(0)
    return np.repeat(rng.normal(size=(6, 40)), 4, axis=0) + rng.normal(size=(24, 40)) / 4


@given(WORDS, WORDS, st.sampled_from([(1, 1), (1, 3), (2, 4), (3, 6)]))
def test_ngrams_match_the_loop(keys, others, lengths):
    links, found = ngrams.shared_ngrams(keys, lengths)
    for words, at in ((keys, found), (others, ngrams.find_ngrams(others, lengths, links))):
        counts, expected = np.zeros((len(words), len(links))), count_matrix(words, keys, lengths)
        np.add.at(counts, at, 1)
        assert_equal(counts @ counts.T, expected @ expected.T)  # in whatever order the columns are


def test_the_fit_is_the_ridge_regression(matrix, monkeypatch):
    monkeypatch.setattr(fitting, "_STEPS", 60)
    counts, norms = np.arange(24) ** 2, np.linalg.norm(matrix, axis=1, keepdims=True)
    X, units = count_matrix(KEYS, KEYS, (3, 6)), matrix / norms
    W = np.diag(np.where(counts, np.minimum(np.log(1 + counts) / np.log(101), 1), 1))
    G = np.linalg.solve(X.T @ W @ X + 6 * np.eye(X.shape[1]), X.T @ W @ (units - units.mean(0)))
    share = np.where(counts, 50 / (50 + counts), 0)[:, None]
    moved = (1 - share) * units + share * (X @ G + units.mean(0))
    unseen = count_matrix(["walking"], KEYS, (3, 6)) @ G + units.mean(0)

    found = Vectors(KEYS, matrix).with_subwords(counts=counts, weight=50)
    assert_close(found.matrix, moved / np.linalg.norm(moved, axis=1, keepdims=True) * norms, 1e-4)
    assert_close(found["walking"], unseen[0] * np.median(norms), 1e-4)


def test_without_counts_known_words_stay(put, matrix):
    plain = Vectors(KEYS, put(matrix))
    found = plain.with_subwords()
    assert_equal(found.matrix, plain.matrix)
    assert_beside(found.matrix, plain.matrix)
    assert plain.subwords is None
    by_key = plain.with_subwords(counts={"walks": 1})
    assert (cbowkit.to_numpy(by_key.matrix) != cbowkit.to_numpy(plain.matrix)).any(1).sum() == 1


def test_an_unseen_word_acts_as_its_vector_wherever_a_key_is_taken(put, matrix):
    vectors = Vectors(KEYS, put(matrix)).with_subwords()
    made = cbowkit.to_numpy(vectors["walking"])
    known = Vectors([*KEYS, "walking"], np.r_[cbowkit.to_numpy(vectors.matrix), [made]])
    first = {"restrict_vocab": 24}
    assert "walking" not in vectors
    assert_beside(vectors["walking"], vectors.matrix)
    assert_equal(vectors[["pear", "walking"]], known[["pear", "walking"]])
    assert vectors.most_similar("図書館で")[0][0].startswith("図書館")
    for ask in (
        lambda v: v.most_similar(["walking", "pears"], ["walks"], **first),
        lambda v: v.most_similar_cosmul(["walking", "pears"], ["walks"], **first),
        lambda v: v.most_similar_batch(["pear", "walking"], **first)[1],
    ):
        assert dict(ask(vectors)) == pytest.approx(dict(ask(known)), abs=1e-5)
    assert_close(vectors.similarity("walking", "jump"), known.similarity("walking", "jump"))
    mixed = ["walking", "zzz", "pear"]
    assert_close(vectors.mean_vector(mixed), known.mean_vector(mixed))
    assert vectors.doesnt_match(["walking", "walks", "plumbed", "walked"]) == "plumbed"


@pytest.mark.parametrize("key", ["zzz", "", 5])
def test_a_word_with_no_known_ngram_is_an_error(matrix, key):
    vectors = Vectors(KEYS, matrix).with_subwords()
    for ask in (vectors.__getitem__, vectors.most_similar, lambda k: vectors.mean_vector([k])):
        with pytest.raises(KeyError, match="n-grams" if isinstance(key, str) else "vocabulary"):
            ask(key)


def test_keys_that_share_nothing_and_vectors_of_zeros():
    with pytest.raises(KeyError):
        Vectors(["a", "b"], np.eye(2)).with_subwords(counts=[1, 1])["aa"]
    found = Vectors(["abc", "abd", "abe"], [[0, 0], [1, 0], [1, 0]]).with_subwords(counts=[1] * 3)
    assert_close(found[["abc", "abd"]], [[0, 0], [1, 0]])


def test_a_new_matrix_drops_the_subwords(matrix):
    vectors = Vectors(KEYS, matrix).with_subwords()
    vectors.matrix = matrix[:, :3]
    with pytest.raises(KeyError):
        vectors["walking"]


def test_unseen_words_are_scored_apart_from_coverage(put, matrix, tmp_path):
    vectors = Vectors(KEYS, put(matrix)).with_subwords()
    (tmp_path / "p").write_text("walks walked 9\nWalking pear 1\nplum zzz 5\nplums plumer 9\n")
    (tmp_path / "a").write_text("walking walk pears pear\nwalk walks pear pearing\n")
    pairs = cbowkit.evaluate_pairs(vectors, tmp_path / "p")
    assert (pairs.answered, pairs.unseen, pairs.coverage, pairs.pearson > 0.9) == (3, 1, 0.5, True)
    analogies = cbowkit.evaluate_analogies(vectors, tmp_path / "a")
    assert (analogies.answered, analogies.unseen, analogies.coverage) == (1, 1, 0)
    assert analogies.correct == (vectors.analogy("walking", "walk", "pears")[0][0] == "pear")


def test_the_same_bits_at_any_thread_count(matrix, monkeypatch):
    monkeypatch.setattr("cbowkit.host.allowance.cores", lambda: 8)
    plain = Vectors(KEYS, matrix)
    one, three = (plain.with_subwords(counts=[9] * 24, workers=n) for n in (1, 3))
    assert_equal(one[[*KEYS, "walking"]], three[[*KEYS, "walking"]])


def test_training_ends_with_the_fit_which_is_stored(xp, tmp_path):
    model, words = train(backend=xp, subwords=(2, 4), subword_weight=30), [*KEYS, "walking"]
    expected = train(subwords=False).vectors.with_subwords((2, 4), weight=30)
    assert_close(model.vectors[words], expected[words], 1e-4)
    model.save(tmp_path / "m")
    assert cbowkit.load_model(tmp_path / "m").settings == model.settings
    for found in (
        cbowkit.load_model(tmp_path / "m", backend=xp).vectors,
        cbowkit.load_vectors(tmp_path / "m", backend=xp),
        pickle.loads(pickle.dumps(cbowkit.load_vectors(tmp_path / "m", mmap=True))),
    ):
        assert_equal(found[words], model.vectors[words])


def test_subwords_survive_start():
    first, more = train(subwords=(3, 4)), [["jumps", "hopped", "kick"]] * 9
    for start in (first, first.vectors):
        model = cbowkit.train(more, start=start, backend="numpy")
        assert model.settings.subwords == (3, 4)
        assert model.vectors.most_similar("pearly")[0][0] in KEYS[12:]
    assert_close(model.vectors["plum"], first.vectors["plum"])
    assert cbowkit.train(more, start=first, subwords=False).vectors.subwords is None


def test_a_checkpoint_in_mid_run_is_fitted_only_when_asked(tmp_path):
    def fail(*_):
        raise RuntimeError

    with pytest.raises(RuntimeError):
        train(checkpoint=tmp_path / "c", checkpoint_every=0, callback=fail)
    assert cbowkit.load_vectors(tmp_path / "c").subwords is None
    assert cbowkit.load_model(tmp_path / "c").vectors["walking"].any()
    train(checkpoint=tmp_path / "c")
    assert_equal(cbowkit.load_vectors(tmp_path / "c")["walking"], train().vectors["walking"])


def test_a_checkpoint_in_mid_run_keeps_what_is_frozen(tmp_path):
    first, options = train(subwords=False), {"checkpoint": tmp_path / "c", "checkpoint_every": 0}
    with pytest.raises(ZeroDivisionError):
        train(start=first, freeze=True, callback=lambda *_: 1 / 0, **options)
    assert_equal(cbowkit.load_model(tmp_path / "c").vectors.matrix, first.vectors.matrix)


def test_bad_requests(matrix):
    with pytest.raises(TypeError, match="integers such as"):
        train([[1, 2]] * 9, callback=lambda *_: pytest.fail("it trained first"))
    for bad in ((0, 3), (4, 3), (3, 99), (3,), 3, "yes"):
        with pytest.raises((TypeError, ValueError), match="subwords"):
            train(subwords=bad)
    for counts in ([1], [0.5] * 24, [-1] * 24):
        with pytest.raises(ValueError, match="24 whole numbers"):
            Vectors(KEYS, matrix).with_subwords(counts=counts)


def test_the_command_line(tmp_path, monkeypatch):
    def run(line):
        return json.loads(CliRunner().invoke(app, f"{line} --json", catch_exceptions=False).stdout)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "t").write_text("\n".join(map(" ".join, sentences())), encoding="utf-8")
    for option, lengths in (("--subwords", [3, 6]), ("--ngrams 2 5", [2, 5])):
        summary = run(f"train t -o m.cbow --vector-size 16 --backend numpy {option}")
        assert summary["settings"]["subwords"] == lengths
        assert run("similar m.cbow walking")[0]["key"] in KEYS[:12]
