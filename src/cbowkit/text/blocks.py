"""Turning a stretch of a corpus into a `Block`: its distinct words, and indices into them."""

import itertools
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.host.arrow import from_numpy
from cbowkit.text.spelling import Spelling
from cbowkit.text.tokenizers import Split

END = ""  # the word that ends a sentence
MAX_TOKEN = 10**6  # characters
_TAIL = 200  # characters
_PART = 2**20  # tokens
_OTHER_SPACES = [c for c in map(chr, range(0x3001)) if c.isspace() and c not in " \n"]


class Block(NamedTuple):
    words: list[Any]  # in order of first appearance; a word may be listed twice
    codes: Iterable[np.ndarray]  # the tokens, in parts, as indices into `words`


class Sentences(NamedTuple):
    tokens: list[Any]
    ends: list[int]  # how many of the tokens come before each sentence end


def numbering() -> defaultdict[Any, int]:
    """A dict that gives each new key the next number, with `END` as 0."""
    table: defaultdict[Any, int] = defaultdict(itertools.count(1).__next__)
    table[END] = 0
    return table


def whole_tokens(
    texts: Iterable[str], *, spaced: bool, split: Split | None = None
) -> Iterator[str]:
    """Cut `texts` anew at line ends, or within a very long line between tokens.

    `spaced` says that only whitespace can be relied on to separate tokens. Otherwise, a
    `split` whose tokens are parts of the text finds a cut where there is no space or full stop.
    """
    rest = ""
    for text in texts:
        text = rest + text
        ends = (text.rfind(mark) + 1 for mark in "\n \t\u3000" + "。" * (not spaced))
        cut = next((end for end in ends if len(text) - end <= MAX_TOKEN), None)
        if cut is None and spaced:
            raise _too_long(text[-MAX_TOKEN:])
        cut = _between_tokens(text, split) if cut is None else cut
        rest = text[cut:]
        if cut:
            yield text[:cut]
    yield rest + "\n"


def _between_tokens(text: str, split: Split | None) -> int:
    """A place near the end of `text`, which may stop inside a token."""
    tokens, cut = list(split(text[-_TAIL:])) if split else [], len(text)
    for token in reversed(tokens[len(tokens) // 2 :]):
        cut = text.rindex(token, 0, cut)
    return cut


def _too_long(token: str) -> ValueError:
    return ValueError(
        f"a token is longer than {MAX_TOKEN:,} characters ({token[:20]!r}...); "
        "remove it, or choose a tokenizer that splits it"
    )


def spaced_fragments(text: str, spelling: Spelling) -> Any:
    """What lies between whitespace, as an Arrow dictionary array with `END` for each line end."""
    text = spelling.apply(text)
    for space in _OTHER_SPACES:
        text = text.replace(space, " ") if space in text else text
    data = np.frombuffer(f" {text}".encode(), np.uint8)
    # Cutting before each word and line end copies nothing. The fragments keep the spaces that
    # follow them, and only the distinct ones are trimmed.
    line_end = data == ord("\n")
    blank = line_end | (data == ord(" "))
    starts = np.ones(len(data) + 1, bool)
    starts[0], starts[1:-1] = False, line_end[1:] | (blank[:-1] > blank[1:])
    return _fragments(data, np.flatnonzero(starts), " \n")


def _fragments(data: np.ndarray, offsets: np.ndarray, trimmed: str) -> Any:
    buffers = map(pa.py_buffer, (offsets.astype(np.int32), data))
    encoded = pa.StringArray.from_buffers(len(offsets) - 1, *buffers).dictionary_encode()
    words = pc.ascii_trim(encoded.dictionary, trimmed)
    return pa.DictionaryArray.from_arrays(encoded.indices, words, safe=False)


def token_fragments(some: Sentences) -> Any:
    """The tokens as `spaced_fragments` would give them; Arrow numbers those faster than a dict.

    Returns `some` if a token is not text, is empty, or holds a NUL.
    """
    try:
        data = np.frombuffer("\0".join(some.tokens).encode() + b"\0", np.uint8)
    except (TypeError, UnicodeError):
        return some
    offsets = np.insert(np.flatnonzero(data == 0) + 1, 0, 0)
    if len(offsets) != len(some.tokens) + 1 or np.diff(offsets).min() == 1 or len(data) >= 2**31:
        return some
    return _fragments(data, np.insert(offsets, some.ends, offsets[some.ends]), "\0")


def from_fragments(arrays: list[Any], split: Split | None) -> Block:
    """Join some `spaced_fragments`, so that Python sees and splits each distinct one once."""
    merged = pa.concat_arrays([array.dictionary for array in arrays]).dictionary_encode()
    words = merged.dictionary.to_pylist()
    if words and np.from_dlpack(pc.utf8_length(merged.dictionary)).max() > MAX_TOKEN:
        raise _too_long(max(words, key=len))
    cuts = np.cumsum([len(array.dictionary) for array in arrays])[:-1]
    tables = map(from_numpy, np.split(np.from_dlpack(merged.indices), cuts))
    parts = (table.take(array.indices) for table, array in zip(tables, arrays, strict=True))
    block = Block(words, map(np.from_dlpack, parts))
    return block if split is None else split_further(block, split)


def split_further(block: Block, split: Split) -> Block:
    """Put the tokens that `split` finds in each word in its place. Integers stay as they are."""
    tokens = [list(split(w)) if w and isinstance(w, str) else [w] for w in block.words]
    offsets = np.cumsum([0, *map(len, tokens)], dtype=np.int32)
    lists = pa.ListArray.from_arrays(
        *map(from_numpy, (offsets, np.arange(offsets[-1], dtype=np.int32)))
    )
    parts = (lists.take(from_numpy(part)).flatten() for part in block.codes if len(part))
    return Block(list(itertools.chain.from_iterable(tokens)), map(np.from_dlpack, parts))


def from_lines(text: str, spelling: Spelling, split: Split) -> Block:
    """Call `split` on each line."""
    rows = [split(line) if line.strip() else [] for line in spelling.apply(text).split("\n")]
    if any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
        raise TypeError("a tokenizer must return a list of tokens for each line")
    lists = list(map(list, rows))
    ends = list(itertools.accumulate(map(len, lists[:-1])))
    return from_sentences([Sentences(list(itertools.chain.from_iterable(lists)), ends)], spelling)


def from_sentences(parts: list[Any], spelling: Spelling, pad_id: int | None = None) -> Block:
    """Join some `Sentences` of strings or integers, or some `token_fragments`."""
    words, codes = (
        _numbered(parts) if isinstance(parts[0], Sentences) else from_fragments(parts, None)
    )
    return Block(_keys(words, spelling, pad_id), codes)


def from_encoded(tokens: Any, ends: np.ndarray, spelling: Spelling, pad_id: int | None) -> Block:
    """Take an Arrow dictionary array, and how many of its tokens come before each sentence end."""
    words = [*_keys(tokens.dictionary.to_pylist(), spelling, pad_id), END]
    codes = np.insert(np.from_dlpack(tokens.indices), ends, len(words) - 1)
    return Block(words, np.split(codes, range(_PART, len(codes), _PART)))


def _numbered(parts: list[Sentences]) -> Block:
    table, numbered = numbering(), []
    table[END] = -1  # an empty token is skipped
    for tokens, ends in parts:
        try:
            codes = np.fromiter(map(table.__getitem__, tokens), np.int32, len(tokens))
        except TypeError as error:
            raise TypeError(f"tokens must be strings or integers ({error})") from None
        codes = np.insert(codes, ends, 0)
        numbered.append(codes[codes >= 0])
    return Block(list(table), numbered)


def _keys(words: list[Any], spelling: Spelling, pad_id: int | None) -> list[Any]:
    """The `_key` of each of `words`, which most often is the word itself."""
    kinds = set(map(type, words))
    if kinds == {int} and -1 not in words and pad_id not in words:
        return words
    if kinds == {str} and max(map(len, words)) <= MAX_TOKEN:
        text = "\n".join(words)
        if spelling.apply(text) == text:
            return words
    return [_key(word, spelling, pad_id) for word in words]


def _key(token: Any, spelling: Spelling, pad_id: int | None) -> Any:
    if isinstance(token, str):
        if len(token) > MAX_TOKEN:
            raise _too_long(token)
        return spelling.apply(str.__str__(token))
    if isinstance(token, bool) or not isinstance(token, numbers.Integral):
        raise TypeError(f"tokens must be strings or integers, got {token!r}")
    if token == -1 != pad_id:
        raise ValueError("the ids include -1, which looks like padding; pass pad_id=-1 (--pad-id)")
    return END if token == pad_id else int(token)


def from_ids(rows: np.ndarray, pad_id: int | None, *, closed: bool) -> Block:
    """Number a 2-D integer array. `closed` says that its rows end here."""
    encoded = from_numpy(rows).dictionary_encode()
    words = encoded.dictionary.to_pylist()
    for special in {-1, pad_id}.intersection(words):
        words[words.index(special)] = _key(special, Spelling(), pad_id)
    codes = np.from_dlpack(encoded.indices).reshape(rows.shape)
    codes = np.pad(codes, ((0, 0), (0, int(closed))), constant_values=len(words))
    return Block([*words, END], [codes.reshape(-1)])
