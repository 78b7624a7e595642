"""The book's `preprocess`, for text that fits in a string."""

from types import ModuleType
from typing import TYPE_CHECKING

from cbowkit.backend import Array, get_backend

if TYPE_CHECKING:
    from cbowkit.text.tokenizers import Split


def preprocess(
    text: str, *, tokenizer: "str | Split" = "words", backend: str | ModuleType = "numpy"
) -> tuple[Array, dict[str, int], dict[int, str]]:
    """Number the words of `text` as they first appear: (corpus, word_to_id, id_to_word).

    `corpus` is int32. The default tokenizer lower-cases and splits off punctuation.

    >>> corpus, word_to_id, id_to_word = preprocess("You say goodbye and I say hello.")
    >>> corpus.tolist(), word_to_id["say"], id_to_word[6]
    ([0, 1, 2, 3, 4, 1, 5, 6], 1, '.')
    """
    from cbowkit.text import tokenizers

    if not isinstance(text, str):
        raise TypeError(f"text must be a str, got {type(text).__name__}")
    split, spelling = tokenizers.choose(tokenizer, "NFC")
    if tokenizer in ("whitespace", "words"):
        (text,) = tokenizers.refuse_unsegmented([text], tokenizer)
    word_to_id: dict[str, int] = {}
    words = split(spelling.apply(text.replace("\ufeff", "")))
    ids = [word_to_id.setdefault(word, len(word_to_id)) for word in words]
    xp = get_backend(backend)
    return xp.asarray(ids, dtype=xp.int32), word_to_id, dict(enumerate(word_to_id))
