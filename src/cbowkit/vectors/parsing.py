"""Parsing the records of word2vec's text format, a block at a time."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.files import PathLike
from cbowkit.host.arrow import from_numpy, lines_of
from cbowkit.host.cores import in_parallel
from cbowkit.vectors.gathering import MAX_RECORD, Part

_SPACES = re.compile(r"[ \t\v\f]+")
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A)


def text_parts(
    path: PathLike, texts: Iterable[str], limit: int | None
) -> tuple[int | None, Iterator[Part]]:
    """The count in the header, if the text has one, and its records."""
    blocks = _whole_lines(path, texts)
    line, text = next(((n, text) for n, text in blocks if text.strip()), (1, ""))
    body = text.lstrip(" \t\n")
    line += text.count("\n", 0, len(text) - len(body))
    first, _, rest = body.partition("\n")
    fields, claimed = _fields(first), None
    if len(fields) == 2 and all(field.isascii() and field.isdigit() for field in fields):
        claimed, size, line, body = int(fields[0]), int(fields[1]), line + 1, rest
    else:
        size = len(list(itertools.takewhile(_NUMBER.fullmatch, reversed(fields[1:]))))
    if body and not 0 < size < MAX_RECORD:
        raise ValueError(f"{path}: expected a header or a key and its numbers, got {first[:60]!r}")
    blocks = itertools.chain([(line, body)], blocks)
    if limit is not None:
        blocks = _first_lines(blocks, limit)
    return claimed, in_parallel(lambda block: _parse(path, *block, size), blocks, pa.cpu_count())


def _fields(line: str) -> list[str]:
    return _SPACES.split(line.strip(" \t\v\f"))


def _whole_lines(path: PathLike, texts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Blocks of whole lines, each with the number of its first."""
    line, rest = 1, ""
    for text in texts:
        whole, end, rest = (rest + text).rpartition("\n")
        if end:
            yield line, whole
            line += whole.count("\n") + 1
        if len(rest) > MAX_RECORD:
            raise ValueError(f"{path}, line {line}: longer than {MAX_RECORD:,} characters")
    yield line, rest


def _first_lines(blocks: Iterable[tuple[int, str]], limit: int) -> Iterator[tuple[int, str]]:
    for line, text in blocks:
        lines = text.split("\n")
        filled = [i for i, row in enumerate(lines) if row.strip(" \t\v\f")]
        if len(filled) >= limit:
            yield line, "\n".join(lines[: filled[limit - 1] + 1])
            return
        limit -= len(filled)
        yield line, text


def _parse(path: PathLike, line: int, text: str, size: int) -> Part:
    pool = pa.system_memory_pool()  # Arrow's own pool keeps over 10 MB for each thread
    take = functools.partial(pc.take, memory_pool=pool)
    lines = pc.ascii_trim_whitespace(lines_of(text.encode()), memory_pool=pool)
    filled = np.flatnonzero(np.from_dlpack(pc.binary_length(lines, memory_pool=pool)))
    if len(filled) < len(lines):
        lines = take(lines, from_numpy(filled))
    if not len(lines):
        return [], np.empty(0, np.float32)
    # Split from the right, so that a key may hold spaces.
    fields = pc.ascii_split_whitespace(lines, max_splits=size, reverse=True, memory_pool=pool)
    if len(fields.values) == len(lines) * (size + 1):
        keys = take(fields.values, fields.offsets[:-1]).to_pylist()
        is_number = np.ones((len(lines), size + 1), bool)
        is_number[:, 0] = False
        bits = pa.py_buffer(np.packbits(is_number, bitorder="little"))
        mask = pa.Array.from_buffers(pa.bool_(), is_number.size, [None, bits])
        numbers = pc.filter(fields.values, mask, memory_pool=pool)
        if not any(
            _NUMBER.fullmatch(_fields(key)[-1]) for key in keys if " " in key or "\t" in key
        ):
            try:
                return keys, np.from_dlpack(pc.cast(numbers, pa.float32(), memory_pool=pool))
            except pa.ArrowInvalid:
                pass
    raise _first_fault(path, line, text, size)


def _first_fault(path: PathLike, first: int, text: str, size: int) -> ValueError:
    for line, row in enumerate(text.split("\n"), first):
        fields = _fields(row)
        found = len(list(itertools.takewhile(_NUMBER.fullmatch, reversed(fields[1:]))))
        if fields != [""] and found != size:
            cause = f"{fields[0][:40]!r} has {found} numbers, and should have {size}"
            if found < size < len(fields):
                cause = f"{fields[-found - 1][:40]!r} is not a number"
            return ValueError(f"{path}, line {line}: {cause}")
    return ValueError(f"{path}, from line {first}: a value cannot be read as a number")
