"""Which columns of a table hold the two words and the score.

The names in the header decide. What they leave open, all the rows must agree on.
"""

import numbers
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from cbowkit.files import PathLike

Columns: TypeAlias = tuple[int, int, int]  # the two words and the score
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?")
_MISSING = re.compile(r"|n/?a|nan|null|none|[-+]?inf|[-?]+|#.+", re.IGNORECASE)
_MISTYPED = re.compile(r"[\W\d]+|.*\d[.,]\d.*")
_PART_OF_SPEECH = re.compile(r"[nvajr]|nn|vb|jj|rb|noun|verb|adj(ective)?|adv(erb)?", re.IGNORECASE)
# Names are compared in lower case, with only their letters and digits.
_WORD_NAME = re.compile(
    r"(word|w|term|item|concept|token|lemma|entity)(id)?[12ab]|(first|second|left|right)(word)?"
)
_SCORE_NAME = re.compile(
    r"(score|sim|similarity|relatedness|rating|gold|human|mean|average|avg|simlex(999)?)+"
)
_OTHER_NAME = re.compile(
    r"|unnamed0|(pair|row)?(id|index|no)|row|pos[12]?|type|relation|(note|comment|vote|count)s?"
    r"|sd|std|stdev|freq(uency)?[12]?"
)


class Pair(NamedTuple):
    first: str
    second: str
    score: float


def is_scored(cells: list[str]) -> bool:
    """Whether a row has enough cells for a pair, and a number among them."""
    return sum(map(bool, cells)) >= 3 and bool(_numbers_in(cells))


class Table:
    """The `rows` of a file by their line numbers, less the titles and the header above them.

    A `comment` that comes before them may serve as the header.
    """

    def __init__(self, path: PathLike, rows: dict[int, list[str]], comment: list[str]) -> None:
        self._path = path
        full = list(filter(is_scored, rows.values()))
        self._width = Counter(map(len, reversed(full))).most_common(1)[0][0]
        found = Counter(i for cells in full for i in _numbers_in(cells))
        self._numeric = [i for i in range(self._width) if 2 * found[i] > len(full)]
        self._numeric = self._numeric or _numbers_in(full[-1])
        self._rows = dict(rows)
        self._header: list[str] = []
        for number, cells in rows.items():
            if self._header or self._is_data(cells) or len(self._rows) == 1:
                break
            del self._rows[number]
            if len(cells) >= self._width and sum(map(bool, cells)) > 1:
                self._header = cells
        if not self._header and len(comment) == self._width and not self._is_data(comment):
            self._header = comment

    def _is_data(self, cells: list[str]) -> bool:
        under = [cells[i] for i in self._numeric if i < len(cells)]
        filled = [cell for cell in cells if cell]
        if len(self._numeric) < self._width and filled == list(map(str, range(len(filled)))):
            return False  # as pandas names columns that have no names
        if len(self._numeric) == self._width:  # ids, of which a few may have letters
            under = under[2:]
        return len(filled) > 1 and bool(under) and all(map(_is_value, under))

    def _guessed(self) -> Columns:
        names = [re.sub(r"[\W_]", "", name).lower() for name in self._header[: self._width]]
        words, scores, others = (
            [i for i, name in enumerate(names) if pattern.fullmatch(name)]
            for pattern in (_WORD_NAME, _SCORE_NAME, _OTHER_NAME)
        )
        words = words if len(words) > 1 else []
        unnamed = [i for i in range(self._width) if i not in words + scores + others]
        unnamed = [i for i in unnamed if any(self._column(i))]
        if not (words and scores) and len(words + scores + unnamed) > 3 and self._counts_rows():
            unnamed = [i for i in unnamed if i]
        scores = scores or self._scores_among(unnamed, 0 if words else 2)
        if len(scores) == 1:
            words = words or self._words_among([i for i in unnamed if i not in scores], scores[0])
            if len(words) == 2:
                return words[0], words[1], scores[0]
        raise ValueError(
            f"{self._path}: cannot tell which columns hold the two words and the score, among "
            f"{self._shown()}; name them or number them from 0, as in columns=(0, 1, 2) "
            "(--columns 0,1,2)"
        )

    def _scores_among(self, columns: list[int], words: int) -> list[int]:
        """Those of `columns` that may be the score, when so many `words` are among them too."""
        numeric = [i for i in columns if i in self._numeric]
        if len(numeric) < 2:
            return numeric
        if words and len(columns) == 3:  # the words are ids, which come first and are whole
            whole = not any("." in cell for i in columns[:2] for cell in self._column(i))
            return columns[2:] if whole else numeric
        is_mean = all(_is_amid_ratings(cells[numeric[0] :]) for cells in self._rows.values())
        return numeric[:1] if is_mean else numeric

    def _words_among(self, columns: list[int], score: int) -> list[int]:
        if len(columns) > 2:
            columns = [i for i in columns if i not in self._numeric]
        if len(columns) > 2:
            tags = [i for i in columns if all(map(_PART_OF_SPEECH.fullmatch, self._column(i)))]
            columns = [i for i in columns if i not in tags]
        before = [i for i in columns if i < score]
        return before if len(before) == 2 and not self._header else columns

    def _counts_rows(self) -> bool:
        counted = ([str(i + one) for i in range(len(self._rows))] for one in (0, 1))
        return self._column(0) in counted

    def _column(self, i: int) -> list[str]:
        return [cells[i] if i < len(cells) else "" for cells in self._rows.values()]

    def _given(self, given: Sequence[str | int]) -> Columns:
        found = []
        for column in [] if isinstance(given, str) else given:
            if isinstance(column, numbers.Integral) and 0 <= int(column) < self._width:
                found.append(int(column))
            elif isinstance(column, str) and self._header.count(column) == 1:
                found.append(self._header.index(column))
            else:
                raise ValueError(
                    f"{self._path} has no column {column!r}, or has it twice, among "
                    f"{self._shown()}; columns= takes their names, or their numbers from 0"
                )
        if len(found) != 3 or len(set(found)) != 3:
            raise ValueError(f"columns must be three: the two words and the score; got {given!r}")
        return found[0], found[1], found[2]

    def _shown(self) -> str:
        cells = self._header or next(iter(self._rows.values()))
        return ", ".join(repr(cell[:20]) for cell in cells[:12]) + ", ..." * (len(cells) > 12)

    def pairs(
        self, given: Sequence[str | int] | None, fault: Callable[[int, str], ValueError]
    ) -> list[Pair]:
        """A line that lacks a word or the score, or whose cells have slipped, is a `fault`."""
        columns = first, second, score = self._guessed() if given is None else self._given(given)
        has_ratings = sum(i > score for i in self._numeric) > 1  # whose number may vary
        least = max(*columns, 0 if has_ratings else self._numeric[-1]) + 1
        for number, cells in self._rows.items():
            extra = [] if has_ratings else cells[self._width :]
            if (
                len(cells) < least
                or not (cells[first] and cells[second] and _NUMBER.fullmatch(cells[score]))
                or (_numbers_in(extra) if score == max(columns) else any(extra))
            ):
                raise fault(number, "two words and a score, as in the other lines")
        return [Pair(row[first], row[second], _number(row[score])) for row in self._rows.values()]


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _numbers_in(cells: list[str]) -> list[int]:
    return [i for i, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]


def _is_value(cell: str) -> bool:
    """Whether a cell is a number, a mistyped one or a gap, and so no column's name."""
    return bool(_NUMBER.fullmatch(cell) or _MISTYPED.fullmatch(cell) or _MISSING.fullmatch(cell))


def _is_amid_ratings(cells: list[str]) -> bool:
    """Whether the first number lies within the range of two or more that follow, as a mean does."""
    values = [_number(cells[i]) for i in _numbers_in(cells)]
    return len(values) > 2 and min(values[1:]) <= values[0] <= max(values[1:])
