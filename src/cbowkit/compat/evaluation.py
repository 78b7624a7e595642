"""The library's two evaluations, with the details that gensim returns."""

import itertools
from typing import Any

import numpy as np

from cbowkit.files import PathLike
from cbowkit.vectors.evaluation import AskedWords, are_right
from cbowkit.vectors.question_files import QuestionFile
from cbowkit.vectors.vectors import Vectors


def analogies(
    vectors: Vectors, path: PathLike, restrict_vocab: int, ignore_case: bool, count_unknown: bool
) -> tuple[float, list[dict[str, Any]]]:
    """The accuracy, and the correct and incorrect questions of each section and then of all."""
    asked = QuestionFile(path, "utf-8").analogies()
    words = list(itertools.chain(*asked.values()))
    found = AskedWords(vectors, words, restrict_vocab, ignore_case)
    rows = found.rows.reshape(-1, 4)
    answered, right = rows.min(axis=1) >= 0, np.zeros(len(rows), bool)
    if answered.any():
        right[answered] = are_right(vectors, found, rows[answered])
    wrong = ~right & (answered | count_unknown)
    shown = [word.upper() for word in words] if ignore_case else words
    questions = [tuple(shown[at : at + 4]) for at in range(0, len(shown), 4)]

    def section(name: str, span: slice) -> dict[str, Any]:
        correct, incorrect = (itertools.compress(questions[span], x[span]) for x in (right, wrong))
        return {"section": name, "correct": list(correct), "incorrect": list(incorrect)}

    ends = itertools.accumulate((len(part) // 4 for part in asked.values()), initial=0)
    sections = map(section, asked, itertools.starmap(slice, itertools.pairwise(ends)))
    accuracy = int(right.sum()) / max(int((right | wrong).sum()), 1)
    return accuracy, [*sections, section("Total accuracy", slice(None))]


def word_pairs(
    vectors: Vectors,
    file: QuestionFile,
    restrict_vocab: int,
    ignore_case: bool,
    count_unknown: bool,
) -> tuple[Any, Any, float]:
    """SciPy's Pearson and Spearman results, and the percentage of pairs with an unknown word."""
    from scipy import stats

    pairs = file.pairs()
    words = [word for pair in pairs for word in (pair.first, pair.second)]
    found = AskedWords(vectors, words, restrict_vocab, ignore_case)
    rows = found.rows.reshape(-1, 2)
    answered = rows.min(axis=1) >= 0
    used = answered | count_unknown
    if used.sum() < 2:
        raise ValueError(f"fewer than two pairs of {file.path} have both words in the vocabulary")
    cosines = np.vecdot(*map(found.units, rows.clip(0).T)) * answered
    columns = np.array([pair.score for pair in pairs])[used], cosines[used].astype(float)
    return stats.pearsonr(*columns), stats.spearmanr(*columns), float(100 * (~answered).mean())
