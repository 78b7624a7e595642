import io
import pickle

import numpy as np
import pyarrow as pa
import pytest
from backends import assert_equal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from pyarrow import ipc, parquet

from cbowkit import Vectors, load_vectors
from cbowkit.files import reading

ONE, ZERO = np.float32(1).tobytes(), np.float32(0).tobytes()


@pytest.fixture
def load(tmp_path):
    def from_bytes(data, **options):
        (tmp_path / "v.bin").write_bytes(data if isinstance(data, bytes) else data.encode())
        vectors = load_vectors(tmp_path / "v.bin", **options)
        return dict(zip(vectors.keys, vectors.matrix.tolist(), strict=True))

    return from_bytes


@pytest.mark.parametrize(
    "data",
    [
        "2 2\na 1 0\nb 0 1\n",
        "a 1 0\nb 0 1",
        "\ufeff2 2\r\na 1 0\r\nb 0 1\r\n",
        "2 2\ra 1 0\rb 0 1\r",
        "\n2  2 \n a  1 0 \n\nb 0  1 \n\n\n",
        "2\t2\na\t+1.\t-0\nb\t.0\t1E0\n",
        b"2 2\na " + ONE + ZERO + b"\nb " + ZERO + ONE + b"\n",
        b"2 2\na " + ONE + ZERO + b"b " + ZERO + ONE,
        "word 0 1\na 1.0 0.0\nb 0.0 1.0\n",
        "id\t1\t2\na\t1.0\t0.0\nb\t0.0\t1.0\n",
        "Token x y\na 1 0\nb 0 1\n",
    ],
)
def test_files_as_they_come(load, data):
    assert load(data) == {"a": [1, 0], "b": [0, 1]}
    assert load(data, limit=1) == {"a": [1, 0]}
    assert len(load(data, limit=9)) == 2


@pytest.mark.parametrize(
    "key",
    [
        *["a\u00a0b", "\u3000", "a\u2028", "\x85", "ice tea", "7", "nan", '"', "e\u0301", "\x01"],
        *["", " ", "\t", "\ufeff", "b\ufeff", "2.5", "1,000", "[", "{", "PAR1", "word", ". . ."],
    ],
)
@pytest.mark.parametrize("header", ["", "2 2\n"])
def test_odd_keys_load_unchanged(load, key, header):
    assert load(f"{header}{key} 1.0 0\nb 0 1\n") == {key: [1, 0], "b": [0, 1]}
    assert load(f"{header}b 0 1\n{key} 1 0\n") == {key: [1, 0], "b": [0, 1]}


def test_a_repeated_key_keeps_its_first_vector(load):
    with pytest.warns(UserWarning, match="2 repeated keys, such as 'a'") as caught:
        assert load("a 1 0\na 2 0\nb 0 1\na 3 0\n") == {"a": [1, 0], "b": [0, 1]}
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("3 1\na 1\nb 2\n", "says 3 vectors, and 2"),
        ("1 1\na 1\nb 2\n", "says 1 vectors, and 2"),
        ("99999999999999 1\na 1\n", "says 99,999,999,999,999 vectors, and 1"),
        (b"99999999999999 1\na " + ONE, "says 99,999,999,999,999 vectors, and 1"),
        (b"1 1\na " + ONE + b"b " + ONE, "says 1 vectors, and 2"),
        (b"2 1\na " + ONE + b"b " + ONE[:2], "record 2 is not whole"),
        (b"1 99999999999\na " + ONE, "99,999,999,999 dimensions"),
        ("2 3\na 1 2 3\nb 0.5\n", "line 3: 'b' has 1 numbers, and should have 3"),
        ("2 2\na 1 2\nb 1 2 3\n", "line 3: 'b' has 3 numbers"),
        ("2 2\né 1,5 2\nb 1 2\n", "line 2: '1,5' is not a number"),
        ("a 1 2\nb nan 2\n", r"vector 2 \('b'\)"),
        ("a 1e99 2\n", r"vector 1 \('a'\)"),
        ("", "no vectors"),
        ("0.27604\t1\n-0.11835\t2\n", "has no keys"),
        ("some words\n", "expected a header"),
        ("<!DOCTYPE html>\n<p>1 2", "HTML"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
        ("cat 3:0.5 7:1\ndog 1:2\n", "line 1.*sparse"),
        ("2 9\né 3:0.5 7:1\ndog 1:2\n", "line 2.*sparse"),
        ("cat,0.5,0.25\ndog,1,2\n", "split by commas"),
        ('{"cat": [0.5, 0.25]}', "JSON"),
        (np.linspace(0.1, 1, 99).tobytes(), "binary data.*unknown format"),
        ("a 1 2\n".encode("utf-16"), "encoding='utf-16'"),
        ("a 1 2\n".encode("utf-16-be"), "encoding='utf-16'"),
        ("2 2\n 1 2\n 3 4\n", "line 2: '1' has 1 numbers"),
        ("2 2\na 1 2\nb 3 4\nc 2 3\n", "says 2 vectors, and 3"),
        ("a\r 1 2\n", "line 1"),
        (b"3 1\na " + ONE + b"\nb " + ONE[1:] + b"\nc " + ONE + b"\n", "record 2.*damaged"),
        (b"2 1\na " + ONE + ONE + b"\nb " + ONE + ONE, "record 1.*size is wrong"),
        ("2 1\n猫 1\n犬 2\n".encode("cp932"), "line 2.*encoding"),
    ],
)
def test_bad_files(load, data, message):
    with pytest.raises(ValueError, match=message):
        load(data)


def test_a_binary_key_cut_inside_a_character(load):
    data = b"2 1\na " + ONE + "猫".encode()[:2] + b" " + ONE
    with pytest.raises(ValueError, match=r"record 2.*unicode_errors='replace'"):
        load(data)
    assert list(load(data, unicode_errors="replace")) == ["a", "\ufffd"]


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.vec.gz", "v.bin.xz", "v.bz2", "v.zst"])
@given(
    hnp.arrays(
        np.float32, (3, 4), elements=st.floats(allow_nan=False, allow_infinity=False, width=32)
    )
)
def test_values_round_trip_exactly(tmp_path, name, matrix):
    Vectors(["猫", "a\u00a0b", "1"], matrix).save(tmp_path / name)
    loaded = load_vectors(tmp_path / name)
    assert (loaded.keys, loaded.matrix.tobytes()) == (["猫", "a\u00a0b", "1"], matrix.tobytes())


@pytest.mark.parametrize("size", [1, 2, 50])
def test_binary_is_never_taken_for_text(tmp_path, rng, size):
    for matrix in rng.standard_normal((300, 2, size), np.float32):
        (tmp_path / "v").write_bytes(b"2 %d\na %b\nb %b\n" % (size, *map(bytes, matrix)))
        assert_equal(load_vectors(tmp_path / "v").matrix, matrix)


@pytest.mark.parametrize("format", ["text", "binary", "glove"])
def test_gensim_reads_ours_and_we_read_gensims(tmp_path, rng, monkeypatch, format):
    KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors
    monkeypatch.setattr(reading, "BLOCK", 999)
    ours = Vectors([f"語{i}" for i in range(300)], rng.normal(size=(300, 7)))
    ours.save(tmp_path / "ours", format=format)
    with (tmp_path / "ours").open("rb") as file:
        header = b"300 7\n" * (format == "glove")
        (tmp_path / "given").write_bytes(header + file.read())
    theirs = KeyedVectors.load_word2vec_format(tmp_path / "given", binary=format == "binary")
    theirs.save_word2vec_format(
        tmp_path / "theirs", binary=format == "binary", write_header=format != "glove"
    )
    for limit in (None, 123):
        back = load_vectors(tmp_path / "theirs", limit=limit)
        assert back.keys == theirs.index_to_key[:limit] == ours.keys[:limit]
        assert_equal(back.matrix, ours.matrix[:limit])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # gensim's open file
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt", {}),
        ("euclidean_vectors.bin", {"binary": True}),
        ("high_precision.kv.bin", {"binary": True}),
        ("lee_fasttext.vec", {}),
        ("crime-and-punishment.vec", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_files_from_other_tools(name, options):
    gensim = pytest.importorskip("gensim")
    from gensim.test.utils import datapath

    ours, theirs = (
        load_vectors(datapath(name)),
        gensim.models.KeyedVectors.load_word2vec_format(datapath(name), **options),
    )
    assert ours.keys == theirs.index_to_key
    assert_equal(ours.matrix, theirs.vectors)


@pytest.mark.parametrize("key", ["ice tea", "a\nb", "", "\ud800"])
@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_a_key_that_the_format_cannot_hold(tmp_path, key, name):
    with pytest.raises(ValueError, match="cannot be stored"):
        Vectors(["a", key], np.eye(2)).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_projector_folder(tmp_path):
    Vectors(["ice tea", 7], [[1, 0.5], [0, -2]]).save(tmp_path / "p", format="projector")
    assert (tmp_path / "p/vectors.tsv").read_text() == "1\t0.5\n0\t-2\n"
    assert (tmp_path / "p/metadata.tsv").read_text() == "ice tea\n7\n"
    assert "vectors.tsv" in (tmp_path / "p/projector_config.pbtxt").read_text()


@pytest.mark.parametrize(
    ("write", "kind"),
    [
        (lambda file: np.save(file, np.eye(2)), "NumPy array"),
        (lambda file: parquet.write_table(pa.table({"a": [1.0]}), file), "Parquet"),
        (lambda file: ipc.new_file(file, pa.schema([])).close(), "Arrow"),
        (lambda file: pickle.dump({"a": [1.0]}, file), "pickle"),
    ],
)
def test_other_kinds_of_file_are_named(load, write, kind):
    write(file := io.BytesIO())
    with pytest.raises(ValueError, match=kind):
        load(file.getvalue())


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("cat,0.5 0.25 0.75\ndog,0.1 0.2 0.3\n", "cat,0.5"),
        ("cat;1 0 0\ndog;0 1 0\n", "cat;1"),
        ("cat:1 0.25\ndog:-1e-3 0.2\n", "cat:1"),
        ("cat\u00a00.5 0.25\ndog\u00a0-0.1 0.2\n", "cat\u00a00.5"),
        ("cat 0.5, 0.25, 0.75\ndog 0.1, 0.2, 0.3\n", "cat 0.5, 0.25,"),
        ("0 cat 0.5 0.25\n1 dog 0.1 0.2\n", "0 cat"),
        ("cat 0.5 0.25\ndog 0.1 0.2 car 0.3 0.4\n", "cat"),
        ("0.5 0.25\n0.1 0.2\n", "0.5"),
        ("mot 0 1 2\ncat 0.5 0.25 0.75\n", "mot"),
        ("word 0 1\ncat 1 0\n", "word"),
        ("1 5\n2 7\n", "1"),
    ],
)
def test_a_doubtful_file_is_refused_until_its_format_is_named(load, text, key):
    for limit in (None, 2):
        with pytest.raises(ValueError, match="format='glove'"):
            load(text, limit=limit)
    found = load(text, format="glove")
    assert (next(iter(found)), len(found)) == (key, 2)


@pytest.mark.parametrize("keys", [["item:1", "item:2"], ["7", "8"], ["a.n.01", "v1.2"], ["x-1"]])
def test_ids_with_numbers_are_keys(load, keys):
    assert list(load("".join(f"{key} 0.5 0.25\n" for key in keys))) == keys


def test_a_named_format_is_held_to(load):
    assert load(b"1 1\na 1234\n") == {"a": [1234]}
    assert load(b"1 1\na 1234\n", format="binary") == {"a": np.frombuffer(b"1234", "<f4").tolist()}
    for format, message in [
        ("text", "expected a count"),
        ("binary", "not in word2vec's binary"),
        ("fasttext", "fastText"),
        ("csv", "must be one of"),
    ]:
        with pytest.raises(ValueError, match=message):
            load("a 1 2\n", format=format)


def test_a_header_row_with_no_title_over_the_keys(load):
    assert load("\t0\t1\t2\ncat\t0.5\t1\t2\n") == {"cat": [0.5, 1, 2]}


def test_gloves_header_does_not_count_its_last_vector(load):
    text = "2 2\ncat 1 2\ndog 3 4\n<unk> 2 3\n"
    assert load(text) == load(text, limit=3) == {"cat": [1, 2], "dog": [3, 4], "<unk>": [2, 3]}
    assert list(load(text, limit=2)) == ["cat", "dog"]


def test_a_text_key_cut_inside_a_character(load):
    data = b"2 1\na 1\n" + "猫".encode()[:2] + b" 2\n"
    with pytest.raises(ValueError, match=r"line 3.*unicode_errors='replace'"):
        load(data)
    assert load(data, unicode_errors="replace") == {"a": [1], "\ufffd": [2]}


@pytest.mark.parametrize("key", ["New York", "a b", "New Era", "New York City", "東京 都", "a "])
@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("size", [3, 50])
def test_a_binary_key_with_a_space_never_loads_as_garbage(load, rng, key, end, size):
    for place in [0, 1, 2] * 5:
        keys = ["cat", "dog"]
        keys.insert(place, key)
        rows = zip(keys, rng.standard_normal((3, size), np.float32), strict=True)
        data = b"3 %d\n" % size + b"".join(
            b"%b %b%b" % (k.encode(), bytes(r), end) for k, r in rows
        )
        for options in ({}, {"unicode_errors": "replace"}, {"limit": place + 1}):
            with pytest.raises(
                ValueError, match=f"record {place + 1}: the key '{key}' holds a spa"
            ):
                load(data, **options)


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e19])
def test_sound_binary_records_are_not_taken_for_slipped_ones(load, rng, end, scale):
    matrix = rng.standard_normal((5000, 20), np.float32) * np.float32(scale)
    keys = ["", "\ufeff", *(f"\x01{i}" for i in range(4998))]
    records = (b"%b %b%b" % (k.encode(), bytes(r), end) for k, r in zip(keys, matrix, strict=True))
    assert load(b"5000 20\n" + b"".join(records)) == dict(zip(keys, matrix.tolist(), strict=True))


def test_a_byte_order_mark_in_a_key_is_saved(tmp_path):
    vectors = Vectors(["\ufeffa", "a"], np.eye(2))
    vectors.save(tmp_path / "v")
    assert load_vectors(tmp_path / "v").keys == vectors.keys
    with pytest.raises(ValueError, match="byte-order mark"):
        vectors.save(tmp_path / "v", format="glove")


@pytest.mark.parametrize(("name", "is_text"), [("v.bin.txt", True), ("v.txt.bin", False)])
def test_the_last_suffix_chooses_the_format(tmp_path, name, is_text):
    Vectors(["a"], [[1, 2]]).save(tmp_path / name)
    assert ((tmp_path / name).read_bytes() == b"1 2\na 1 2\n") == is_text
