"""Sentences from files, and turning any of gensim's sources into a `Corpus`."""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from cbowkit.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.files.reading import text_blocks
from cbowkit.text.corpus import Corpus

MAX_WORDS_IN_BATCH = 10_000


class LineSentence:
    """The words of each line of a UTF-8 file, which may be compressed or already open.

    A long line is cut into sentences of `max_sentence_length` words. `limit` counts lines.
    """

    def __init__(
        self,
        source: PathLike | IO[Any],
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
    ) -> None:
        self.source, self.limit = source, limit
        self.max_sentence_length = whole_number("max_sentence_length", max_sentence_length)

    def __iter__(self) -> Iterator[list[str]]:
        for line in itertools.islice(_lines(self.source), self.limit):
            yield from _cut(line.split(), self.max_sentence_length)


class PathLineSentences(LineSentence):
    """`LineSentence` for each file in a folder, in the order of their names."""

    def __init__(
        self,
        source: PathLike,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
    ) -> None:
        super().__init__(source, max_sentence_length, limit)
        path = Path(source)
        self.input_files = sorted(map(str, [path] if path.is_file() else path.iterdir()))

    def __iter__(self) -> Iterator[list[str]]:
        for file in self.input_files:
            yield from LineSentence(file, self.max_sentence_length, self.limit)


class Text8Corpus:
    """The words of a file in sentences of one length, wherever its lines end."""

    def __init__(self, fname: PathLike, max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        self.fname = fname
        self.max_sentence_length = whole_number("max_sentence_length", max_sentence_length)

    def __iter__(self) -> Iterator[list[str]]:
        words = itertools.chain.from_iterable(map(str.split, _pieces(self.fname, " ")))
        return _cut(words, self.max_sentence_length)


def _cut(words: Iterable[str], length: int) -> Iterator[list[str]]:
    rest = iter(words)
    while sentence := list(itertools.islice(rest, length)):
        yield sentence


def _lines(source: PathLike | IO[Any]) -> Iterator[str]:
    if isinstance(source, str | os.PathLike):
        return _pieces(source, "\n")
    source.seek(0)
    return (line.decode() if isinstance(line, bytes) else line for line in source)


def _pieces(path: PathLike, separator: str) -> Iterator[str]:
    rest = ""
    for block in text_blocks(path, "utf-8"):
        *whole, rest = (rest + block).split(separator)
        yield from whole
    yield rest


def read_corpus(
    sentences: Iterable[Any] | None, corpus_file: PathLike | None, workers: int | None
) -> tuple[Corpus, int]:
    """Read whichever of the two is given, in one pass. Also returns the number of sentences."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either sentences or corpus_file, and not both")
    if type(sentences) is LineSentence and (path := _whole_file(sentences)):
        return read_corpus(None, path, workers)
    if sentences is None:
        if not isinstance(corpus_file, str | os.PathLike):
            raise TypeError(f"corpus_file must be a path, got {corpus_file!r:.60}")
        corpus = Corpus(corpus_file, format="lines", workers=workers)
        return corpus, len(corpus.ids) - len(corpus)
    if isinstance(sentences, str | os.PathLike) or not isinstance(sentences, Iterable):
        raise TypeError(
            f"sentences must be lists of words, got {sentences!r:.60}; a path is a corpus_file"
        )
    numbers = itertools.count()
    return Corpus(map(_sentence, sentences, numbers), workers=workers), next(numbers)


def _whole_file(lines: LineSentence) -> PathLike | None:
    """The path, if `Corpus` can read it directly, which is much faster."""
    uncut = lines.limit is None and lines.max_sentence_length >= MAX_WORDS_IN_BATCH
    return lines.source if uncut and isinstance(lines.source, str | os.PathLike) else None


def _sentence(words: Any, number: int) -> Any:
    if isinstance(words, str | int | np.integer):  # which `Corpus` would take for a path or an id
        raise TypeError(
            f"sentence {number} is {words!r:.60}, not a list of words; split it, or pass "
            "list(sentence) to train on characters"
        )
    return words
