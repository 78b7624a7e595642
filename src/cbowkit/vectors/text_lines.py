"""A text vector file as blocks of whole lines.

Unlike a corpus, it keeps U+FEFF, which may be in a key, and it may replace bytes that are not text.
"""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from cbowkit.files import PathLike
from cbowkit.vectors.formats import BY_HAND
from cbowkit.vectors.gathering import MAX_RECORD, undecodable

Lines: TypeAlias = tuple[int, str]  # the number of the first line, and the text
BLANKS = " \t\v\f"
_BYTE_ORDER_MARK = re.compile(r"^\ufeff(?! [-+.\d])")  # before a number, it is the first key
_WIDE_NUMBER = re.compile(rb"[ \t]\0+[-+.\d]\0+[\s.\d]")


def whole_lines(
    path: PathLike, blocks: Iterable[bytes], encoding: str, errors: str
) -> Iterator[Lines]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    line, rest = 1, ""
    for block in itertools.chain(blocks, [b""]):
        try:
            text = rest + decoder.decode(block, final=not block)
        except UnicodeError as error:
            raise _not_text(path, line, block, encoding, error) from None
        if "\0" in text:
            raise _not_text(path, line + text.count("\n", 0, text.index("\0")), block, encoding)
        whole, end, rest = text.rpartition("\n") if block else (text, "\n", "")
        if end:
            yield line, _BYTE_ORDER_MARK.sub("", whole) if line == 1 else whole
            line += whole.count("\n") + 1
        if len(rest) > MAX_RECORD:
            raise ValueError(f"{path}, line {line}: longer than {MAX_RECORD:,} characters")


def _not_text(
    path: PathLike, line: int, block: bytes, encoding: str, error: UnicodeError | None = None
) -> ValueError:
    if _WIDE_NUMBER.search(block) or (error and not isinstance(error, UnicodeDecodeError)):
        return ValueError(
            f"{path} is not {encoding} text; name its encoding, as in encoding='utf-16' "
            "(--encoding)"
        )
    if isinstance(error, UnicodeDecodeError):
        before, after = error.object[: error.start], error.object[error.start :]
        line += before.count(b"\n")
        if b"\0" not in block:
            key = (before.rpartition(b"\n")[2] + after).split(maxsplit=1)[0]
            return undecodable(f"{path}, line {line}", key, encoding)
    return ValueError(
        f"{path}, line {line}: binary data or a NUL byte where text should be; if the file is not "
        f"damaged, it is in an unknown format, so {BY_HAND}"
    )


def first_lines(blocks: Iterable[Lines], limit: int) -> Iterator[Lines]:
    """The blocks, up to the end of the first `limit` lines that are not blank."""
    for line, text in blocks:
        lines = text.split("\n")
        filled = [i for i, row in enumerate(lines) if row.strip(BLANKS)]
        if len(filled) >= limit:
            yield line, "\n".join(lines[: filled[limit - 1] + 1])
            return
        limit -= len(filled)
        yield line, text
