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

    `train` and `batches` make one for you. Make it yourself to use a text twice, or to save it.
    `len(corpus)` is the number of tokens.

    Args:
        source: Paths of files or folders ("-" is standard input), an open file, a column of
            strings, token lists, a 1-D or 2-D integer array, or the path of a saved corpus.
        tokenizer: "whitespace", "words", "char", "ja", or a function from a line to its tokens.
        encoding: The encoding of text files.
        format: How to read a table without naming a column. "lines" takes it as plain text, and
            "rows" takes each row as a sentence whose cells are the tokens.
        normalize: The Unicode normalisation of the text, "NFC" or "NFKC".
        pad_id: The integer that marks padding. It ends a sentence, and is not a token.
        workers: The most threads to use. The default is all cores.

    Attributes:
        keys: The distinct tokens, in the order in which they first appear.
        counts: How often each key occurs.
        ids: The whole text, in which 0 ends a sentence and i + 1 stands for `keys[i]`.

    Raises:
        FileNotFoundError: If a path does not exist. For strings of text, use `from_texts`.
        TypeError: If `source` is none of the above, is a frame with named columns and there is no
            `format`, or mixes strings and integers.
        ValueError: If a file is damaged, is not text in `encoding`, or is a table and there is no
            `format`; or if the tokenizer needs spaces between words, and the text has none.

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
        """Read strings of raw text, each of which is one sentence or document.

        Args:
            texts: The strings. A line break inside one counts as a space, and missing values
                are skipped.
            **options: Those of `Corpus`, such as `tokenizer`.

        Returns:
            The corpus of a file that has each string on a line.

        Raises:
            TypeError: If `texts` is a single string, a set or a table, or holds other values.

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

        Args:
            table: A pandas, Polars or Arrow table, a dict of columns, an open file, or paths.
            column: The column to read. Each of its rows is a sentence: text, or a list of tokens.
            group: For an event log, the column of sessions or users. `column` then holds an item
                for each event, and the rows that agree in `group` make one sentence.
            order: The column of numbers or times that sorts the rows of each group. Without it,
                they stay as they come.
            **options: Those of `Corpus`, such as `tokenizer` and `encoding`.

        Returns:
            A corpus with a sentence for each row, or for each group.

        Raises:
            ValueError: If a column is absent or not named, a row is malformed, a value of `order`
                is missing or ambiguous, or there is an `order` and no `group`.
            TypeError: If `table` is none of the above, or a column holds the wrong kind of value.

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
        """Write a file that `Corpus.load` and `train` open without reading the text again.

        Args:
            path: The file to write. If the save fails, an older file there stays as it was.

        Raises:
            ValueError: If `path` is one of the texts that were read, or lies in their folder.
            OSError: If the file cannot be written.
        """
        check_output(path, [file for file in self.inputs if not is_archive(file)], streams=True)
        arrays = {"ids": self.ids, "counts": self.counts, "keys": pack_keys(self.keys)}
        info = {"spelling": self.spelling._asdict(), "tokenizer": self.tokenizer}
        write_archive(path, "corpus", info, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a file that `save` or `cbowkit encode` wrote.

        Args:
            path: The file's path.

        Returns:
            The corpus. Its ids stay in the file, so reading them is an error if that is changed.

        Raises:
            FileNotFoundError: If there is no such file.
            ValueError: If the file is not a saved corpus, or is damaged.
        """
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
