"""Reading the files that vectors are evaluated on."""

import csv
import re
import unicodedata
from typing import NamedTuple

from cbowkit.files import PathLike
from cbowkit.files.reading import text_blocks

_SCORE = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?")
_NO_SCORE = re.compile(r"|n/?a|nan|null|none|[-+]?inf|[-?]+|#.+", re.IGNORECASE)
_ROW_LABEL = re.compile(r"|id|index|no\.?|row|pair.?id", re.IGNORECASE)
_SAMPLE = 20  # lines that tell a file's kind and separator


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class QuestionFile:
    """A file's numbered lines, without blank ones and # comments. It is read only once."""

    def __init__(self, path: PathLike, encoding: str) -> None:
        text = unicodedata.normalize("NFC", "".join(text_blocks(path, encoding)))
        lines = enumerate((line.lstrip(" ") for line in text.split("\n")), 1)
        self.path, self._lines = path, [(n, s) for n, s in lines if s.strip() and s[0] != "#"]

    def holds_analogies(self) -> bool:
        lines = [line for _, line in self._lines[:_SAMPLE]]
        return any(line.startswith(":") for line in lines) or (
            bool(lines)
            and all(
                len(words := line.split()) == 4
                and (not _SCORE.fullmatch(words[3]) or line.replace(" ", "").isdigit())
                for line in lines
            )
        )

    def analogies(self) -> dict[str, list[str]]:
        """The words of the questions "a b c d", by section; a line ": name" begins one."""
        sections: dict[str, list[str]] = {}
        name = "questions"
        for number, line in self._lines:
            if line.startswith(":"):
                name = line[1:].strip()
            elif len(words := line.split()) == 4:
                sections.setdefault(name, []).extend(words)
            else:
                raise self._fault(number, "four words or ': section'")
        if not sections:
            raise ValueError(f"{self.path} holds no analogy questions")
        return sections

    def pairs(self) -> list[Pair]:
        """Two words and a score a line. Of several columns of numbers, the first is the score."""
        sample = [line for _, line in self._lines[:_SAMPLE]]
        fits = {s: sum(bool(_scores(_cells(line, s))) for line in sample) for s in "\t;,"}
        separator = max(fits, key=fits.__getitem__) if any(fits.values()) else " "
        for number, line in self._lines:
            if line.count('"') % 2 and f'{separator}"' in separator + line:
                raise self._fault(number, "each quotation mark to close on its line")
        rows = [(n, cells) for n, line in self._lines if any(cells := _cells(line, separator))]
        start = next((i for i, (_, cells) in enumerate(rows) if _scores(cells)), None)
        if start is None:
            raise ValueError(f"{self.path} holds no word pairs; a line needs two words and a score")

        # Titles and one header may come first, but not a pair that lacks its score.
        width, header = len(rows[start][1]), None
        for number, cells in rows[:start]:
            if len(cells) == width and sum(map(bool, cells)) > 1:
                if header or all(map(_NO_SCORE.fullmatch, cells[2:])):
                    raise self._fault(number, "two words and a score")
                header = cells
        rows = rows[start:]
        labels = [cells[0] for _, cells in rows]
        counted = any(labels == [str(i + one) for i in range(len(rows))] for one in (0, 1))
        if width > 3 and (_ROW_LABEL.fullmatch(header[0]) if header else counted):
            rows = [(number, cells[1:]) for number, cells in rows]

        pairs, columns = [], _scores(rows[0][1])
        for number, cells in rows:
            if not columns or _scores(cells) != columns or not all(cells[:2]):
                raise self._fault(number, "two words and a score")
            pairs.append(Pair(cells[0], cells[1], float(cells[columns[0]].replace(",", "."))))
        return pairs

    def _fault(self, number: int, expected: str) -> ValueError:
        line = dict(self._lines)[number]
        return ValueError(f"{self.path}, line {number}: expected {expected}, got {line[:60]!r}")


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' not in line:
        return list(map(str.strip, line.split(separator)))
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, cells))


def _scores(cells: list[str]) -> list[int]:
    """The columns after the two words that hold numbers."""
    return [i for i in range(2, len(cells)) if _SCORE.fullmatch(cells[i])]
