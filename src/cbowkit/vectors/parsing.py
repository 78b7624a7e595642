"""Parsing the records of word2vec's and GloVe's text formats, a block at a time."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.files import PathLike
from cbowkit.host.arrow import from_numpy, lines_of
from cbowkit.host.cores import in_parallel
from cbowkit.vectors.formats import BY_HAND
from cbowkit.vectors.gathering import MAX_RECORD, Part
from cbowkit.vectors.text_lines import BLANKS, Lines, first_lines, whole_lines

_SPACES = re.compile(f"[{BLANKS}]+")
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A)
_COUNTS = re.compile(rf"[{BLANKS}]*([0-9]+)[{BLANKS}]+([0-9]+)[{BLANKS}]*")
_KEY_TITLE = re.compile(
    r"|(word|token|term|key|item|node|entity|label|name|vocab)?s?_?(id)?|index", re.IGNORECASE
)
# A number within a key, and one that looks like a value: a fraction, or one beside a separator.
_INNER_NUMBER = re.compile(r"(?<![\w.])\.?\d[\d.]*(e[-+]?\d+)?(?![\w.])", re.IGNORECASE)
_INNER_VALUE = re.compile(r"(?<![\w.])\d*\.\d+(?![\d.])|\de[-+]\d|[,;\s][-+]?\d|\d[,;\s]", re.I)
_OTHER_ROWS = {
    r"(^|\s)\d+:[-+.\d]+(\s|$)": "its rows are sparse, with index:value pairs",
    r"[,;|]\s*\"?[-+]?\d*\.\d|[,;]\S*[,;]": "its values are split by commas or other marks",
}
_AS_GLOVE = "pass format='glove' (--input-format)"


def text_parts(
    path: PathLike,
    data: Iterable[bytes],
    format: str | None,
    limit: int | None,
    encoding: str,
    errors: str,
) -> tuple[int | None, Iterator[Part]]:
    """The count in the header, if the text has one, and its records."""
    blocks = whole_lines(path, data, encoding, errors)
    line, text = _opening(blocks)
    if not text:
        return None, iter(())
    first, _, rest = text.partition("\n")
    if header := format != "glove" and _COUNTS.fullmatch(first):
        claimed, size, line, text = int(header[1]), int(header[2]), line + 1, rest
    elif format == "text":
        raise ValueError(
            f"{path}, line {line}: expected a count and a size, got {first[:60]!r}; if the file "
            f"has no header, {_AS_GLOVE}"
        )
    else:
        if format is None and _begins_with_titles(path, line, text):
            line, text = _opening(itertools.chain([(line + 1, rest)], blocks))
        claimed, size = None, _size(path, line, text)
        if format is None:
            _check_keys(path, line, text)
    if not 0 < size < MAX_RECORD:
        raise ValueError(
            f"{path}: the header gives {size:,} dimensions, which cannot be right; if that line is "
            f"a vector, {_AS_GLOVE}"
        )
    layout = _Layout(path, size, is_guessed=not (header or format), is_claimed=bool(header))
    blocks = itertools.chain([(line, text)], blocks)
    if limit is not None:
        blocks = first_lines(blocks, limit)
    return claimed, in_parallel(lambda block: layout.parse(*block), blocks, pa.cpu_count())


class _Row(NamedTuple):
    """A line, as the numbers at its end and the fields before them."""

    words: list[str]
    numbers: list[str]
    indent: str

    @classmethod
    def of(cls, line: str) -> Self:
        fields = _SPACES.split(line.strip(BLANKS))
        count = len(list(itertools.takewhile(_NUMBER.fullmatch, reversed(fields[1:]))))
        indent = line[: len(line) - len(line.lstrip(BLANKS))]
        return cls(fields[: len(fields) - count], fields[len(fields) - count :], indent)

    @property
    def may_lack_key(self) -> bool:
        """Whether it is only numbers, after whitespace that may hold a blank key."""
        return bool(self.indent and len(self.words) == 1 and _NUMBER.fullmatch(self.words[0]))


def _rows(text: str) -> Iterator[_Row]:
    return (_Row.of(line) for line in text.split("\n") if line.strip(BLANKS))


def _opening(blocks: Iterator[Lines]) -> Lines:
    """The first lines that are not blank: a block of them, or more if it has only a few."""
    line, text = 1, ""
    for number, block in blocks:
        if text:
            text += "\n" + block
        elif filled := re.search(f"[^\n{BLANKS}]", block):
            start = block.rfind("\n", 0, filled.start()) + 1
            line, text = number + block.count("\n", 0, start), block[start:]
        if text.count("\n") >= 2:
            break
    return line, text


def _begins_with_titles(path: PathLike, line: int, text: str) -> bool:
    """Whether the first line names or numbers the columns, as a table's does."""
    first = next(rows := _rows(text))
    title, *cells = [""] * first.may_lack_key + first.words + first.numbers
    is_titled = bool(_KEY_TITLE.fullmatch(title))
    if not first.numbers:
        return is_titled and any(len(row.numbers) == len(cells) > 0 for row in rows)
    if all(cells != [str(i + one) for i in range(len(cells))] for one in (0, 1)):
        return False
    stands_out = any(not n.lstrip("-").isdigit() for row in rows for n in row.numbers)
    if is_titled and stands_out:
        return True
    if is_titled or (stands_out and len(cells) > 2):
        raise ValueError(
            f"{path}, line {line}: {' '.join([title, *cells])[:60]!r} may be a header that numbers "
            f"the columns; remove it if so, and if it is a vector, {_AS_GLOVE}"
        )
    return False


def _size(path: PathLike, line: int, text: str) -> int:
    """How many numbers a row has, by the first that surely has a key."""
    row = next((row for row in _rows(text) if not row.may_lack_key), None) or next(_rows(text))
    if not row.numbers:
        got = " ".join(row.words)
        cause = _other_kind(text[:999]) or "if that is a title, remove it"
        raise ValueError(
            f"{path}, line {line}: expected a header or a key and its numbers, got {got[:60]!r}; "
            + cause
        )
    return len(row.numbers)


def _other_kind(text: str) -> str | None:
    kinds = (kind for pattern, kind in _OTHER_ROWS.items() if re.search(pattern, text))
    return next((f"{kind}, so {BY_HAND}" for kind in kinds), None)


def _check_keys(path: PathLike, line: int, text: str) -> None:
    """With no header to give the size, a value may pass for part of the key in every row."""
    keys = []
    for row in _rows(text):
        keys.append(" ".join(row.words))
        if not _INNER_NUMBER.search(keys[-1]):
            return
    if key := next(filter(_INNER_VALUE.search, keys), None):
        cause = (
            f"has no keys: its rows begin with numbers, such as {key}"
            if _NUMBER.fullmatch(key)
            else f"seems to have a value in every key, as in {key[:40]!r}"
        )
        raise ValueError(
            f"{path}, from line {line}, {cause}; give each row a key and its values with only "
            f"spaces between them, or if those are the keys, {_AS_GLOVE}"
        )


class _Layout(NamedTuple):
    path: PathLike
    size: int
    is_guessed: bool  # neither a header nor the caller vouches for the format
    is_claimed: bool  # the size comes from a header

    def parse(self, first: int, text: str) -> Part:
        if part := self._parse_at_once(text):
            return part
        # Find the fault. If there is none, some keys are blank, and get a stand-in for a moment.
        lines: list[str] = []
        blanks, rows = {}, list(_rows(text))
        is_indented = len(rows) > 1 and all(row.indent for row in rows)
        for number, line in enumerate(text.split("\n"), first):
            if line.strip(BLANKS):
                row = rows[len(lines)]
                if row.may_lack_key and len(row.numbers) == self.size - 1 and not is_indented:
                    blanks[len(lines)], line = row.indent[:-1], f"_{line}"
                elif cause := self._fault(row):
                    raise ValueError(f"{self.path}, line {number}: {cause}")
                lines.append(line)
        if part := self._parse_at_once("\n".join(lines)):
            return [blanks.get(i, key) for i, key in enumerate(part[0])], part[1]
        raise ValueError(f"{self.path}, from line {first}: a value cannot be read as a number")

    def _parse_at_once(self, text: str) -> Part | None:
        pool = pa.system_memory_pool()  # Arrow's own pool keeps over 10 MB for each thread
        take, size = functools.partial(pc.take, memory_pool=pool), self.size
        lines = pc.ascii_trim_whitespace(lines_of(text.encode()), memory_pool=pool)
        filled = np.flatnonzero(np.from_dlpack(pc.binary_length(lines, memory_pool=pool)))
        if len(filled) < len(lines):
            lines = take(lines, from_numpy(filled))
        if not len(lines):
            return [], np.empty(0, np.float32)
        # Split from the right, so that a key may hold spaces.
        fields = pc.ascii_split_whitespace(lines, max_splits=size, reverse=True, memory_pool=pool)
        if len(fields.values) != len(lines) * (size + 1):
            return None
        keys = take(fields.values, fields.offsets[:-1]).to_pylist()
        if any(self._holds_value(_SPACES.split(key)) for key in keys if " " in key or "\t" in key):
            return None
        is_number = np.ones((len(lines), size + 1), bool)
        is_number[:, 0] = False
        bits = pa.py_buffer(np.packbits(is_number, bitorder="little"))
        mask = pa.Array.from_buffers(pa.bool_(), is_number.size, [None, bits])
        numbers = pc.filter(fields.values, mask, memory_pool=pool)
        try:
            return keys, np.from_dlpack(pc.cast(numbers, pa.float32(), memory_pool=pool))
        except pa.ArrowInvalid:
            return None

    def _holds_value(self, words: list[str]) -> bool:
        """Whether a key of several words is more likely a shorter key and some of its values."""
        return len(words) > 1 and bool(
            _NUMBER.fullmatch(words[-1])
            or (self.is_guessed and any(re.search(r"^\W*\d*\.\d", word) for word in words[1:]))
        )

    def _fault(self, row: _Row) -> str | None:
        key, found = " ".join(row.words), len(row.numbers)
        if found == self.size:
            if not self._holds_value(row.words):
                return None
            return f"the key {key[:40]!r} seems to hold a value; if it does not, {_AS_GLOVE}"
        if found < self.size and (kind := _other_kind(key[:999])):
            return kind
        if found < self.size < found + len(row.words):
            return f"{row.words[-1][:40]!r} is not a number"
        cause = f"{row.words[0][:40]!r} has {found} numbers, and should have {self.size}"
        if self.is_claimed and found == 1:
            return f"{cause}; if the first line is a vector and no header, {_AS_GLOVE}"
        return f"{cause}; a key cannot hold a line end" if not found else cause
