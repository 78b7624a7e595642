"""Phrases that have been found: applying them, and their file."""

import copy
import functools
import json
import operator
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from cbowkit.checks import thread_count
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive, write_archive
from cbowkit.files.writing import check_output
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrase_merging import Pass, merge_corpus, merge_tokens
from cbowkit.text.spelling import Spelling


@dataclass(repr=False)
class Phrases:
    """The result of `find_phrases`. Call it on a list of tokens to merge the phrases there.

    Phrases can be pickled, and compare equal by value.

    Attributes:
        scores: A dict from the key of each phrase to its score, best first.
        passes: What each pass over the text found.
        spelling: How the text's tokens were lower-cased and normalised.
        tokenizer: The name of the tokenizer, or None if it was a function.
        inputs: The files that were read, which `save` will not replace.
    """

    passes: tuple[Pass, ...]
    spelling: Spelling
    tokenizer: str | None
    inputs: list[Path] = field(default_factory=list, compare=False)

    def __repr__(self) -> str:
        return f"Phrases({len(self.scores):,} phrases)"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "scores"}

    @functools.cached_property
    def scores(self) -> dict[str, float]:
        """Where different parts make one key, it has the best of their scores."""
        every = (phrase for found in self.passes for phrase in found.phrases.values())
        scores: dict[str, float] = {}
        for key, score in sorted(every, key=operator.itemgetter(1), reverse=True):
            scores.setdefault(key, score)
        return scores

    def __call__(self, tokens: Iterable[str]) -> list[str]:
        """Merge the phrases in one sentence, going from the left.

        Args:
            tokens: The words of the sentence.

        Returns:
            The tokens spelt as keys are, which is in lower case if the tokenizer was "words".

        Raises:
            TypeError: If `tokens` is a string, a set or a `Corpus`, or holds other than strings.
        """
        if isinstance(tokens, Corpus):
            raise TypeError("this takes one list of tokens; for a Corpus, use phrases.merged")
        if isinstance(tokens, Set | Mapping):
            raise TypeError(f"tokens must be a list, in order; got a {type(tokens).__name__}")
        # An empty token is skipped, as it is in a Corpus.
        words = list(filter(None, map(self.spelling.apply, word_list("tokens", tokens))))
        return functools.reduce(merge_tokens, self.passes, words)

    def merged(self, corpus: Corpus, *, workers: int | None = None) -> Corpus:
        """Merge the phrases in a whole corpus, which is far quicker than a call for each sentence.

        Args:
            corpus: The text, which is left as it is.
            workers: The most threads to use. The default is all cores.

        Returns:
            A new `Corpus`, in which each phrase is one token.

        Raises:
            TypeError: If `corpus` is not a `Corpus` of words.
            ValueError: If the corpus and the phrases differ in `normalize`, or only one of them
                was read with `tokenizer="words"`.
        """
        if not isinstance(corpus, Corpus):
            raise TypeError(f"merged takes a Corpus, got {type(corpus).__name__}; use Corpus(...)")
        require_words(corpus)
        self._require_spelling(corpus.spelling, "the corpus is")
        merge = functools.partial(merge_corpus, workers=thread_count(workers))
        return functools.reduce(merge, self.passes, copy.copy(corpus))

    def followed_by(self, other: "Phrases") -> "Phrases":
        """Chain two sets of phrases.

        Args:
            other: The phrases to merge in what these leave.

        Returns:
            New `Phrases`, which merge as these do and then as `other` does.

        Raises:
            ValueError: If the two differ in `normalize`, or only one was found with
                `tokenizer="words"`.
        """
        if not isinstance(other, Phrases):
            raise TypeError(f"other must be Phrases, got {type(other).__name__}")
        self._require_spelling(other.spelling, "the others are for")
        passes, inputs = self.passes + other.passes, self.inputs + other.inputs
        return Phrases(passes, self.spelling, self.tokenizer, inputs)

    def _require_spelling(self, spelling: Spelling, whose: str) -> None:
        if spelling != self.spelling:
            raise ValueError(
                f"the phrases are for {_described(self.spelling)}, but {whose} "
                f"{_described(spelling)}; give both the same tokenizer and normalize"
            )

    def save(self, path: PathLike) -> None:
        """Write a file that `load_phrases` opens.

        Args:
            path: The file to write. If the save fails, an older file there stays as it was.

        Raises:
            ValueError: If `path` is one of the texts that were read, or lies in their folder.
            OSError: If the file cannot be written.
        """
        check_output(path, self.inputs, streams=True)
        write_archive(path, "phrases", {}, {"phrases": self.packed()})

    def packed(self) -> np.ndarray:
        """The phrases as an array of bytes, for an archive. `unpack` is the way back."""
        passes = [
            {
                "connectors": sorted(connectors),
                "phrases": [(parts, *phrase) for parts, phrase in phrases.items()],
            }
            for connectors, phrases in self.passes
        ]
        record = {"passes": passes, "spelling": self.spelling._asdict()}
        text = json.dumps(record | {"tokenizer": self.tokenizer}, separators=(",", ":"))
        return np.frombuffer(text.encode(), np.uint8)

    @classmethod
    def unpack(cls, packed: np.ndarray) -> Self:
        """The phrases that `packed` gave this array for."""
        record = json.loads(packed.tobytes())
        passes = tuple(
            Pass(
                frozenset(found["connectors"]),
                {tuple(parts): (key, score) for parts, key, score in found["phrases"]},
            )
            for found in record["passes"]
        )
        return cls(passes, Spelling(**record["spelling"]), record["tokenizer"])


def load_phrases(path: PathLike) -> Phrases:
    """Open a file that `Phrases.save` or `cbowkit phrases -o` wrote.

    Args:
        path: The file's path.

    Returns:
        The `Phrases`.

    Raises:
        FileNotFoundError: If there is no such file.
        ValueError: If the file does not hold phrases, or is damaged.
    """
    with Archive(path, "phrases") as archive:
        return Phrases.unpack(archive["phrases"])


def word_list(name: str, words: Any) -> list[str]:
    """Return `words` as a list, if it is a collection of strings."""
    if isinstance(words, str):
        raise TypeError(f"{name} must be a list of words, as in {words[:60].split()!r}")
    if isinstance(words, bytes) or not isinstance(words, Iterable):
        raise TypeError(f"{name} must be a list of words, got {repr(words)[:60]}")
    listed = list(words)
    if set(map(type, listed)) == {str}:
        return listed
    for word in listed:
        if not isinstance(word, str):
            raise TypeError(f"{name} must be a list of words, and holds {repr(word)[:60]}")
    return list(map(str.__str__, listed))


def require_words(corpus: Corpus) -> None:
    if corpus.keys and not isinstance(corpus.keys[0], str):
        raise TypeError(
            "phrases are made of words, and the corpus holds integer ids; pass them as strings"
        )


def _described(spelling: Spelling) -> str:
    case = 'lower case (tokenizer="words")' if spelling.fold else "its own case"
    return f"{spelling.normalize} text in {case}"
