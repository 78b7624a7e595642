"""Strings of raw text and token lists, as each library holds them."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from text.decoding import sentences

import cbowkit
from cbowkit import Corpus
from cbowkit.files import reading

TEXTS = [None, "The red\r\nfox!", "", "README.md", None, "\ufeffcafe\u0301\0猫 "]
EXPECTED = [["The", "red", "fox!"], ["README.md"], ["café", "猫"]]
COLUMNS = {
    "pandas": pd.Series,
    "objects": lambda texts: pd.Series(texts, index=[*"abcd", "read", "columns"], dtype=object),
    "python strings": lambda texts: pd.Series(texts, dtype="string[python]"),
    "categories": lambda texts: pd.Series(texts, dtype="category"),
    "values": lambda texts: pd.Series(texts).values,
    "index": pd.Index,
    "numpy": lambda texts: np.array(texts, object),
    "polars": pl.Series,
    "polars categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "arrow": lambda texts: pa.array(["before", *texts, "after"])[1:-1],
    "chunks": lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.large_string()),
    "dictionary": lambda texts: pa.array(texts).dictionary_encode(),
}


@pytest.mark.parametrize("library", COLUMNS)
def test_a_column_of_strings_is_text_and_never_paths(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "README.md").write_text("other words")
    column = COLUMNS[library](TEXTS)
    for corpus in (
        Corpus(column),
        Corpus.from_texts(column),
        Corpus.from_table({"t": column}, "t"),
    ):
        assert sentences(corpus) == EXPECTED
        assert corpus.inputs == []


@given(
    st.lists(st.none() | st.text("aB é\u0301,\n\r\t\u3000", max_size=20)),
    st.sampled_from([8, 4096]),
    st.sampled_from(["whitespace", "words", "char", str.split]),
)
def test_texts_equal_a_file_with_one_on_each_line(monkeypatch, texts, block, tokenizer):
    monkeypatch.setattr(reading, "BLOCK", block)
    lines = "\n".join(" ".join(text.splitlines()) for text in texts if text)
    expected = sentences(Corpus(io.StringIO(lines), tokenizer=tokenizer, format="lines"))
    for source in (iter(texts), pa.array(texts, pa.string())):
        assert sentences(Corpus.from_texts(source, tokenizer=tokenizer)) == expected


@pytest.mark.parametrize("rows", [[["a", None, "b c"], None, [], [None], ["a"]], [[7, 2**62], [7]]])
def test_columns_of_token_lists(rows, monkeypatch):
    expected = [list(filter(None, row)) for row in rows if row and any(row)]
    for block in (1, 4096):
        monkeypatch.setattr(reading, "BLOCK", block)
        for column in (pa.array([rows[-1], *rows])[1:], pl.Series(rows)):
            assert sentences(Corpus(column)) == expected


def test_a_column_of_integers_is_one_sentence():
    for column in (pd.Series([7, 8]), pl.Series([7, 8]), pa.array([7, 8])):
        assert sentences(Corpus(column)) == [[7, 8]]


def test_a_column_goes_wherever_a_source_does():
    texts = ["The red Fox, the hen."] * 30
    options = {"tokenizer": "words", "vector_size": 4, "backend": "numpy", "engine": "portable"}
    model = cbowkit.train(pl.Series(texts), **options)
    assert model.losses == cbowkit.train(io.StringIO("\n".join(texts)), **options).losses
    assert sentences(model.read(pd.Series(["Red, fox"]))) == [["red", ",", "fox"]]
    assert model.loss(pa.array(texts)) == model.loss(io.StringIO("\n".join(texts)))
    assert cbowkit.batches(pd.Series(["a b a"]), backend="numpy").keys == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Corpus(["red fox", "red hen"]), r"Corpus\.from_texts\(strings\)"),
        (lambda: Corpus([None, "red hen"]), r"Corpus\.from_texts\(strings\)"),
        (lambda: Corpus.from_texts("red fox"), "got one str"),
        (lambda: Corpus.from_texts(pd.DataFrame({"t": ["a"]})), "one column"),
        (lambda: Corpus.from_texts([["a", "b"]]), "text 0 .* not a string"),
        (lambda: Corpus.from_texts(["cut \ud83d"]), "half of a character.*cut"),
        (lambda: Corpus.from_table({"a": ["b"]}, ["a"]), "name one column"),
        (lambda: Corpus(pd.Series(["a", 5])), "text 1 is 5"),
        (lambda: Corpus(pd.Series(["['a', 'b']", "[]"])), "lists that were written as text"),
        (lambda: Corpus(pl.Series(["猫が走る。"])), 'tokenizer="ja"'),
        (lambda: Corpus(pl.Series([["a"]]), tokenizer="char"), "already tokens"),
        (lambda: Corpus(pl.Series(["a"]), format="rows"), "leave it out"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        call()


def test_plain_text_does_not_import_pandas(python, tmp_path):
    (tmp_path / "t.txt").write_text("a, b\n")
    code = "import sys, cbowkit; cbowkit.Corpus('t.txt', tokenizer='words')\n"
    code += "cbowkit.Corpus.from_texts(['a b']); print('pandas' in sys.modules)"
    assert python(code).strip() == "False"


@pytest.mark.parametrize("column", ["red fox", iter(["red", "fox"]), 7], ids=["str", "iter", "int"])
def test_the_columns_of_a_dict_are_lists(column):
    with pytest.raises(TypeError, match="must be a list of values"):
        Corpus.from_table({"text": column}, "text")
