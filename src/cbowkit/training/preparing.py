"""All that is decided before the first step: the corpus, the words, the settings and the tree."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cbowkit.checks import require_memory
from cbowkit.engines.choice import Hardware
from cbowkit.engines.engine import Job
from cbowkit.files import PathLike
from cbowkit.files.archive import checksum
from cbowkit.files.writing import check_output
from cbowkit.model import huffman
from cbowkit.model.weights import MIX, FirstWeights, Known, Weights, sections_of
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrases import Phrases
from cbowkit.text.spelling import Key
from cbowkit.text.vocabulary import Vocabulary
from cbowkit.text.waiting import NOBODY, counts_in, hashes_of, renewed
from cbowkit.training.checkpoints import Checkpoints
from cbowkit.training.loop import Position
from cbowkit.training.model import Frozen, Model, Report, job_for
from cbowkit.training.pacing import frozen_rows, paces_for, sampling_counts
from cbowkit.training.reading import read
from cbowkit.training.settings import Settings, check_negatives, with_fixed_defaults
from cbowkit.training.start import Start


class Request(NamedTuple):
    """What `train` was asked for."""

    source: Any
    reading: dict[str, Any]  # options of `Corpus`
    phrases: Phrases | PathLike | bool | None
    settings: dict[str, Any]  # those that were given
    start: Any
    freeze: bool | Iterable[Key]


def prepare(
    request: Request, hardware: Hardware, checkpoints: Checkpoints
) -> tuple[Model, Job, FirstWeights]:
    """Returns a model with empty tables, and what an engine needs to fill them."""
    saved, start = checkpoints.open(), None if request.start is None else Start.open(request.start)
    given = start.inherit(request.settings) if start else request.settings
    if saved:  # which finishes under the rules that it began with
        given = saved.settings.resumed(given, request.settings, carried=start is not None)
    given = with_fixed_defaults(given)
    check_negatives(given)
    frozen = frozen_rows(request.freeze, start)
    options = request.reading | {"workers": hardware.workers}
    corpus, phrases = read(request.source, options, request.phrases, start)

    fingerprint = ""
    if checkpoints.path is not None:
        check_output(checkpoints.path, corpus.inputs)
        fingerprint = corpus.fingerprint + (start.fingerprint if start else "")
        fingerprint += checksum(frozen) if frozen.size else ""
        checkpoints.confirm_input(saved, fingerprint)
    vocabulary, counts, waiting = _words(corpus, given, start, saved)
    settings = Settings.complete(given, int(vocabulary.counts.sum()), counts, hardware.is_gpu)
    start = start and start.suited_to(settings)
    earlier = saved or (start.model if start and start.weights else None)
    chosen = sorted({*request.settings, *(earlier.report.chosen if earlier else ())})
    mix = earlier.mix if earlier else 0 if start else MIX
    if not mix and not saved:  # the space is that of starting vectors, and nothing may change it
        plain: dict[str, Any] = {"polish": False, "weight_decay": 0.0}
        settings = replace(settings, **{n: v for n, v in plain.items() if n not in chosen})
    checkpoints.confirm_settings(saved, settings)

    sections, scale = [Known()] * settings.sections, 1.0
    if saved:
        sections, scale = sections_of(saved.weights), saved.scale
    elif start:
        sections, scale = start.sections(settings.sections)
    kept = frozen
    if start:
        kept = np.union1d(kept, start.lacking(vocabulary.counts, settings, mix))
    report = Report(
        tokens=len(corpus),
        dropped_tokens=vocabulary.dropped_tokens,
        dropped_words=vocabulary.dropped_words,
        tokenizer=corpus.tokenizer,
        fingerprint=fingerprint,
        uncounted=start.uncounted if start else 0,
        chosen=chosen,
    )
    blank = Model(
        keys=vocabulary.keys,
        counts=counts,
        weights=Weights(np.empty(0), np.empty(0)),
        settings=settings,
        spelling=corpus.spelling,
        report=report,
        position=saved.position if saved else Position(),
        mix=mix,
        scale=scale,
        polish=saved.polish if saved else start.polish if start else None,
        paths=_paths(counts, earlier) if settings.hierarchical else None,
        phrases=phrases,
        waiting=waiting,
        inputs=corpus.inputs,
        workers=hardware.workers,
        frozen=Frozen(kept, start.vectors) if start and kept.size else None,
    )
    first = FirstWeights(len(counts), settings.vector_size, settings.seed, sections)
    job = _job(blank, corpus, vocabulary, paces_for(blank, vocabulary.counts, start, frozen))
    if start and not saved and not mix and len(counts) > len(start.keys):
        from cbowkit.training.guessing import guesses  # which imports SciPy

        first = replace(first, guesses=guesses(job.plan, vocabulary.counts, sections[0]))
    _check_subwords(blank, job, first)
    return blank, job, first


def _job(model: Model, corpus: Corpus, vocabulary: Vocabulary, paces: np.ndarray) -> Job:
    if model.settings.memory:
        vocabulary = replace(vocabulary, counts=sampling_counts(vocabulary.counts, model.counts))
    return job_for(corpus, vocabulary, model.settings, model.paths, paces)


def _check_subwords(model: Model, job: Job, first: FirstWeights) -> None:
    """Refuse now what would otherwise fail after the last epoch."""
    if isinstance(model.settings.subwords, tuple):
        from cbowkit.vectors.fitting import Fit  # which imports SciPy

        fit = Fit(model.keys, model.settings.subwords).need(first.vector_size)
        require_memory(np.empty(0), fit, *job.host_needs(first, len(first.sections) + 1))


def _words(
    corpus: Corpus, given: dict[str, Any], start: Start | None, saved: Model | None
) -> tuple[Vocabulary, np.ndarray, np.ndarray]:
    """The vocabulary, its counts over all runs, and the counts of the words that still wait."""
    known, corpus = start.matched(corpus) if start else ([], corpus)
    if saved:
        return Vocabulary.select(corpus, 1, 0, saved.keys), saved.counts, saved.waiting
    waiting = start.model.waiting if start and start.model else NOBODY
    hashes = hashes_of(corpus.keys)
    before = counts_in(waiting, hashes)
    limits = given["min_count"], given.get("max_vocab_size")
    vocabulary = Vocabulary.select(corpus, *limits, known, before)
    rows, counts = vocabulary.rows[1:], vocabulary.counts.copy()
    counts[rows[rows >= 0]] += before[rows >= 0]
    counts[: len(known)] += start.counts if start else 0
    dropped = np.c_[hashes, corpus.counts + before][rows < 0]
    return vocabulary, counts, renewed(waiting, hashes, dropped, len(counts))


def _paths(counts: np.ndarray, earlier: Model | None) -> np.ndarray:
    if earlier is None or earlier.paths is None:
        return huffman.huffman_paths(counts)
    return huffman.grown(earlier.paths, counts)
