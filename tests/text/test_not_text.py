"""Tables, markup, archives and binary files that are given as plain text."""

import gzip
import io
import json
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from text.decoding import sentences

import cbowkit
from cbowkit import Corpus

POSTS = [{"id": i, "text": f'Post {i},\n"red" fox'} for i in range(3)]


def stream(text):
    return io.BytesIO(text.encode())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n".join(map(json.dumps, POSTS)), "columns 'id', 'text'"),
        ("\n".join(map(json.dumps, POSTS)) + "\nbroken", "columns 'id', 'text'"),
        (json.dumps(POSTS, indent=2), "columns 'id', 'text'"),
        (json.dumps({"id": 1, "text": "red fox " * 9999}), "columns 'id', 'text'"),
        ("\n".join(map(repr, POSTS)), "JSON"),
        ('["red", "fox"]\n["hen"]\n', "--format rows"),
        (pd.DataFrame(POSTS * 2000).to_csv(), "columns '', 'id', 'text'"),
        (pd.DataFrame(POSTS).to_csv(sep="\t", index=False), "columns 'id', 'text'"),
        ("title;body\nA fox;It ran, and ran.\n", "columns 'title', 'body'"),
        ("user\titem\nu1\tA7\nu2\tB8\n", "columns 'user', 'item'"),
        ("1,10,100\n1,11,200\n2,12,100\n", "--format rows"),
        ("ham\tsee you soon\nspam\twin a prize\nham\tat noon\n", "--column"),
        ('<?xml version="1.0"?>\n<page>red fox</page>', "XML or HTML"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value[:12],
)
def test_structure_is_refused_unless_read_as_lines(text, message):
    for source in (stream(text), io.StringIO(text)):
        with pytest.raises(ValueError, match=f'{message}.*format="lines"'):
            Corpus(source)
    expected = list(filter(None, map(str.split, text.split("\n"))))
    assert sentences(Corpus(stream(text), format="lines")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Hello, world\nWell, then\nYes, sir\n",
        "name, rank\nwe had 1,000 men\nthey had 2,000 more\n",
        "we had 1,000 men\nthey had 2,000 more\nall of 3,000 left\n",
        "roses are red,\nviolets are blue,\nsugar is sweet,\n",
        "\tan indented line\n\tand one more\n\tand the last\n",
        "red\tfox\then\nhen\tred\tfox\nfox\then\tred\n",
        "1\t2\t3\n2\t3\t1\n3\t1\t2\n",
        "a cat sat\tle chat\na dog ran\tle chien\na hen\tla poule\n",
        "{braces} open this line\n{and} this one\n",
        '{"a": 1} is an object\nand this is prose\n',
        "[1] Smith\n",
        '["Stop," she said.]\n[Exit]\n',
        "<unk> said <s>\n",
        "PAR1 is a receptor\n",
        "PK is a film\n",
    ],
)
def test_prose_with_commas_and_braces_is_text(text):
    assert sentences(Corpus(stream(text))) == list(map(str.split, text.splitlines()))


@pytest.mark.parametrize(
    "text",
    [
        "10,20,030\n40\n",
        "first;second;third\r\n10;20;030\r\n40;;\r\n",
        "a,b,c\n10,20.0,030\n40.0,,\n",
        '"10"\t 20\t030\n\n40',
        '["10", "20", "030"]\n["40", null]\n',
    ],
)
def test_rows_of_ids(text):
    assert sentences(Corpus(stream(text), format="rows")) == [["10", "20", "030"], ["40"]]


def test_a_frame_with_named_columns_is_not_sentences():
    log = {"session_id": [1, 1], "time": [5, 6], "item_id": [10, 20]}
    for frame in (pd.DataFrame(log), pl.DataFrame(log), pa.table(log)):
        with pytest.raises(TypeError, match=r"'session_id', 'time', 'item_id'.*from_table.*group="):
            cbowkit.train(frame)
        assert sentences(Corpus(frame, format="rows")) == [[1, 5, 10], [1, 6, 20]]
    ragged = pd.DataFrame({"a": [1, 2], "b": [2**40, None]})
    for source in (ragged, io.BytesIO(ragged.to_parquet(index=True))):
        assert sentences(Corpus(source, format="rows")) == [[1, 2**40], [2]]
    with pytest.raises(ValueError, match='"lines" or "rows"'):
        Corpus(ragged, format="csv")


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir("d")
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


class Pipe:
    def __init__(self, data):
        self.read = io.BytesIO(data).read


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: tarred(files, "w:gz")])
def test_an_archive_of_one_file_is_read(tmp_path, pack):
    litter = {"__MACOSX/d/._t": b"\0", "d/._t": b"\0", ".DS_Store": b"\0"}
    path = tmp_path / "archive"
    for member in ({"d/t": b"cat 1 2\n"}, {"t.gz": gzip.compress(b"cat 1 2\n")}):
        path.write_bytes(data := pack(litter | member))
        for source in (path, io.BytesIO(data), Pipe(data)):
            assert sentences(Corpus(source)) == [["cat", "1", "2"]]
        assert cbowkit.load_vectors(path)["cat"].tolist() == [1, 2]
    for data, message in [
        (pack({"a.txt": b"a 1", "b.txt": b"b 2"} | litter), r"2 files \(.*a\.txt, .*b\.txt\)"),
        (pack(litter), "no file in it"),
        (pack({"t": np.random.default_rng(0).bytes(9999).hex().encode()})[:5000], "cut or damaged"),
    ]:
        path.write_bytes(data)
        for read in (Corpus, cbowkit.load_vectors):
            with pytest.raises(ValueError, match=f"archive.*{message}"):
                read(path)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


LOCKED = bytearray(zipped({"t": b"a"}))
LOCKED[LOCKED.rindex(b"PK\1\2") + 8] |= 1
BINARY = {
    "Parquet table with the columns 'id', 'text'": pd.DataFrame(POSTS).to_parquet(),
    "Arrow or Feather": written(pl.DataFrame(POSTS).write_ipc),
    "NumPy array": written(lambda file: np.savez(file, np.arange(9))),
    "a pickle": gzip.compress(pickle.dumps(POSTS)),
    "a workbook": zipped({"[Content_Types].xml": b"", "xl/workbook.xml": b""}),
    "a PDF": b"%PDF-1.7\n%\xe2\xe3\n",
    "SQLite": b"SQLite format 3\0\x10\0",
    "a password": bytes(LOCKED),
    "archives inside archives": zipped({"a": zipped({"b": zipped({"c": zipped({"d": b"a"})})})}),
    "binary data": np.random.default_rng(0).bytes(9999),
    "is not text": np.arange(999).tobytes(),
}


@pytest.mark.parametrize("cause", BINARY)
def test_a_binary_file_is_named_for_what_it_is(cause):
    with pytest.raises(ValueError, match=cause) as error:
        Corpus(io.BytesIO(BINARY[cause]))
    assert "encoding" not in str(error.value)
    assert "damaged" not in str(error.value)
