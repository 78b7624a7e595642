"""Opening a vector file of any format."""

import codecs
import itertools
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import ModuleType

from cbowkit.backend import anchor_for, backend_of, put_beside
from cbowkit.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive, is_archive
from cbowkit.files.keys import unpack_keys
from cbowkit.files.reading import byte_blocks
from cbowkit.text.spelling import Spelling
from cbowkit.vectors.archived import vectors_in
from cbowkit.vectors.binary_parsing import binary_parts
from cbowkit.vectors.fasttext import is_fasttext, read_fasttext
from cbowkit.vectors.formats import FORMATS, format_of
from cbowkit.vectors.gathering import Contents, Gathered, Part
from cbowkit.vectors.vectors import Vectors

_BLOCK = 2**18  # bytes; parsing takes several times this on each thread


def load_vectors(
    path: PathLike,
    *,
    format: str | None = None,
    limit: int | None = None,
    encoding: str = "utf-8",
    unicode_errors: str = "strict",
    backend: str | ModuleType = "numpy",
    mmap: bool = False,
) -> Vectors:
    """Open word2vec text or binary, GloVe, fastText .vec or .bin, or a model file.

    Args:
        path: The file, which may be compressed, or "-" for standard input.
        format: Needed only where the content leaves a doubt: "text" or "binary" for word2vec's
            formats, "glove" for text with no header, or "fasttext" for a fastText model.
        limit: Read only this many vectors from the start of the file.
        encoding: The encoding of the keys.
        unicode_errors: "replace" accepts keys that were cut in the middle of a character.
        backend: Where to put the matrix: "numpy", "cupy", "jax", "torch", "auto" or a module.
        mmap: Map a model file or a fastText model and do not read it, so that processes share it.
            The file must then not be overwritten in place while it is in use.

    Returns:
        The `Vectors`. If a key is repeated, its first vector is kept, with a warning.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: The file is damaged, is in another format, or cannot be mapped.
        BackendError: The backend cannot be used on this machine.
    """
    limit = None if limit is None else whole_number("limit", limit)
    _check_options(format, encoding, unicode_errors)
    anchor = anchor_for(backend)
    if is_archive(path):
        with Archive(path, "model") as archive:
            return vectors_in(archive, anchor, mmap, limit)
    if not mmap:
        found = _read(path, format, limit, encoding, unicode_errors)
    elif can_map(path) and format in (None, "fasttext"):
        found = read_fasttext(path, None, limit, encoding, unicode_errors)
    else:
        if str(path) != "-":
            Path(path).expanduser().stat()
        raise ValueError(
            f"{path} cannot be mapped into memory, as it is not an uncompressed model file or "
            "fastText model on a disk; leave out mmap=True"
        )
    if repeats := found.repeats:
        warnings.warn(
            f"{path} has {len(repeats)} repeated keys, such as {repeats[0]!r}; the first is kept",
            stacklevel=2,
        )
    stays = backend_of(anchor) is backend_of(found.matrix)  # and so may stay deferred
    matrix = found.matrix if stays else put_beside(anchor, found.matrix)
    return Vectors.adopt(found.keys, matrix, Spelling(), [], found.counts, found.subwords)


def can_map(path: PathLike) -> bool:
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return is_fasttext(stream.read(2**8)) or is_archive(path)


def _check_options(format: str | None, encoding: str, errors: str) -> None:
    if format is not None and format not in FORMATS:
        raise ValueError(f"the input's format must be one of {', '.join(FORMATS)}; got {format!r}")
    try:
        codecs.lookup(encoding)
        codecs.lookup_error(errors)
    except LookupError as error:
        raise ValueError(
            f"{error}; try encoding='utf-8', 'cp932' or 'utf-16', and unicode_errors='strict' or "
            "'replace'"
        ) from None


def _read(
    path: PathLike, format: str | None, limit: int | None, encoding: str, errors: str
) -> Contents:
    with closing(byte_blocks(path, _BLOCK)) as rest:
        head = next(rest, b"")
        format, blocks = format_of(path, head, format), itertools.chain([head], rest)
        if format == "fasttext":
            return read_fasttext(path, blocks, limit, encoding, errors)
        if format == "binary":
            return _gather(path, *binary_parts(path, blocks, limit, encoding, errors), limit)
        from cbowkit.vectors.parsing import text_parts  # which imports Arrow

        return _gather(path, *text_parts(path, blocks, format, limit, encoding, errors), limit)


def _gather(
    path: PathLike, claimed: int | None, parts: Iterator[Part], limit: int | None
) -> Contents:
    """The `parts` of a file whose header, if it has one, `claimed` so many vectors."""
    found = Gathered(parts)
    count = len(found.matrix)
    # GloVe adds a last vector for unknown words, which its header does not count.
    if count - 1 == claimed and unpack_keys(found.keys.runs[-1])[-1] == "<unk>":
        claimed = count
    if claimed is not None and count != min(claimed, limit or claimed):
        raise ValueError(
            f"{path}: the header says {claimed:,} vectors, and {count:,} were found; "
            "the file may be cut, or its first line wrong"
        )
    if not count:
        raise ValueError(f"{path} holds no vectors")
    if found.not_finite:
        row, key = found.not_finite
        raise ValueError(
            f"{path}: vector {row + 1} ({key!r}) holds NaN or a value too large for float32"
        )
    repeats = found.drop_repeats()
    return Contents(found.keys, found.matrix, repeats)
