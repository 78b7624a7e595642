import math
import unicodedata

import numpy as np
import pytest

from cbowkit import Vectors, evaluate_analogies, evaluate_pairs

SMALL = Vectors(["a", "b", "c", "ice tea"], [[1, 0], [1, 1], [0, 1], [-1, 1]])


@pytest.fixture(scope="module")
def peers():
    """Vectors for most words of gensim's three sets, in mixed case, with noisy analogies."""
    gensim = pytest.importorskip("gensim")
    from pathlib import Path

    from gensim.test.utils import datapath

    rng, table = np.random.default_rng(0), {}
    for line in Path(datapath("questions-words.txt")).read_text().splitlines():
        if line.startswith(":"):
            shift = rng.normal(size=24)
        else:
            a, b = line.split()[:2]
            table.setdefault(
                b, table.setdefault(a, rng.normal(size=24)) + shift + rng.normal(size=24) / 2
            )
    for name in ("wordsim353.tsv", "simlex999.txt"):
        for word in Path(datapath(name)).read_text().split():
            table.setdefault(word, rng.normal(size=24))
    # gensim takes the first key in any case, even over an exact one, so that is kept first here.
    keys = list({word.lower(): word for word in rng.permutation(list(table)).tolist()}.values())
    table = {word: table[word] for word in keys}
    others = {word.upper(): table[word] + rng.normal(size=24) / 9 for word in keys[::9]}
    keys, table = keys[100:], others | table
    for word in [word for word in others if word not in keys]:
        first = next((i for i, key in enumerate(keys) if key.upper() == word), 0)
        keys.insert(rng.integers(first, len(keys)) + 1, word)
    theirs = gensim.models.KeyedVectors(24)
    theirs.add_vectors(keys, [table[key] for key in keys])
    return theirs, datapath


@pytest.mark.parametrize("restrict", [pytest.param(300_000, marks=pytest.mark.once), 1500])
def test_scores_equal_gensims(put, peers, restrict):
    theirs, datapath = peers
    ours = Vectors(theirs.index_to_key, put(theirs.vectors))
    for name in ("wordsim353.tsv", "simlex999.txt"):
        pearson, spearman, unknown = theirs.evaluate_word_pairs(
            datapath(name), restrict_vocab=restrict
        )
        score = evaluate_pairs(ours, datapath(name), restrict_vocab=restrict)
        assert (score.pearson, score.spearman, score.coverage) == pytest.approx(
            (pearson[0], spearman[0], 1 - unknown / 100), abs=1e-5
        )
    accuracy, sections = theirs.evaluate_word_analogies(datapath("questions-words.txt"), restrict)
    score = evaluate_analogies(ours, datapath("questions-words.txt"), restrict_vocab=restrict)
    assert 0.2 < score.accuracy == accuracy < 1
    found = [
        (name, part.correct, part.answered - part.correct) for name, part in score.sections.items()
    ]
    assert found == [(s["section"], len(s["correct"]), len(s["incorrect"])) for s in sections[:-1]]


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\t7.5\na\tc\t4\na\tice tea\t1\na\tx\t2\n",
        '\ufeffWord 1,Word 2,Human (mean)\r\n"a","b","7.5"\r\n'
        "A, c, 4\r\na,ice tea,1\r\na,x,2\r\n,,\r\n",
        "My pairs;;\n\nw1;w2;score\na;b;7,5\na;c;4\na;ice tea;1\na;x;2",
        "# comment\nw1\tw2\tPOS\tscore\tSD\na\tb\tN\t7.5\t1\n"
        "a\tc\tN\t4\t2\na\tice tea\tV\t1\t3\na\tx\tN\t2\t4",
        "id,w1,w2,score\nq,a,b,7.5\nr,a,c,4\ns,a,ice tea,1\nt,a,x,2\n",
        ",w1,w2,score\n0,a,b,7.5\n1,a,c,4\n2,a,ice tea,1\n3,a,x,2\n",
    ],
)
def test_pair_files_as_people_save_them(tmp_path, text):
    (tmp_path / "p").write_bytes(text.encode())
    score = evaluate_pairs(SMALL, tmp_path / "p")
    pearson = np.corrcoef([7.5, 4, 1], [1, 0, -1])[0, 1]
    assert (score.spearman, score.pearson, score.answered, score.total) == pytest.approx(
        (1, pearson, 3, 4)
    )


@pytest.mark.parametrize(
    ("evaluate", "text", "message"),
    [
        (evaluate_pairs, "a,b,1\na,c,N/A\n", "line 2"),
        (evaluate_pairs, "a,b,1\na,c,1,5\na,c,2\n", "line 2"),
        (evaluate_pairs, "a,b,about 7.5\na,c,1\nb,c,2\n", "line 1"),
        (evaluate_pairs, "a,b,７．５\na,c,1\nb,c,2\n", "line 1"),
        (evaluate_pairs, "a b NA\na c 1\n", "line 1"),
        (evaluate_pairs, "w1,w2,score\na,b,\na,c,1\n", "line 2"),
        (evaluate_pairs, "a,b,1\nTotal,,1\n", "line 2"),
        (evaluate_pairs, 'a,"b\nc",1\na,c,2\n', "line 1: expected each quotation"),
        (evaluate_pairs, "", "no word pairs"),
        (evaluate_analogies, ": s\na b c\n", "line 2"),
        (evaluate_analogies, ": s\n", "no analogy"),
    ],
)
def test_bad_question_files(tmp_path, evaluate, text, message):
    (tmp_path / "q").write_text(text)
    with pytest.raises(ValueError, match=message):
        evaluate(SMALL, tmp_path / "q")


def test_coverage_stands_beside_the_score(tmp_path):
    (tmp_path / "q").write_text(": known\na b c d\n: unknown\n" + "a b c x\n" * 99)
    score = evaluate_analogies(Vectors("abcd", SMALL.matrix), tmp_path / "q")
    assert (score.accuracy, score.coverage) == (1, 0.01)
    assert math.isnan(score.sections["unknown"].accuracy)


PETS = Vectors(
    ["cat", "dog", "car", "bus", "n", "#cat", "#", "10", "20"],
    [[1, 0], [1, 0.2], [0, 1], [0.3, 1], [1, -1], [1, 0], [1, 0], [1, 0], [1, 0.2]],
)


def table(header, row, first="cat"):
    """Three pairs whose scores are in the order of their cosines, and whose votes are not."""
    pairs = [(0, first, "dog", 9, 2), (1, "dog", "car", 1, 7), (2, "car", "bus", 8, 3)]
    rows = [row.format(i=i, a=a, b=b, s=s, v=v) for i, a, b, s, v in pairs]
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    "text",
    [
        table("pos,word1,word2,score", "n,{a},{b},{s}"),
        table("lang;Word A;Word B;x", "en;{a};{b};{s},0"),
        table("word1,word2,votes,score", "{a},{b},{v},{s}"),
        table("# word1 word2 votes score", "{a} {b} {v} {s}"),
        table("mot1,mot2,votes,note_moyenne", "{a},{b},{v},{s}"),
        table("Word 1,Word 2,Human (mean),1,2", "{a},{b},{s},{v},{v}"),
        table("word1\tword2\tPOS\tSimLex999\tconc(w1)\tSD(SimLex)", "{a}\t{b}\tN\t{s}\t{v}\t1"),
        table("similarity,word1,word2", "{s},{a},{b}"),
        table(",0,1,2", "{i},{a},{b},{s}"),
        table("Word 1 Word 2 Score", '"{a}" "{b}" {s}'),
        table("", "{s}\t{a}\t{b}"),
        table("", "n,{a},{b},{s}"),
        table("", "{i},{a},{b},{s}"),
        table("", "{a}\t{b}\t{s}.0\tN"),
        table("", "{a}\t{b}\tV\t{s}\tSYNONYMS"),
        table("", "{a}\t{b}\t{s}\t0\t10\t{v}") + "\t5",
        table("#a comment", "{a}\t{b}\t{s}", first="#cat"),
        table("# version 2 of 3", "{a} {b} {s}", first="#cat"),
        table("# cat,car,9", "{a},{b},{s}", first="#"),
        table("", "{a},{b},{s}", first="10"),
    ],
)
def test_the_header_or_all_the_rows_tell_the_columns(tmp_path, text):
    (tmp_path / "p").write_text(text)
    score = evaluate_pairs(PETS, tmp_path / "p")
    assert (score.spearman, score.answered, score.total) == pytest.approx((1, 3, 3))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (table("", "{a},{b},{v},{s}"), (0, 1, 3)),
        (table("", "en,{a},{b},{s}"), (1, 2, 3)),
        (table("w1,w2,relatedness,similarity", "{a},{b},{v},{s}"), ("w1", "w2", "similarity")),
        (table("p,q,r,s,t", "{v},en,{a},{s},{b}"), ["r", 4, "s"]),
    ],
)
def test_columns_that_nothing_tells_must_be_named(tmp_path, text, columns):
    (tmp_path / "p").write_text(text)
    with pytest.raises(ValueError, match=r"cannot tell.*columns="):
        evaluate_pairs(PETS, tmp_path / "p")
    score = evaluate_pairs(PETS, tmp_path / "p", columns=columns)
    assert (score.spearman, score.answered, score.total) == pytest.approx((1, 3, 3))
    for bad, message in [((0, 1, "z"), "no column 'z'"), ((0, 1, 9), "9"), ((0, 1, 1), "three")]:
        with pytest.raises(ValueError, match=message):
            evaluate_pairs(PETS, tmp_path / "p", columns=bad)


def test_pairs_are_not_taken_for_analogies(tmp_path):
    (tmp_path / "p").write_text(table("", "{a}\t{b}\t{s}.0\tN"))
    with pytest.raises(ValueError, match="use evaluate_pairs"):
        evaluate_analogies(PETS, tmp_path / "p")


@pytest.mark.parametrize(
    ("other", "word"),
    [("kir", "kır"), ("Masse", "Maße"), ("Polish", "polish"), ("\u09af\u09bc", "\u09df")],
)
@pytest.mark.parametrize("ignore_case", [True, False])
def test_an_exact_key_wins(tmp_path, other, word, ignore_case):
    vectors = Vectors([other, word, *PETS.keys[1:4]], [[-1, 0], *PETS.matrix[:4]])
    (tmp_path / "p").write_text(table("", "{a},{b},{s}", first=word), encoding="utf-8")
    score = evaluate_pairs(vectors, tmp_path / "p", ignore_case=ignore_case)
    assert (score.spearman, score.answered) == pytest.approx((1, 3))
    (tmp_path / "q").write_text(f"car bus {word} dog\n", encoding="utf-8")
    assert evaluate_analogies(vectors, tmp_path / "q", ignore_case=ignore_case).accuracy == 1


@pytest.mark.parametrize(("key", "word"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_word_finds_a_key_that_is_composed_otherwise(tmp_path, key, word):
    key, word = (unicodedata.normalize(form, "café") for form in (key, word))
    (tmp_path / "p").write_text(table("", "{a},{b},{s}", first=word), encoding="utf-8")
    assert evaluate_pairs(Vectors([key, *PETS.keys[1:]], PETS.matrix), tmp_path / "p").answered == 3
