"""Reading the files that vectors are evaluated on."""

import csv
import functools
import re
from collections.abc import Iterable, Sequence

from cbowkit.files import PathLike
from cbowkit.files.reading import text_blocks
from cbowkit.vectors.pair_columns import Pair, Table, is_scored

_SECTION = re.compile(r":(?![^\w\s])")  # but not a word such as ":)"
_SEPARATORS = "\t;,| "
_SAMPLE = 200  # lines that tell the separator


class QuestionFile:
    """A file's numbered lines, without blank ones. It is read only once.

    A line that begins with "# " is a comment. So is any other that begins with "#", unless it has
    the form of a question.
    """

    def __init__(self, path: PathLike, encoding: str) -> None:
        lines = enumerate("".join(text_blocks(path, encoding)).split("\n"), 1)
        self.path, self._lines = path, {n: line.lstrip(" ") for n, line in lines if line.strip()}

    def holds_analogies(self, keys: Iterable[object]) -> bool:
        """Whether most lines are four words, under sections or without a score.

        Four whole numbers may be ids or hold a score, so `keys` must include those of some line.
        """
        lines = [line for line in self._lines.values() if line[0] != "#"]
        rest = [line for line in lines if not _SECTION.match(line)]
        fours = [words for line in rest if len(words := line.split()) == 4]
        are_four = 2 * len(fours) > len(rest)
        are_scored = 2 * _scored(rest[:_SAMPLE], self._separator) >= len(rest[:_SAMPLE]) > 0
        if len(rest) < len(lines):
            return are_four or not are_scored
        if are_four and are_scored and all("".join(words).isdigit() for words in fours):
            return any(map(set(map(str, keys)).issuperset, fours))
        return are_four and not are_scored

    def analogies(self) -> dict[str, list[str]]:
        """The words of the questions "a b c d", by section; a line ": name" begins one."""
        sections: dict[str, list[str]] = {}
        name = "questions"
        for number, line in self._lines.items():
            words = line.split()
            if len(words) == 4 and words[0] != "#" and not _SECTION.match(line):
                sections.setdefault(name, []).extend(words)
            elif line[0] == ":":
                name = line[1:].strip()
            elif line[0] != "#":
                raise self._fault(number, "four words or ': section'")
        if not sections:
            raise ValueError(f"{self.path} holds no analogy questions")
        return sections

    def pairs(self, columns: Sequence[str | int] | None = None) -> list[Pair]:
        """Two words and a score a line, from `columns` or from those that the file points to."""
        rows: dict[int, list[str]] = {}
        comment: list[str] = []
        for number, line in self._lines.items():
            cells = _cells(line, self._separator)
            if line.startswith("# ") or (line[0] == "#" and not is_scored(cells)):
                comment = comment if rows else _cells(line.lstrip("# "), self._separator)
            elif line.count('"') % 2 and f'{self._separator}"' in self._separator + line:
                raise self._fault(number, "each quotation mark to close on its line")
            elif any(cells):
                rows[number] = cells
        if not any(map(is_scored, rows.values())):
            raise ValueError(f"{self.path} holds no word pairs; a line needs two words and a score")
        return Table(self.path, rows, comment).pairs(columns, self._fault)

    @functools.cached_property
    def _separator(self) -> str:
        sample = [line for line in self._lines.values() if not line.startswith("# ")][:_SAMPLE]
        return max(_SEPARATORS, key=lambda separator: _scored(sample, separator))

    def _fault(self, number: int, expected: str) -> ValueError:
        line = self._lines[number]
        return ValueError(f"{self.path}, line {number}: expected {expected}, got {line[:60]!r}")


def _cells(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return line.split()
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, cells))


def _scored(lines: list[str], separator: str) -> int:
    return sum(is_scored(_cells(line, separator)) for line in lines)
