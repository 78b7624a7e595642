import pickle

import gensim.models
import pytest
from gensim.test.utils import datapath, lee_corpus_list

from cbowkit import compat

TEXT = lee_corpus_list[:40]
OPTIONS = [
    {"min_count": 2},
    {"min_count": 2, "connector_words": compat.ENGLISH_CONNECTOR_WORDS, "delimiter": " "},
    {"min_count": 3, "scoring": "npmi", "threshold": 0.5},
    {"min_count": 3, "scoring": gensim.models.phrases.npmi_scorer, "threshold": 0.5},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_phrases_are_gensims(options):
    ours, theirs = compat.Phrases(TEXT[:20], **options), gensim.models.Phrases(TEXT, **options)
    assert len(ours.vocab) < len(theirs.vocab)
    ours.add_vocab(TEXT[20:])
    assert ours.vocab == theirs.vocab
    assert ours.corpus_word_count == theirs.corpus_word_count
    assert ours.export_phrases() == compat.Phraser(ours).phrasegrams == theirs.export_phrases()
    assert ours.find_phrases(TEXT[:3]) == theirs.find_phrases(TEXT[:3]) != {}
    merged = list(theirs[TEXT])
    assert list(ours[TEXT]) == list(ours.freeze()[iter(TEXT)]) == merged
    assert ours[TEXT[1]] == ours[TEXT][1] == merged[1]
    assert (len(ours[TEXT]), ours[[]]) == (40, [])


def test_the_connectors_are_gensims():
    assert compat.ENGLISH_CONNECTOR_WORDS == gensim.models.phrases.ENGLISH_CONNECTOR_WORDS


def test_a_new_threshold_takes_effect():
    phrases = compat.Phrases(TEXT, min_count=2)
    frozen = phrases.freeze()
    phrases.threshold = 200
    theirs = gensim.models.Phrases(TEXT, min_count=2, threshold=200)
    assert phrases.export_phrases() == theirs.export_phrases() != frozen.export_phrases()


@pytest.mark.parametrize("options", OPTIONS)
def test_saved_phrases_merge_alike_but_cannot_grow(options, tmp_path):
    phrases = compat.Phrases(TEXT, **options)
    phrases.save(tmp_path / "phrases")
    for back in (compat.Phrases.load(tmp_path / "phrases"), pickle.loads(pickle.dumps(phrases))):
        assert list(back[TEXT]) == list(phrases[TEXT]) != TEXT
        with pytest.raises(NotImplementedError, match="add_vocab"):
            back.add_vocab(TEXT)
        back.threshold = 1
        with pytest.raises(NotImplementedError, match="changes of settings"):
            back[TEXT[0]]


def test_mistakes_with_phrases_are_named():
    with pytest.raises(ValueError, match="scoring"):
        compat.Phrases(scoring="pmi")
    with pytest.raises(TypeError, match="list of words"):
        compat.Phrases(TEXT)["new york"]


@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("LineSentence", "lee_background.cor", {"limit": 3, "max_sentence_length": 7}),
        ("LineSentence", "head500.noblanks.cor.bz2", {"limit": 2}),
        ("PathLineSentences", "PathLineSentences", {}),
        ("Text8Corpus", "lee_background.cor", {"max_sentence_length": 999}),
    ],
)
def test_sentences_are_gensims(name, file, options):
    file = datapath(file)
    ours, theirs = (getattr(m.word2vec, name)(file, **options) for m in (compat, gensim.models))
    assert list(ours) == list(ours) == list(theirs)


def test_an_open_file_is_read_from_its_start(tmp_path):
    (tmp_path / "text").write_text("a b\n\nc")
    with (tmp_path / "text").open("rb") as file:
        lines = compat.LineSentence(file)
        assert list(lines) == list(lines) == [["a", "b"], ["c"]]
