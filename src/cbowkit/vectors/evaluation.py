"""Scoring vectors on analogies and word similarity, with coverage.

The rules are gensim's, except that a key spelt exactly as a word wins over one in another case.
"""

import functools
import itertools
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cbowkit.backend import (
    Array,
    current_device,
    namespace_of,
    put_beside,
    rows_at,
    to_numpy,
    viewed,
)
from cbowkit.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.vectors import ranking
from cbowkit.vectors.joined_keys import first_rows
from cbowkit.vectors.question_files import QuestionFile
from cbowkit.vectors.vectors import Vectors, only_vectors


@dataclass(frozen=True)
class AnalogyScore:
    """`accuracy` is over the `answered` questions, which is NaN if there are none.

    `coverage` is the share whose words are all known. With subwords, `unseen` further questions are
    answered although they ask with an unseen word.
    """

    accuracy: float
    coverage: float
    correct: int
    answered: int
    total: int
    unseen: int
    sections: dict[str, "AnalogyScore"] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class PairScore:
    """Correlations between cosines and scores over the `answered` pairs; NaN if undefined.

    `coverage` is the share whose words are both known. With subwords, `unseen` further pairs are
    answered although they have an unseen word.
    """

    spearman: float
    pearson: float
    coverage: float
    answered: int
    total: int
    unseen: int


def _opened(path: PathLike | QuestionFile, encoding: str) -> QuestionFile:
    return path if isinstance(path, QuestionFile) else QuestionFile(path, encoding)


class AskedWords:
    """The words of a test, as rows of the first `size` keys, followed by the unseen words.

    A word's row is that of the same key if there is one, and otherwise the first that is spelt
    alike.
    """

    def __init__(
        self, vectors: Vectors, words: list[str], restrict_vocab: int, ignore_case: bool
    ) -> None:
        keys = list(map(str, vectors.keys[: whole_number("restrict_vocab", restrict_vocab)]))
        self._folded = _folded(keys, ignore_case)
        self._first, exact = first_rows(self._folded), first_rows(keys)
        self.size, self._matrix = len(keys), viewed(vectors.matrix)
        rows, unseen = {}, []
        for word in dict.fromkeys(words):
            name = word if word in exact else vectors.spelling.apply(word)
            rows[word] = exact.get(name, self._first.get(_folded([name], ignore_case)[0], -1))
            if vectors.subwords and rows[word] < 0 and word not in vectors:
                unseen.append(word)
        lower = ignore_case and all(key == str(key).lower() for key in vectors.keys[:1000])
        spelt = [word.lower() for word in unseen] if lower else unseen
        self._unseen, known, found = vectors.gather(spelt, self._matrix, skip=True)
        for i, word in enumerate(itertools.compress(unseen, found)):
            rows[word] = self.size + i if known[i] < 0 else -1  # or `restrict_vocab` left it out
        self.rows = np.fromiter(map(rows.__getitem__, words), int, len(words))  # -1 for no vector

    def units(self, rows: np.ndarray) -> Array:
        found, unseen = rows_at(self._matrix, rows.clip(max=self.size - 1)), rows >= self.size
        if unseen.any():
            made = rows_at(self._unseen, (rows - self.size).clip(0))
            found = namespace_of(found).where(put_beside(found, unseen[:, None]), made, found)
        return ranking.unit(found)

    def alike(self, rows: np.ndarray) -> np.ndarray:
        """For each row, the first that is spelt alike."""
        firsts = np.fromiter(map(self._first.__getitem__, self._folded), int, self.size)
        return np.where(rows < self.size, firsts.take(rows, mode="clip"), rows)


def _folded(words: list[str], ignore_case: bool) -> list[str]:
    """Lower case, since upper case would merge Turkish "ı" with "i" and German "ß" with "ss"."""
    cased = map(str.lower, words) if ignore_case else words
    return list(map(functools.partial(unicodedata.normalize, "NFC"), cased))


def evaluate_analogies(
    vectors: Vectors,
    path: PathLike | QuestionFile,
    *,
    restrict_vocab: int = 300_000,
    ignore_case: bool = True,
    encoding: str = "utf-8",
) -> AnalogyScore:
    """Score vectors on questions of the form "a is to b as c is to what?".

    The answer given is the word nearest to b - a + c, other than those three (3CosAdd).

    Args:
        vectors: The vectors to score.
        path: A file with four words on each line. A line ": name" begins a section.
        restrict_vocab: Use only this many keys, from the first.
        ignore_case: Let a word match a key in another case, if no key is spelt exactly as it is.
        encoding: The encoding of the file.

    Returns:
        A score with the `accuracy` on the questions that could be answered (NaN if none could), the
        `coverage`, which is the share whose words are all known, the counts `correct`, `answered`,
        `unseen` and `total`, and such a score for each of its `sections`.

    Raises:
        ValueError: A line is not a question, or the file holds none.
    """
    file = _opened(path, encoding)
    sections = file.analogies()
    with current_device(only_vectors(vectors).matrix):
        asked = list(itertools.chain(*sections.values()))
        words = AskedWords(vectors, asked, restrict_vocab, ignore_case)
        questions = words.rows.reshape(-1, 4)
        answered = (questions.min(axis=1) >= 0) & (questions[:, 3] < words.size)
        right = np.zeros(len(questions), bool)
        if answered.any():
            right[answered] = are_right(vectors, words, questions[answered])
        elif not file.holds_analogies(asked):
            raise ValueError(
                f"{file.path} holds word pairs with scores, so use evaluate_pairs; if they are "
                "analogies, begin the file with a line ': name'"
            )
    facts = np.c_[right, answered, answered & (questions.max(axis=1) >= words.size)]
    cuts = np.cumsum([len(part) // 4 for part in sections.values()])[:-1]
    parts = zip(sections, np.split(facts, cuts), strict=True)
    return _tally(facts, {name: _tally(part, {}) for name, part in parts})


def are_right(vectors: Vectors, words: AskedWords, asked: np.ndarray) -> np.ndarray:
    matrix = viewed(vectors.matrix)[: words.size, :]
    a, b, c = (words.units(asked[:, i]) for i in range(3))
    _, rows = ranking.nearest(b + c - a, matrix, ranking.inverse_norms(matrix), 8)
    asked, rows = np.split(words.alike(np.c_[asked, rows]), [4], axis=1)
    allowed = (rows[:, :, None] != asked[:, None, :3]).all(axis=2)
    guesses = rows[np.arange(len(rows)), allowed.argmax(axis=1)]
    return np.asarray(allowed.any(axis=1) & (guesses == asked[:, 3]))


def _tally(facts: np.ndarray, sections: dict[str, AnalogyScore]) -> AnalogyScore:
    """`facts` tells of each question whether it is right, is answered, and has an unseen word."""
    (correct, answered, unseen), total = facts.sum(axis=0).tolist(), len(facts)
    accuracy, coverage = correct / answered if answered else math.nan, (answered - unseen) / total
    return AnalogyScore(accuracy, coverage, correct, answered, total, unseen, sections)


def evaluate_pairs(
    vectors: Vectors,
    path: PathLike | QuestionFile,
    *,
    columns: Sequence[str | int] | None = None,
    restrict_vocab: int = 300_000,
    ignore_case: bool = True,
    encoding: str = "utf-8",
) -> PairScore:
    """Correlate cosines with the scores in a file of word pairs, such as WordSim-353.

    Args:
        vectors: The vectors to score.
        path: A file with two words and a score on each line.
        columns: The columns of the two words and the score, by name or by number from 0. They are
            needed only where neither the header nor the rows tell.
        restrict_vocab: Use only this many keys, from the first.
        ignore_case: Let a word match a key in another case, if no key is spelt exactly as it is.
        encoding: The encoding of the file.

    Returns:
        A score with the `spearman` and `pearson` correlations (NaN if undefined), the `coverage`,
        which is the share of pairs whose words are both known, and the counts `answered`, `unseen`
        and `total`.

    Raises:
        ValueError: A line is not a pair, the file holds none, or its columns cannot be told.
    """
    pairs = _opened(path, encoding).pairs(columns)
    with current_device(only_vectors(vectors).matrix):
        both = [word for pair in pairs for word in (pair.first, pair.second)]
        words = AskedWords(vectors, both, restrict_vocab, ignore_case)
        answered = (words.rows.reshape(-1, 2) >= 0).all(axis=1)
        rows = words.rows.reshape(-1, 2)[answered]
        a, b = (words.units(rows[:, i]) for i in range(2))
        cosines = to_numpy(namespace_of(a).sum(a * b, axis=1))
    scores = np.array([pair.score for pair in pairs])[answered]
    spearman, pearson = _correlation(_ranks(scores), _ranks(cosines)), _correlation(scores, cosines)
    unseen = int((rows >= words.size).any(axis=1).sum())
    coverage = (len(rows) - unseen) / len(pairs)
    return PairScore(spearman, pearson, coverage, len(rows), len(pairs), unseen)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks, with ties given their mean."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[inverse])


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 1 and np.ptp(a) and np.ptp(b) else math.nan
