"""Turning a stretch of a corpus into a `Block`: its distinct words, and indices into them."""

import itertools
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cbowkit.backend.arrow import from_numpy, lines_of
from cbowkit.text.spelling import Spelling
from cbowkit.text.tokenizers import Split

END = ""  # the word that ends a sentence
BREAK = object()  # stands for it in a list of tokens, where "" is skipped
MAX_TOKEN = 10**6  # characters


class Block(NamedTuple):
    words: list[Any]  # in order of first appearance; a word may be listed twice
    codes: np.ndarray  # the tokens, as indices into `words`


def numbering() -> defaultdict[Any, int]:
    """A dict that gives each new key the next number, with `END` as 0."""
    table: defaultdict[Any, int] = defaultdict(itertools.count(1).__next__)
    table[END] = 0
    return table


def whole_tokens(texts: Iterable[str], *, spaced: bool) -> Iterator[str]:
    """Cut `texts` anew at line ends, or within a very long line between tokens.

    `spaced` says that only whitespace can be relied on to separate tokens.
    """
    rest = ""
    for text in texts:
        text = rest + text
        ends = (text.rfind(mark) + 1 for mark in "\n \t\u3000" + "。" * (not spaced))
        cut = next((end for end in ends if len(text) - end <= MAX_TOKEN), None)
        if cut is None and spaced:
            raise _too_long(text[-MAX_TOKEN:])
        cut = len(text) if cut is None else cut
        rest = text[cut:]
        if cut:
            yield text[:cut]
    yield rest + "\n"


def _too_long(token: str) -> ValueError:
    return ValueError(
        f"a token is longer than {MAX_TOKEN:,} characters ({token[:20]!r}...); "
        "remove it, or choose a tokenizer that splits it"
    )


def from_spaced_text(text: str, spelling: Spelling, split: Split | None) -> Block:
    """Split on whitespace, and then split each distinct piece further with `split`."""
    # Arrow gives an empty string, which is `END`, for whitespace at either end of a line. So
    # none may stand at an edge of the block, unless a line ends there.
    text = spelling.apply(text)
    body = text.strip()
    starts = "\n" in text[: len(text) - len(text.lstrip())]
    data = ("\n" * starts + body + "\n" * text.endswith("\n")).encode()
    if not data:
        return Block([], np.empty(0, np.int32))
    simple = text.isascii() and not any(mark in data for mark in b"\x1c\x1d\x1e\x1f")
    pieces = (pc.ascii_split_whitespace if simple else pc.utf8_split_whitespace)(lines_of(data))
    encoded = pieces.values.dictionary_encode()
    longest = np.from_dlpack(pc.utf8_length(encoded.dictionary))
    if longest.max() > MAX_TOKEN:
        raise _too_long(encoded.dictionary[int(longest.argmax())].as_py())
    block = Block(encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices))
    if split is None:
        return block
    return _expand(block, [list(split(piece)) if piece else [END] for piece in block.words])


def _expand(block: Block, parts: list[list[Any]]) -> Block:
    """Replace each word of `block` by its list in `parts`."""
    offsets = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    lists = pa.ListArray.from_arrays(
        from_numpy(offsets), from_numpy(np.arange(offsets[-1], dtype=np.int32))
    )
    words = list(itertools.chain.from_iterable(parts))
    return Block(words, np.from_dlpack(lists.take(from_numpy(block.codes)).flatten()))


def from_lines(text: str, spelling: Spelling, split: Split) -> Block:
    """Call `split` on each line."""
    rows = [split(line) if line.strip() else [] for line in spelling.apply(text).split("\n")]
    if any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
        raise TypeError("a tokenizer must return a list of tokens for each line")
    tokens = [token for row in rows for token in (*row, BREAK)]
    return from_tokens(tokens[:-1], spelling, None)


def from_tokens(tokens: list[Any], spelling: Spelling, pad_id: int | None) -> Block:
    """Number a list of strings or integers, with `BREAK` after each sentence."""
    table = numbering()
    try:
        codes = np.fromiter(map(table.__getitem__, tokens), np.int32, len(tokens))
    except TypeError as error:
        raise TypeError(f"tokens must be strings or integers ({error})") from None
    return Block([_key(token, spelling, pad_id) for token in table], codes[codes != 0])


def _key(token: Any, spelling: Spelling, pad_id: int | None) -> Any:
    if isinstance(token, str):
        if len(token) > MAX_TOKEN:
            raise _too_long(token)
        return spelling.apply(str(token))
    if token is BREAK:
        return END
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
    return Block([*words, END], codes.reshape(-1))
