"""`Phrases` and `FrozenPhrases`."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from types import MappingProxyType
from typing import Any, Self

from cbowkit.compat.persistence import Packed, Saved
from cbowkit.compat.phrase_scoring import counts_in, joined, phrase_scores
from cbowkit.compat.refusals import refuse
from cbowkit.compat.sentences import read_corpus
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrase_merging import Pass
from cbowkit.text.phrases import Phrases as NativePhrases
from cbowkit.text.phrases import require_words, word_list

ENGLISH_CONNECTOR_WORDS = frozenset(
    {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"}
    | {"without"}
)
_SETTINGS = ("min_count", "threshold", "scoring", "delimiter", "connector_words")


class _Merger(Saved):
    """Phrases that are found again if a setting has changed, for as long as their text is held."""

    _FAMILY = "Phrases"

    min_count: int
    threshold: float
    scoring: Any
    delimiter: str
    connector_words: frozenset[str]
    corpus_word_count: int
    _texts: list[Corpus] | None  # None once frozen, saved or pickled
    _found: NativePhrases
    _found_with: dict[str, Any] | None

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SETTINGS}

    def _held_texts(self, purpose: str) -> list[Corpus]:
        if self._texts is None:
            refuse(f"{purpose} once phrases are frozen, saved or pickled", "find them again")
        return self._texts

    @property
    def native(self) -> NativePhrases:
        """The same phrases as `cbowkit.Phrases`."""
        if self._found_with != self._settings():
            self._find(self._held_texts("changes of settings"))
        return self._found

    def _find(self, texts: list[Corpus]) -> None:
        if not isinstance(self.delimiter, str):
            raise TypeError(f"delimiter must be a string, got {self.delimiter!r}")
        corpus, join = joined(texts), self.delimiter.join
        rule = self.min_count, self.threshold, self.scoring, self.connector_words
        scores = phrase_scores(corpus, *rule)
        found = Pass(
            frozenset(self.connector_words),
            {parts: (join(parts), score) for parts, score in scores.items()},
        )
        self._found = NativePhrases((found,), corpus.spelling, corpus.tokenizer)
        self._found_with = self._settings()

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        """A list of tokens with its phrases merged, or the same lazily for each of many lists."""
        if isinstance(sentence, str):
            return self.native(sentence)  # which explains the mistake
        rest = iter(sentence)
        head = list(itertools.islice(rest, 1))
        if not head or isinstance(head[0], str):
            return self.native([*head, *rest])
        return _Merged(self, itertools.chain(head, rest) if rest is sentence else sentence)

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Each token after merging, with its score if it was merged here."""
        found, words = self.native, list(sentence)
        spelt = filter(None, map(found.spelling.apply, words))
        for token in found(words):
            parts = [next(spelt)]
            while len(self.delimiter.join(parts)) < len(token):
                parts.append(next(spelt))
            yield token, found.scores[token] if len(parts) > 1 else None

    def find_phrases(self, sentences: Iterable[Iterable[str]]) -> dict[str, float]:
        """The phrases that are merged in `sentences`, with their scores."""
        tokens = itertools.chain.from_iterable(map(self.analyze_sentence, sentences))
        return {token: score for token, score in tokens if score is not None}

    def export_phrases(self) -> dict[str, float]:
        """Every phrase with its score, best first."""
        return dict(self.native.scores)

    def __repr__(self) -> str:
        facts = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"{type(self).__name__}<{len(self.native.scores)} phrases, {facts}>"

    def __getstate__(self) -> dict[str, Any]:
        """Without the text, unless there is none."""
        found = self.native
        return self.__dict__ | {"_found": found, "_texts": [] if self._texts == [] else None}

    def _packed(self) -> Packed:
        info = self._settings() | {"corpus_word_count": self.corpus_word_count}
        info["connector_words"] = sorted(self.connector_words)
        info["scoring"] = getattr(self.scoring, "__name__", str(self.scoring))
        return {"settings": info}, {"phrases": self.native.packed()}

    @classmethod
    def _unpacked(cls, archive: Archive, mmap: bool) -> Self:
        self = cls.__new__(cls)
        vars(self).update(archive.info["settings"])
        self.connector_words = frozenset(self.connector_words)
        self._found, self._found_with = NativePhrases.unpack(archive["phrases"]), self._settings()
        self._texts = None if self.corpus_word_count else []
        return self

    @classmethod
    def _from_native_file(cls, path: PathLike, mmap: bool) -> Self:
        raise ValueError(f"{path} was not written by Phrases.save; try cbowkit.load_phrases")


class Phrases(_Merger):
    """gensim's `Phrases`, found by `cbowkit.find_phrases`. Only what differs is listed here.

    Args:
        max_vocab_size, progress_per: Accepted and not used. Counts are exact, and kept on disk.

    Raises:
        NotImplementedError: From `add_vocab`, `vocab` or a change of settings, once the phrases
            have been frozen, loaded or unpickled, since those copies do not hold the text.

    >>> text = [["in", "new", "york"], ["new", "york", "is", "big"], ["it", "is", "in"]]
    >>> Phrases(text, min_count=1, threshold=1)[["in", "new", "york"]]
    ['in', 'new_york']
    """

    def __init__(
        self,
        sentences: Iterable[Iterable[str]] | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Callable[..., float] = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        self.min_count, self.threshold, self.scoring = min_count, threshold, scoring
        self.delimiter, self.max_vocab_size = delimiter, max_vocab_size
        self.connector_words = frozenset(word_list("connector_words", connector_words))
        self._texts, self.corpus_word_count = [], 0
        self._find([])  # which checks the settings
        if sentences is not None:
            self.add_vocab(sentences)

    def add_vocab(self, sentences: Iterable[Iterable[str]]) -> None:
        """Add to the text. The phrases are found in all of it when they are next needed."""
        texts, (corpus, _) = self._held_texts("add_vocab"), read_corpus(sentences, None, None)
        require_words(corpus)
        texts.append(corpus)
        self.corpus_word_count += len(corpus)
        self._found_with = None
        vars(self).pop("vocab", None)

    @functools.cached_property
    def vocab(self) -> dict[str, int]:
        """The count of each word but the connectors, and of each candidate for a phrase."""
        corpus = joined(self._held_texts("vocab"))
        counts: dict[str, int] = {}
        for parts, count in counts_in(corpus, self.connector_words).items():
            key = self.delimiter.join(parts)
            counts[key] = counts.get(key, 0) + count
        return counts

    def freeze(self) -> "FrozenPhrases":
        return FrozenPhrases(self)


class FrozenPhrases(_Merger):
    """The phrases of a `Phrases`, without its text."""

    def __init__(self, phrases_model: _Merger) -> None:
        vars(self).update(phrases_model.__getstate__(), _texts=None)
        vars(self).pop("vocab", None)

    @property
    def phrasegrams(self) -> Any:
        """Every phrase with its score, read-only."""
        return MappingProxyType(self.native.scores)


Phraser = FrozenPhrases


class _Merged:
    """Sentences that are merged as they are read, as often as their source allows."""

    def __init__(self, phrases: _Merger, sentences: Any) -> None:
        self._phrases, self._sentences = phrases, sentences

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._phrases.native, self._sentences)

    def __len__(self) -> int:
        return len(self._sentences)

    def __getitem__(self, index: int | slice) -> Any:
        return self._phrases[self._sentences[index]]
