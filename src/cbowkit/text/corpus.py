"""A corpus encoded once as integers, and kept on disk."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from cbowkit.checks import thread_count, whole_number
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive, checksum, is_archive, write_archive
from cbowkit.files.keys import pack_keys
from cbowkit.files.stored import StoredArray
from cbowkit.files.writing import check_output
from cbowkit.text import tokenizers
from cbowkit.text.blocks import Block, numbering
from cbowkit.text.columns import texts_from
from cbowkit.text.reader import Reader
from cbowkit.text.sources import classify, inputs_of
from cbowkit.text.spelling import Key, Normalization, Spelling
from cbowkit.text.tables.table import Table


class Corpus:
    """Sentences read in one pass, counted, and held as integers in a file.

    `source` is anything that `train` takes: paths of files or folders ("-" for standard input),
    an open file, a column of strings, token lists, or a 1-D or 2-D integer array. `tokenizer` is
    "whitespace", "words", "char", "ja" or a function from a line to its tokens. `pad_id` marks
    padding in integer sequences; no window reaches across it.

    A table is refused, since `from_table` must be told its column. `format="lines"` reads such a
    file as plain text, and `format="rows"` takes each row as a sentence and its cells as tokens.

    `keys` lists the distinct tokens as they first appear and `counts` gives their counts. In
    `ids`, 0 ends a sentence and i + 1 stands for `keys[i]`.

    >>> corpus = Corpus([["red", "fox"], ["red", "hen"]])
    >>> corpus.keys, corpus.counts.tolist(), corpus.ids.tolist(), len(corpus)
    (['red', 'fox', 'hen'], [2, 1, 1], [1, 2, 0, 1, 3, 0], 4)
    """

    keys: list[Key]
    counts: np.ndarray
    stored: StoredArray  # the ids, as training reads them
    spelling: Spelling
    tokenizer: str | None  # None for a function
    files: list[Path]
    inputs: list[Path]  # the files and their folders, which no output may replace or lie in

    def __init__(
        self,
        source: Any,
        *,
        tokenizer: str | tokenizers.Split = "whitespace",
        encoding: str = "utf-8",
        format: Literal["lines", "rows"] | None = None,
        normalize: Normalization = "NFC",
        pad_id: int | None = None,
        workers: int | None = None,
    ) -> None:
        split, self.spelling = tokenizers.choose(tokenizer, normalize)
        self.tokenizer = tokenizer if isinstance(tokenizer, str) else None
        if pad_id is not None:
            pad_id = whole_number("pad_id", pad_id, least=-(2**63))
        reader = Reader(
            tokenizer, split, self.spelling, encoding, format, pad_id, thread_count(workers)
        )
        files, source = classify(source)
        self.files = [file.absolute() for file in files or []]
        self.inputs = inputs_of(source) if files is not None else []
        if isinstance(source, Table) and any(map(is_archive, self.files)):
            raise ValueError("an encoded corpus has no columns; read it without naming one")
        if len(self.files) == 1 and is_archive(self.files[0]):
            self._open(self.files[0])
            other_spelling = normalize not in ("NFC", self.spelling.normalize)
            if tokenizer not in ("whitespace", self.tokenizer) or other_spelling:
                raise ValueError(
                    f"{self.files[0]} was encoded with tokenizer={self.tokenizer!r} and "
                    f"{self.spelling.normalize}; encode the text again to change that"
                )
            return
        if any(map(is_archive, self.files)):
            raise ValueError("an encoded corpus must be the only source; encode the texts together")
        self._encode(reader.read(files, source))
        if pad_id is not None and self.keys and isinstance(self.keys[0], str):
            raise ValueError(
                "pad_id is for integer ids, and these tokens are text; pass an array or .npy file"
            )

    @classmethod
    def from_texts(cls, texts: Iterable[str | None], **options: Any) -> Self:
        """Read strings of raw text. `options` are those of `Corpus`.

        Each string is one document: windows cross the line breaks inside it, and stop at its end.
        Missing values are skipped.

        >>> Corpus.from_texts(["Red fox!", None, "red\\nhen"], tokenizer="words").ids.tolist()
        [1, 2, 3, 0, 1, 4, 0]
        """
        return cls(texts_from(texts), **options)

    @classmethod
    def from_table(
        cls,
        table: Any,
        column: str | None = None,
        *,
        group: str | None = None,
        order: str | None = None,
        **options: Any,
    ) -> Self:
        """Read one column of a frame, or of CSV, TSV, JSON Lines or Parquet files.

        Each row is a sentence, of text or of a list of tokens. With `group`, each row is an event
        and `column` its token: rows that agree in `group` make one sentence, sorted by `order`,
        and otherwise as they come. `options` are those of `Corpus`.

        >>> log = {"user": [7, 8, 7], "time": [2, 1, 1], "item": ["jam", "tea", "bun"]}
        >>> corpus = Corpus.from_table(log, "item", group="user", order="time")
        >>> corpus.keys, corpus.ids.tolist()
        (['bun', 'jam', 'tea'], [1, 2, 0, 3, 0])
        """
        return cls(Table(table, column, group, order), **options)

    def _encode(self, blocks: Iterable[Block]) -> None:
        numbers = numbering()
        counts = np.zeros(1, np.int64)

        def numbered() -> Iterator[np.ndarray]:
            nonlocal counts
            last = 0
            for words, parts in blocks:
                known = np.fromiter(map(numbers.__getitem__, words), np.int32, len(words))
                if len(numbers) > len(counts):
                    counts = np.pad(counts, (0, len(numbers)))
                for ids in map(known.take, filter(len, parts)):
                    np.add.at(counts, ids, 1)
                    # One end for each sentence, so that blank lines change nothing.
                    ends = np.flatnonzero(ids == 0)
                    repeats = ends[np.diff(ends, prepend=-1 if last == 0 else -2) == 1]
                    last = ids[-1]
                    yield np.delete(ids, repeats) if repeats.size else ids

        self.stored = StoredArray.temporary(numbered(), np.int32)
        self.keys, self.counts = list(numbers)[1:], counts[1 : len(numbers)]
        if len(set(map(type, self.keys))) > 1:
            examples = {type(key): key for key in self.keys}.values()
            raise TypeError(f"the tokens mix strings and integers, as in {list(examples)}")

    def __len__(self) -> int:
        """The number of tokens."""
        return int(self.counts.sum())

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} tokens, {len(self.keys):,} distinct)"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "ids"}

    @functools.cached_property
    def ids(self) -> np.ndarray:
        """The tokens as a read-only array, which is mapped from a temporary file."""
        return self.stored.mapped()

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the tokens, by which a checkpoint knows its corpus."""
        return self.stored.digest + checksum(pack_keys(self.keys))

    def save(self, path: PathLike) -> None:
        """Write a file that `Corpus.load` and `train` open without encoding again."""
        check_output(path, [file for file in self.inputs if not is_archive(file)], streams=True)
        arrays = {"ids": self.ids, "counts": self.counts, "keys": pack_keys(self.keys)}
        info = {"spelling": self.spelling._asdict(), "tokenizer": self.tokenizer}
        write_archive(path, "corpus", info, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a saved corpus. Its ids stay in the file, and it is an error if they change."""
        corpus = cls.__new__(cls)
        corpus._open(Path(path))
        corpus.files, corpus.inputs = inputs_of(path), inputs_of(path)
        return corpus

    def _open(self, path: Path) -> None:
        archive = Archive(path, "corpus")
        self.stored, self.counts = archive.stored("ids"), archive["counts"]
        self.keys = archive.keys()
        self.spelling = Spelling(**archive.info["spelling"])
        self.tokenizer = archive.info["tokenizer"]
