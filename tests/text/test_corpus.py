import io
import tracemalloc
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from text.decoding import sentences
from xopen import xopen

import cbowkit
from cbowkit import Corpus
from cbowkit.files import reading
from cbowkit.text import blocks, reader

SENTENCES = [["red", "fox", "café"], ["猫", "が", "走る", "。"], ["red", "hen"]]
TEXT = "".join(" ".join(sentence) + "\n" for sentence in SENTENCES)


@pytest.fixture
def read(tmp_path):
    def from_bytes(data, **options):
        (tmp_path / "text.txt").write_bytes(data if isinstance(data, bytes) else data.encode())
        return sentences(Corpus(tmp_path / "text.txt", **options))

    return from_bytes


@pytest.mark.parametrize(
    "text",
    [
        TEXT.rstrip(),
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " \n\n\ufeff\t"),
        TEXT.replace(" ", "\u3000"),
        TEXT.replace(" ", "\u00a0 "),
        unicodedata.normalize("NFD", TEXT),
    ],
)
def test_a_file_as_people_save_it(read, text):
    assert read(text) == SENTENCES


@given(
    st.text("ab é\u0301\n\r\t\u3000\u00a0\u2028\x85\x1c", max_size=60),
    st.sampled_from([8, 11, 4096]),
)
def test_any_text_splits_as_python_does_wherever_blocks_end(read, monkeypatch, text, block):
    monkeypatch.setattr(reading, "BLOCK", block)
    monkeypatch.setattr(reader, "BLOCK", block)
    lines = unicodedata.normalize("NFC", text).replace("\r", "\n").split("\n")
    expected = [line.split() for line in lines if line.split()]
    assert read(text) == read(text, tokenizer=str.split) == expected


@pytest.mark.parametrize("tokenizer", ["whitespace", "words", str.split])
def test_one_long_line_is_read_in_pieces(read, monkeypatch, tokenizer):
    for module, name, value in [
        (reading, "BLOCK", 64),
        (reader, "BLOCK", 64),
        (blocks, "MAX_TOKEN", 20),
    ]:
        monkeypatch.setattr(module, name, value)
    words = [f"w{i % 70}" for i in range(500)]
    assert read("  ".join(words) + "\nlast line", tokenizer=tokenizer) == [words, ["last", "line"]]


def test_a_token_past_the_limit(read):
    with pytest.raises(ValueError, match="longer than 1,000,000 characters"):
        read("a " + "x" * 1_000_001)


@pytest.mark.parametrize("encoding", ["cp932", "utf-16", "utf-16-le"])
def test_other_encodings(read, encoding):
    data = "a b\n猫 が 走る\n".encode(encoding)
    assert read(data, encoding=encoding) == [["a", "b"], ["猫", "が", "走る"]]
    with pytest.raises(ValueError, match=r"text\.txt, line [12].*encoding="):
        read(data)


def test_the_locale_does_not_choose_the_encoding(python, tmp_path):
    (tmp_path / "t").write_bytes(TEXT.encode())
    code = "import cbowkit; print(ascii(cbowkit.Corpus('t').keys[2]))"
    assert python(code, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0").strip() == ascii(
        "café"
    )


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_files(read, tmp_path, suffix):
    with xopen(tmp_path / f"t.{suffix}", "wb", threads=0) as file:
        file.write(TEXT.encode())
    data = (tmp_path / f"t.{suffix}").read_bytes()
    assert read(data) == sentences(Corpus(io.BytesIO(data))) == SENTENCES
    with pytest.raises(ValueError, match=r"text\.txt.*cut"):
        read(data[:-9])


def test_folders_and_lists_of_paths(tmp_path):
    names = ["a.txt", "b/c.txt", "d"]
    (tmp_path / "b").mkdir()
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    for name, sentence in zip(names, SENTENCES, strict=True):
        (tmp_path / name).write_bytes(" ".join(sentence).encode())
    assert (
        sentences(Corpus(tmp_path))
        == sentences(Corpus(str(tmp_path / n) for n in names))
        == SENTENCES
    )


@given(
    st.lists(st.lists(st.sampled_from(["a", "猫", "new york", " ", "\n", "", "a\0b", "\0"]))),
    st.integers(1, 9),
)
def test_token_lists_stay_as_they_are_wherever_parts_end(monkeypatch, rows, size):
    monkeypatch.setattr(reader, "_LISTED", size)
    monkeypatch.setattr(reader, "_MERGED", 2)
    expected = [list(filter(None, row)) for row in rows if any(row)]
    corpus = Corpus(rows)
    assert sentences(corpus) == expected
    assert corpus.keys == list(dict.fromkeys(token for row in expected for token in row))


def test_iterators_columns_and_streams(monkeypatch):
    import pandas as pd

    monkeypatch.setattr(reader, "_LISTED", 3)
    column = pa.chunked_array([SENTENCES[:1], [None], SENTENCES[1:]], pa.list_(pa.string()))
    for source in (
        iter(SENTENCES),
        map(iter, SENTENCES),
        (tuple(s) for s in SENTENCES),
        [[], *([*s, ""] for s in SENTENCES)],
        column,
        column.to_pandas(),
        pd.Series([*SENTENCES, np.nan]),
        pd.Series(column, dtype=pd.ArrowDtype(column.type)),
        io.StringIO(TEXT),
    ):
        assert sentences(Corpus(source)) == SENTENCES


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["red fox", "red hen"], r"\[\['red', 'fox'\]"),
        ("red fox " * 999, "from_texts"),
        ([["a"], "red fox"], "sentence 1 is 'red fox'"),
        ([["a", 1]], "mix strings and integers"),
        ([["a", None]], "got None"),
        ([[1.5]], "got 1.5"),
        ([[["a"]]], "strings or integers"),
        ([{"a", "b"}], "no order"),
        (None, "NoneType"),
        (np.ones((2, 2)), "float64"),
        (np.ones((2, 2, 2), int), "1-D or 2-D"),
        (np.array([[1, -1]]), "pad_id=-1"),
    ],
)
def test_sources_of_the_wrong_form(source, message):
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        Corpus(source)


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
@pytest.mark.parametrize(
    "text", ["猫が走る。", "猫が走る\n犬も走る", "今日は Python を使う。とても楽しい。"]
)
def test_unsegmented_japanese_names_its_tokenizer(read, tokenizer, text):
    with pytest.raises(ValueError, match='tokenizer="ja"'):
        read(text, tokenizer=tokenizer)


def test_unsegmented_japanese_after_other_text(read):
    with pytest.raises(ValueError, match='tokenizer="ja"'):
        read("red fox\n" * 20_000 + "猫が走る。\n" * 200_000)


def test_the_japanese_tokenizer(read):
    pytest.importorskip("fugashi")
    assert read("猫が走る。\n犬\u3000も", tokenizer="ja") == [
        ["猫", "が", "走る", "。"],
        ["犬", "も"],
    ]


@pytest.mark.parametrize(
    ("tokenizer", "text", "expected"),
    [
        ("words", "“Don’t,” she said--TWICE.", "“ don't , ” she said - - twice ."),
        ("words", "नमस्ते, दुनिया। مَرْحَبًا؟ Ελλάδα!", "नमस्ते , दुनिया । مَرْحَبًا ؟ ελλάδα !"),
        ("char", "猫が a\u0331👍🏽", "猫 が a\u0331 👍🏽"),
        (lambda line: line.split(","), "a,b,,c", "a b c"),
    ],
)
def test_tokenizers(read, tokenizer, text, expected):
    assert read(text, tokenizer=tokenizer) == [expected.split()]


def test_a_model_keeps_its_spelling_for_queries(tmp_path):
    text = io.StringIO("ＡＢＣ ｶﾞｽ Café\n" * 9)
    cbowkit.train(text, tokenizer="words", normalize="NFKC", vector_size=4).save(tmp_path / "m")
    for vectors in (
        cbowkit.load_model(tmp_path / "m").vectors,
        cbowkit.load_vectors(tmp_path / "m"),
    ):
        assert vectors.keys == ["abc", "ガス", "café"]
        assert [vectors.index(word) for word in ("ＡＢＣ", "ｶﾞｽ", "CAFE\u0301")] == [0, 1, 2]


@pytest.mark.parametrize("block", [2, 7, 99])
def test_id_arrays_of_any_backend(put, monkeypatch, block):
    monkeypatch.setattr(reader, "_TOKENS", block)
    assert sentences(Corpus(put([[7, 5, 0], [5, 0, 0], [9, 8, 7]]), pad_id=0)) == [
        [7, 5],
        [5],
        [9, 8, 7],
    ]
    assert sentences(Corpus(put([7, 5, 0, 3]))) == [[7, 5, 0, 3]]
    assert sentences(Corpus([put([7, 5]), put([3])])) == [[7, 5], [3]]


def test_tables_and_options_that_would_be_ignored():
    import pandas as pd

    assert sentences(Corpus(pd.DataFrame([[7, 8], [9, 7]]))) == [[7, 8], [9, 7]]
    with pytest.raises(TypeError, match=r"columns 'tokens'.*from_table"):
        Corpus(pd.DataFrame({"tokens": SENTENCES}))
    with pytest.raises(ValueError, match="already tokens"):
        Corpus(SENTENCES, tokenizer="char")


def test_sparse_ids_from_lists_and_memory_maps(tmp_path):
    ids = [[2**62, -(2**40), -1], [3, 2**62, 3]]
    np.save(tmp_path / "ids.npy", np.array(ids, ">i8"))
    for source in (ids, tmp_path / "ids.npy", np.load(tmp_path / "ids.npy", mmap_mode="r")):
        assert sentences(Corpus(source, pad_id=-1)) == [ids[0][:2], ids[1]]


def test_a_saved_corpus_is_read_only_and_trains_the_same(tmp_path):
    Corpus(SENTENCES * 9).save(tmp_path / "c")
    loaded = Corpus.load(tmp_path / "c")
    assert sentences(loaded) == SENTENCES * 9
    assert not loaded.ids.flags.writeable
    models = [
        cbowkit.train(s, vector_size=4, backend="numpy")
        for s in (SENTENCES * 9, loaded, tmp_path / "c")
    ]
    assert models[0].losses == models[1].losses == models[2].losses


def test_encoding_takes_bounded_memory_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    tracemalloc.start()
    corpus = Corpus(np.broadcast_to(np.arange(1000), (30_000, 1000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(corpus) == 30_000_000
    assert peak < corpus.ids.nbytes / 3
    assert not list(tmp_path.iterdir())


def test_the_words_tokenizer_splits_what_token_lists_hold():
    rows = [["Hello,", "World!"], ["New York", " "], ["don't"]]
    expected = [["hello", ",", "world", "!"], ["new", "york"], ["don't"]]
    for source in (rows, pa.array(rows), expected):
        assert sentences(Corpus(source, tokenizer="words")) == expected
    assert sentences(Corpus([[7, 8]], tokenizer="words")) == [[7, 8]]


@pytest.mark.parametrize("shift", ["", "猫", "東京の", " " * 5000])
def test_a_long_japanese_line_is_cut_between_words(read, shift):
    pytest.importorskip("fugashi")
    words = ["東京", "の", "コンピューター", "を", "研究", "する", "学生", "と"]
    first = [] if shift.isspace() or not shift else read(shift, tokenizer="ja")[0]
    assert read(shift + "".join(words) * 600, tokenizer="ja") == [first + words * 600]


@pytest.mark.parametrize(
    ("tokenizer", "words"),
    [("ja", ["東京", "の", "コンピューター", "と"]), ("char", ["a\u0331", "👍🏽", "b"])],
)
def test_a_line_of_many_blocks_is_cut_between_tokens(read, monkeypatch, tokenizer, words):
    pytest.importorskip("fugashi")
    monkeypatch.setattr(reading, "BLOCK", 1000)
    monkeypatch.setattr(reader, "BLOCK", 8)
    monkeypatch.setattr(blocks, "MAX_TOKEN", 250)
    assert read("".join(words) * 400, tokenizer=tokenizer) == [words * 400]


UNSPACED = {
    "Khmer": "ខ្ញុំ ចូលចិត្ត អាន សៀវភៅ|គាត់ ទៅ សាលា រៀន|យើង ញ៉ាំ បាយ ជាមួយ គ្នា",
    "Tibetan": "ང་ བོད་སྐད་ སློབ་ ཀྱི་ ཡོད།|ཁོང་ ལྷ་ས་ ལ་ འགྲོ་ གི་ རེད།",
    "Thai": "ฉัน ชอบ อ่าน หนังสือ|เขา ไป โรงเรียน ทุก วัน",
    "Lao": "ຂ້ອຍ ມັກ ອ່ານ ປຶ້ມ|ລາວ ໄປ ໂຮງຮຽນ ທຸກ ມື້",
    "Burmese": "ကျွန်တော် စာအုပ် ဖတ် တယ်|သူ ကျောင်း ကို သွား တယ်",
}


@pytest.mark.parametrize("script", UNSPACED)
def test_scripts_with_spaces_only_between_phrases(read, script):
    words = UNSPACED[script].replace("|", " ")
    assert read(words) == [words.split()]
    for tokenizer in ("whitespace", "words"):
        with pytest.raises(ValueError, match="no spaces between its words"):
            read(UNSPACED[script].replace(" ", "").replace("|", " "), tokenizer=tokenizer)


def test_words_between_zero_width_spaces(read):
    text = UNSPACED["Khmer"].replace(" ", "\u200b").replace("|", " ")
    assert read(text, tokenizer="words") == [text.replace("\u200b", " ").split()]
    with pytest.raises(ValueError, match='"words" splits at its zero-width spaces'):
        read(text)


def test_a_sparse_matrix_is_refused_with_advice():
    with pytest.raises(TypeError, match="sparse matrix; if it is a graph, pass an array of random"):
        Corpus(csr_array(np.eye(3, dtype=int)))


def test_options_come_too_late_for_a_corpus():
    with pytest.raises(ValueError, match="too late for tokenizer; pass such options when you make"):
        cbowkit.train(Corpus(SENTENCES), tokenizer="char")
