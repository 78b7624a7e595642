"""Opening a vector file of any format."""

import itertools
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import ModuleType

from cbowkit.backend import anchor_for, put_beside
from cbowkit.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive, is_archive
from cbowkit.files.reading import byte_blocks, decoded
from cbowkit.text.spelling import Spelling
from cbowkit.vectors.archived import vectors_in
from cbowkit.vectors.binary_parsing import binary_parts
from cbowkit.vectors.gathering import Gathered, Part
from cbowkit.vectors.vectors import Vectors

_BLOCK = 2**18  # bytes; parsing takes several times this on each thread
_HEADER = re.compile(rb"(\d+) (\d+) *\r?\n")
_FRACTION = re.compile(r"-?\d\.\d{4,}(e[-+]?\d+)?")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_OTHER_FILES = {
    b"\xba\x16\x4f\x2f": "a fastText model; load the .vec file made with it",
    b"\x80": "a pickle, such as a gensim model; export it with save_word2vec_format",
    b"pk\x03\x04": "a zip archive; unpack it first",
    b"<!doctype": "an HTML page, perhaps a failed download",
    b"<html": "an HTML page, perhaps a failed download",
    b"version https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
}


def load_vectors(
    path: PathLike,
    *,
    limit: int | None = None,
    encoding: str = "utf-8",
    unicode_errors: str = "strict",
    backend: str | ModuleType = "numpy",
    mmap: bool = False,
) -> Vectors:
    """Open word2vec text or binary, GloVe, fastText .vec, or a model file, compressed or not.

    The format is told from the content. `limit` reads only the first so many vectors.
    `unicode_errors="replace"` accepts binary keys that were cut inside a character.

    The vectors are read into memory. `mmap=True` maps those of a model file, so that processes
    share them; that file must not be overwritten in place while they are in use.
    """
    limit = None if limit is None else whole_number("limit", limit)
    anchor = anchor_for(backend)
    if is_archive(path):
        with Archive(path, "model") as archive:
            return vectors_in(archive, anchor, mmap, limit)
    if mmap:
        if str(path) != "-":
            Path(path).expanduser().stat()
        raise ValueError(
            f"{path} cannot be mapped into memory, as it is not a model file on a disk; "
            "leave out mmap=True"
        )
    with closing(byte_blocks(path, _BLOCK)) as blocks:
        claimed, parts = _parts(path, blocks, limit, encoding, unicode_errors)
        found = Gathered(parts)
    _check(path, found, claimed, limit)
    if repeats := found.drop_repeats():
        warnings.warn(
            f"{path} has {len(repeats)} repeated keys, such as {repeats[0]!r}; the first is kept",
            stacklevel=2,
        )
    return Vectors.adopt(found.keys, put_beside(anchor, found.matrix), Spelling(), [])


def _check(path: PathLike, found: Gathered, claimed: int | None, limit: int | None) -> None:
    count, first = len(found.matrix), list(itertools.islice(found.keys, 99))
    if claimed is not None and count != min(claimed, limit or claimed):
        raise ValueError(
            f"{path}: the header says {claimed:,} vectors, and {count:,} were found; "
            "the file may be cut, or its first line wrong"
        )
    if not count:
        raise ValueError(f"{path} holds no vectors")
    if claimed is None and 2 * sum(bool(_FRACTION.fullmatch(key)) for key in first) > len(first):
        raise ValueError(f"{path} has no keys: its rows begin with numbers, such as {first[0]}")
    if found.not_finite:
        row, key = found.not_finite
        raise ValueError(
            f"{path}: vector {row + 1} ({key!r}) holds NaN or a value too large for float32"
        )


def _parts(
    path: PathLike, blocks: Iterator[bytes], limit: int | None, encoding: str, errors: str
) -> tuple[int | None, Iterator[Part]]:
    """The count in the header, if there is one, and the file as runs of keys and rows."""
    head = next(blocks, b"")
    opening = head[:200].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for start, kind in _OTHER_FILES.items():
        if opening.startswith(start.lower()):
            raise ValueError(f"{path} holds no word vectors: it is {kind}")
    header = _HEADER.match(head)
    if header and _is_binary(head[header.end() : header.end() + 2**16]):
        rest = itertools.chain([head[header.end() :]], blocks)
        return int(header[1]), binary_parts(path, rest, int(header[2]), limit, encoding, errors)
    from cbowkit.vectors import parsing  # which imports Arrow

    return parsing.text_parts(path, decoded(itertools.chain([head], blocks), path, encoding), limit)


def _is_binary(body: bytes) -> bool:
    first = body.lstrip().split(b"\n", 1)[0]
    if _CONTROL.search(first.partition(b" ")[2]):
        return True
    # Text ends its first line with a number. Raw floats that happen to do so will not do it twice.
    lines = [line for line in body.splitlines()[:5] if line.strip()]
    ends = [re.search(rb"[ \t][-+.,\w]+\s*$", line[-200:]) for line in lines[:-1] or lines]
    return not all(ends) and (not body.isascii() or bool(_CONTROL.search(body)))
