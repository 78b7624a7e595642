"""Reading a run's corpus, and merging its phrases."""

import os
from typing import Any

from cbowkit.text.corpus import Corpus
from cbowkit.text.phrase_finding import find_phrases
from cbowkit.text.phrases import Phrases, load_phrases
from cbowkit.text.rereading import as_corpus
from cbowkit.training.start import Start


def read(
    source: Any, options: dict[str, Any], wanted: Any, start: Start | None
) -> tuple[Corpus, Phrases | None]:
    """The corpus, and the phrases that are merged in it: the start's, and then those `wanted`."""
    if isinstance(wanted, str | os.PathLike):
        wanted = load_phrases(wanted)
    if not isinstance(wanted, Phrases | bool | None):
        raise TypeError(
            f"phrases must be True, the result of find_phrases, or its file; got {wanted!r:.60}"
        )
    like = start or (wanted if isinstance(wanted, Phrases) else None)
    corpus = as_corpus(source, options, (like.spelling, like.tokenizer) if like else None)
    phrases = start.model.phrases if start and start.model and wanted is not False else None
    if phrases:
        corpus = phrases.merged(corpus, workers=options["workers"])
    elif wanted is True:  # a start's own are enough, or each update would add a pass
        wanted = find_phrases(corpus, workers=options["workers"])
    if isinstance(wanted, Phrases) and wanted != phrases:
        corpus = wanted.merged(corpus, workers=options["workers"])
        phrases = phrases.followed_by(wanted) if phrases else wanted
    return corpus, phrases
