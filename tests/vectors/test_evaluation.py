import math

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
    table |= {word.upper(): table[word] + rng.normal(size=24) / 9 for word in list(table)[::9]}
    keys = rng.permutation(list(table))[100:].tolist()
    theirs = gensim.models.KeyedVectors(24)
    theirs.add_vectors(keys, [table[key] for key in keys])
    return theirs, datapath


@pytest.mark.parametrize("restrict", [300_000, 1500])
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
