"""A scikit-learn transformer from text to vectors. It needs the `sklearn` extra."""

from types import ModuleType
from typing import Any, Self

import numpy as np

from cbowkit.backend import to_numpy
from cbowkit.checks import flag
from cbowkit.files import PathLike
from cbowkit.text.columns import Texts
from cbowkit.text.phrases import Phrases
from cbowkit.text.spelling import Normalization
from cbowkit.text.tokenizers import Split
from cbowkit.training.documents import documents_in
from cbowkit.training.model import Model
from cbowkit.training.settings import SETTINGS, with_settings
from cbowkit.training.train import train
from cbowkit.vectors.vectors import Vectors

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError(
        'cbowkit.sklearn needs the "sklearn" extra: pip install scikit-learn'
    ) from error

__all__ = ["TextEmbedder"]


class TextEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer that trains word2vec on documents, and gives each one a vector.

    Args:
        tokenizer: As for `train`, except that the default is "words".
        weighted: As for `Model.embed`.
        normalize, phrases, start, workers, backend, **settings: As for `train`.

    Attributes:
        model_: The `Model` that `fit` trained.

    Raises:
        TypeError: If a keyword is not a setting of `train`. Values are checked by `fit`.

    >>> embedder = TextEmbedder(vector_size=8, min_count=1).fit(["Red fox!", "Red hen."] * 20)
    >>> embedder.transform(["A red hen", None]).shape
    (2, 8)
    """

    def __init__(
        self,
        *,
        tokenizer: str | Split | None = "words",
        normalize: Normalization | None = None,
        phrases: Phrases | PathLike | bool | None = None,
        start: Model | Vectors | PathLike | None = None,
        weighted: bool = False,
        workers: int | None = None,
        backend: str | ModuleType = "auto",
        **settings: Any,
    ) -> None:
        self.tokenizer, self.normalize, self.phrases = tokenizer, normalize, phrases
        self.start, self.weighted, self.workers, self.backend = start, weighted, workers, backend
        for name, setting in SETTINGS.items():
            setattr(self, name, settings.pop(name, setting.argument))
        for name in settings:
            raise TypeError(f"TextEmbedder() got an unexpected keyword argument {name!r}")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train `model_` on the documents.

        Args:
            X: A list or column of strings, or of token lists. Missing values are skipped.
            y: Not used.

        Returns:
            This transformer.

        Raises:
            TypeError: If `X` is a single string or a table, or mixes strings and token lists.
            ValueError: If a setting is out of range, or no word occurs `min_count` times.
        """
        options = self.get_params(deep=False)
        flag("weighted", options.pop("weighted"))
        documents = [document for document in documents_in(X) if document]
        is_text = not documents or isinstance(documents[0], str)
        self.model_ = train(Texts(documents) if is_text else documents, progress=False, **options)
        self._n_features_out = self.model_.settings.vector_size
        self._function = self.tokenizer if callable(self.tokenizer) else None
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Give each document a vector, as `Model.embed` does.

        Args:
            X: A list or column of N strings, or of N token lists.

        Returns:
            A float32 NumPy array of shape (N, vector_size). A missing document gets zeros.

        Raises:
            NotFittedError: If `fit` has not been called.
            TypeError: If `X` is a single string or a table, or mixes strings and token lists.
        """
        return self._embedded(X)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit` and then `transform`, also for documents that can be read only once.

        Args:
            X: A list, column or iterator of N strings, or of N token lists.
            y: Not used.

        Returns:
            A float32 NumPy array of shape (N, vector_size).
        """
        documents = list(documents_in(X))
        return self.fit(documents)._embedded(documents)

    def _embedded(self, documents: Any) -> np.ndarray:
        """`transform`, before `set_output` wraps it."""
        check_is_fitted(self, "model_")
        vectors = self.model_.embed(documents, weighted=self.weighted, tokenizer=self._function)
        return np.require(to_numpy(vectors), requirements="W")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


with_settings(TextEmbedder.__init__)
