"""Unpacking gzip, bz2, xz and zstd, through every stream of a file, and zip and tar."""

import bz2
import functools
import io
import itertools
import lzma
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, Any

from cbowkit.files.members import HEAD, UnpackingError, has_members, only_member

_STARTS = {b"\x1f\x8b": "gz", b"BZh": "bz2", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zst"}
_PACKED = 2**16  # bytes given to a decompressor at a time
_NESTING = 3  # archives, one inside another


def compression_named(name: object) -> str | None:
    return next((kind for kind in _STARTS.values() if str(name).endswith(f".{kind}")), None)


def unpacked(file: IO[bytes], size: int, depth: int = 0) -> Iterator[bytes]:
    """The content of `file`, or of the one file that it is an archive of, in blocks of `size`."""
    head = b""
    while len(head) < 6 and (more := file.read(6 - len(head))):
        head += more
    found = next((kind for start, kind in _STARTS.items() if head.startswith(start)), None)
    # What gzip.open and the like return has the name of the file, and is already unpacked.
    kind = compression_named(getattr(getattr(file, "raw", None), "name", "")) or found
    stream = _decompressed(io.BufferedReader(_Joined(_after(head, file, size))), kind, size)
    first = stream.read(max(size, HEAD))
    rest = iter(functools.partial(stream.read, size), b"")
    if not has_members(first):
        yield from (first[at : at + size] for at in range(0, len(first), size))
        del first
        yield from rest
        return
    if depth == _NESTING:
        raise UnpackingError("holds archives inside archives; unpack it first")
    # The members are listed before one is read, which takes a file that can seek.
    in_place = not kind and isinstance(file, io.BufferedReader | io.BytesIO) and file.seekable()
    with nullcontext(file) if in_place else spooled(itertools.chain([first], rest)) as archive:
        archive.seek(0)
        with only_member(archive, first) as member:
            yield from unpacked(member, size, depth + 1)


@contextmanager
def spooled(blocks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """`blocks` in a temporary file."""
    with tempfile.TemporaryFile() as file:
        for block in blocks:
            try:
                file.write(block)
            except OSError as error:
                raise UnpackingError(
                    f"cannot be unpacked into {tempfile.gettempdir()}: {error.strerror}; make room "
                    "there, or set TMPDIR to a folder on a larger disk"
                ) from None
        yield file


def _decompressed(stream: IO[bytes], kind: str | None, size: int) -> IO[bytes]:
    if kind in ("xz", "bz2"):
        return io.BufferedReader(_Joined(_streams(stream, kind, size)))
    if kind:
        from xopen import xopen

        return xopen(stream, "rb", threads=0, format=kind)
    return stream


def _after(head: bytes, file: IO[bytes], size: int) -> Iterator[bytes]:
    yield head
    while block := file.read(min(size, 4 * _PACKED)):
        yield block


def _streams(file: IO[bytes], kind: str, size: int) -> Iterator[bytes]:
    """The standard library's readers stop in silence at padding, or at a damaged later stream."""
    begin: Callable[..., Any] = lzma.LZMADecompressor if kind == "xz" else bz2.BZ2Decompressor
    data = file.read(_PACKED)
    while True:
        decompressor = begin()
        yield decompressor.decompress(data, size)
        while not decompressor.eof:
            data = b""
            if decompressor.needs_input and not (data := file.read(_PACKED)):
                raise EOFError("it ends inside a compressed stream")
            yield decompressor.decompress(data, size)
        data = decompressor.unused_data or file.read(_PACKED)
        if kind == "xz":
            begin = functools.partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)
            data = _past_padding(data, file)
        if not data:
            return


def _past_padding(data: bytes, file: IO[bytes]) -> bytes:
    """Skip the zeros that xz allows after a stream, which come in fours."""
    zeros = 0
    while data and not data.lstrip(b"\0"):
        zeros, data = zeros + len(data), file.read(_PACKED)
    rest = data.lstrip(b"\0")
    if (zeros + len(data) - len(rest)) % 4:
        raise lzma.LZMAError("the padding after a stream is not a multiple of four bytes")
    return rest


class _Joined(io.RawIOBase):
    """A series of byte strings as a file."""

    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts, self._rest = filter(None, parts), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._parts, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count
