"""JSON Lines: an object on each line, whose keys are the columns."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from cbowkit.text import arrays
from cbowkit.text.content import Content
from cbowkit.text.tables.batch import Batch, positions

_START = re.compile(r"""\s*(\{\s*["'}]|\[\s*[-\d"'{\[\]])""")
_KEY = re.compile(r'"((?:[^"\\]|\\.)*+)"(\s*:)?')
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_SAMPLE = 100  # lines


def is_json(opening: str) -> bool:
    return bool(_START.match(opening))


def names_in(text: str) -> list[str]:
    """The keys of the first records; of any depth, if no record is whole."""
    names: dict[str, None] = {}
    for line in text.split("\n", _SAMPLE)[:_SAMPLE]:
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line), dict):
                names |= dict.fromkeys(record)
    return list(names or dict.fromkeys(key for key, colon in _KEY.findall(text) if colon))


def values_in(text: str, name: str, line: int) -> Iterator[tuple[int, Any]]:
    """The value on each line of `text` that is not blank, after the number of that line."""
    for number, found in enumerate(re.finditer(r".*\n", text), line):
        try:
            if not found[0].isspace():
                yield number, json.loads(found[0], strict=False)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{name}, line {number}: not a whole JSON value ({getattr(error, 'msg', error)}), "
                f"in {found[0][:60].strip()!r}; write the file as JSON Lines, one record a line"
            ) from None


def whole_lines(texts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Cut `texts` anew at line ends. Each piece comes after the number of its first line."""
    rest: list[str] = []
    line = 1
    for text in itertools.chain(texts, ["\n"]):
        lines, end, last = text.rpartition("\n")
        if end:
            yield line, "".join([*rest, lines, end])
            rest, line = [], line + text.count("\n")
        rest.append(last)


def batches(content: Content, wanted: Sequence[Any]) -> Iterator[Batch]:
    """A key that some records lack is missing there. It is an error if all of them lack it."""
    names: list[str] = []
    row = 1
    for line, text in whole_lines(content.texts):
        examples: dict[str, Any] = {}
        for record in _records(text, content.name, line):
            names += [key for key in record if key not in names] if len(names) < _SAMPLE else []
            names += [key for key in wanted if key in record and key not in names]
            examples = {k: record[k] for k in wanted if record.get(k) not in (None, [])} | examples
            if examples.keys() >= set(wanted):
                break
        if None in wanted:
            positions(wanted, names, content.name)
        if examples:
            columns = _by_arrow(text, wanted, examples) or _by_python(text, wanted, content, line)
            yield Batch(content.name, row, wanted, columns)
            row += len(columns[0])
    positions(wanted, names, content.name)


def _records(text: str, name: str, line: int) -> Iterator[dict[str, Any]]:
    for number, value in values_in(text, name, line):
        if not isinstance(value, dict):
            raise ValueError(
                f"{name}, line {number}: a JSON {type(value).__name__}, which has no columns; "
                'write an object a line, or read token lists with format="rows" (--format rows)'
            )
        yield value


def _by_arrow(text: str, wanted: Sequence[str], examples: dict[str, Any]) -> list[Any] | None:
    """The columns, if all their values have the types of `examples`.

    Arrow's own choice of types would make times of some ids, and floats of the largest.
    """
    import pyarrow.json as arrow_json

    types = {name: _type_of(examples.get(name, "")) for name in wanted}
    if not all(kind is not None for kind in types.values()):
        return None
    data = text.encode()
    try:
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(pa.schema(types.items()), unexpected_field_behavior="ignore"),
        )
    except pa.ArrowInvalid:
        return None
    return [table[name] for name in wanted]


def _type_of(value: Any) -> Any:
    if isinstance(value, list):
        return pa.list_(_TYPES[type(value[0])]) if type(value[0]) in _TYPES else None
    return _TYPES.get(type(value))


def _by_python(text: str, wanted: Sequence[str], content: Content, line: int) -> list[Any]:
    """Python's reader takes integers beside floats and above 2**63, and names a bad line."""
    rows = [list(map(record.get, wanted)) for record in _records(text, content.name, line)]
    last = line + text.count("\n") - 1
    return [
        arrays.to_arrow(list(values), f"{content.name}, lines {line} to {last}: {name!r}")
        for name, values in zip(wanted, zip(*rows, strict=True), strict=True)
    ]
