"""Reading a source of any kind as a series of blocks."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cbowkit.backend import is_array, namespace_of, to_numpy
from cbowkit.files.npy import NpyFile
from cbowkit.files.reading import BLOCK
from cbowkit.host.cores import in_parallel
from cbowkit.text import blocks, columns
from cbowkit.text.blocks import Block, Sentences
from cbowkit.text.columns import Column, Texts
from cbowkit.text.content import Content
from cbowkit.text.paths import FORMS
from cbowkit.text.sources import is_id_array, is_open_file, is_text
from cbowkit.text.spelling import Spelling
from cbowkit.text.tables import cells, events, frames, structure
from cbowkit.text.tables.table import Table
from cbowkit.text.tokenizers import Split, refuse_unsegmented

_TOKENS = 2**20  # in a block made from an array
_LISTED = 2**18  # tokens in a part made from lists
_MERGED = 16  # texts or such parts in a block


@dataclass(frozen=True)
class Reader:
    tokenizer: str | Split
    split: Split
    spelling: Spelling
    encoding: str
    format: str | None
    pad_id: int | None
    workers: int

    def read(self, files: list[Path] | None, source: Any) -> Iterator[Block]:
        """Read what `classify` gave."""
        if self.format not in (None, "lines", "rows"):
            raise ValueError(f'format must be "lines" or "rows", got {self.format!r}')
        if not is_text(files, source):
            self._check_tokenizer()
        if isinstance(source, Table) and not self.format:
            return self._table(source, files)
        if files is not None and not isinstance(source, Table):
            return self._files(files)
        if is_open_file(source):
            return self._contents([source])
        if frames.is_frame(source):
            return self._frame(source)
        if self.format:
            raise ValueError(
                "format= is for whole files and frames, not for a column or tokens; leave it out"
            )
        if isinstance(source, Texts):
            return self._texts([source.lines()])
        if isinstance(source, Column):
            return self._column(source)
        return self._array(source) if is_id_array(source) else self._rows(source)

    def _check_tokenizer(self) -> None:
        if self.tokenizer not in ("whitespace", "words"):
            raise ValueError(
                "tokenizer= splits text, and this source is already tokens; leave it out, or give "
                '"whitespace"'
            )

    def _tokens(self, found: Iterable[Block]) -> Iterator[Block]:
        """Blocks of the user's own tokens, which "words" splits as it would in a text."""
        self._check_tokenizer()
        for block in found:
            yield blocks.split_further(block, self.split) if self.tokenizer == "words" else block

    def _files(self, paths: list[Path]) -> Iterator[Block]:
        for is_npy, group in itertools.groupby(paths, lambda path: path.suffix == ".npy"):
            if is_npy:
                for path in group:
                    yield from self._array(_npy_file(path))
            else:
                yield from self._contents(group)

    def _contents(self, files: Iterable[Any]) -> Iterator[Block]:
        contents = (Content(file, self.encoding) for file in files)
        if self.format == "rows":
            return self._rows(itertools.chain.from_iterable(map(cells.in_file, contents)))
        return self._texts(structure.lines_of(each, trusted=bool(self.format)) for each in contents)

    def _frame(self, frame: Any) -> Iterator[Block]:
        names = frames.names_of(frame)
        # Columns that are only numbered are those of an array.
        if self.format == "lines" or not (self.format or all(type(name) is int for name in names)):
            raise frames.no_column_named(frame)
        ids = np.asarray(frame)
        if ids.dtype.kind in "iu":
            return self._array(ids)
        if not self.format:
            raise frames.no_column_named(frame)
        return self._rows(cells.across(frames.batches(frame, names)))

    def _table(self, table: Table, files: list[Path] | None) -> Iterator[Block]:
        batches = table.batches([table.source] if files is None else files, self.encoding)
        if table.group is None:
            return self._column(Column.of((batch.columns[0] for batch in batches), table.column))
        tokens, ends = events.sessions(batches, self.workers)
        return self._tokens([blocks.from_encoded(tokens, ends, self.spelling, self.pad_id)])

    def _column(self, column: Column) -> Iterator[Block]:
        if column.is_text:
            return self._texts([column.lines()])
        return self._tokens(
            blocks.from_encoded(tokens, ends, self.spelling, self.pad_id)
            for tokens, ends in column.token_lists()
        )

    def _texts(self, documents: Iterable[Iterable[str]]) -> Iterator[Block]:
        spaced = self.tokenizer in ("whitespace", "words")
        known = None if callable(self.tokenizer) else self.split
        whole = functools.partial(blocks.whole_tokens, spaced=spaced, split=known)
        texts = _joined(itertools.chain.from_iterable(map(whole, documents)))
        if not spaced:
            yield from (blocks.from_lines(text, self.spelling, self.split) for text in texts)
            return
        split = self.split if self.tokenizer == "words" else None
        cut = functools.partial(blocks.spaced_fragments, spelling=self.spelling)
        fragments = in_parallel(cut, refuse_unsegmented(texts, self.tokenizer), self.workers)
        for some in _in_blocks(fragments):
            yield blocks.from_fragments(some, split)

    def _array(self, ids: Any) -> Iterator[Block]:
        xp = np if isinstance(ids, NpyFile) else namespace_of(ids)
        if not xp.isdtype(ids.dtype, "integral") or ids.ndim not in (1, 2):
            raise TypeError(
                f"an array of ids must be integer and 1-D or 2-D, got {ids.dtype} of shape "
                f"{ids.shape}"
            )
        read = ids.read if isinstance(ids, NpyFile) else functools.partial(_part, ids)
        count, length = (1, *ids.shape)[-2:]
        height = max(_TOKENS // max(length, 1), 1)
        for row, start in itertools.product(range(0, count, height), range(0, length, _TOKENS)):
            stop = min(start + _TOKENS, length)
            part = read(slice(row, min(row + height, count)), slice(start, stop))
            yield blocks.from_ids(part, self.pad_id, closed=stop == length)

    def _rows(self, rows: Iterable[Any]) -> Iterator[Block]:
        parts = in_parallel(blocks.token_fragments, _gathered(rows), self.workers)
        return self._tokens(
            blocks.from_sentences(some, self.spelling, self.pad_id)
            for _, alike in itertools.groupby(parts, type)
            for some in _in_blocks(alike)
        )


def _in_blocks(parts: Iterator[Any]) -> Iterator[list[Any]]:
    """`parts` in lists of a block each. A list is emptied before the next is read."""
    while some := list(itertools.islice(parts, _MERGED)):
        yield some
        some.clear()
        pa.default_memory_pool().release_unused()


def _gathered(rows: Iterable[Any]) -> Iterator[Sentences]:
    tokens: list[Any] = []
    ends: list[int] = []
    for number, row in enumerate(rows):
        if type(row) is list and len(tokens) + len(row) < _LISTED:
            tokens += row
        else:
            items = iter(_sentence(row, number))
            tokens += itertools.islice(items, _LISTED)
            while len(tokens) >= _LISTED:
                yield Sentences(tokens, ends)
                tokens, ends = list(itertools.islice(items, _LISTED)), []
        ends.append(len(tokens))
    yield Sentences(tokens, ends)


def _part(ids: Any, rows: slice, columns: slice) -> np.ndarray:
    return to_numpy(ids[columns])[None, :] if ids.ndim == 1 else to_numpy(ids[rows, columns])


def _npy_file(path: Path) -> NpyFile:
    try:
        return NpyFile(path)
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"{path} must hold one integer array, with rows padded alike: {error}"
        ) from None


def _sentence(row: Any, number: int) -> Iterable[Any]:
    if columns.is_missing(row):
        return []
    if is_array(row) and row.ndim == 1:
        return list(to_numpy(row).tolist())
    if is_open_file(row):
        raise TypeError(f"sentence {number} is an open file; give one open file, or several paths")
    if isinstance(row, Set):
        raise TypeError(f"sentence {number} is a set, which has no order; pass sorted(...) of it")
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise TypeError(f"sentence {number} is {repr(row)[:60]}, not a list of tokens; {FORMS}")
    return row


def _joined(texts: Iterable[str]) -> Iterator[str]:
    """Join short texts, so that a folder of small files is read in large blocks."""
    parts, size = [], 0
    for text in texts:
        parts.append(text)
        size += len(text)
        if size >= BLOCK // 8:
            yield "".join(parts)
            parts, size = [], 0
    if parts:
        yield "".join(parts)
