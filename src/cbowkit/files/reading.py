"""Reading a file, compressed or not, in blocks of bytes or of text."""

import codecs
import io
import itertools
import os
import stat
import sys
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from cbowkit.files import PathLike
from cbowkit.files.members import UnpackingError
from cbowkit.files.opened import changed
from cbowkit.files.signatures import is_binary, known_kind
from cbowkit.files.unpacking import unpacked

BLOCK = 2**22
_HEAD = 4096  # bytes that tell what a file is


def byte_blocks(source: PathLike | IO[bytes], most: int = BLOCK) -> Generator[bytes, None, None]:
    """The bytes of a path, "-" (standard input) or stream, unpacking gzip, bz2, xz and zstd.

    A zip or tar archive gives the one file in it. A block has at `most` so many bytes.
    """
    if isinstance(source, str | os.PathLike):
        if source != "-":
            with Path(source).expanduser().open("rb") as file:
                yield from _unless_rewritten(file, byte_blocks(file, most))
            return
        source = sys.stdin.buffer
    name = name_of(source)
    try:
        yield from unpacked(source, min(most, BLOCK))
    except MemoryError:
        raise
    except UnpackingError as error:
        raise ValueError(f"{name} {error}") from None
    except Exception as error:  # each decompressor has its own kinds
        raise ValueError(
            f"cannot read {name}, which may be cut or damaged: {error}; restore it from a copy"
        ) from error


def _unless_rewritten(file: "io.BufferedReader[Any]", blocks: Iterator[bytes]) -> Iterator[bytes]:
    """`blocks`, or an error if `file` is cut or overwritten meanwhile. It may grow, as logs do."""
    before = os.fstat(file.fileno())
    if not stat.S_ISREG(before.st_mode):
        yield from blocks
        return
    opening = file.peek()
    for block in itertools.chain(blocks, [b""]):
        now = os.fstat(file.fileno())
        if (now.st_size, now.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            place = file.raw.tell()
            file.raw.seek(0)
            if now.st_size <= before.st_size or file.raw.read(len(opening)) != opening:
                raise changed(file.name)
            file.raw.seek(place)
        if block:
            yield block


def decoded(blocks: Iterable[bytes], name: object, encoding: str) -> Iterator[str]:
    """`blocks` as text, with no byte-order marks, and every line end as "\\n"."""
    try:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, cp932 or utf-16") from None
    remedy = "name its encoding, as in encoding='cp932' or 'utf-16' (--encoding)"
    line, head = 1, b""
    try:
        for block in blocks:
            if not head and (kind := known_kind(head := block[:_HEAD])):
                raise ValueError(f"{name} is not text: it is {kind}")
            text = decoder.decode(block).replace("\ufeff", "")
            if "\0" in text:
                _refuse_binary(head, name)
                line += text.count("\n", 0, text.index("\0"))
                raise ValueError(f"{name}, line {line}: a NUL byte; if this is text, {remedy}")
            line += text.count("\n")
            yield text
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        _refuse_binary(head, name)
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise ValueError(f"{name}, line {line}: not {encoding} text; {remedy}") from error


def _refuse_binary(head: bytes, name: object) -> None:
    if is_binary(head):
        raise ValueError(
            f"{name} is not text: it is binary data of a kind that is not read here; "
            "export what it holds as text"
        ) from None


def text_blocks(source: PathLike | IO[bytes], encoding: str) -> Iterator[str]:
    """The text of a file in blocks that may end anywhere."""
    return decoded(byte_blocks(source), name_of(source), encoding)


def name_of(source: PathLike | IO[Any]) -> str:
    """What errors call a path or an open file."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else str(source)
    return str(getattr(source, "name", "the stream"))
