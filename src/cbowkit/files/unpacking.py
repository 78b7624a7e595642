"""Unpacking gzip, bz2, xz and zstd, through every stream of a file."""

import bz2
import functools
import io
import lzma
from collections.abc import Callable, Iterator
from typing import IO, Any

_STARTS = {b"\x1f\x8b": "gz", b"BZh": "bz2", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zst"}
_PACKED = 2**16  # bytes given to a decompressor at a time


def compression_named(name: object) -> str | None:
    return next((kind for kind in _STARTS.values() if str(name).endswith(f".{kind}")), None)


def unpacked(file: IO[bytes], size: int) -> Iterator[bytes]:
    """The content of `file`, whether compressed or not, in blocks of `size` bytes."""
    head = b""
    while len(head) < 6 and (more := file.read(6 - len(head))):
        head += more
    found = next((kind for start, kind in _STARTS.items() if head.startswith(start)), None)
    kind = compression_named(getattr(file, "name", "")) or found
    stream: IO[bytes] = io.BufferedReader(_Joined(_after(head, file, size)))
    if kind in ("xz", "bz2"):
        stream = io.BufferedReader(_Joined(_streams(stream, kind, size)))
    elif kind:
        from xopen import xopen

        stream = xopen(stream, "rb", threads=0, format=kind)
    return iter(functools.partial(stream.read, size), b"")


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
