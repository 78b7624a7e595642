"""Training on phrases, and a model that keeps them."""

import io

import numpy as np
import pytest
from backends import assert_same_bits
from typer.testing import CliRunner

import cbowkit
from cbowkit.cli import app


def sentences(phrase=("new", "york"), seed=0):
    """Lines of words that are too rare to make phrases, and in some of them one `phrase`."""
    words = np.random.default_rng(seed).integers(150, size=(300, 5)).astype(str).tolist()
    return [[*line[:2], *phrase * (i % 15 == 0), *line[2:]] for i, line in enumerate(words)]


def train(source, **options):
    return cbowkit.train(source, **{"backend": "numpy", "vector_size": 16} | options)


def test_training_on_phrases_is_training_on_the_merged_text(tmp_path):
    phrases = cbowkit.find_phrases(sentences())
    phrases.save(tmp_path / "p")
    expected = train(map(phrases, sentences()))
    assert "new_york" in expected.vectors
    for wanted in (phrases, True, tmp_path / "p"):
        model = train(sentences(), phrases=wanted)
        assert_same_bits(model, expected)
        assert model.phrases == phrases


def test_a_saved_model_merges_the_text_that_it_reads(tmp_path):
    train(sentences(), phrases=True).save(tmp_path / "m")
    model, other = cbowkit.load_model(tmp_path / "m"), sentences(seed=1)
    for source in ([["in", "new", "york"]], cbowkit.Corpus([["in", "new", "york"]])):
        assert model.read(source).keys == ["in", "new_york"]
    assert model.loss(other) == model.loss(map(model.phrases, other))
    assert model.predict(["new", "york"]) == model.predict(["new_york"])


def test_phrases_carry_on_and_add_up():
    first, more = train(sentences(), phrases=True), sentences() + sentences(("san", "jose"), 1)
    for wanted in (None, True, first.phrases):
        model = train(more, start=first, phrases=wanted)
        assert (model.phrases, "new" in model.vectors) == (first.phrases, False)
    further = cbowkit.find_phrases(first.read(more))
    both = train(more, start=first, phrases=further)
    assert both.phrases(["new", "york", "san", "jose"]) == ["new_york", "san_jose"]
    assert train(more, start=first, phrases=False).phrases is None


def test_text_is_read_as_the_phrases_were():
    text = "図書館へ行く。\n図書館で読む。\n猫と遊ぶ。\n"
    phrases = cbowkit.find_phrases(io.StringIO(text), min_count=1, threshold=1, tokenizer="ja")
    assert "図書館" in train(io.StringIO(text * 9), phrases=phrases).vectors


def test_a_checkpoint_with_phrases_resumes(tmp_path):
    options = {"phrases": True, "checkpoint": tmp_path / "c"}
    train(sentences(), callback=lambda *_: True, **options)
    assert_same_bits(train(sentences(), **options), train(sentences(), phrases=True))
    with pytest.raises(ValueError, match="not a checkpoint of this corpus"):
        train(sentences(), checkpoint=tmp_path / "c")


def test_bad_phrases():
    with pytest.raises(TypeError, match="result of find_phrases"):
        train(sentences(), phrases=["new_york"])


def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t").write_text("\n".join(map(" ".join, sentences())))
    command = "train t -o m.cbow --vector-size 16 --backend numpy"
    for lines in ([f"{command} --phrases"], ["phrases t -o p", f"{command} --phrases-from p"]):
        for line in lines:
            assert CliRunner().invoke(app, line, catch_exceptions=False).exit_code == 0
        assert "new_york" in cbowkit.load_vectors("m.cbow")
    (tmp_path / "t.csv").write_text("text\n" + (tmp_path / "t").read_text())
    assert "new_york" in CliRunner().invoke(app, "phrases t.csv --column text").stdout
