"""Recognising what kind of source a corpus is, and reading it as a series of blocks."""

import functools
import io
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cbowkit.backend import is_array, namespace_of, to_numpy
from cbowkit.files.archive import is_archive
from cbowkit.files.npy import NpyFile
from cbowkit.files.reading import BLOCK, text_blocks
from cbowkit.host.cores import in_parallel
from cbowkit.text import blocks
from cbowkit.text.blocks import Block, Sentences
from cbowkit.text.spelling import Spelling
from cbowkit.text.tokenizers import Split, refuse_unsegmented

_TOKENS = 2**20  # in a block made from an array
_LISTED = 2**18  # tokens in a part made from lists
_MERGED = 16  # texts or such parts in a block
_FORMS = (
    "give paths of text files, or token lists such as [['red', 'fox'], ['red', 'hen']] "
    "(for lines of text: io.StringIO('\\n'.join(lines)), or [line.split() for line in lines])"
)


def classify(source: Any) -> tuple[list[Path] | None, Any]:
    """The files that `source` names, if it is paths; and `source`, with nothing consumed."""
    if isinstance(source, str | os.PathLike):
        return _files([source]), source
    if hasattr(source, "columns"):  # a table
        source = np.asarray(source)
        if source.dtype.kind not in "iu":
            raise TypeError(
                "a table must hold only integer ids; otherwise pass one column of token lists"
            )
    if _is_id_array(source) or hasattr(source, "read"):
        return None, source
    if isinstance(source, pa.Array | pa.ChunkedArray):
        column = source
        parts = (column[i : i + 4096].to_pylist() for i in range(0, len(column), 4096))
        source = itertools.chain.from_iterable(parts)
    if isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise TypeError(f"cannot read a corpus from {type(source).__name__}; {_FORMS}")
    items = iter(source)
    head = list(itertools.islice(items, 1))
    items = itertools.chain(head, items)
    if head and isinstance(head[0], str | os.PathLike):
        names = list(items)
        return _files(names), names
    if head and isinstance(head[0], int | np.integer):
        return None, [items]
    return None, items


def is_text(files: list[Path] | None, source: Any) -> bool:
    """Whether what `classify` gave is text, which has yet to be split."""
    return hasattr(source, "read") or any(
        f.suffix != ".npy" and not is_archive(f) for f in files or []
    )


def _is_id_array(source: Any) -> bool:
    return is_array(source) and not (isinstance(source, np.ndarray) and source.dtype.kind in "OUT")


def inputs_of(source: Any) -> list[Path]:
    """The folders and files that `source` names, for `check_output`. Nothing is consumed."""
    names = source if isinstance(source, list | tuple) else [source]
    if not names or not isinstance(names[0], str | os.PathLike):
        return []
    return [path.absolute() for path, _ in _entries(names)]


def _files(names: Iterable[Any]) -> list[Path]:
    return [path for path, is_folder in _entries(names) if not is_folder]


def _entries(names: Iterable[Any]) -> Iterator[tuple[Path, bool]]:
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"the corpus mixes paths with {type(name).__name__}; {_FORMS}")
        path = Path(os.path.expanduser(name))
        if str(name) != "-" and not (name and os.path.exists(path)):
            raise FileNotFoundError(f"no file {str(name)[:200]!r}; {_FORMS}")
        yield from _tree(path)


def _tree(path: Path) -> Iterator[tuple[Path, bool]]:
    """`path` and all under it that is not hidden, each with whether it is a folder."""
    yield path, (is_folder := path.is_dir())
    if is_folder:
        # Names sort by code point everywhere, while paths ignore case on Windows.
        for name in sorted(os.listdir(path)):
            if not name.startswith("."):
                yield from _tree(path / name)


@dataclass(frozen=True)
class Reader:
    tokenizer: str | Split
    split: Split
    spelling: Spelling
    encoding: str
    pad_id: int | None
    workers: int

    def files(self, paths: list[Path]) -> Iterator[Block]:
        for is_npy, group in itertools.groupby(paths, lambda path: path.suffix == ".npy"):
            if is_npy:
                for path in group:
                    yield from self._array(_npy_file(path))
            else:
                names = ("-" if path == Path("-") else path for path in group)
                yield from self._texts(text_blocks(name, self.encoding) for name in names)

    def other(self, source: Any) -> Iterator[Block]:
        if _is_id_array(source):
            return self._array(source)
        if not hasattr(source, "read"):
            return self._rows(source)
        if source is sys.stdin:  # whose own encoding is the locale's
            return self._texts([text_blocks("-", self.encoding)])
        if not isinstance(source, io.TextIOBase):
            return self._texts([text_blocks(source, self.encoding)])
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        texts = iter(lambda: source.read(BLOCK), "")
        return self._texts([(newlines.decode(text).replace("\ufeff", "") for text in texts)])

    def _texts(self, documents: Iterable[Iterable[str]]) -> Iterator[Block]:
        spaced = self.tokenizer in ("whitespace", "words")
        texts = _joined(t for text in documents for t in blocks.whole_tokens(text, spaced=spaced))
        if not spaced:
            yield from (blocks.from_lines(text, self.spelling, self.split) for text in texts)
            return
        split = self.split if self.tokenizer == "words" else None
        cut = functools.partial(blocks.spaced_fragments, spelling=self.spelling)
        fragments = in_parallel(cut, refuse_unsegmented(texts), self.workers)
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
        for _, alike in itertools.groupby(parts, type):
            for some in _in_blocks(alike):
                yield blocks.from_sentences(some, self.spelling, self.pad_id)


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
    if not isinstance(row, Iterable) and repr(row) in ("None", "nan", "<NA>"):  # a missing value
        return []
    if is_array(row) and row.ndim == 1:
        return list(to_numpy(row).tolist())
    if isinstance(row, Set):
        raise TypeError(f"sentence {number} is a set, which has no order; pass sorted(...) of it")
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise TypeError(f"sentence {number} is {repr(row)[:60]}, not a list of tokens; {_FORMS}")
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
