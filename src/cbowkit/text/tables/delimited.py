"""CSV and TSV. The header decides the delimiter, and every cell is read as text."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.text.content import Content
from cbowkit.text.tables.batch import Batch, positions

DELIMITERS = ",\t;|"
MAX_ROW = 2**26  # characters
_NO_DELIMITER = "\x1f"  # for a file of one column
_TITLES = 20  # rows that may stand above the header


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    lines: int  # down to its end


def header_of(opening: str, wanted: Sequence[Any] = ()) -> Header:
    """The row and delimiter that give most of the `wanted` names, then the most regular table."""

    def candidates() -> Iterator[tuple[tuple[int, ...], Header]]:
        for delimiter in DELIMITERS:
            rows = [row for row in first_rows(opening, delimiter, 2 * _TITLES) if any(row.names)]
            widths = [len(row.names) for row in rows]
            for row, width in zip(rows[:_TITLES], widths, strict=False):
                # A title is narrower than the table, or is padded with empty cells.
                alike, filled = widths.count(width), len(list(filter(None, row.names)))
                is_full = 2 * alike > len(rows) and 2 * filled > width
                row = row._replace(names=_spelt_as(wanted, row.names))
                named = sum(name in row.names for name in wanted)
                yield (named, alike * (is_full and width > 1), -row.lines, width), row
                if is_full:  # whatever follows is data, even if it holds a wanted name
                    break

    _, header = max(candidates(), key=lambda pair: pair[0], default=((), Header([], ",", 0)))
    return header if len(header.names) > 1 else header._replace(delimiter=_NO_DELIMITER)


def _spelt_as(wanted: Sequence[Any], names: list[str]) -> list[str]:
    """Case does not matter, unless a name is there as it was asked for."""
    missing = {name.casefold(): name for name in wanted if type(name) is str and name not in names}
    return [name if name in wanted else missing.get(name.casefold(), name) for name in names]


def first_rows(opening: str, delimiter: str, count: int) -> Iterator[Header]:
    """Each of the first rows, as if it were the header."""
    reader = csv.reader(io.StringIO(opening), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in itertools.islice(reader, count):
            yield Header([cell.strip() for cell in cells], delimiter, reader.line_num)


def batches(content: Content, wanted: Sequence[Any]) -> Iterator[Batch]:
    opening = content.opening()
    header = header_of(opening, wanted)
    places = positions(wanted, header.names, content.name)
    row, line = 1, header.lines + 1
    skipped = sum(len(title) + 1 for title in opening.split("\n", header.lines)[: header.lines])
    for text, quoted in _whole_rows(_after(skipped, content.texts), header, content.name):
        if text.strip():
            table = _parsed(text, quoted, header, places, content.name, line)
            columns = [pc.ascii_trim_whitespace(table[str(place)]) for place in places]
            yield Batch(content.name, row, wanted, columns)
            row += len(table)
        line += text.count("\n")


def _after(skipped: int, texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        yield text[skipped:]
        skipped = max(skipped - len(text), 0)


def _whole_rows(texts: Iterable[str], header: Header, name: str) -> Iterator[tuple[str, bool]]:
    """Cut `texts` anew between rows. With each piece comes whether quotes enclose cells in it.

    Arrow's own cutting would let a stray quote swallow the rows after it in silence. Many TSV
    files quote nothing, so there a stray quote means that quotes are text from that row on.
    """
    good_rows, stray_quote = _grammar(header.delimiter)
    rest, line, quoted = "", header.lines + 1, True
    for text in itertools.chain(texts, [None]):
        rest += "\n" if text is None else text
        has_quotes = quoted and '"' in rest
        found = good_rows.match(rest) if has_quotes else None
        cut = found.end() if found else rest.rfind("\n") + 1
        yield rest[:cut], quoted
        line, rest = line + rest.count("\n", 0, cut), rest[cut:]
        is_stuck = bool(rest) and (text is None or len(rest) > MAX_ROW)
        if has_quotes and (is_stuck or stray_quote.match(rest)):
            if header.delimiter != "\t":
                raise ValueError(
                    f"{name}, line {line}: a quote opens a cell and does not end it, in "
                    f'{rest[:60]!r}; enclose the whole cell in quotes, and write " inside it as ""'
                )
            quoted = False
        elif is_stuck:
            raise ValueError(f"{name}, line {line}: a row of over {MAX_ROW:,} characters; split it")
    yield rest, quoted


@functools.cache
def _grammar(delimiter: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Patterns for a run of whole rows, and for a row in which a cell goes on after its quotes."""
    ends = re.escape(delimiter) + r"\n"
    enclosed = rf'(?<![^{ends}])"[^"]*+(?:""[^"]*+)*+" *+'
    cells = rf'(?:[^"\n]++|{enclosed}(?=[{ends}])|(?<=[^{ends}])")*+'
    return re.compile(rf"(?:{cells}\n)*+"), re.compile(rf"{cells}{enclosed}[^{ends}]")


def _parsed(
    text: str, quoted: bool, header: Header, places: list[int], name: str, line: int
) -> Any:
    import pyarrow.csv as arrow_csv

    data, wrong = text.encode(), []
    names = list(map(str, range(len(header.names))))
    wanted = {names[place]: pa.large_string() for place in places}

    def skip_if_blank(row: Any) -> str:
        wrong.append(row)
        return "error" if row.text.replace(header.delimiter, "").strip() else "skip"

    try:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=header.delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                invalid_row_handler=skip_if_blank,
            ),
            arrow_csv.ConvertOptions(column_types=wanted, include_columns=list(wanted)),
        )
    except pa.ArrowInvalid:
        if not wrong:
            raise
        row = wrong[-1]
        line += text.count("\n", 0, max(f"\n{text}".find(f"\n{row.text}\n"), 0))
        raise ValueError(
            f"{name}, line {line}: expected {len(names)} cells and found {row.actual_columns}, in "
            f"{row.text[:60]!r}; mend the row, or enclose in quotes a cell that holds "
            f"{header.delimiter!r} or a line break"
        ) from None
