import copy
import inspect
import pickle

import gensim.models
import numpy as np
import pytest
from gensim.test.utils import common_texts

import cbowkit
from cbowkit import compat
from cbowkit.compat import FastText, Word2Vec

SMALL = {"vector_size": 16, "min_count": 1, "workers": 1}
WORDS = np.array([[f"{topic}word{i}" for i in range(40)] for topic in "abcde"])
_rng = np.random.default_rng(0)
TEXT = [_rng.choice(WORDS[i % 5], 8).tolist() for i in range(600)]
MORE = [["novel", *_rng.choice(WORDS[0], 3).tolist()] for _ in range(200)]


def purity(wv):
    """The share of words whose nearest word has their topic."""
    return np.mean([wv.most_similar(word, topn=1)[0][0][0] == word[0] for word in WORDS.flat])


@pytest.fixture(scope="module")
def trained():
    return Word2Vec(TEXT, **SMALL)


@pytest.fixture
def model(trained):
    return copy.deepcopy(trained)


def test_the_package_does_not_import_it_or_gensim(python):
    python(
        "import sys, cbowkit; assert not hasattr(cbowkit, 'compat')\n"
        "import cbowkit.compat as gensim; assert gensim.models.Word2Vec is gensim.Word2Vec\n"
        "assert 'gensim' not in sys.modules"
    )


@pytest.mark.parametrize("name", ["__init__", "train", "build_vocab", "build_vocab_from_freq"])
def test_arguments_are_gensims(name):
    def positional(cls):
        parameters = inspect.signature(getattr(cls, name)).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]

    assert positional(Word2Vec) == positional(gensim.models.Word2Vec)


@pytest.mark.parametrize(
    "options",
    [{}, {"min_count": 3}, {"max_final_vocab": 5}, {"sorted_vocab": 0}],
    ids=str,
)
def test_vocabularies_are_gensims(options):
    def facts(cls):
        model = cls(**SMALL | options)
        model.build_vocab(
            [*common_texts, []], trim_rule=lambda word, *_: {"user": 1, "eps": 2}.get(word, 0)
        )
        model.build_vocab([["new", "graph", "new", "rare"]] * 3 + [["once"]], update=True)
        counts = [model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key]
        totals = model.corpus_count, model.corpus_total_words
        return model.wv.index_to_key, counts, totals, model.wv.vectors.shape

    assert facts(Word2Vec) == facts(gensim.models.Word2Vec)


def test_every_way_in_gives_the_same_vectors(trained, tmp_path):
    path = tmp_path / "text"
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in TEXT))
    stepwise = Word2Vec(**SMALL)
    stepwise.build_vocab(TEXT)
    assert stepwise.train(TEXT, total_examples=stepwise.corpus_count, epochs=5) == (24_000, 24_000)
    sources = compat.LineSentence(path), compat.LineSentence(path, limit=600), iter(TEXT)
    others = [Word2Vec(source, **SMALL) for source in sources]
    for other in (stepwise, Word2Vec(corpus_file=path, **SMALL), *others):
        assert (other.wv.vectors == trained.wv.vectors).all()
        assert other.corpus_count == 600
    assert (trained.wv[trained.native.keys] == trained.native.vectors.matrix).all()


def test_a_loop_of_single_epochs_learns_as_much_as_gensims():
    def looped(cls):
        model = cls(**SMALL)
        model.build_vocab(TEXT)
        for _ in range(8):
            model.train(TEXT, total_examples=len(TEXT), epochs=1)
            model.alpha -= 0.002
            model.min_alpha = model.alpha
        return purity(model.wv)

    assert looped(Word2Vec) >= max(looped(gensim.models.Word2Vec), 0.95)


def test_alpha_scales_the_native_rate_up_to_a_bound(trained):
    native = cbowkit.train(TEXT, **SMALL, backend="numpy").settings.alpha
    slow, fast = (Word2Vec(TEXT, **SMALL, alpha=a, min_alpha=a / 250) for a in (0.005, 0.5))
    rates = [model.native.settings.alpha / native for model in (slow, trained, fast)]
    assert rates == pytest.approx([0.2, 1, 1.25])


def test_settings_reach_the_native_model():
    options = {"window": 3, "negative": 2, "ns_exponent": 0.5, "sample": 0.01, "seed": 4}
    model = Word2Vec(TEXT, sg=1, hs=1, size=12, iter=2, min_count=1, **options)
    settings = model.native.settings
    assert {name: getattr(settings, name) for name in options} == options
    assert (settings.skipgram, settings.hierarchical, settings.epochs) == (True, True, 2)
    assert model.syn1.shape == model.syn1neg.shape == model.wv.vectors.shape == (200, 12)


def test_a_huge_window_stands_for_whole_sentences():
    model = Word2Vec(TEXT, **SMALL, window=9_999_999)
    assert model.native.settings.window == 18
    assert purity(model.wv) > 0.95


def test_only_build_vocab_adds_words(model):
    assert model.train(MORE, epochs=1) == (600, 800)
    assert "novel" not in model.wv
    model.build_vocab(MORE, update=True)
    model.train(MORE, epochs=5)
    assert model.wv.most_similar("novel")[0][0].startswith("aword")
    assert model.predict_output_word(["novel", "nope"])[0][0] in {*WORDS[0], "novel"}
    assert model.predict_output_word(["nope"]) is None


def test_nothing_to_learn_is_never_silent(model, trained):
    model.sample = 1e-9
    for update in ([["hello", "world"]], [["aword1"], ["aword2"]], [["aword1", "aword2"]]):
        with pytest.warns(UserWarning, match="nothing to learn"):
            model.train(update, epochs=1)
    assert (model.wv.vectors == trained.wv.vectors).all()
    fresh, sentences = Word2Vec(**SMALL), iter(TEXT)
    with pytest.raises(RuntimeError, match="build_vocab"):
        fresh.train(TEXT, epochs=1)
    fresh.build_vocab(sentences)
    with pytest.raises(ValueError, match="generator"):
        fresh.train(sentences, epochs=1)


@pytest.mark.parametrize("was_trained", [False, True])
def test_training_carries_on_from_edited_vectors(model, was_trained):
    if not was_trained:
        model.build_vocab(TEXT)
    edits = dict(zip(["aword1", "novel", "absent"], np.eye(16, dtype=np.float32), strict=False))
    for word, vector in edits.items():
        model.wv[word] = vector
    before = model.wv.vectors.copy()
    model.train(TEXT + MORE, epochs=1, start_alpha=1e-7, end_alpha=1e-7)
    words = [*edits, *WORDS.flat] if was_trained else list(edits)
    rows = list(map(model.wv.get_index, words))
    np.testing.assert_allclose(model.wv[words], before[rows], atol=0.01)
    model.train(TEXT + MORE, epochs=5, start_alpha=0.025)
    assert model.wv.most_similar("novel")[0][0].startswith("aword")
    assert (model.wv["absent"] == edits["absent"]).all()


def test_locked_words_stay_and_the_others_learn(trained, tmp_path):
    old = WORDS[:, ::2].ravel().tolist()
    trained.wv.vectors_for_all(old).save_word2vec_format(tmp_path / "old")
    model = Word2Vec(**SMALL)
    model.build_vocab(TEXT)
    model.wv.intersect_word2vec_format(tmp_path / "old")
    model.train(TEXT, epochs=5)
    assert (model.wv[old] == trained.wv[old]).all()
    assert purity(model.wv) > 0.95
    model.wv.vectors_lockf[0] = 0.5
    with pytest.raises(NotImplementedError, match="vectors_lockf"):
        model.train(TEXT, epochs=1)


class Recorder(compat.CallbackAny2Vec):
    def __init__(self, act=lambda model: None):
        self.events, self.losses, self.vectors, self.act = "", [], [], act

    def on_train_begin(self, model):
        self.events += "["

    def on_epoch_begin(self, model):
        self.events += "("

    def on_epoch_end(self, model):
        self.events += ")"
        self.losses.append(model.get_latest_training_loss())
        self.vectors.append(model.wv.vectors.copy())
        self.act(model)

    def on_train_end(self, model):
        self.events += "]"


def test_callbacks_see_each_epoch_and_change_nothing(trained, tmp_path):
    ours, theirs = Recorder(lambda model: model.save(tmp_path / "model")), Recorder()
    Word2Vec(TEXT, **SMALL, compute_loss=True, callbacks=[ours])
    gensim.models.Word2Vec(common_texts, **SMALL, callbacks=[theirs])
    assert ours.events == theirs.events
    each = np.diff(ours.losses, prepend=0)
    assert 0 < each[-1] < each[0]
    assert ours.losses[-1] == pytest.approx(trained.get_latest_training_loss())
    assert (ours.vectors[0] != ours.vectors[1]).any()
    assert (ours.vectors[-1] == trained.wv.vectors).all()
    saved = Word2Vec.load(tmp_path / "model")
    assert (saved.wv.vectors == trained.wv.vectors).all()
    saved.train(TEXT, epochs=1)
    assert purity(saved.wv) > 0.95


def test_a_callback_may_stop_training_but_not_steer_it(model):
    with pytest.raises(ZeroDivisionError):
        model.train(TEXT, epochs=5, callbacks=[Recorder(lambda _: 1 / 0)])
    assert len(model.native.losses) == 1
    with pytest.raises(NotImplementedError, match="by a callback"):
        model.train(TEXT, epochs=2, callbacks=[Recorder(lambda m: m.wv.unit_normalize_all())])


@pytest.mark.parametrize("cls", [Word2Vec, FastText])
@pytest.mark.parametrize("stage", ["empty", "counted", "trained"])
def test_a_saved_or_pickled_model_carries_on_alike(cls, stage, tmp_path):
    model = cls(TEXT if stage == "trained" else None, **SMALL, epochs=np.int64(1))
    if stage == "counted":
        model.build_vocab(TEXT)
    model.save(tmp_path / "model")
    models = [model, cls.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for each in models:
        each.build_vocab(MORE, update=stage != "empty")
        each.train(MORE, epochs=each.epochs)
        assert (each.wv.vectors == model.wv.vectors).all()
        assert ("awordy" in each.wv) == (cls is FastText)


def test_native_files_open(trained, tmp_path):
    trained.native.save(tmp_path / "model.cbow")
    model = Word2Vec.load(tmp_path / "model.cbow")
    assert (model.wv[WORDS[0]] == trained.wv[WORDS[0]]).all()
    model.train(TEXT, epochs=1)
    assert len(compat.KeyedVectors.load(tmp_path / "model.cbow")) == 200


def test_fasttext_answers_for_any_word(tmp_path):
    FastText(TEXT, **SMALL, min_n=2, max_n=4, bucket=100).wv.save(tmp_path / "wv")
    wv = compat.KeyedVectors.load(tmp_path / "wv")
    assert wv.subwords.lengths == (2, 4)
    assert wv.most_similar("cwordy")[0][0].startswith("cword")
    assert np.isfinite(wv["§"]).all()
    assert "cwordy" not in FastText(TEXT, **SMALL, max_n=0).wv


def test_integer_tokens_are_keys_before_they_are_rows():
    wv = Word2Vec([[5, 0, 5, 9]] * 20, **SMALL, seed=None).wv
    assert wv.index_to_key == [5, 9, 0]
    assert (wv[[0, 1]] == wv.vectors[[2, 1]]).all()


@pytest.mark.parametrize(
    "option", [{"cbow_mean": 0}, {"shrink_windows": False}, {"null_word": 1}, {"word_ngrams": 2}]
)
def test_what_is_lacking_is_named(option):
    with pytest.raises(NotImplementedError, match=next(iter(option))):
        FastText(**option)


def test_mistakes_are_named():
    with pytest.raises(NotImplementedError, match="Doc2Vec"):
        compat.Doc2Vec(TEXT)
    with pytest.raises(TypeError, match="sentence 0 is 'a b', not a list"):
        Word2Vec(["a b"])
    with pytest.raises(TypeError, match="not both"):
        Word2Vec(TEXT, corpus_file="text")
    with pytest.raises(ValueError, match="negative"):
        Word2Vec(negative=0)
    with pytest.raises(ValueError, match="alpha"):
        Word2Vec(TEXT, alpha=-0.01)


def test_given_counts_are_spelt_as_the_text_will_be():
    model = Word2Vec(**SMALL)
    model.build_vocab_from_freq({"cafe\u0301": 2, "caf\xe9": 3, 7: 1})
    assert model.wv.index_to_key == ["caf\xe9", 7]
    assert model.wv.get_vecattr("cafe\u0301", "count") == 5
