"""Parsing the records of word2vec's binary format, a block at a time.

A record is a key, a space, raw floats, and in some files a line end. Nothing else marks where one
stops, so a key that holds a space, or a lost byte, makes the floats slip and spill into the next
key. Each record is therefore checked against the key that follows it.
"""

import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from cbowkit.files import PathLike
from cbowkit.vectors.formats import BINARY_HEADER
from cbowkit.vectors.gathering import MAX_RECORD, Part, undecodable

_AHEAD = 2**9  # bytes after a record that are read before it is judged
_JUDGED = 16  # values of a record, which are enough to show a slip
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f]")
_TEXT = re.compile(rb"[^\x00-\x1f]* ")


def binary_parts(
    path: PathLike, blocks: Iterator[bytes], limit: int | None, encoding: str, errors: str
) -> tuple[int, Iterator[Part]]:
    """The count in the header, and the records."""
    head = next(blocks)
    if not (header := BINARY_HEADER.match(head)):
        raise ValueError(
            f"{path} is not in word2vec's binary format, which begins with a count and a size, "
            f"but with {head[:20]!r}; leave out format='binary'"
        )
    size = int(header[2])
    if not 0 < 4 * size < MAX_RECORD:
        raise ValueError(f"{path}: the header gives {size:,} dimensions, which cannot be right")
    body = filter(None, itertools.chain([head[header.end() :]], blocks))
    return int(header[1]), _Records(path, size, encoding, errors).parts(body, limit)


class _Records:
    def __init__(self, path: PathLike, size: int, encoding: str, errors: str) -> None:
        self._path, self._size, self._encoding, self._errors = path, size, encoding, errors
        self._done, self._has_line_ends = 0, False

    def parts(self, blocks: Iterable[bytes], limit: int | None) -> Iterator[Part]:
        data, width = b"", 4 * self._size
        for block in itertools.chain(blocks, [b""]):
            data += block
            keys, rows, at, end = [], [], 0, len(data) - width - (_AHEAD if block else 0)
            for _ in range(len(data) if limit is None else limit - self._done):
                if not 0 <= (space := data.find(b" ", at)) < end:
                    break
                keys.append(data[at:space])
                at = space + 1 + width
                rows.append(data[space + 1 : at])
            data = data[at:]
            if keys:
                yield self._checked(keys, rows, data[:_AHEAD])
                self._done += len(keys)
            if self._done == limit:
                return
            if len(data) > 2 * MAX_RECORD:
                break
        if data.strip():
            raise ValueError(
                f"{self._path} is cut or damaged: record {self._done + 1:,} is not whole; if it "
                "is text and not binary, pass format='text' (--input-format)"
            )

    def _checked(self, keys: list[bytes], rows: list[bytes], ahead: bytes) -> Part:
        values = np.frombuffer(b"".join(rows), "<f4")
        following = keys[1:] + ([ahead.partition(b" ")[0]] if ahead.strip() else [])
        if not self._done:
            self._has_line_ends = (following or [ahead])[0].startswith(b"\n")
        suspects = set()
        if not self._has_line_ends:
            wild = _are_wild(values.reshape(len(keys), -1)[:, :_JUDGED])
            suspects.update((np.flatnonzero(wild) // wild.shape[1]).tolist())
        if not self._are_plain(following):
            suspects.update(i for i, key in enumerate(following) if not self._are_plain([key]))
        for i in sorted(suspects):
            after = b"%b %b" % (keys[i + 1], rows[i + 1]) if i + 1 < len(keys) else ahead
            self._judge(i, keys[i], rows[i], after)
        try:
            text = b" ".join([b"", *keys]).decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            i = error.object.count(b" ", 0, error.start) - 1
            raise undecodable(self._place(i), keys[i].lstrip(b"\n"), self._encoding) from None
        return re.split(" \n*", text)[1:], values

    def _are_plain(self, keys: list[bytes]) -> bool:
        """Whether keys that follow a record are text, after the line end that the file uses."""
        opening = b" \n" if self._has_line_ends else b" "
        text = b" ".join([b"", *keys])
        return text.count(opening) == len(keys) and self._is_text(text.replace(opening, b" "))

    def _is_text(self, data: bytes) -> bool:
        return not _CONTROL.search(data) and self._decodes(data)

    def _decodes(self, data: bytes) -> bool:
        try:
            data.decode(self._encoding)
        except UnicodeDecodeError:
            return False
        return True

    def _judge(self, i: int, key: bytes, row: bytes, after: bytes) -> None:
        """Raise if a record has slipped, and return if it is only unusual."""
        onwards, following = row + after, after.partition(b" ")[0]
        words = _TEXT.match(onwards, 0, _AHEAD)
        count = min(self._size, _JUDGED)
        # If the values begin with text, and look sound after one of its spaces, that is the key.
        for space in reversed(list(re.finditer(b" ", words[0] if words else b""))):
            whole = key.lstrip(b"\n") + b" " + onwards[: space.start()]
            if (
                len(onwards) >= space.end() + 4 * count
                and self._is_text(whole)
                and not _are_wild(np.frombuffer(onwards, "<f4", count, space.end())).any()
            ):
                raise ValueError(
                    f"{self._place(i)}: the key {whole.decode(self._encoding)!r} holds a space, "
                    "which ends a key in the binary format; save the vectors again as text, or "
                    "with _ for each space"
                )
        name = following.lstrip(b"\n")
        if name.strip() and (
            (name != following) != self._has_line_ends
            or b"\n" in name
            or (_CONTROL.search(name) and not self._decodes(name))
        ):
            raise ValueError(
                f"{self._place(i)}: its {self._size:,} values are followed by {following[:20]!r}, "
                "which is not the start of a record; a key holds a space or a line end, the "
                "header's size is wrong, or the file is damaged, so save the vectors again as text"
            )

    def _place(self, i: int) -> str:
        return f"{self._path}, record {self._done + i + 1:,}"


def _are_wild(values: np.ndarray) -> np.ndarray:
    """Whether each value is far from any that training gives, as most runs of four bytes are."""
    sizes = np.abs(values)
    return np.asarray(~(sizes < 1e6) | ((sizes < 1e-9) & (sizes > 0)))
