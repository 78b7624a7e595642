import io
import sys
import warnings
from pathlib import Path

import pytest
from text.decoding import sentences

import cbowkit
from cbowkit.cli import main

QUICK = "--vector-size 4 --epochs 1 --min-count 1 --backend numpy --engine portable"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that has posts.csv. Returns its error, if it failed."""
    monkeypatch.chdir(tmp_path)
    Path("posts.csv").write_text("id,text\n" + '1,"Red fox,\nred hen"\n' * 20)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["cbowkit", *line.split()])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            main()
        errors = capsys.readouterr().err.splitlines()
        assert len(errors) == bool(stop.value.code), errors
        return "".join(errors)

    return command


def test_a_column_is_trained_on_and_keeps_the_starts_tokenizer(run):
    assert not run(f"train posts.csv --column text --tokenizer words -o a.cbow {QUICK}")
    assert not run(f"train posts.csv --column text --start a.cbow -o b.cbow {QUICK}")
    for name in ("a.cbow", "b.cbow"):
        assert cbowkit.load_model(name).keys == ["red", "fox", ",", "hen"]


def test_an_event_log_from_standard_input(run, monkeypatch):
    log = b"\xef\xbb\xbfuser;at;item\r\nb;10;007\r\na;1;x\r\nb;9;7\r\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log)))
    assert not run("encode - --column item --group user --order at -o c.ids")
    assert sentences(cbowkit.Corpus.load("c.ids")) == [["x"], ["7", "007"]]


def test_the_error_for_a_table_names_options_that_work(run):
    error = run("train posts.csv -o v.txt")
    assert all(s in error for s in ("'id', 'text'", "--column", "--format lines", "--format rows"))
    assert not run(f"train posts.csv --format lines -o v.txt {QUICK}")
    assert '1,"Red' in cbowkit.load_vectors("v.txt")
    Path("baskets.csv").write_text("10,20,30\n20,40\n")
    assert not run("encode baskets.csv --format rows -o c.ids")
    assert sentences(cbowkit.Corpus.load("c.ids")) == [["10", "20", "30"], ["20", "40"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column body -o v", "its columns are 'id', 'text'"),
        ("--group id -o v", "name the one to read"),
        ("--column text --order id -o v", "--group"),
        ("--column text --format lines -o v", "leave it out"),
        ("--column text -o posts.csv", "posts.csv"),
    ],
)
def test_options_that_do_not_fit(run, options, message):
    for command in ("train", "encode"):
        assert message in run(f"{command} posts.csv {options}")
