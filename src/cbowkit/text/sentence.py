"""The book's `preprocess`, for text that fits in a string."""

from types import ModuleType
from typing import TYPE_CHECKING

from cbowkit.backend import Array, get_backend

if TYPE_CHECKING:
    from cbowkit.text.tokenizers import Split


def preprocess(
    text: str, *, tokenizer: "str | Split" = "words", backend: str | ModuleType = "numpy"
) -> tuple[Array, dict[str, int], dict[int, str]]:
    """Split `text` into words, and number them in the order in which they first appear.

    Args:
        text: The whole text, as one string.
        tokenizer: "words" (lower case, with punctuation split off), "whitespace", "char", "ja",
            or a function from a string to its tokens.
        backend: The array library of the result: "numpy", "cupy", "jax", "torch" or its module.

    Returns:
        `(corpus, word_to_id, id_to_word)`: the text as an int32 array of ids, and the two dicts
        between words and ids.

    Raises:
        TypeError: If `text` is not a string.
        ValueError: If the tokenizer is unknown, or needs spaces between words and finds none.
        BackendError: If the backend cannot run here.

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
