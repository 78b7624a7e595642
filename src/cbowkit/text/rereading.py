"""Reading a source as earlier text was read, so that its tokens are the same keys."""

from typing import Any

from cbowkit.text.corpus import Corpus
from cbowkit.text.sources import classify, is_text
from cbowkit.text.spelling import Spelling


def as_corpus(
    source: Any, options: dict[str, Any], like: tuple[Spelling, str | None] | None = None
) -> Corpus:
    """`source` as a `Corpus`, with the `options` that are not None.

    The others follow `like`: an earlier spelling, and its tokenizer, or None for a function.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, Corpus):
        if late := [name for name in options if name != "workers"]:
            raise ValueError(
                f"this Corpus is already read, so it is too late for {', '.join(late)}; "
                "pass such options when you make the Corpus"
            )
        return source
    if like is None:
        return Corpus(source, **options)
    (spelling, tokenizer), (files, source) = like, classify(source)
    if is_text(files, source) and "tokenizer" not in options:
        if tokenizer is None:
            raise ValueError("the earlier tokenizer was a function, which is not stored; pass it")
        options["tokenizer"] = tokenizer
    return Corpus(source, **spelling.options | options)
