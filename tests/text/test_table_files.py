"""One column of CSV, TSV, JSON Lines and Parquet files."""

import csv
import gzip
import io
import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from text.decoding import sentences

from cbowkit import Corpus
from cbowkit.files import reading

FRAME = pd.DataFrame({"id": [1, 2, 3, 4], "text": ['a "b",\nc;d', None, "007 NA", "null\té"]})
EXPECTED = [["a", '"b",', "c;d"], ["007", "NA"], ["null", "é"]]
WRITERS = {
    "t.csv": lambda path: FRAME.to_csv(path),
    "excel.csv": lambda path: FRAME[["text", "id"]].to_csv(
        path, sep=";", encoding="utf-8-sig", lineterminator="\r\n", index=False
    ),
    "one.csv": lambda path: FRAME[["text"]].to_csv(path, index=False),
    "t.tsv.xz": lambda path: FRAME.to_csv(path, sep="\t"),
    "t.zip": lambda path: FRAME.to_csv(path, sep="|"),
    "t.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.parquet": lambda path: FRAME.to_parquet(path, row_group_size=1),
    "inside.parquet.gz": lambda path: FRAME.to_parquet(path, compression="gzip"),
    "outside.parquet.gz": lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())),
}


def read(text, column="text", **options):
    return sentences(Corpus.from_table(io.BytesIO(text.encode()), column, **options))


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    (tmp_path / "_SUCCESS").touch()
    for source in (path, tmp_path, iter([str(path)]), io.BytesIO(path.read_bytes())):
        assert sentences(Corpus.from_table(source, "text")) == EXPECTED
    with pytest.raises(ValueError, match=r"no column 'body'; its columns are .*'text'"):
        Corpus.from_table(path, "body")
    for call in (Corpus, Corpus.from_table):
        with pytest.raises(ValueError, match=f"{name}.* the columns .*'text'.*--column"):
            call(path)
    with pytest.raises(ValueError, match=name):
        Corpus.from_table(path, "text").save(path)


def test_each_kind_of_frame():
    table = pa.Table.from_pandas(FRAME)
    for frame in (FRAME, table, table.to_batches()[0], pl.from_arrow(table), table.to_pydict()):
        assert sentences(Corpus.from_table(frame, "text")) == EXPECTED
        with pytest.raises(TypeError, match=r"'id' holds 1.*group="):
            Corpus.from_table(frame, "id")


@given(
    st.lists(st.tuples(*[st.text('ab ,;\t"\n', max_size=9)] * 2), max_size=9),
    st.sampled_from(",;\t"),
    st.sampled_from([7, 4096]),
)
def test_what_python_writes_is_read_wherever_blocks_end(monkeypatch, rows, delimiter, block):
    monkeypatch.setattr(reading, "BLOCK", block)
    expected = [text.split() for _, text in rows if text.split()]
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows([("other", "text"), *rows])
    assert read(file.getvalue()) == expected
    records = [{"text": ""}, *({"other": other or 5, "text": text} for other, text in rows)]
    assert read("\n".join(map(json.dumps, records))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nid;text\n1;a, b\n2;c",
        'Posts of May\n\nid, text\n1,"a, b"\n\n,\n  \n2,c\n',
        "text\na, b\nc\n",
        "Posts;;\nID;TEXT;AT\n1;a, b;9\n2;c;9\n",
        'id\tnote\ttext\n1\t"open\ta, b\n2\t"x" y\tc\n',
        '{"id": 1}\n{"text": null}\n\n{"text": "a, b", "id": "x"}\n{"text": "c", "id": []}',
    ],
)
def test_files_as_people_have_them(text):
    assert read(text) == [["a,", "b"], ["c"]]


def test_another_encoding(tmp_path):
    FRAME.to_csv(tmp_path / "t.txt", sep="\t", encoding="utf-16")
    assert sentences(Corpus.from_table(tmp_path / "t.txt", "text", encoding="utf-16")) == EXPECTED


@pytest.mark.parametrize(
    "rows",
    [[[], ["a b", "c"], None], [["2024-01-01"]], [[7, 2**62], [7]], [[7], [2**64 - 1, 2**64 - 2]]],
)
def test_token_lists_in_files(tmp_path, rows):
    expected = list(filter(None, rows))
    assert read("\n".join(json.dumps({"text": row}) for row in rows)) == expected
    kind = pa.uint64() if isinstance(expected[0][0], int) else pa.string()
    pq.write_table(pa.table({"t": pa.array(rows, pa.list_(kind))}), tmp_path / "t")
    assert sentences(Corpus.from_table(tmp_path / "t", "t")) == expected


@pytest.mark.parametrize("block", [7, 4096])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,text\n1,"a\nb"\n2,"open\n3,c\n', "line 4: a quote opens"),
        ('id,text\n1,"open\n2,"b"\n', "line 2: a quote opens"),
        ('id,text\n1,"a\nb"\n2,c,d\n', "line 4: expected 2 cells and found 3"),
        ("kind,body\ntext,a\nimage,b\n", "its columns are 'kind', 'body'"),
        ("text,text\na,b\n", "several columns named 'text'"),
        ("id,text\n1,\"['a', 'b']\"\n", "lists that were written as text"),
        ('{"text": "a"}\n\n{"text": "b\n', "line 3: not a whole JSON value"),
        ('[\n{"text": "a"}\n]', "line 1: .*write the file as JSON Lines"),
        ('{"text": "a"}\n["b"]\n', "line 2: a JSON list"),
        ('{"text": "cut \\ud83d"}\n', "lines 1 to 1: 'text' holds half of a character"),
        ('{"text": 5}\n', "holds 5, which is not text"),
        ('{"text": "a"}\n{"text": ["b"]}\n', "one type|not text"),
    ],
)
def test_faults_name_their_place(monkeypatch, block, text, message):
    monkeypatch.setattr(reading, "BLOCK", block)
    with pytest.raises((TypeError, ValueError), match=message):
        read(text)


def test_a_cut_parquet_file(tmp_path):
    (tmp_path / "t").write_bytes(FRAME.to_parquet()[:-9])
    with pytest.raises(ValueError, match="cut or damaged"):
        Corpus.from_table(tmp_path / "t", "text")


@pytest.mark.parametrize("row", ["1,a b\n", '{"text": "a b"}\n'])
def test_a_file_is_parsed_as_it_is_read(monkeypatch, row):
    monkeypatch.setattr(reading, "BLOCK", 2**14)
    monkeypatch.setattr("cbowkit.text.reader.BLOCK", 2**14)
    file = io.BytesIO(("id,text\n" * (row[0] == "1") + row * 300_000).encode())

    def stop(line):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        Corpus.from_table(file, "text", tokenizer=stop)
    assert file.tell() < len(file.getvalue()) / 10
