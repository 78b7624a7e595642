"""Scoring vectors on analogies and word similarity, by gensim's rules, with coverage."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from cbowkit.backend import current_device, namespace_of, rows_at, to_numpy, viewed
from cbowkit.checks import whole_number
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


def _names(vectors: Vectors, restrict_vocab: int, ignore_case: bool) -> list[str]:
    """How the first keys are compared with a file's words."""
    keys = only_vectors(vectors).keys[: whole_number("restrict_vocab", restrict_vocab)]
    return list(map(str.upper, map(str, keys)) if ignore_case else map(str, keys))


def _first_rows(names: list[str]) -> dict[str, int]:
    return dict(zip(reversed(names), reversed(range(len(names))), strict=True))


def _look_up(
    vectors: Vectors, first: dict[str, int], words: list[str], ignore_case: bool
) -> np.ndarray:
    """The row of each word, or -1 for an unknown one."""
    spelt = {word: word if word in vectors else vectors.spelling.apply(word) for word in set(words)}
    rows = {
        word: first.get(name.upper() if ignore_case else name, -1) for word, name in spelt.items()
    }
    return np.fromiter(map(rows.__getitem__, words), int, len(words))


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
    names = _names(vectors, restrict_vocab, ignore_case)
    first = _first_rows(names)
    canonical = np.fromiter(map(first.__getitem__, names), int, len(names))
    words = list(itertools.chain.from_iterable(sections.values()))
    questions = _look_up(vectors, first, words, ignore_case).reshape(-1, 4)
    known, right = np.asarray(questions.min(axis=1) >= 0), np.zeros(len(questions), bool)
    if known.any():
        asked = questions[known]
        with current_device(vectors.matrix):
            matrix = viewed(vectors.matrix)[: len(canonical), :]
            a, b, c = (ranking.unit(rows_at(matrix, asked[:, i])) for i in range(3))
            _, rows = ranking.nearest(b + c - a, matrix, ranking.inverse_norms(matrix), 8)
        allowed = (canonical[rows][:, :, None] != asked[:, None, :3]).all(axis=2)
        guesses = canonical[rows[np.arange(len(rows)), allowed.argmax(axis=1)]]
        right[known] = allowed.any(axis=1) & (guesses == asked[:, 3])
    cuts = np.cumsum([len(part) // 4 for part in sections.values()])[:-1]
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
    first = _first_rows(_names(vectors, restrict_vocab, ignore_case))
    words = [word for pair in pairs for word in (pair.first, pair.second)]
    rows = _look_up(vectors, first, words, ignore_case).reshape(-1, 2)
    known = (rows >= 0).all(axis=1)
    scores = np.array([pair.score for pair in pairs])[known]
    with current_device(vectors.matrix):
        a, b = (ranking.unit(rows_at(viewed(vectors.matrix), rows[known, i])) for i in range(2))
        cosines = to_numpy(namespace_of(a).sum(a * b, axis=1))
    spearman, pearson = _correlation(_ranks(scores), _ranks(cosines)), _correlation(scores, cosines)
    return PairScore(spearman, pearson, float(known.mean()), len(scores), len(pairs))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks, with ties given their mean."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[inverse])


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 1 and np.ptp(a) and np.ptp(b) else math.nan
