"""Telling tables and markup from plain text, so that their syntax is not learnt as words."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from cbowkit.text.content import OPENING, Content
from cbowkit.text.tables import delimited, json_lines, parquet
from cbowkit.text.tables.batch import advice, listed

_AS_LINES = 'to read it as plain text, give format="lines" (--format lines)'
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|mediawiki)\b", re.IGNORECASE)
_LFS = "version https://git-lfs"
_JSON_TOKENS = re.compile(r'(?:[-+.\deE\s,:\[\]{}]++|"(?:[^"\\\n]++|\\.)*+"|true|false|null|NaN)*+')
_CUT_TOKEN = re.compile(r'".*|\w{1,4}')
_RECORD = re.compile(r"""\s*(\{\s*(["']).*?\2\s*:.*\}|\[(["']).*\3\]),?\s*""")
_NUMBER = re.compile(r"[-+]?\d[-+\d.,:/ TZe]*")
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r"[^\W\d][-\w.:/#()%]*( [-\w.:/#()%]+){0,2}|")
_ROWS = 100  # that must agree


def lines_of(content: Content, *, trusted: bool) -> Iterator[str]:
    """The text of a file. Unless it is `trusted` to be plain, one with structure is an error."""
    name = content.name
    if content.is_parquet:
        columns = listed(parquet.names_of(content))
        raise ValueError(f"{name} is a Parquet table with the columns {columns}; {advice('path')}")
    if not trusted and (problem := _problem(content.opening(), _suffix(name))):
        raise ValueError(f"{name} {problem}; {_AS_LINES}")
    return content.texts


def _suffix(name: str) -> str:
    return next((s for s in reversed(PurePath(name.lower()).suffixes) if s not in _PACKED), "")


def _problem(opening: str, suffix: str) -> str | None:
    if not opening.strip():
        return None
    if opening.startswith(_LFS):
        return "is a Git LFS pointer; fetch the file with git lfs pull"
    if _MARKUP.match(opening):
        return "is XML or HTML, whose tags would become words; extract its text first"
    if suffix in (".json", ".jsonl", ".ndjson") or _is_json(opening):
        names = json_lines.names_in(opening)
        columns = f"the columns {listed(names)}" if names else "no columns"
        return f"is JSON with {columns}; {advice('path')}"
    if suffix in (".csv", ".tsv") or any(_is_table(opening, d) for d in delimited.DELIMITERS):
        columns = listed(delimited.header_of(opening).names)
        return f"is a table whose first row gives the columns {columns}; {advice('path')}"
    return None


def _is_json(opening: str) -> bool:
    """Whether the text is JSON throughout, or most of its lines are records."""
    if not json_lines.is_json(opening):
        return False
    lines = list(filter(None, opening.split("\n", _ROWS)[:_ROWS]))
    records = sum(bool(_RECORD.fullmatch(line)) for line in lines)
    rest = _JSON_TOKENS.sub("", opening, count=1)
    is_cut = len(opening) == OPENING and bool(_CUT_TOKEN.fullmatch(rest))
    return not rest or is_cut or 2 * records > len(lines)


def _is_table(opening: str, delimiter: str) -> bool:
    """Whether all rows have as many cells, and the columns hold different kinds of things.

    Prose has a space after a comma. Tokens that are only separated by tabs are all of one kind.
    """
    first = opening.lstrip("\n").partition("\n")[0]
    if delimiter not in first or f"{delimiter} " in first:
        return False
    rows = [row.names for row in delimited.first_rows(opening, delimiter, _ROWS) if row.names]
    rows = rows[: -1 if len(opening) == OPENING else None]
    if len(rows) < 2 or len(set(map(len, rows))) > 1:
        return False
    columns = list(filter(any, zip(*rows, strict=True)))  # lines may be indented, or end alike
    if len(columns) < 2:
        return False
    kinds = [_kind(column[1:]) for column in columns]
    is_header = all(map(_NAME.fullmatch, rows[0])) and rows[0] not in rows[1:]
    if is_header and kinds != [_kind(column[:1]) for column in columns]:
        return True
    if delimiter == "\t":
        return len(rows) > 2 and "text" in kinds and set(kinds) != {"text"}
    return len(rows) > 2 and set(kinds) != {"text"}


def _kind(cells: tuple[str, ...]) -> str:
    filled = list(filter(None, cells))
    if 2 * sum(" " in cell and not _NUMBER.fullmatch(cell) for cell in filled) > len(filled):
        return "text"
    if filled and all(map(_NUMBER.fullmatch, filled)):
        return "number"
    return "code" if filled and all(map(_DIGIT.search, filled)) else "word"
