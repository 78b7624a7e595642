"""Reading the files that vectors are evaluated on."""

import csv
import itertools
import re
import unicodedata
from typing import NamedTuple

from cbowkit.files import PathLike
from cbowkit.files.reading import text_blocks

_SCORE = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?")
_HEADER_LINES = 5


class Pair(NamedTuple):
    first: str
    second: str
    score: float


def read_lines(path: PathLike, encoding: str) -> list[tuple[int, str]]:
    """The numbered lines that are neither blank nor a # comment."""
    text = unicodedata.normalize("NFC", "".join(text_blocks(path, encoding)))
    lines = enumerate(text.split("\n"), 1)
    return [(n, line) for n, line in lines if line.strip() and not line.lstrip().startswith("#")]


def is_analogy_file(path: PathLike, encoding: str) -> bool:
    rows = [line.split() for _, line in read_lines(path, encoding)[: _HEADER_LINES * 2]]
    return any(row[0].startswith(":") for row in rows) or all(
        len(row) == 4 and not _SCORE.fullmatch(row[3]) for row in rows
    )


def read_analogies(path: PathLike, encoding: str) -> dict[str, list[list[str]]]:
    """Questions "a b c d" by section; a line ": name" begins one."""
    sections: dict[str, list[list[str]]] = {}
    name = "questions"
    for number, line in read_lines(path, encoding):
        if line.lstrip().startswith(":"):
            name = line.lstrip()[1:].strip()
        elif len(words := line.split()) == 4:
            sections.setdefault(name, []).append(words)
        else:
            raise ValueError(
                f"{path}, line {number}: expected four words or ': section', got {line[:60]!r}"
            )
    if not sections:
        raise ValueError(f"{path} holds no analogy questions")
    return sections


def read_pairs(path: PathLike, encoding: str) -> list[Pair]:
    """Two words and a score a line, split by tabs, semicolons, commas or spaces.

    Titles and a header may come first. A first column of row numbers is skipped, and of several
    columns of numbers the first is the score.
    """
    lines = read_lines(path, encoding)
    sample = [line for _, line in lines[: _HEADER_LINES * 4]]
    separator = max(
        "\t;, ", key=lambda s: sum(_pair(_cells(line, s)) is not None for line in sample)
    )
    rows = [(number, cells) for number, line in lines if any(cells := _cells(line, separator))]
    header = len(list(itertools.takewhile(lambda row: _pair(row[1]) is None, rows[:_HEADER_LINES])))
    # Titles have fewer cells than a header, and only one header is skipped.
    wide = [i for i in range(header) if sum(map(bool, rows[i][1])) > 2 and separator != " "]
    rows = rows[wide[1] if len(wide) > 1 else header :]
    if not rows:
        raise ValueError(f"{path} holds no word pairs; each line needs two words and a score")
    if all(
        len(cells) > 3 and not cells[0].strip("0123456789") and _pair(cells[1:])
        for _, cells in rows
    ):
        rows = [(number, cells[1:]) for number, cells in rows]
    pairs, columns = [], _number_columns(rows[0][1])
    for number, cells in rows:
        pair = _pair(cells)
        if pair is None or _number_columns(cells) != columns:
            raise ValueError(
                f"{path}, line {number}: expected two words and a score, "
                f"got {separator.join(cells)[:60]!r}"
            )
        pairs.append(pair)
    return pairs


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _number_columns(cells: list[str]) -> list[int]:
    return [i for i in range(2, len(cells)) if _SCORE.fullmatch(cells[i])]


def _pair(cells: list[str]) -> Pair | None:
    scores = [float(cells[i].replace(",", ".")) for i in _number_columns(cells)]
    return Pair(cells[0], cells[1], scores[0]) if scores else None
