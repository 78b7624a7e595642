"""Reading a fastText model.

The file holds its settings, a dictionary of words and then labels, an input matrix with a row for
each word and then for each bucket of n-grams, and an output matrix, which is only passed over. The
oldest form lacks the magic number, the version, the pruning field and the matrices' flags,
and it gives n-grams even to "</s>", the word for the end of a line.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbowkit.files import PathLike
from cbowkit.files.opened import OpenFile
from cbowkit.vectors.gathering import MAX_RECORD, Contents, undecodable
from cbowkit.vectors.hashed import DeferredMatrix, HashedSubwords
from cbowkit.vectors.joined_keys import JoinedKeys, first_rows

_MAGIC = struct.pack("<i", 793712314)
_HEADER = struct.Struct("<i20x5i12x3i8x")
_SUPERVISED = 3
_ENTRY_END = re.compile(rb"\0.{9}", re.DOTALL)  # after the word come its count and its type
_BLOCK = 2**18  # bytes


class _Header(NamedTuple):
    dim: int
    loss: int
    model: int
    buckets: int
    minn: int
    maxn: int
    entries: int
    words: int
    labels: int

    def is_sound(self) -> bool:
        return (
            min(self) >= 0
            and 0 < 4 * self.dim < MAX_RECORD
            and 1 <= self.loss <= 4
            and 1 <= self.model <= _SUPERVISED
            and self.entries == self.words + self.labels
        )


def is_fasttext(head: bytes) -> bool:
    return head.startswith(_MAGIC) or (
        len(head) >= _HEADER.size and _Header(*_HEADER.unpack_from(head)).is_sound()
    )


def read_fasttext(
    path: PathLike, blocks: Iterable[bytes] | None, limit: int | None, encoding: str, errors: str
) -> Contents:
    """The model in `blocks`. With none, the file is mapped, and its matrix is deferred."""
    reader = _Reader(path, blocks)
    header, is_newer = _read_header(reader)
    count = min(header.words, limit or header.words)
    spellings, ends, counts = _read_dictionary(reader, header, count)
    try:
        keys = JoinedKeys(spellings.decode(encoding, errors))
    except UnicodeDecodeError as error:
        row = spellings.count(0, 0, error.start)
        key = spellings.split(b"\0", row + 1)[row]
        raise undecodable(f"{path}, word {row + 1:,}", key, encoding) from None
    kept, repeats = np.arange(count), list[str]()
    # fastText repeats no word, so the quick way need only look where decoding may merge some.
    if not reader.is_mapped or errors != "strict":
        keys, kept, repeats = _without_repeats(keys)

    if is_newer and reader.unpack("<?") == (True,):
        raise _quantised(path)
    if (shape := reader.unpack("<2q")) != (header.words + header.buckets, header.dim):
        raise reader.damaged(f"the shape of its input matrix, {shape}, does not fit its header")
    lengths = max(header.minn, 1), header.maxn
    has_ngrams = header.buckets > 0 and lengths[0] <= lengths[1]
    own = reader.rows(count, header.words, header.dim)
    table = reader.rows(header.buckets * has_ngrams, header.buckets, header.dim)
    height, width = reader.unpack("<x2q" if is_newer else "<2q")
    if not 0 <= height <= header.entries or width != header.dim:
        raise reader.damaged("its output matrix does not follow its input matrix")
    reader.rows(0, height, width)
    reader.finish()

    bare = b"</s>" if is_newer else None
    subwords = HashedSubwords(lengths if has_ngrams else (1, 0), table, encoding, bare, str(path))
    deferred = DeferredMatrix(subwords, own, spellings, ends, kept)
    matrix = deferred if reader.is_mapped else deferred.computed_in_place()
    return Contents(keys, matrix, repeats, counts[kept], subwords if has_ngrams else None)


class _Reader:
    """A place in a file that comes in blocks or is mapped. Only bytes that arrive take memory."""

    def __init__(self, path: PathLike, blocks: Iterable[bytes] | None) -> None:
        self.path, self.is_mapped = path, blocks is None
        self._blocks, self._block, self._at = iter(blocks or ()), memoryview(b""), 0
        if self.is_mapped:
            file = OpenFile(Path(path).expanduser().open("rb", buffering=0), path)
            self._block = file.mapped(0, file.status().st_size).data

    def some(self, most: int) -> memoryview:
        """At least one byte."""
        if self._at == len(self._block):
            self._block, self._at = memoryview(next(self._blocks, b"")), 0
        if not (part := self._block[self._at : self._at + most]):
            raise self.damaged("it ends too soon")
        self._at += len(part)
        return part

    def put_back(self, count: int) -> None:
        """Undo the last `count` bytes of the latest `some`."""
        self._at -= count

    def _parts(self, size: int) -> Iterator[memoryview]:
        while size:
            yield (part := self.some(size))
            size -= len(part)

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, b"".join(self._parts(struct.calcsize(layout))))

    def rows(self, wanted: int, count: int, width: int) -> np.ndarray:
        """The first `wanted` of the next `count` rows. Unless mapped, they are checked."""
        parts = self._parts(4 * wanted * width)
        if self.is_mapped:
            (whole,) = list(parts) or [memoryview(b"")]
            rows = np.frombuffer(whole, "<f4")
        else:
            grown = bytearray()  # in place, where joining would take twice the memory
            for part in parts:
                grown += part
            rows = np.frombuffer(grown, "<f4")
            if not np.isfinite([rows.min(initial=0), rows.max(initial=0)]).all():
                raise self.damaged("its input matrix holds NaN or infinity")
        for _ in self._parts(4 * (count - wanted) * width):
            pass
        return rows.reshape(wanted, width)

    def finish(self) -> None:
        """Read to the end, where a compressed file has its checksum."""
        for _ in self._blocks:
            pass

    def damaged(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.path} is a cut or damaged fastText model: {cause}; fetch or train it again"
        )


def _read_header(reader: _Reader) -> tuple[_Header, bool]:
    """The header, and whether the file is of the newer form."""
    (opening,), version = reader.unpack("4s"), 0
    if is_newer := opening == _MAGIC:
        version, opening = reader.unpack("<i4s")
        if version not in (11, 12):
            raise ValueError(
                f"{reader.path} is a fastText model of version {version}, or a damaged one; "
                "versions 11 and 12 can be read, so load the .vec file made with it"
            )
    header = _Header(*_HEADER.unpack(opening + reader.unpack(f"{_HEADER.size - 4}s")[0]))
    if not header.is_sound() or not header.words:
        raise reader.damaged("the sizes and settings in its header cannot be right")
    if is_newer and reader.unpack("<q")[0] >= 0:  # only quantising prunes the buckets
        raise _quantised(reader.path)
    if version == 11 and header.model == _SUPERVISED:  # which used no n-grams, whatever it says
        header = header._replace(maxn=0)
    return header, is_newer


def _read_dictionary(
    reader: _Reader, header: _Header, wanted: int
) -> tuple[bytes, np.ndarray, np.ndarray]:
    """The first `wanted` words, each followed by a NUL; where those NULs are; and the counts."""
    spellings, counts, done, rest = [], [], 0, b""
    while done < header.entries:
        data = rest + reader.some(_BLOCK)
        *words, rest = _ENTRY_END.split(data, header.entries - done)
        if len(rest) > MAX_RECORD:
            raise reader.damaged(f"entry {done + 1:,} of its dictionary has no end")
        if not words:
            continue
        joined = b"\0".join([*words, b""])
        after = _nuls(joined) + 1 + 9 * np.arange(len(words))
        found: np.ndarray = np.ndarray(len(data) - 7, "<i8", data, strides=(1,))[after]
        is_label = np.arange(done, done + len(words)) >= header.words
        bad = (np.frombuffer(data, np.uint8)[after + 8] != is_label) | (found < 0)
        if bad.any():
            raise reader.damaged(f"entry {done + bad.argmax() + 1:,} of its dictionary is unsound")
        if done < wanted:
            spellings.append(joined)
            counts.append(found)
        done += len(words)
    reader.put_back(len(rest))
    ends = _nuls(joined := b"".join(spellings))[:wanted]
    return joined[: ends[-1] + 1], ends, np.concatenate(counts)[:wanted]


def _nuls(data: bytes) -> np.ndarray:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == 0)


def _without_repeats(keys: JoinedKeys) -> tuple[JoinedKeys, np.ndarray, list[str]]:
    """The distinct keys, their first rows, and the keys of the other rows."""
    names = list(keys)
    if len(set(names)) == len(names):
        return keys, np.arange(len(names)), []
    first = first_rows(names)
    repeats = [name for row, name in enumerate(names) if first[name] != row]
    return JoinedKeys("\0".join([*dict.fromkeys(names), ""])), np.sort([*first.values()]), repeats


def _quantised(path: PathLike) -> ValueError:
    return ValueError(
        f"{path} is a quantised fastText model (.ftz), which cannot be read; load the .bin or .vec "
        "file that it was made from, or the output of `fasttext print-word-vectors`"
    )
