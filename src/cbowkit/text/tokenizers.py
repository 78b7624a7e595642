"""Tokenizers: functions from a line of text to its tokens."""

import functools
import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import regex

from cbowkit.text.spelling import Normalization, Spelling

Split: TypeAlias = Callable[[str], Iterable[str]]
NAMES = ("whitespace", "words", "char", "ja")

# \w covers the letters, digits, combining marks and joiners of every script. An apostrophe
# inside a word belongs to it; any other visible character is a token of its own.
_WORD = regex.compile(r"[^\W_]+(?:['_\u00ad]+[^\W_]+)*|(?![\s\x1c-\x1f\u200b])\X")
_CHARACTER = regex.compile(r"(?![\s\x1c-\x1f])\X")
# Scripts that put spaces between phrases at most. The first class is Thai, Lao, Khmer, Burmese and
# the Tai scripts.
_PHRASED = r"\p{Line_Break=SA}\p{Tibetan}\p{Javanese}\p{Balinese}\p{Buginese}\p{Yi}"
_UNSPACED = rf"[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー{_PHRASED}]"
# Single words in katakana run longer than those in the other scripts.
_SENTENCE_LIKE = regex.compile(
    rf"[\p{{Han}}\p{{Hiragana}}{_PHRASED}]{{12}}|{_UNSPACED}{{25}}|{_UNSPACED}[。、！？，]"
    rf"|{_UNSPACED}{{6}}[។៕།။]"
)
_UNSPACED_RUN = regex.compile(rf"{_UNSPACED}{{2}}")
_STRETCH = 4000  # characters given to MeCab, which fails on very long input
_MARGIN = 100  # characters at a cut end of a stretch, where its words are not trusted


def choose(tokenizer: str | Split, normalize: Normalization) -> tuple[Split, Spelling]:
    """The function that `tokenizer` names, and the spelling to apply to text before it."""
    if normalize not in ("NFC", "NFKC"):
        raise ValueError(f"normalize must be 'NFC' or 'NFKC', got {normalize!r}")
    spelling = Spelling(normalize, fold=tokenizer == "words")
    if callable(tokenizer):
        return tokenizer, spelling
    if tokenizer not in NAMES:
        raise ValueError(f"tokenizer must be {', '.join(NAMES)} or a function; got {tokenizer!r}")
    if tokenizer == "ja":
        return _japanese(), spelling
    splits: dict[str, Split] = {
        "whitespace": str.split,
        "words": _WORD.findall,
        "char": _CHARACTER.findall,
    }
    return splits[tokenizer], spelling


@functools.cache
def _japanese() -> Split:
    try:
        import fugashi
        import unidic_lite
    except ImportError as error:
        raise ImportError(
            'tokenizer="ja" needs the "ja" extra: pip install fugashi unidic-lite'
        ) from error
    folder = unidic_lite.DICDIR
    tagger = fugashi.GenericTagger(
        shlex.join(["-Owakati", "-d", folder, "-r", f"{folder}/mecabrc"])
    )
    sentences = regex.compile(r"[^。]+。?|。").findall

    def split(text: str) -> list[str]:
        words: list[str] = tagger.parse(text).split()
        return words

    return lambda line: [word for part in sentences(line) for word in _in_stretches(part, split)]


def _in_stretches(text: str, split: Split) -> Iterable[str]:
    """The words of `text`, from stretches that overlap, so that each is seen amid its context."""
    if len(text) <= _STRETCH:
        return split(text)
    words, done = [], 0
    while done < len(text):
        end = max(done - _MARGIN, 0)
        stop = end + _STRETCH
        trusted, before = (stop - _MARGIN if stop < len(text) else len(text)), done
        for word in split(text[end:stop]):
            start = text.index(word, end)
            end = start + len(word)
            if start >= trusted:
                break
            if end > done:
                words.append(text[max(start, before) : end])
                done = end
        done = max(done, trusted)
    return words


def refuse_unsegmented(texts: Iterable[str], tokenizer: object) -> Iterator[str]:
    """Pass `texts` on, and raise once most of them so far is in a script written without spaces,
    and has not been split."""
    zero_width_space = " " if tokenizer == "words" else ""
    seen = unsplit = 0.0
    for text in texts:
        # Up to ten stretches, spread over the text.
        sample = "\n".join(
            text[i : i + 2000] for i in range(0, len(text), max(len(text) // 10, 2000))
        ).replace("\u200b", zero_width_space)
        suspects: list[str] = []
        for line in [] if sample.isascii() else sample.splitlines():
            fragments = line.split()
            suspects += filter(
                (_UNSPACED_RUN if len(fragments) == 1 else _SENTENCE_LIKE).search, fragments
            )
        seen += len(text)
        if suspects:
            unsplit += len(text) * len("".join(suspects)) / len("".join(sample.split()))
        if 2 * unsplit > seen:
            is_marked = "\u200b" in text and tokenizer != "words"
            raise ValueError(
                f"the text has no spaces between its words (as in {suspects[0][:20]!r}), so whole "
                'sentences would become words; use tokenizer="ja" for Japanese (--tokenizer ja), '
                '"char", or a function of your own'
                + '; "words" splits at its zero-width spaces'
                * is_marked
            )
        yield text
