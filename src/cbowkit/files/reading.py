"""Reading a file, compressed or not, in blocks of bytes or of text."""

import codecs
import io
import os
import sys
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import IO

from cbowkit.files import PathLike

BLOCK = 2**22


def byte_blocks(source: PathLike | IO[bytes]) -> Generator[bytes, None, None]:
    """The bytes of a path, "-" (standard input) or stream, unpacking gzip, bz2, xz and zstd."""
    from xopen import xopen

    if isinstance(source, str | os.PathLike):
        if source != "-":
            with Path(source).expanduser().open("rb") as file:
                yield from byte_blocks(file)
            return
        source = sys.stdin.buffer
    try:
        stream = xopen(source, "rb", threads=0)
        while block := stream.read(BLOCK):
            yield block
    except Exception as error:  # each decompressor has its own kinds
        name = getattr(source, "name", "the stream")
        raise ValueError(f"cannot read {name}, which may be cut or damaged: {error}") from error


def decoded(blocks: Iterable[bytes], name: object, encoding: str) -> Iterator[str]:
    """`blocks` as text, with no byte-order marks, and every line end as "\\n"."""
    try:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, cp932 or utf-16") from None
    remedy = "name its encoding, as in encoding='cp932' or 'utf-16' (--encoding)"
    line = 1
    try:
        for block in blocks:
            text = decoder.decode(block).replace("\ufeff", "")
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise ValueError(f"{name}, line {line}: a NUL byte; if this is text, {remedy}")
            line += text.count("\n")
            yield text
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise ValueError(f"{name}, line {line}: not {encoding} text; {remedy}") from error


def text_blocks(source: PathLike | IO[bytes], encoding: str) -> Iterator[str]:
    """The text of a file in blocks that may end anywhere."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "stream")
    return decoded(byte_blocks(source), name, encoding)
