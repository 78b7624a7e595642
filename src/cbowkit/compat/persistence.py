"""`save` and `load`: one checksummed archive for each object, with no pickle in it."""

import json
import os
import tempfile
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import IO, Any, ClassVar, Self, TypeAlias

import numpy as np

from cbowkit.files import PathLike
from cbowkit.files.archive import Archive, is_archive, write_archive
from cbowkit.files.reading import byte_blocks

Packed: TypeAlias = tuple[dict[str, Any], dict[str, np.ndarray]]  # an archive's info and arrays


class Saved(ABC):
    """An object with a file of its own. It also opens the matching file of the native classes."""

    _FAMILY: ClassVar[str]  # the class whose `load` opens the file

    @abstractmethod
    def _packed(self) -> Packed: ...

    @classmethod
    @abstractmethod
    def _unpacked(cls, archive: Archive, mmap: bool) -> Self: ...

    @classmethod
    @abstractmethod
    def _from_native_file(cls, path: PathLike, mmap: bool) -> Self: ...

    def save(
        self,
        fname_or_handle: PathLike | IO[bytes],
        separately: Any = None,
        sep_limit: Any = None,
        ignore: Any = None,
        pickle_protocol: Any = None,
    ) -> None:
        """Write one file, which `load` opens and gensim cannot.

        Args:
            fname_or_handle: A path, or a file that is open for writing bytes.
            separately, sep_limit, ignore, pickle_protocol: Accepted and not used.

        Raises:
            TypeError: If a key or attribute is not text or a number. `pickle` can save those.
        """
        if not isinstance(fname_or_handle, str | os.PathLike):
            fname_or_handle.write(saved_bytes(self))
            return
        info, arrays = self._packed()
        info = json.loads(json.dumps(info | {"family": self._FAMILY}, default=plain_number))
        write_archive(fname_or_handle, "compat", info, arrays)

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None) -> Self:
        """Open what `save` wrote. `Word2Vec` and `KeyedVectors` also open a native model file.

        Args:
            fname: The file's path.
            mmap: "r" maps the vectors into memory, and makes them read-only.

        Raises:
            ValueError: If the file is one of gensim's pickles, is damaged, or holds another class.
        """
        if mmap not in (None, "r"):
            raise ValueError(f"mmap must be None or 'r', got {mmap!r}")
        if not is_archive(fname):
            raise _not_ours(fname)
        with Archive(fname) as archive:
            if archive.kind != "compat":
                return cls._from_native_file(fname, bool(mmap))
            if (family := archive.info["family"]) != cls._FAMILY:
                raise ValueError(f"{fname} holds {family}, not {cls._FAMILY}; use {family}.load")
            return cls._unpacked(archive, bool(mmap))


def saved_bytes(item: Any) -> bytes:
    """What `item.save(path)` writes."""
    with tempfile.TemporaryDirectory() as folder:
        item.save(path := Path(folder, "saved"))
        return path.read_bytes()


def plain_number(value: object) -> Any:
    """A NumPy scalar as Python's, for JSON."""
    if not isinstance(value, np.generic):
        raise TypeError(f"{value!r:.60} cannot be saved: only text and numbers can; use pickle")
    return value.item()


def _not_ours(path: PathLike) -> ValueError:
    with closing(byte_blocks(path, 64)) as blocks:
        is_pickle = next(blocks, b"").startswith((b"\x80", b"ccopy_reg"))
    if is_pickle:
        return ValueError(
            f"{path} is a pickle, as gensim's save writes, and cbowkit does not open those. Load "
            "it with gensim and call wv.save_word2vec_format; phrases must be found again"
        )
    return ValueError(
        f"{path} was not written by save; for a file of vectors, use "
        "KeyedVectors.load_word2vec_format or load_facebook_vectors"
    )
