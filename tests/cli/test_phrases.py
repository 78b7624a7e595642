import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import cbowkit
from cbowkit.cli import app

TEXT = "The Bank of New York\nin New York\nbank of the west\n" * 3


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.txt").write_text(TEXT)


def run(line, *more):
    result = CliRunner().invoke(app, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


def test_listing_saving_and_describing():
    options = "--tokenizer words --min-count 1 --scoring npmi --threshold 0.3 --passes 2"
    listed = run(f"phrases t.txt {options} -n 2 -o p --json --connectors in --connectors", "of the")
    expected = cbowkit.find_phrases(
        "t.txt", 1, 0.3, "npmi", ["in", "of", "the"], 2, tokenizer="words"
    )
    assert cbowkit.load_phrases("p") == expected
    assert [(row["key"], row["score"]) for row in listed] == list(expected.scores.items())[:2]
    assert run("info p --json") == {
        "kind": "phrases",
        "format": 1,
        "phrases": len(expected.scores),
        "first_keys": list(expected.scores),
        "passes": len(expected.passes),
        "connectors": ["in", "of", "the"],
        "tokenizer": "words",
    }


def test_the_table_from_an_encoded_corpus():
    run("encode t.txt -o t.ids")
    lines = run("phrases t.ids --min-count 1 --threshold 1 -n 1 -o p").splitlines()
    scores = cbowkit.find_phrases("t.txt", 1, 1).scores
    key, score = next(iter(scores.items()))
    assert [line.split() for line in lines[:2]] == [["key", "score"], [key, f"{score:.3f}"]]
    assert lines[2:] == [f"saved  {len(scores)} phrases in p"]
    assert run("phrases t.ids --json") == []


def test_from_standard_input_to_standard_output(tmp_path):
    line = "-m cbowkit phrases - --min-count 1 --threshold 1 -o -"
    result = subprocess.run(
        [sys.executable, *line.split()], input=TEXT.encode(), capture_output=True, check=True
    )
    (tmp_path / "p").write_bytes(result.stdout)
    assert cbowkit.load_phrases("p") == cbowkit.find_phrases("t.txt", 1, 1)
    assert b"New_York" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t.txt -o t.txt", "also an input"),
        (". -o p", "corpus folder"),
        ("absent.txt", "no file"),
        ("t.txt -n -1", "topn must be at least 0"),
        ("t.txt --scoring npmi", "from -1 to 1"),
    ],
)
def test_errors(line, message, tmp_path):
    with pytest.raises((ValueError, OSError), match=message):
        run(f"phrases {line}")
    assert [path.read_text() for path in tmp_path.iterdir()] == [TEXT]
