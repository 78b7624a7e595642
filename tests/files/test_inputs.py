"""Files of several compressed streams, and files that change while they are in use."""

import gzip
import io
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from backends import assert_equal
from xopen import xopen

import cbowkit
from cbowkit.files.reading import byte_blocks
from cbowkit.text import reader

MODEL = Path(__file__).parents[1] / "formats" / "model-1.cbow"
FIRST, SECOND = b"a b\n" * 999, b"c d\n" * 999


def packed(data, kind, tmp_path):
    with xopen(tmp_path / f"packed.{kind}", "wb", threads=0) as file:
        file.write(data)
    return (tmp_path / f"packed.{kind}").read_bytes()


def read(data):
    return b"".join(byte_blocks(io.BytesIO(data), 1000))


@pytest.mark.parametrize("zeros", [0, 4, 2**17])
def test_xz_padding(tmp_path, zeros):
    first, second = (packed(data, "xz", tmp_path) + bytes(zeros) for data in (FIRST, SECOND))
    assert read(first + second) == FIRST + SECOND
    with pytest.raises(ValueError, match="padding"):
        read(first + b"\0" + second)


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_a_later_stream_is_read_or_refused(tmp_path, kind):
    first, empty, second = (packed(data, kind, tmp_path) for data in (FIRST, b"", SECOND))
    assert read(first + empty + second) == FIRST + SECOND
    damaged = [second[:size] for size in range(1, len(second))]
    damaged += [second[:at] + bytes([second[at] ^ 0x55]) + second[at + 1 :] for at in range(3)]
    for data in damaged:
        with pytest.raises(ValueError, match="cut or damaged"):
            read(first + data)
    for at in range(len(second)):
        try:
            found = read(first + second[:at] + bytes([second[at] ^ 0x55]) + second[at + 1 :])
        except ValueError:
            continue
        # A zstd frame need not have a checksum.
        assert found == FIRST + SECOND or (kind == "zst" and found != FIRST)


def test_loaded_vectors_outlive_their_file(tmp_path):
    shutil.copy(MODEL, path := tmp_path / "m.cbow")
    vectors, expected = cbowkit.load_vectors(path), cbowkit.load_vectors(MODEL, mmap=True)
    for data in (b"\xff" * path.stat().st_size, b""):
        path.write_bytes(data)
        assert vectors.most_similar("red") == expected.most_similar("red")


def test_only_a_model_is_mapped(tmp_path):
    cbowkit.load_vectors(MODEL).save(tmp_path / "v.bin")
    with pytest.raises(ValueError, match=r"v\.bin cannot be mapped.*leave out mmap"):
        cbowkit.load_vectors(tmp_path / "v.bin", mmap=True)
    with pytest.raises(FileNotFoundError):
        cbowkit.load_vectors(tmp_path / "missing", mmap=True)


@pytest.mark.parametrize("cut", [False, True])
def test_a_saved_corpus_that_changes_during_batches(tmp_path, rng, cut):
    for name in "ab":
        cbowkit.Corpus(rng.integers(9, size=(99, 9))).save(tmp_path / name)
    stream = cbowkit.batches(tmp_path / "a", epochs=9, backend="numpy")
    next(stream)
    (tmp_path / "a").write_bytes(b"" if cut else (tmp_path / "b").read_bytes())
    with pytest.raises(ValueError, match="a changed while it was in use"):
        list(stream)


@pytest.mark.parametrize("shape", [(50,), (0, 3), (30, 7), (3, 90), (2100, 2), (2, 2100)])
@pytest.mark.parametrize("order", "CF")
def test_a_npy_file_reads_as_its_array(tmp_path, monkeypatch, rng, shape, order):
    monkeypatch.setattr(reader, "_TOKENS", 40)
    np.save(tmp_path / "a.npy", ids := np.asarray(rng.integers(99, size=shape), order=order))
    found, expected = cbowkit.Corpus(tmp_path / "a.npy"), cbowkit.Corpus(ids)
    assert found.keys == expected.keys
    assert_equal(found.ids, expected.ids)


@pytest.mark.parametrize("size", [0, 999, 2000])
def test_a_npy_file_that_changes_while_it_is_read(tmp_path, monkeypatch, size):
    np.save(path := tmp_path / "a.npy", np.arange(999))
    os.utime(path, (0, 0))
    from_ids = reader.blocks.from_ids
    monkeypatch.setattr(reader, "_TOKENS", 40)
    monkeypatch.setattr(
        reader.blocks,
        "from_ids",
        lambda *ids, **options: np.save(path, np.ones(size, int)) or from_ids(*ids, **options),
    )
    with pytest.raises(ValueError, match=r"a\.npy changed"):
        cbowkit.Corpus(path)


def test_text_may_grow_while_it_is_read_but_not_be_rewritten(tmp_path):
    def read_around(data):
        (tmp_path / "t").write_bytes(FIRST * 9)
        os.utime(tmp_path / "t", (0, 0))
        first = next(blocks := byte_blocks(tmp_path / "t", 1000))
        (tmp_path / "t").write_bytes(data)
        return b"".join(itertools.chain([first], blocks))

    assert read_around(FIRST * 9 + SECOND) == FIRST * 9 + SECOND
    for data in (b"", FIRST, SECOND * 9, SECOND * 10):
        with pytest.raises(ValueError, match="t changed"):
            read_around(data)


def test_a_folder_is_read_in_order_of_code_points(tmp_path, monkeypatch):
    names = ["B", "Z", "_", "a/z", "a-b", "a.txt", "é"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name, "utf-8")
    monkeypatch.setattr(Path, "__lt__", lambda a, b: str(a).lower() < str(b).lower())  # as Windows
    assert cbowkit.Corpus(tmp_path).keys == names


def test_a_set_of_paths_is_read_in_order_of_their_names(tmp_path):
    for name in (names := list("abcdefgh")):
        (tmp_path / name).write_text(f"text\n{name}")
    paths = set(tmp_path.iterdir())
    assert cbowkit.Corpus(paths).keys[1:] == cbowkit.Corpus.from_table(paths, "text").keys == names


def test_open_files_of_other_kinds(tmp_path):
    (path := tmp_path / "t.gz").write_bytes(gzip.compress(FIRST))
    with gzip.open(path) as unpacked, tempfile.NamedTemporaryFile("w+") as wrapped:
        wrapped.write("c d")
        wrapped.seek(0)
        with pytest.raises(TypeError, match="one open file"):
            cbowkit.Corpus([wrapped])
        assert [cbowkit.Corpus(file).keys for file in (unpacked, wrapped)] == [[*"ab"], [*"cd"]]
    with pytest.raises(ValueError, match=r"^I/O operation on closed file"):
        cbowkit.Corpus(unpacked)
