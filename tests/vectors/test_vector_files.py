import numpy as np
import pytest
from backends import assert_equal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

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
    ],
)
def test_files_as_they_come(load, data):
    assert load(data) == {"a": [1, 0], "b": [0, 1]}
    assert load(data, limit=1) == {"a": [1, 0]}
    assert len(load(data, limit=9)) == 2


@pytest.mark.parametrize(
    "key", ["a\u00a0b", "\u3000", "a\u2028", "\x85", "ice tea", "7", "nan", '"', "e\u0301", "\x01"]
)
@pytest.mark.parametrize("header", ["", "2 2\n"])
def test_odd_keys_load_unchanged(load, key, header):
    assert load(f"{header}{key} 1 0\nb 0 1\n") == {key: [1, 0], "b": [0, 1]}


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
