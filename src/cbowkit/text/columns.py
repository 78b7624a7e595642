"""Columns of text or of token lists, from pandas, Polars, Arrow or plain Python."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.files import reading
from cbowkit.host.arrow import from_numpy, lines_of
from cbowkit.text import arrays

_BREAKS = "\n\r\0"  # which are spaces inside a document
_LIST_AS_TEXT = re.compile(r"""\[\s*(\]|['"].*['"]\s*\]|-?\d[-\d,\s]*\])""", re.DOTALL)
_SAMPLE = 20  # values


def is_missing(value: Any) -> bool:
    return not isinstance(value, Iterable) and str(value) in ("None", "nan", "<NA>", "NaT")


@dataclass(frozen=True)
class Texts:
    """Python's strings, each a document."""

    values: Iterable[Any]

    def lines(self) -> Iterator[str]:
        """The text of a file that has each document on a line."""
        some: list[str] = []
        size = 0
        for number, value in enumerate(self.values):
            if isinstance(value, str):
                some.append(value)
                size += len(value) + 1
                if size >= reading.BLOCK // 4:
                    yield from _in_blocks(_as_lines(some))
                    some, size = [], 0
            elif not is_missing(value):
                raise TypeError(
                    f"text {number} is {repr(value)[:60]}, not a string; convert or drop it, or "
                    "give token lists to cbowkit.Corpus(...)"
                )
        yield from _in_blocks(_as_lines(some))


def _as_lines(documents: list[str]) -> str:
    run = "".join(documents)
    try:
        run.encode()
    except UnicodeEncodeError as error:
        raise arrays.half_character(error, "a text") from None
    for mark in filter(run.__contains__, _BREAKS):
        documents = [document.replace(mark, " ") for document in documents]
    return "\n".join(documents)


def _in_blocks(lines: str) -> Iterator[str]:
    lines = lines.replace("\ufeff", "")
    yield from (lines[at : at + reading.BLOCK] for at in range(0, len(lines), reading.BLOCK))
    yield "\n"


@dataclass(frozen=True)
class Column:
    """Arrow's strings or lists, in small parts that can be read once."""

    parts: Iterator[Any]
    is_text: bool
    name: str

    @classmethod
    def of(cls, chunks: Iterable[Any], label: object = None, *, checked: bool = True) -> Self:
        """Take Arrow arrays. `checked` refuses lists that were written out as text."""
        name = "the column" if label is None else f"column {label!r}"
        parts = (part for chunk in chunks for part in arrays.parts_of(chunk))
        parts = (part for part in parts if part.null_count < len(part))
        head = list(itertools.islice(parts, 1))
        is_text = not head or not arrays.is_list(head[0].type)
        if head and checked and arrays.is_text(head[0].type):
            _refuse_lists_as_text(head[0].drop_null()[:_SAMPLE].to_pylist(), name)
        return cls(itertools.chain(iter(head), parts), is_text, name)

    def lines(self) -> Iterator[str]:
        """The text of a file that has each document on a line."""
        for part in self.parts:
            if not arrays.is_text(part.type):
                raise self._wrong_type(part, "text")
            yield from _in_blocks(_joined(arrays.as_tokens(part.drop_null(), self.name)))

    def token_lists(self) -> Iterator[tuple[Any, np.ndarray]]:
        """Tokens as dictionary arrays, each with the places where its sentences end."""
        for part in self.parts:
            if not arrays.is_list(part.type):
                raise self._wrong_type(part, "lists")
            values, lengths = arrays.flattened(part)
            tokens, ends = arrays.as_tokens(values, self.name), np.cumsum(lengths)
            if not (present := arrays.present(tokens)).all():
                ends -= np.searchsorted(np.flatnonzero(~present), ends)
                tokens = arrays.kept(tokens, present)
            if len(tokens):
                yield tokens.dictionary_encode(), ends

    def _wrong_type(self, part: Any, wanted: str) -> TypeError:
        value = next(value for value in part.to_pylist() if value is not None)
        return TypeError(
            f"{self.name} holds {repr(value)[:60]}, which is not {wanted}; it must hold "
            "only text or only token lists, unless group= (--group) makes each row one event"
        )


def _joined(strings: Any) -> str:
    """Large strings with none missing, with a line end between each two and nowhere else."""
    _, offsets, data = strings.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    flat = data[offsets[0] : offsets[-1]].to_pybytes() if offsets[-1] else b""
    for mark in _BREAKS.encode():
        flat = flat.replace(bytes([mark]), b" ")
    buffers = map(pa.py_buffer, (offsets - offsets[0], flat))
    strings = pa.LargeStringArray.from_buffers(len(strings), *buffers)
    together = pa.LargeListArray.from_arrays(from_numpy(np.array([0, len(strings)])), strings)
    text: str = pc.binary_join(together, lines_of(b"\n").cast(strings.type))[0].as_py()
    return text


def _refuse_lists_as_text(values: list[Any], name: str) -> None:
    texts = [value for value in values if value and isinstance(value, str)]
    if texts and all(map(_LIST_AS_TEXT.fullmatch, texts)):
        raise ValueError(
            f"{name} holds lists that were written as text, such as {texts[0][:40]}; parse them "
            "with ast.literal_eval, or save the table as Parquet or JSON Lines, which keep lists"
        )


def recognized(source: Any, label: object = None, *, checked: bool = True) -> Column | Texts | None:
    """`source` as a column, if it is one of strings or of Arrow's lists."""
    if arrays.is_arrow_backed(source):
        column = arrays.to_arrow(source, "the column")
        kind = arrays.value_type(column.type)
        if arrays.is_text(kind) or arrays.is_list(kind) or column.null_count == len(column):
            return Column.of(column.chunks, label, checked=checked)
    elif getattr(source, "ndim", None) == 1 and hasattr(source, "dtype"):
        head = list(itertools.islice(itertools.filterfalse(is_missing, source), _SAMPLE))
        if head and isinstance(head[0], str):
            if checked:
                _refuse_lists_as_text(head, "the column" if label is None else f"column {label!r}")
            return Texts(np.asarray(source))  # which is quicker to go through than a Series
    return None


def texts_from(strings: Any) -> Column | Texts:
    """Any iterable of strings, as a source that is never taken for paths."""
    if hasattr(type(strings), "columns"):
        raise TypeError("from_texts takes one column; give frame[name], or use Corpus.from_table")
    if isinstance(strings, str | bytes | Mapping | Set) or not isinstance(strings, Iterable):
        raise TypeError(
            "from_texts takes strings in order, as in ['red fox', 'red hen']; got one "
            f"{type(strings).__name__}"
        )
    column = recognized(strings, checked=False)
    return column if isinstance(column, Column) and column.is_text else Texts(values_of(strings))


def values_of(source: Iterable[Any]) -> Iterator[Any]:
    """Iterate over Python's values, where Arrow would give its own scalars."""
    if isinstance(source, pa.Array | pa.ChunkedArray):
        column: Any = source
        parts = (column[i : i + 4096].to_pylist() for i in range(0, len(column), 4096))
        return itertools.chain.from_iterable(parts)
    return iter(source)
