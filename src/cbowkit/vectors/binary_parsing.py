"""Parsing the records of word2vec's binary format, a block at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from cbowkit.files import PathLike
from cbowkit.vectors.gathering import MAX_RECORD, Part


def binary_parts(
    path: PathLike,
    blocks: Iterable[bytes],
    size: int,
    limit: int | None,
    encoding: str,
    errors: str,
) -> Iterator[Part]:
    if not 0 < 4 * size < MAX_RECORD:
        raise ValueError(f"{path}: the header gives {size:,} dimensions, which cannot be right")
    data, count = b"", 0
    for block in blocks:
        data += block
        keys, rows, at = [], [], 0
        while count != limit and 0 <= (space := data.find(b" ", at)) < len(data) - 4 * size:
            count += 1
            try:
                keys.append(data[at:space].lstrip(b"\n").decode(encoding, errors))
            except UnicodeDecodeError as error:
                raise ValueError(
                    f"{path}, record {count}: the key {error.object[:40]!r} is not {encoding}; "
                    "load it with unicode_errors='replace' (--unicode-errors), or name its encoding"
                ) from None
            at = space + 1 + 4 * size
            rows.append(data[space + 1 : at])
        yield keys, np.frombuffer(b"".join(rows), "<f4")
        data = data[at:]
        if count == limit:
            return
        if len(data) > 2 * MAX_RECORD:
            break
    if data.strip():
        raise ValueError(f"{path} is cut or damaged: record {count + 1:,} is not whole")
