"""All that is decided before the first step: the settings, the tree and the first rows."""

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
from cbowkit.model.polishing import Polish
from cbowkit.model.weights import MIX, FirstWeights, Known, Weights, sections_of
from cbowkit.text.corpus import Corpus
from cbowkit.text.phrases import Phrases
from cbowkit.text.spelling import Key
from cbowkit.training.checkpoints import Checkpoints
from cbowkit.training.loop import Position
from cbowkit.training.model import Frozen, Model, Report, job_for
from cbowkit.training.pacing import frozen_rows, paces_for, sampling_counts
from cbowkit.training.pairs import repeated_share
from cbowkit.training.reading import read
from cbowkit.training.settings import Settings, check_negatives, with_fixed_defaults
from cbowkit.training.start import Start
from cbowkit.training.words import Words, choose_words


class Request(NamedTuple):
    """What `train` was asked for."""

    source: Any
    reading: dict[str, Any]  # options of `Corpus`
    phrases: Phrases | PathLike | bool | None
    settings: dict[str, Any]  # those that were given
    start: Any
    freeze: bool | Iterable[Key]


class Prepared(NamedTuple):
    blank: Model  # with empty tables
    job: Job
    first: FirstWeights
    only_counted: bool  # see `Words`


class _Earlier(NamedTuple):
    """What a run takes over from its checkpoint or its start."""

    sections: list[Known]
    mix: float  # 0 from vectors, which then stay in their own space
    scale: float
    polish: Polish | None = None
    paths: np.ndarray | None = None
    chosen: Iterable[str] = ()


def prepare(request: Request, hardware: Hardware, checkpoints: Checkpoints) -> Prepared:
    saved, start = checkpoints.open(), None if request.start is None else Start.open(request.start)
    given, frozen = _given(request.settings, start, saved), frozen_rows(request.freeze, start)
    options = request.reading | {"workers": hardware.workers}
    corpus, phrases = read(request.source, options, request.phrases, start)
    fingerprint = ""
    if checkpoints.path is not None:
        check_output(checkpoints.path, corpus.inputs)
        fingerprint = corpus.fingerprint + (start.fingerprint if start else "")
        fingerprint += checksum(frozen) if frozen.size else ""
        checkpoints.confirm_input(saved, fingerprint)

    words = choose_words(corpus, given, start, saved)
    vocabulary, counts = words.vocabulary, words.counts
    tokens, repeats = int(vocabulary.counts.sum()), repeated_share(corpus.stored)
    settings = Settings.complete(given, tokens, counts, hardware.is_gpu, repeats)
    start = start and start.suited_to(settings)
    earlier = _earlier(saved, start, settings.sections)
    chosen = sorted({*request.settings, *earlier.chosen})
    if not earlier.mix and not saved:  # nothing may change the space of starting vectors
        plain: dict[str, Any] = {"polish": False, "weight_decay": 0.0}
        settings = replace(settings, **{n: v for n, v in plain.items() if n not in chosen})
    checkpoints.confirm_settings(saved, settings)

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
        mix=earlier.mix,
        scale=earlier.scale,
        polish=earlier.polish,
        paths=_paths(counts, earlier.paths) if settings.hierarchical else None,
        phrases=phrases,
        waiting=words.waiting,
        inputs=corpus.inputs,
        workers=hardware.workers,
        frozen=_kept(start, frozen, words, settings, earlier.mix) if start else None,
    )
    job = _job(blank, corpus, words, paces_for(blank, vocabulary.counts, start, frozen))
    first = FirstWeights(len(counts), settings.vector_size, settings.seed, earlier.sections)
    if start and not saved and not earlier.mix and len(counts) > len(start.keys):
        from cbowkit.training.guessing import guesses  # which imports SciPy

        first = replace(first, guesses=guesses(job.plan, vocabulary.counts, first.sections[0]))
    if isinstance(settings.subwords, tuple):  # refuse now what would fail after the last epoch
        from cbowkit.vectors.fitting import Fit  # which imports SciPy

        blank.ngrams = Fit(blank.keys, settings.subwords)
        need = blank.ngrams.need(settings.vector_size)
        require_memory(np.empty(0), need, *job.host_needs(first, settings.sections + 1))
    return Prepared(blank, job, first, words.only_counted)


def _given(own: dict[str, Any], start: Start | None, saved: Model | None) -> dict[str, Any]:
    """The settings that do not wait on the corpus. The user's `own` come before all others."""
    given = start.inherit(own) if start else own
    if saved:  # which finishes under the rules that it began with
        given = saved.settings.resumed(given, own, carried=start is not None)
    given = with_fixed_defaults(given)
    check_negatives(given)
    return given


def _earlier(saved: Model | None, start: Start | None, count: int) -> _Earlier:
    """For a run whose tables have `count` sections."""
    if saved:
        model, sections, polish = saved, sections_of(saved.weights), saved.polish
    elif start is None:
        return _Earlier([Known()] * count, MIX, 1.0)
    elif start.model and start.weights:
        model, sections, polish = start.model, start.checked(start.weights), start.polish
    else:
        inputs = start.as_inputs()
        return _Earlier([inputs, *[Known()] * (count - 1)], 0, inputs.scale)
    return _Earlier(sections, model.mix, model.scale, polish, model.paths, model.report.chosen)


def _kept(
    start: Start, frozen: np.ndarray, words: Words, settings: Settings, mix: float
) -> Frozen | None:
    new = words.vocabulary.counts * (not words.only_counted)
    rows = np.union1d(frozen, start.lacking(new, settings, mix))
    return Frozen(rows, start.vectors) if rows.size else None


def _job(model: Model, corpus: Corpus, words: Words, paces: np.ndarray) -> Job:
    vocabulary = words.vocabulary
    if model.settings.memory:
        vocabulary = replace(vocabulary, counts=sampling_counts(vocabulary.counts, model.counts))
    return job_for(corpus, vocabulary, model.settings, model.paths, paces)


def _paths(counts: np.ndarray, earlier: np.ndarray | None) -> np.ndarray:
    return huffman.huffman_paths(counts) if earlier is None else huffman.grown(earlier, counts)
