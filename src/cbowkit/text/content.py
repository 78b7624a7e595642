"""A file or stream whose beginning can be looked at before it is read."""

import io
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cbowkit.files import reading
from cbowkit.files.signatures import PARQUET

OPENING = 2**16  # characters


class Content:
    """What a path, "-" or an open file holds, to be read once: as `blocks` or as `texts`."""

    def __init__(self, source: Any, encoding: str) -> None:
        # The own encoding of sys.stdin is the locale's.
        if source is sys.stdin or (isinstance(source, Path) and source == Path("-")):
            source = "-"
        self.name = reading.name_of(source)
        self.path = source if isinstance(source, Path) and _is_plain_parquet(source) else None
        self.is_parquet = self.path is not None
        self.blocks: Iterator[bytes] = iter(())
        self.texts: Iterator[str] = iter(())
        if not isinstance(source, str | os.PathLike) and isinstance(source.read(0), str):
            newlines = io.IncrementalNewlineDecoder(None, translate=True)
            texts = iter(lambda: source.read(reading.BLOCK), "")
            self.texts = (newlines.decode(text).replace("\ufeff", "") for text in texts)
        elif not self.is_parquet:
            blocks = reading.byte_blocks(source)
            head = next(blocks, b"")
            self.is_parquet = head.startswith(PARQUET)
            self.blocks = itertools.chain(iter([head]), blocks)
            self.texts = reading.decoded(self.blocks, self.name, encoding)

    def opening(self) -> str:
        """The first `OPENING` characters, which `texts` will give again."""
        seen: list[str] = []
        size = 0
        while size < OPENING and (text := next(self.texts, None)) is not None:
            seen.append(text)
            size += len(text)
        self.texts = itertools.chain(iter(seen), self.texts)
        return "".join(seen)[:OPENING]


def _is_plain_parquet(path: Path) -> bool:
    """Parquet is read in place, even where its name tells of the compression inside it."""
    if not path.is_file():
        return False
    with path.open("rb", buffering=0) as file:
        return file.read(len(PARQUET)) == PARQUET
