"""The vectors in a model file."""

from typing import Any

import numpy as np

from cbowkit.backend import Array, put_beside, to_numpy
from cbowkit.files.archive import Archive
from cbowkit.files.keys import PackedKeys, first_keys
from cbowkit.text.spelling import Spelling
from cbowkit.vectors.subwords import FittedSubwords
from cbowkit.vectors.vectors import Vectors

_SUBWORD_ARRAYS = ("links", "table", "mean")


def arrays_of(vectors: Vectors) -> dict[str, np.ndarray]:
    parts = _SUBWORD_ARRAYS if vectors.subwords else ()
    arrays = {f"ngram_{name}": getattr(vectors.subwords, name) for name in parts}
    return arrays | {"vectors": to_numpy(vectors.matrix)}


def has_subwords(archive: Archive) -> bool:
    return archive.has("ngram_table")


def vectors_in(
    archive: Archive, anchor: Array, mmap: bool, limit: int | None = None, keys: Any = None
) -> Vectors:
    """The first `limit` vectors, beside `anchor`. Pass their `keys` if they are already read."""
    if keys is None:
        packed = archive["keys"]
        keys = PackedKeys([packed if limit is None else first_keys(packed, limit)])
    matrix = archive.mapped("vectors")[:limit] if mmap else archive.first_rows("vectors", limit)
    spelling, subwords = Spelling(**archive.info["spelling"]), None
    if has_subwords(archive):
        read = archive.mapped if mmap else archive.__getitem__
        least, most = archive.info["settings"]["subwords"]
        subwords = FittedSubwords((least, most), *(read(f"ngram_{n}") for n in _SUBWORD_ARRAYS))
    counts = archive.first_rows("counts", limit)
    if uncounted := archive.info["report"].get("uncounted", 0):
        counts = counts.copy()
        counts[:uncounted] = 0
    return Vectors.adopt(keys, put_beside(anchor, matrix), spelling, [], counts, subwords)
