"""The command line's options for reading vector and question files."""

import json

import pytest
from typer.testing import CliRunner

from cbowkit.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v").write_text("cat 1 0\ndog 1 .2\ncar 0 1\nbus .3 1\n1 1 0\n2 0 1\n")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("text", "options", "measure"),
    [
        ("cat\tdog\t9.0\tN\ndog\tcar\t1\tN\n", "", "spearman"),
        (":)\tdog\t5\tN\ncat\tdog\t9\tN\ndog\tcar\t1\tN\n", "", "spearman"),
        ("cat dog 1 9\ndog car 2 1\n", "--columns 0,1,3", "spearman"),
        ("p,q,r,s\ncat,dog,1,9\ndog,car,2,1\n", "--columns p,q,s", "spearman"),
        ("1 1 2 2\n1 2 2 1\n", "--columns 0,1,3", "spearman"),
        ("car bus cat dog\n", "--restrict-vocab 4", "accuracy"),
        (": top 10\n1 2 3 4\ncar bus cat dog\n", "--restrict-vocab 4 --columns 0,1,2", "accuracy"),
    ],
)
def test_evaluate_tells_pairs_from_analogies(run, tmp_path, text, options, measure):
    (tmp_path / "q").write_text(text)
    (result,) = json.loads(run(f"evaluate v q --json {options}"))
    assert result[measure] == pytest.approx(1)


def test_four_whole_numbers_that_are_not_ids_are_refused(run, tmp_path):
    (tmp_path / "q").write_text("1 2 9 30\n2 1 8 40\n2 2 1 50\n")
    with pytest.raises(ValueError, match="--columns"):
        run("evaluate v q")


def test_the_input_format_is_apart_from_the_outputs(run, tmp_path):
    (tmp_path / "v").write_text("1 5\n2 7\n")
    run("convert v w --input-format glove --format text")
    assert (tmp_path / "w").read_text() == "2 1\n1 5\n2 7\n"
    assert json.loads(run("info v --input-format glove --json"))["first_keys"] == ["1", "2"]
    assert json.loads(run("similar v 1 --input-format glove --json"))[0]["key"] == "2"
