"""Where files may be written, and what a failed or killed save leaves."""

import errno
import os
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import cbowkit
from cbowkit.files import scratch
from cbowkit.files.writing import check_output, replacing

SMALL, SMALL_TEXT = cbowkit.Vectors(["a", "b"], np.eye(2)), b"2 2\na 1 0\nb 0 1\n"
LARGE = cbowkit.Vectors([f"{i:050}" for i in range(300)], np.ones((300, 2)))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line, **streams):
    arguments = [sys.executable, "-m", "cbowkit", *line.split()]
    return subprocess.run(arguments, **{"stdout": -1, "stderr": -1} | streams, check=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_a_descriptor_is_appended_to(name):
    Path("log").write_bytes(b"before\n")
    with open("log", "ab", buffering=0) as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "link")
        SMALL.save(name.format(log.fileno()))
        log.write(b"after\n")
    assert Path("log").read_bytes() == b"before\n" + SMALL_TEXT + b"after\n"
    with open("log", "rb") as log, pytest.raises(OSError, match="not open for writing"):
        SMALL.save(f"/dev/fd/{log.fileno()}")


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/stderr"])
def test_convert_appends_to_a_log(name):
    SMALL.save("v.bin")
    Path("log").write_bytes(b"before\n")
    with open("log", "ab") as log:
        command(f"convert v.bin {name}", stdout=log, stderr=log)
    assert Path("log").read_bytes() == b"before\n" + SMALL_TEXT


@pytest.mark.parametrize("options", ["-o -", "-o /dev/stdout --json"])
def test_standard_output_gets_only_the_vectors(options):
    Path("t").write_text("a b c\n" * 20)
    result = command(f"train t {options} --vector-size 4 --backend numpy --engine portable")
    assert [len(line.split()) for line in result.stdout.splitlines()] == [2, 5, 5, 5]
    assert b"loss" in result.stderr
    assert os.listdir() == ["t"]


def test_standard_output_gets_only_the_corpus():
    Path("t").write_text("a b c\n")
    result = command("encode t -o -")
    cbowkit.Corpus("t").save("c")
    assert (result.stdout, b"3 tokens" in result.stderr) == (Path("c").read_bytes(), True)


def test_a_stream_may_not_lead_to_an_input_or_stand_for_a_checkpoint():
    SMALL.save("v")
    with open("v", "ab") as file, pytest.raises(ValueError, match="also an input"):
        check_output(f"/dev/fd/{file.fileno()}", ["v"], streams=True)
    with pytest.raises(ValueError, match="regular file"):
        cbowkit.train([["a", "b"]] * 9, checkpoint="-")


def test_no_output_lies_in_a_corpus_folder():
    for folder in ("texts/empty", "more"):
        os.makedirs(folder)
    Path("texts/a").write_text("a b\n")
    for link, target in [("texts/more", "../more"), ("alias", "texts"), ("link", "texts/new")]:
        os.symlink(target, link)
    corpus = cbowkit.Corpus(iter(["texts"]))
    vectors = cbowkit.Vectors.adopt(["a"], np.ones((1, 2)), corpus.spelling, corpus.inputs)
    for path in ("texts/v", "texts/empty/v", "more/v", "alias/v", "link"):
        for save in (corpus.save, vectors.save, lambda p: vectors.save(p, format="projector")):
            with pytest.raises(ValueError, match="outside the corpus folder"):
                save(path)
    with pytest.raises(ValueError, match="outside the corpus folder"):
        vectors.save("texts", format="projector")
    corpus.save("texts/../texts.ids")
    cbowkit.Corpus("texts/a").save("texts/a.ids")


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.gz", "v.xz", "c.ids"])
def test_a_full_disk_names_the_path(name):
    saved = cbowkit.Corpus(np.arange(999)) if name == "c.ids" else LARGE
    with files_of_at_most(100), pytest.raises(OSError, match=f"write {name}: .*make room") as error:
        saved.save(name)
    assert (error.value.errno, os.listdir()) == (errno.EFBIG, [])


def test_a_full_device_or_temporary_folder_is_named(tmp_path, monkeypatch):
    with pytest.raises(OSError, match="/dev/full: No space"):
        SMALL.save("/dev/full")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with files_of_at_most(100), pytest.raises(OSError, match=f"{tmp_path}.*TMPDIR"):
        cbowkit.Corpus(np.arange(999))


def test_a_projector_save_is_all_or_nothing(monkeypatch):
    with files_of_at_most(5000), pytest.raises(OSError, match="cannot write p"):
        LARGE.save("p", format="projector")
    assert not os.listdir()
    SMALL.save("p", format="projector")
    Path("p/events").write_text("kept")
    old, replace = contents("p"), Path.replace
    with files_of_at_most(5000), pytest.raises(OSError, match="cannot write p"):
        LARGE.save("p", format="projector")  # whose vectors fit, and labels do not
    for failing in range(6):
        calls = iter(range(-failing, 99))

        def move(source, target, calls=calls):
            if next(calls) == 0:
                raise KeyboardInterrupt
            return replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", move)
            with pytest.raises(KeyboardInterrupt):
                LARGE.save("p", format="projector")
        assert contents("p") == old
    LARGE.save("p", format="projector")
    new = contents("p")
    assert (new.keys(), new["events"]) == (old.keys(), b"kept")
    assert new["vectors.tsv"].count(b"\n") == new["metadata.tsv"].count(b"\n") == 300


@pytest.mark.parametrize("key", ["", "  ", "\u3000", "\u00a0", "\u2028", "\ufeff"])
def test_a_label_that_tensorboard_would_skip(key):
    with pytest.raises(ValueError, match="cannot be stored"):
        cbowkit.Vectors(["a", key], np.eye(2)).save("p", format="projector")
    assert not os.listdir()


def age(folder):
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (time.time() - 2 * 86400,) * 2)


def test_a_killed_writers_folder_goes_and_another_hosts_only_in_time(python, monkeypatch):
    killed = """
import os
from cbowkit.files.writing import replacing
with replacing("old") as partial:
    partial.write_text("half")
    os._exit(0)"""
    python(killed)
    assert len(os.listdir()) == 1
    SMALL.save("v")
    assert os.listdir() == ["v"]
    python(killed)
    (folder,) = Path().glob(".*")
    monkeypatch.setattr(scratch, "_host", lambda: b"a host that does not see the lock")
    SMALL.save("v")
    assert folder.exists()
    age(folder)
    SMALL.save("v")
    assert os.listdir() == ["v"]


def test_a_live_writers_folder_stays_however_old():
    with replacing("v") as partial:
        partial.write_text("slow")
        age(*Path().glob(".*"))
        SMALL.save("v")
    assert contents(".") == {"v": b"slow"}


@pytest.mark.parametrize("number", [1, 99999999], ids=["in use", "free"])
def test_a_folder_named_by_a_process_id_goes_in_time(number):
    (folder := Path(f".v.cbowkit-x.{number}.partial")).mkdir()
    age(folder)
    (folder / "v").write_text("being written")
    os.utime(folder, (0, 0))
    SMALL.save("v")
    assert folder.exists()
    age(folder)
    SMALL.save("v")
    assert os.listdir() == ["v"]
