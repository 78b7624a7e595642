"""How a word is written as a key."""

import unicodedata
from typing import Any, Literal, NamedTuple, TypeAlias

Key: TypeAlias = str | int
Normalization: TypeAlias = Literal["NFC", "NFKC"]


class Spelling(NamedTuple):
    """The normalisation applied to a corpus, which a model keeps and applies to queries."""

    normalize: Normalization = "NFC"
    fold: bool = False  # lower case and plain apostrophes, as the "words" tokenizer writes

    @property
    def options(self) -> dict[str, Any]:
        """The options of `Corpus` that spell this way."""
        return {"tokenizer": "words" if self.fold else "whitespace", "normalize": self.normalize}

    def apply(self, text: str) -> str:
        if self.fold:
            text = unicodedata.normalize(self.normalize, text).lower().replace("’", "'")
        return unicodedata.normalize(self.normalize, text)
