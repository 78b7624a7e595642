import gzip
import io
import json
import sys
import warnings

import numpy as np
import oracles
import pytest
from backends import assert_equal

import cbowkit
from cbowkit.backend import BACKENDS
from cbowkit.cli import main

TEXT = "".join(" ".join(sentence) + "\n" for sentence in oracles.two_topics())


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that has t.txt. Returns its output, or its one line of error."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.txt").write_text(TEXT)

    def command(line, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["cbowkit", *line.split(), *more])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert (bool(stop.value.code), len(err.splitlines())) == (fails, fails), err
        return err if fails else json.loads(out) if "--json" in line else out

    return command


def test_from_text_to_every_command(run, tmp_path):
    report = run("train t.txt -o m.cbow --vector-size 16 --backend numpy --json")
    expected = cbowkit.train("t.txt", vector_size=16, backend="numpy")
    assert report["losses"] == expected.losses == run("info m.cbow --json")["losses"]
    assert [
        (r["key"], r["cosine"]) for r in run("similar m.cbow a1 --json")
    ] == expected.vectors.most_similar("a1")
    assert run("analogy m.cbow a1 a2 b1 -n 1").splitlines()[1].startswith("b")
    run("convert m.cbow v.bin.gz")
    assert_equal(cbowkit.load_vectors("v.bin.gz").matrix, expected.vectors.matrix)
    assert run("info v.bin.gz --json")["words"] == 20
    (tmp_path / "pairs.csv").write_text("a1,a2,9\na1,b2,1\nx,y,3\n")
    (tmp_path / "q.txt").write_text(": s\na1 a2 x y\n")
    assert "1.000  67% (2 of 3)" in run("evaluate m.cbow pairs.csv q.txt")
    assert run("evaluate m.cbow q.txt --json")[0]["accuracy"] is None
    assert "runs on" in run("info")


def test_standard_input_and_an_encoded_corpus(run, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    run("encode - -o c.ids")
    assert run("info c.ids --json")["tokens"] == 1800
    for source in ("t.txt", "c.ids"):
        assert "dropped" in run(f"train {source} -o {source}.vec --vector-size 16 --backend numpy")
    assert (tmp_path / "t.txt.vec").read_bytes() == (tmp_path / "c.ids.vec").read_bytes()


def test_item_ids(run, tmp_path):
    np.save("ids.npy", np.array([[10, 20, 0], [10, 30, 0]] * 9))
    run("train ids.npy --pad-id 0 -o m.cbow --vector-size 16")
    assert {row["key"] for row in run("similar m.cbow 10 --json")} == {20, 30}
    (tmp_path / "q").write_text("10 20 30 10\n")
    (tmp_path / "p").write_text("item1,item2,score,votes\n10,20,9,3\n10,30,6,4\n")
    analogies, pairs = run("evaluate m.cbow q p --json")
    assert ("accuracy" in analogies, pairs["coverage"]) == (True, 1)
    assert "model or corpus file" in run("convert m.cbow n.cbow", fails=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train t.txt -o t.txt", "also an input"),
        ("train . -o t.txt", "also an input"),
        ("train . -o v.txt", "outside the corpus folder"),
        ("encode . -o c.ids", "outside the corpus folder"),
        ("convert t.txt - --format projector", "name a folder"),
        ("train t.txt -o no/v.txt", "cannot write"),
        ("train t.txt -o v --checkpoint v", "also the checkpoint"),
        ("train missing.txt -o v", "no file 'missing.txt'"),
        ("train t.txt -o v --window 0", "window must be at least 1"),
        ("train t.txt -o v --window x", "--window"),
        ("train t.txt -o v --min-count 9999", "min_count=9999"),
        ("train t.txt -o v --pad-id 0", "pad_id is for integer ids"),
        ("train t.txt -o m.cbow.gz", "not compressed"),
        ("demo -o m.cbow.gz", "not compressed"),
        ("train t.txt", "--output"),
        ("similar missing a", "missing"),
        ("similar t.txt a", "t.txt"),
        ("convert t.txt t.txt", "also an input"),
        ("nonsense", "nonsense"),
    ],
)
def test_errors_are_one_line(run, tmp_path, line, message):
    assert message in run(line, fails=True)
    assert (tmp_path / "t.txt").read_text() == TEXT


def test_words_come_out_as_text(run):
    cbowkit.Vectors(["a", "[bold]x[/]", "\x1b[31m", ":smile:"], np.eye(4)).save("v.txt")
    out = run("similar v.txt a")
    assert all(word in out for word in ("[bold]x[/]", r"\x1b[31m", ":smile:"))
    assert "\x1b" not in out + run("similar v.txt", "\x1b[32m", fails=True) + run("info v.txt")


def test_similar_loads_no_compiler(python, tmp_path):
    cbowkit.train(oracles.two_topics(), vector_size=16).save(tmp_path / "m")
    code = """
import atexit, sys
from cbowkit.cli import main
atexit.register(lambda: print({"numba", "jax", "cupy", "pyarrow"} & set(sys.modules)))
sys.argv[1:] = "similar", "m", "a1"
main()"""
    assert python(code).splitlines()[-1] == "set()"


def test_plots(run, tmp_path):
    pytest.importorskip("matplotlib")
    run("train t.txt -o m.cbow --vector-size 16")
    run("plot m.cbow -o loss.png")
    run("plot m.cbow a1 b1 -o map.svg")
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert "b1" in (tmp_path / "map.svg").read_text()


def test_predictions_and_filters(run):
    model = cbowkit.train(oracles.zipf_sentences(), vector_size=16, backend="numpy")
    model.save("m.cbow")
    least = int(np.sort(model.counts)[-9])
    filters = {"among": [3, 4, 5, 49], "exclude": [4], "min_count": least}
    options = f"--among 3 --among 4 --among 5 --among 49 --exclude 4 --min-count {least} --json"
    for command, expected in (
        ("predict m.cbow 1 2", model.predict([1, 2], **filters)),
        ("similar m.cbow 1", model.vectors.most_similar(1, **filters)),
        ("analogy m.cbow 1 2 6", model.vectors.analogy(1, 2, 6, **filters)),
    ):
        assert [tuple(row.values()) for row in run(f"{command} {options}")] == expected
        assert sorted(dict(expected)) == [3, 5]
    assert run("predict m.cbow 1 -n 2").split()[:2] == ["key", "probability"]
    model.vectors.save("v.txt")
    assert "no counts" in run("similar v.txt 1 --min-count 2", fails=True)
    assert "v.txt" in run("predict v.txt 1", fails=True)


def test_the_help_names_every_backend(run):
    shown = run("demo --help")
    assert all(name in shown for name in BACKENDS)
