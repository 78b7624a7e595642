"""All that is decided before the first step: the corpus, the words, the settings and the tree."""

import os
from typing import Any

import numpy as np

from cbowkit.checks import require_memory
from cbowkit.engines.choice import Hardware
from cbowkit.engines.engine import Job
from cbowkit.files import PathLike
from cbowkit.files.writing import check_output
from cbowkit.model import huffman
from cbowkit.model.weights import MIX, FirstWeights, Known, Weights, sections_of
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrase_finding import find_phrases
from cbowkit.text.phrases import Phrases, load_phrases
from cbowkit.text.rereading import as_corpus
from cbowkit.text.vocabulary import Vocabulary
from cbowkit.training.checkpoints import Checkpoints
from cbowkit.training.loop import Position
from cbowkit.training.model import Model, Report, job_for
from cbowkit.training.settings import Settings, check_negatives
from cbowkit.training.start import Start


def prepare(
    source: Any,
    reading: dict[str, Any],
    wanted: Phrases | PathLike | bool | None,
    given: dict[str, Any],
    earlier: Any,
    hardware: Hardware,
    checkpoints: Checkpoints,
) -> tuple[Model, Job, FirstWeights]:
    """Returns a model with empty tables, and what an engine needs to fill them.

    `wanted` and `earlier` are what `train` was given as `phrases` and as `start`.
    """
    saved, start = checkpoints.open(), None if earlier is None else Start.open(earlier)
    given = start.inherit(given) if start else given
    check_negatives(given)
    corpus, phrases = _read(source, reading | {"workers": hardware.workers}, wanted, start)
    known = start.keys_for(corpus) if start else None
    vocabulary = Vocabulary.select(corpus, given["min_count"], given.get("max_vocab_size"), known)

    if saved:  # whose default may have been chosen for another kind of device
        given.setdefault("batch_size", saved.settings.batch_size)
    tokens, norm = int(vocabulary.counts.sum()), start.norm if start else 0
    settings = Settings.complete(given, tokens, on_gpu=hardware.is_gpu, norm=norm)
    fingerprint = ""
    if checkpoints.path is not None:
        check_output(checkpoints.path, corpus.inputs)
        fingerprint = corpus.fingerprint + (start.fingerprint if start else "")
    if saved:
        checkpoints.confirm(saved, fingerprint, settings)

    counts = vocabulary.counts.copy()
    if start and start.model:
        counts[: len(start.keys)] += start.model.counts
    paths = (
        _paths(counts, saved or (start.model if start else None)) if settings.hierarchical else None
    )
    dropped = vocabulary.dropped_tokens, vocabulary.dropped_words
    blank = Model(
        keys=vocabulary.keys,
        counts=counts,
        weights=Weights(np.empty(0), np.empty(0)),
        settings=settings,
        spelling=corpus.spelling,
        report=Report(
            len(corpus), *dropped, corpus.tokenizer, fingerprint, start.uncounted if start else 0
        ),
        position=saved.position if saved else Position(),
        mix=saved.mix if saved else MIX,
        paths=paths,
        phrases=phrases,
        inputs=corpus.inputs,
        workers=hardware.workers,
    )
    sections = [Known()] * (1 + bool(settings.negative) + settings.hierarchical)
    sections = (
        sections_of(saved.weights) if saved else start.sections(settings) if start else sections
    )
    first = FirstWeights(len(counts), settings.vector_size, settings.seed, sections)
    job = job_for(corpus, vocabulary, settings, paths)
    if isinstance(settings.subwords, tuple):
        from cbowkit.vectors.fitting import Fit  # which imports SciPy

        # Refuse now what would otherwise fail after the last epoch.
        fit = Fit(vocabulary.keys, settings.subwords).need(settings.vector_size)
        require_memory(np.empty(0), fit, *job.host_needs(first, len(sections) + 2))
    return blank, job, first


def _read(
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


def _paths(counts: np.ndarray, earlier: Model | None) -> np.ndarray:
    if earlier is None or earlier.paths is None:
        return huffman.huffman_paths(counts)
    return huffman.grown(earlier.paths, counts)
