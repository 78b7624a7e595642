"""`format="rows"`: each row of a table is a sentence, and its cells are the tokens."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from cbowkit.text import arrays
from cbowkit.text.content import Content
from cbowkit.text.tables import delimited, json_lines, parquet
from cbowkit.text.tables.batch import Batch

_INTEGER = re.compile(r"-?[0-9]+(\.0)?")  # pandas writes 30.0 in a column with gaps
_SAMPLE = 100  # rows
_ROWS = 4096  # that are turned into Python's values at a time


def across(batches: Iterable[Batch]) -> Iterator[list[Any]]:
    """The rows of `batches`, without their missing cells."""
    for batch in batches:
        for at in range(0, len(batch.columns[0]), _ROWS):
            columns = [
                _tokens(column[at : at + _ROWS], f"column {name!r}")
                for name, column in zip(batch.names, batch.columns, strict=True)
            ]
            for row in zip(*columns, strict=True):
                yield [cell for cell in row if cell is not None]


def _tokens(column: Any, name: str) -> list[Any]:
    return [t for part in arrays.parts_of(column) for t in arrays.as_tokens(part, name).to_pylist()]


def in_file(content: Content) -> Iterator[list[Any]]:
    if content.is_parquet:
        return across(parquet.batches(content, None))
    return _json_rows(content) if json_lines.is_json(content.opening()) else _csv_rows(content)


def _json_rows(content: Content) -> Iterator[list[Any]]:
    for line, text in json_lines.whole_lines(content.texts):
        for _, value in json_lines.values_in(text, content.name, line):
            cells = value.values() if isinstance(value, dict) else value
            cells = cells if isinstance(value, dict | list) else [value]
            yield [cell for cell in cells if cell is not None]


def _csv_rows(content: Content) -> Iterator[list[str]]:
    """Rows may differ in length, which Arrow's reader does not allow."""
    delimiter = max(delimited.DELIMITERS, key=content.opening().count)
    pieces = (io.StringIO(text) for _, text in json_lines.whole_lines(content.texts))
    lines = itertools.chain.from_iterable(pieces)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = filter(None, (list(filter(None, map(str.strip, row))) for row in reader))
    try:
        head = list(itertools.islice(rows, _SAMPLE))
        numbered = [all(map(_INTEGER.fullmatch, row)) for row in head]
        has_header = len(head) > 1 and not numbered[0] and all(numbered[1:])
        body = itertools.chain(head[has_header:], rows)
        yield from map(_as_integers, body) if all(numbered[has_header:]) else body
    except csv.Error as error:
        raise ValueError(
            f"{content.name}, line {reader.line_num}: {error}; check the quotes up to that line"
        ) from None


def _as_integers(row: list[str]) -> list[str]:
    return [cell.removesuffix(".0") for cell in row]
