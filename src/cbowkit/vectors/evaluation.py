"""Scoring vectors on analogies and word similarity, by gensim's rules, with coverage."""

import math
from dataclasses import dataclass, field

import numpy as np

from cbowkit.backend.arrays import current_device, namespace_of, to_numpy
from cbowkit.backend.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.vectors import ranking
from cbowkit.vectors.question_files import QuestionFile
from cbowkit.vectors.vectors import Vectors, only_vectors


@dataclass(frozen=True)
class AnalogyScore:
    """`accuracy` is over the `answered` questions, whose words are all known; NaN if none is."""

    accuracy: float
    coverage: float
    correct: int
    answered: int
    total: int
    sections: dict[str, "AnalogyScore"] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class PairScore:
    """Correlations between cosines and scores over the `answered` pairs; NaN if undefined."""

    spearman: float
    pearson: float
    coverage: float
    answered: int
    total: int


def _opened(path: PathLike | QuestionFile, encoding: str) -> QuestionFile:
    return path if isinstance(path, QuestionFile) else QuestionFile(path, encoding)


def _rows_by_name(
    vectors: Vectors, restrict_vocab: int, ignore_case: bool
) -> tuple[dict[str, int], np.ndarray]:
    """The first row of each spelling among the first rows, and that row for each of them."""
    keys = only_vectors(vectors).keys[: whole_number("restrict_vocab", restrict_vocab)]
    first: dict[str, int] = {}
    names = map(str.upper, map(str, keys)) if ignore_case else map(str, keys)
    return first, np.array([first.setdefault(name, row) for row, name in enumerate(names)])


def _look_up(
    vectors: Vectors, first: dict[str, int], groups: list[list[str]], ignore_case: bool
) -> np.ndarray:
    """The rows of each group of words, with -1 for an unknown word."""
    names = {word for group in groups for word in group}
    spelt = {word: word if word in vectors else vectors.spelling.apply(word) for word in names}
    rows = {
        word: first.get(name.upper() if ignore_case else name, -1) for word, name in spelt.items()
    }
    return np.array([[rows[word] for word in group] for group in groups])


def evaluate_analogies(
    vectors: Vectors,
    path: PathLike | QuestionFile,
    *,
    restrict_vocab: int = 300_000,
    ignore_case: bool = True,
    encoding: str = "utf-8",
) -> AnalogyScore:
    """Answer "a is to b as c is to ?" by 3CosAdd among the first `restrict_vocab` keys."""
    sections = _opened(path, encoding).analogies()
    first, canonical = _rows_by_name(vectors, restrict_vocab, ignore_case)
    questions = _look_up(
        vectors, first, [q for part in sections.values() for q in part], ignore_case
    )
    known, right = np.asarray(questions.min(axis=1) >= 0), np.zeros(len(questions), bool)
    if known.any():
        asked = questions[known]
        with current_device(vectors.matrix):
            a, b, c = (ranking.unit(vectors.take(asked[:, i])) for i in range(3))
            matrix = vectors.matrix[: len(canonical), :]
            _, rows = ranking.nearest(b + c - a, matrix, ranking.inverse_norms(matrix), 8)
        allowed = (canonical[rows][:, :, None] != asked[:, None, :3]).all(axis=2)
        guesses = canonical[rows[np.arange(len(rows)), allowed.argmax(axis=1)]]
        right[known] = allowed.any(axis=1) & (guesses == asked[:, 3])
    cuts = np.cumsum([len(part) for part in sections.values()])[:-1]
    parts = zip(sections, np.split(right, cuts), np.split(known, cuts), strict=True)
    return _tally(right, known, {name: _tally(r, k, {}) for name, r, k in parts})


def _tally(right: np.ndarray, known: np.ndarray, sections: dict[str, AnalogyScore]) -> AnalogyScore:
    correct, answered = int(right.sum()), int(known.sum())
    accuracy = correct / answered if answered else math.nan
    return AnalogyScore(accuracy, answered / len(known), correct, answered, len(known), sections)


def evaluate_pairs(
    vectors: Vectors,
    path: PathLike | QuestionFile,
    *,
    restrict_vocab: int = 300_000,
    ignore_case: bool = True,
    encoding: str = "utf-8",
) -> PairScore:
    """Correlate cosines with the scores in a file of word pairs, such as WordSim-353."""
    pairs = _opened(path, encoding).pairs()
    first, _ = _rows_by_name(vectors, restrict_vocab, ignore_case)
    rows = _look_up(vectors, first, [[pair.first, pair.second] for pair in pairs], ignore_case)
    known = (rows >= 0).all(axis=1)
    scores = np.array([pair.score for pair in pairs])[known]
    with current_device(vectors.matrix):
        a, b = (ranking.unit(vectors.take(rows[known, i])) for i in range(2))
        cosines = to_numpy(namespace_of(a).sum(a * b, axis=1))
    spearman, pearson = _correlation(_ranks(scores), _ranks(cosines)), _correlation(scores, cosines)
    return PairScore(spearman, pearson, float(known.mean()), len(scores), len(pairs))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks, with ties given their mean."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[inverse])


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 1 and np.ptp(a) and np.ptp(b) else math.nan
