"""Documents as a model's tokens. Unlike a corpus, they keep the place of one that is empty."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from cbowkit.backend import is_array, to_numpy
from cbowkit.text import arrays, blocks, columns, tokenizers
from cbowkit.text.blocks import END, Block, Sentences
from cbowkit.text.phrase_merging import merge_tokens
from cbowkit.text.spelling import Key, Spelling
from cbowkit.text.tables.frames import is_frame

if TYPE_CHECKING:
    from cbowkit.training.model import Model

Document: TypeAlias = str | list[Any]
_BATCH = 2**23  # characters
_TOKEN = 6  # characters that a token counts as


class Tokens(NamedTuple):
    """Those of some documents."""

    words: list[Any]  # a word may be listed twice, or be in no document
    codes: np.ndarray  # the tokens, as indices into `words`
    sizes: np.ndarray  # how many tokens each document has

    def lists(self) -> list[list[Any]]:
        tokens = np.fromiter(self.words, object, len(self.words))[self.codes].tolist()
        ends = np.cumsum(self.sizes).tolist()
        return [tokens[start:end] for start, end in itertools.pairwise([0, *ends])]


def documents_in(texts: Any) -> Iterator[Document]:
    """Each string or token list of a list or column. A missing one is an empty list."""
    shape = getattr(texts, "shape", ())
    if is_frame(texts) or (shape[1:] == (1,) and getattr(texts.dtype, "kind", "i") in "OUT"):
        raise TypeError("the documents are a table; give one column of it, as in frame['text']")
    if isinstance(texts, str | bytes | Mapping | Set) or not (
        is_array(texts) or isinstance(texts, Iterable)
    ):
        raise TypeError(
            "expected documents in order, as in ['red fox', 'red hen']; got one "
            f"{type(texts).__name__}"
        )
    if arrays.is_arrow_backed(texts):
        texts = arrays.to_arrow(texts, "the column")
    values = columns.values_of(to_numpy(texts) if is_array(texts) else texts)
    return itertools.starmap(_document, enumerate(values))


def _document(number: int, value: Any) -> Document:
    if isinstance(value, str | list):
        return value
    if columns.is_missing(value):
        return []
    if is_array(value) and value.ndim == 1:
        return list(to_numpy(value).tolist())
    if isinstance(value, bytes | Mapping | Set) or not isinstance(value, Iterable):
        raise TypeError(f"document {number} is {value!r:.60}, not a string or a list of tokens")
    return list(columns.values_of(value))


def tokenized(
    model: "Model", texts: Any, tokenizer: str | tokenizers.Split | None
) -> Iterator[Tokens]:
    """The tokens of `texts` as the model's corpus would have them, some documents at a time."""
    for documents in _batches(documents_in(texts)):
        kinds = {isinstance(document, str) for document in documents if document}
        if len(kinds) > 1:
            raise TypeError("the documents mix strings and token lists; give only one kind")
        if True in kinds:
            block = _from_text(documents, tokenizer or model.report.tokenizer, model.spelling)
        else:
            block = _from_lists(documents, model.spelling)
            if model.spelling.fold:
                block = blocks.split_further(block, functools.partial(_key_or_words, model))
        tokens = _tokens(block, len(documents))
        _check_type(tokens.words, model.keys[0])
        if model.phrases:
            passes = model.phrases.passes
            merged = [functools.reduce(merge_tokens, passes, each) for each in tokens.lists()]
            tokens = _tokens(_from_lists(merged, model.spelling), len(documents))
        yield tokens


def _batches(documents: Iterator[Document]) -> Iterator[list[Document]]:
    """At least one, which may be empty."""
    batch: list[Document] = []
    size = 0
    for document in documents:
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
        batch.append(document)
        size += _TOKEN + len(document) * (1 if isinstance(document, str) else _TOKEN)
    yield batch


def _from_text(
    documents: list[Document], tokenizer: str | tokenizers.Split | None, spelling: Spelling
) -> Block:
    if tokenizer is None:
        raise ValueError(
            "the model's tokenizer was a function, which is not stored; pass it as tokenizer="
        )
    split, spelling = tokenizers.choose(tokenizer, spelling.normalize)
    text = "".join(columns.Texts(document or "" for document in documents).lines())
    if tokenizer not in ("whitespace", "words"):
        return blocks.from_lines(text, spelling, split)
    fragments = blocks.spaced_fragments(text, spelling)
    return blocks.from_fragments([fragments], split if tokenizer == "words" else None)


def _from_lists(documents: list[Any], spelling: Spelling) -> Block:
    ends = list(itertools.accumulate(map(len, documents)))
    part = blocks.token_fragments(Sentences(list(itertools.chain.from_iterable(documents)), ends))
    if isinstance(part, Sentences) and -1 in part.tokens:  # padding, which is never a key
        part = Sentences(["" if token == -1 else token for token in part.tokens], ends)
    return blocks.from_sentences([part], spelling)


def _key_or_words(model: "Model", token: str) -> Iterable[str]:
    """The "words" tokenizer splits a list's tokens too, but must leave a phrase whole."""
    return [token] if token in model.vectors else tokenizers.choose("words", "NFC")[0](token)


def _tokens(block: Block, count: int) -> Tokens:
    codes = np.concatenate([np.empty(0, np.int32), *block.codes])
    is_end = np.array([word == END for word in block.words], bool)[codes]
    sizes = np.diff(np.flatnonzero(is_end)[:count], prepend=-1) - 1
    return Tokens(block.words, codes[~is_end], sizes)


def _check_type(words: list[Any], key: Key) -> None:
    for word in words:
        if isinstance(word, str) != isinstance(key, str) and word != END:
            raise TypeError(
                f"the model has keys like {key!r}, and a document has the token {word!r}; give "
                f"lists of {'strings' if isinstance(key, str) else 'integers'}"
            )
