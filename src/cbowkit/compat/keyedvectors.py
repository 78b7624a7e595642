"""`KeyedVectors`, with its evaluations and its files."""

import json
from typing import Any, Self

import numpy as np

from cbowkit.compat import evaluation
from cbowkit.compat.persistence import Packed, Saved, plain_number
from cbowkit.compat.queries import Queries
from cbowkit.compat.refusals import refuse
from cbowkit.compat.table import KEY_TYPES
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive
from cbowkit.files.keys import unpack_keys
from cbowkit.files.reading import byte_blocks
from cbowkit.files.writing import compressing
from cbowkit.text.spelling import Spelling
from cbowkit.vectors.hashed import HashedSubwords
from cbowkit.vectors.loading import load_vectors
from cbowkit.vectors.question_files import QuestionFile
from cbowkit.vectors.subwords import FittedSubwords, Subwords
from cbowkit.vectors.vectors import Vectors

REAL = np.float32


class KeyedVectors(Queries, Saved):
    """gensim's `KeyedVectors`. `from_native` and `to_native` convert from and to `Vectors`.

    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["east", "north", "northeast"], [[1, 0], [0, 1], [3, 4]])
    >>> [(key, round(cosine, 2)) for key, cosine in wv.most_similar("north")]
    [('northeast', 0.8), ('east', 0.0)]
    """

    _FAMILY = "KeyedVectors"

    def _examined(self) -> Vectors:
        """Without subwords, since gensim skips a question that has an unseen word."""
        return Vectors.adopt(self.index_to_key, self._searched()[0], self._spelling, [])

    def evaluate_word_analogies(
        self,
        analogies: PathLike,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """The accuracy, and the correct and incorrect questions of each section and then of all.

        As in gensim, the answers are by 3CosAdd whatever the `similarity_function`.

        Raises:
            ValueError: If a line is malformed. gensim skips such a line.
        """
        options = restrict_vocab or len(self), case_insensitive, dummy4unknown
        return evaluation.analogies(self._examined(), analogies, *options)

    def evaluate_word_pairs(
        self,
        pairs: PathLike,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Pearson's and Spearman's results, and the percentage of pairs with an unknown word.

        Args:
            delimiter: Not used, since the file's content tells its delimiter.

        Raises:
            ValueError: If a line is malformed, or fewer than two pairs can be scored.
        """
        options = restrict_vocab or len(self), case_insensitive, dummy4unknown
        return evaluation.word_pairs(self._examined(), QuestionFile(pairs, encoding), *options)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: PathLike,
        fvocab: PathLike | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: Any = np.float32,
        no_header: bool = False,
    ) -> Self:
        """Open a word2vec file. Without `fvocab`, the counts only tell the order of the keys.

        Raises:
            ValueError: If a file is malformed or cut short.
            NotImplementedError: For a binary file with no header, or text read as float64.
        """
        if binary and no_header:
            refuse("binary=True with no_header=True", "a binary file needs its header")
        if np.dtype(datatype).itemsize > 4 and not binary:
            refuse(f"datatype={np.dtype(datatype)} for text", "files are read as float32")
        format = "binary" if binary else "glove" if no_header else None
        decoding: dict[str, Any] = {"encoding": encoding, "unicode_errors": unicode_errors}
        self = cls.from_native(load_vectors(fname, format=format, limit=limit or None, **decoding))
        self.vectors = self._matrix.astype(datatype, copy=False)
        self.expandos.setdefault("count", np.arange(len(self), 0, -1))
        if fvocab is not None:
            counts = _counts_in(fvocab, encoding, unicode_errors)
            self.expandos["count"] = np.array([counts.get(key, 0) for key in self.index_to_key])
        return self

    def intersect_word2vec_format(
        self,
        fname: PathLike,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take the file's vectors for the keys that are here. `lockf=0` freezes them."""
        other = self.load_word2vec_format(fname, None, binary, encoding, unicode_errors)
        shared = [key for key in other.index_to_key if key in self.key_to_index]
        if other.vector_size != self.vector_size:
            raise ValueError(f"{fname} has {other.vector_size} dimensions, not {self.vector_size}")
        self[shared] = other[shared]
        self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[list(map(self.get_index, shared))] = lockf

    def save_word2vec_format(
        self,
        fname: PathLike,
        fvocab: PathLike | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write a word2vec file, in falling order of `sort_attr`, which `fvocab` lists.

        Raises:
            ValueError: If a key holds whitespace, which the format could not give back.
            NotImplementedError: For `append`, a `total_vec` other than the number of keys, or a
                binary file with no header.
        """
        if append or total_vec not in (None, len(self)):
            refuse("append or total_vec", "join the vectors with add_vectors, and save them once")
        if binary and not write_header:
            refuse("binary=True with write_header=False", "a binary file needs its header")
        is_sorted = sort_attr in self.expandos
        if fvocab is not None and not is_sorted:
            raise ValueError(f"fvocab cannot be written, as the keys have no {sort_attr!r}")
        values = self._attribute(sort_attr) if is_sorted else np.zeros(len(self))
        order = np.argsort(-values, kind="stable")
        keys = [f"{prefix}{self.index_to_key[row]}" for row in order.tolist()]
        format = "binary" if binary else "text" if write_header else "glove"
        Vectors(keys, self._matrix[order]).save(fname, format=format)
        if fvocab is not None:
            with compressing(fvocab) as file:
                lines = zip(keys, values[order].tolist(), strict=True)
                file.writelines(f"{key} {value}\n".encode() for key, value in lines)

    def _packed(self) -> Packed:
        if odd := [k for k in self.index_to_key if k is not None and not isinstance(k, KEY_TYPES)]:
            raise TypeError(f"the key {odd[0]!r} is no string or integer; use pickle to save it")
        info, arrays = _packed_subwords(self.subwords)
        info |= {
            "dtype": self._matrix.dtype.str,
            "attributes": {name: values.dtype.str for name, values in self.expandos.items()},
            "spelling": self._spelling._asdict(),
            "next_index": self.next_index,
        }
        lists = {f"attribute {name}": self._attribute(name).tolist() for name in self.expandos}
        for name, values in (lists | {"keys": self.index_to_key}).items():
            arrays[name] = np.frombuffer(json.dumps(values, default=plain_number).encode(), "u1")
        arrays["vectors"] = np.ascontiguousarray(self._matrix).view(np.uint8)
        return info, arrays | {"locks": np.asarray(self.vectors_lockf, np.float32)}

    @classmethod
    def _unpacked(cls, archive: Archive, mmap: bool) -> Self:
        info, read = archive.info, archive.mapped if mmap else archive.__getitem__
        matrix = read("vectors").view(info["dtype"])
        self = cls(matrix.shape[1])
        self._hold(archive.keys(), matrix)
        for name, dtype in info["attributes"].items():
            self.expandos[name] = np.fromiter(unpack_keys(archive[f"attribute {name}"]), dtype)
        self.vectors_lockf, self.next_index = archive["locks"].copy(), info["next_index"]
        self._spelling, self._is_mapped = Spelling(**info["spelling"]), mmap
        self.subwords = _unpacked_subwords(info, read)
        return self

    @classmethod
    def _from_native_file(cls, path: PathLike, mmap: bool) -> Self:
        self = cls.from_native(load_vectors(path, mmap=mmap))
        self._is_mapped = mmap
        return self


Word2VecKeyedVectors = KeyedVectors


def _counts_in(fvocab: PathLike, encoding: str, unicode_errors: str) -> dict[str, int]:
    text = b"".join(byte_blocks(fvocab)).decode(encoding, unicode_errors)
    lines = (line.rsplit(None, 1) for line in text.split("\n") if line.strip())
    try:
        return {word: int(count) for word, count in lines}
    except ValueError:
        raise ValueError(f"each line of {fvocab} must hold a word and its count") from None


def _packed_subwords(subwords: Subwords | None) -> Packed:
    if isinstance(subwords, FittedSubwords):
        arrays = {"links": subwords.links, "table": subwords.table, "mean": subwords.mean}
        return {"fitted": subwords.lengths}, arrays
    if isinstance(subwords, HashedSubwords):
        bare = subwords.bare and subwords.bare.decode()
        facts = subwords.lengths, subwords.encoding, bare, subwords.source
        return {"hashed": facts}, {"table": subwords.table}
    return {}, {}


def _unpacked_subwords(info: dict[str, Any], read: Any) -> Subwords | None:
    if "fitted" in info:
        return FittedSubwords(tuple(info["fitted"]), *map(read, ("links", "table", "mean")))
    if "hashed" in info:
        lengths, encoding, bare, source = info["hashed"]
        return HashedSubwords(
            tuple(lengths), read("table"), encoding, bare and bare.encode(), source
        )
    return None
