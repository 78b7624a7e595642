"""`FastText`, and fastText's own model files."""

from collections.abc import Iterable
from typing import Any

from cbowkit.compat.keyedvectors import KeyedVectors
from cbowkit.compat.refusals import refuse
from cbowkit.compat.word2vec import Word2Vec
from cbowkit.files import PathLike
from cbowkit.vectors.loading import load_vectors

FastTextKeyedVectors = KeyedVectors


class FastText(Word2Vec):
    """gensim's `FastText`: word2vec, and then the fit of `Vectors.with_subwords`.

    Args:
        bucket: No n-gram is hashed, so this matters only if it is 0. That means no subwords, as
            `max_n=0` does.
        **options: Those of `Word2Vec`.

    Raises:
        NotImplementedError: If `word_ngrams` is not 1.
    """

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: PathLike | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        *,
        min_n: int = 3,
        max_n: int = 6,
        bucket: int = 2_000_000,
        word_ngrams: int = 1,
        **options: Any,
    ) -> None:
        if word_ngrams != 1:
            refuse(f"word_ngrams={word_ngrams}", "merge words beforehand with Phrases")
        self.min_n, self.max_n, self.bucket = min_n, max_n if bucket else 0, bucket
        super().__init__(sentences, corpus_file, vector_size, sg=sg, hs=hs, **options)


def load_facebook_vectors(path: PathLike, encoding: str = "utf-8") -> KeyedVectors:
    """The words and n-grams of a fastText .bin file."""
    decoding: dict[str, Any] = {"encoding": encoding, "unicode_errors": "backslashreplace"}
    return KeyedVectors.from_native(load_vectors(path, format="fasttext", **decoding))


def load_facebook_model(path: PathLike, encoding: str = "utf-8") -> FastText:
    """A model whose `wv` is `load_facebook_vectors(path)`. It cannot be trained further."""
    wv = load_facebook_vectors(path, encoding)
    min_n, max_n = wv.subwords.lengths if wv.subwords else (0, 0)
    model = FastText(vector_size=wv.vector_size, min_n=min_n, max_n=max_n)
    model.wv = wv
    return model
