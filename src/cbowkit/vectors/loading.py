"""Opening a vector file of any format."""

import itertools
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from types import ModuleType
from typing import Any

import numpy as np

from cbowkit.backend.arrays import place_beside
from cbowkit.backend.checks import whole_number
from cbowkit.backend.choice import anchor_for
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive, is_archive
from cbowkit.files.reading import byte_blocks, decoded
from cbowkit.text.spelling import Spelling
from cbowkit.vectors.vectors import Vectors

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
) -> Vectors:
    """Open word2vec text or binary, GloVe, fastText .vec, or a model file, compressed or not.

    The format is told from the content. `limit` reads only the first so many vectors.
    `unicode_errors="replace"` accepts binary keys that were cut inside a character. A model
    file's vectors are memory-mapped.
    """
    limit = None if limit is None else whole_number("limit", limit)
    anchor = anchor_for(backend)
    if is_archive(path):
        archive = Archive(path, "model")
        matrix, spelling = archive["vectors"][:limit], Spelling(**archive.info["spelling"])
        return Vectors.adopt(archive.keys()[:limit], place_beside(anchor, matrix), spelling, [])
    with closing(byte_blocks(path)) as blocks:
        claimed, parts = _parts(path, blocks, limit, encoding, unicode_errors)
        keys, matrix = _gather(parts)
    if claimed is not None and len(keys) != min(claimed, limit or claimed):
        raise ValueError(
            f"{path}: the header says {claimed:,} vectors, and {len(keys):,} were found; "
            "the file may be cut, or its first line wrong"
        )
    if not keys:
        raise ValueError(f"{path} holds no vectors")
    if claimed is None and 2 * sum(bool(_FRACTION.fullmatch(key)) for key in keys[:99]) > min(
        len(keys), 99
    ):
        raise ValueError(f"{path} has no keys: its rows begin with numbers, such as {keys[0]}")
    finite = np.isfinite(matrix).all(axis=1)
    if not finite.all():
        row = int(finite.argmin())
        raise ValueError(
            f"{path}: vector {row + 1} ({keys[row]!r}) holds NaN or a value too large for float32"
        )
    keys, matrix = _first_of_each(path, keys, matrix)
    return Vectors.adopt(keys, place_beside(anchor, matrix), Spelling(), [])


def _parts(
    path: PathLike, blocks: Iterator[bytes], limit: int | None, encoding: str, errors: str
) -> tuple[int | None, Iterator[tuple[list[str], np.ndarray]]]:
    """The count in the header, if there is one, and the file as runs of keys and rows."""
    from cbowkit.vectors import parsing

    head = next(blocks, b"")
    opening = head[:200].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for start, kind in _OTHER_FILES.items():
        if opening.startswith(start.lower()):
            raise ValueError(f"{path} holds no word vectors: it is {kind}")
    header = _HEADER.match(head)
    if header and _is_binary(head[header.end() : header.end() + 2**16]):
        rest = itertools.chain([head[header.end() :]], blocks)
        return int(header[1]), parsing.binary_parts(
            path, rest, int(header[2]), limit, encoding, errors
        )
    return parsing.text_parts(path, decoded(itertools.chain([head], blocks), path, encoding), limit)


def _is_binary(body: bytes) -> bool:
    first = body.lstrip().split(b"\n", 1)[0]
    if _CONTROL.search(first.partition(b" ")[2]):
        return True
    # Text ends its first line with a number. Raw floats that happen to do so will not do it twice.
    lines = [line for line in body.splitlines()[:5] if line.strip()]
    ends = [re.search(rb"[ \t][-+.,\w]+\s*$", line[-200:]) for line in lines[:-1] or lines]
    return not all(ends) and (not body.isascii() or bool(_CONTROL.search(body)))


def _gather(parts: Iterable[tuple[list[str], np.ndarray]]) -> tuple[list[Any], np.ndarray]:
    keys: list[Any] = []
    values = bytearray()  # grows in place, where joining at the end would take twice the memory
    for names, rows in parts:
        keys += names
        values += rows.data
    return keys, np.frombuffer(values, np.float32).reshape(len(keys), -1 if keys else 0)


def _first_of_each(
    path: PathLike, keys: list[Any], matrix: np.ndarray
) -> tuple[list[Any], np.ndarray]:
    if len(set(keys)) == len(keys):
        return keys, matrix
    first: dict[Any, int] = {}
    repeats = [key for row, key in enumerate(keys) if first.setdefault(key, row) != row]
    warnings.warn(
        f"{path} has {len(repeats)} repeated keys, such as {repeats[0]!r}; the first is kept",
        stacklevel=3,
    )
    return list(first), matrix[list(first.values())]
