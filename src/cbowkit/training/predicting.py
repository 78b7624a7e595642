"""The likeliest words amid each of many contexts."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from cbowkit.backend import (
    Array,
    backend_of,
    current_device,
    is_array,
    is_on_cpu,
    matmul,
    put_beside,
    rows_at,
    to_numpy,
    viewed,
)
from cbowkit.checks import flag
from cbowkit.host.spans import spans
from cbowkit.model.chances import Odds, SampledChances, TreeChances
from cbowkit.vectors.candidates import (
    Candidates,
    Neighbours,
    excluded_rows_of_each,
    is_gap,
    refuse_mistyped,
)
from cbowkit.vectors.lookup import as_list
from cbowkit.vectors.means import weighted_means

if TYPE_CHECKING:
    from cbowkit.training.model import Model

_MIXED = 32  # skip-gram contexts at a time; more would cost more to mix than to score

Chances: TypeAlias = SampledChances | TreeChances
Bags: TypeAlias = list[list[int]]  # the rows of each context's words


class Predictor:
    """What follows from a model's counts and tree, and is kept between predictions."""

    def __init__(self, model: "Model") -> None:
        self._trained = None if model.counts.all() else model.counts > 0
        self._chances: Chances = (
            SampledChances(model.counts, model.settings.ns_exponent)
            if model.paths is None
            else TreeChances(model.counts, model.paths)
        )

    def __call__(
        self,
        model: "Model",
        contexts: Any,
        topn: int,
        among: Any,
        exclude: Any,
        min_count: int | None,
        skip_unknown: bool,
    ) -> list[Neighbours]:
        """See `Model.predict_batch`."""
        skip = flag("skip_unknown", skip_unknown)
        bags = [_known_rows(model, context, skip) for context in _listed(contexts)]
        candidates = Candidates(model.vectors, topn, among, min_count, eligible=self._trained)
        lists = excluded_rows_of_each(model.vectors, exclude, len(bags))
        asked = [i for i, bag in enumerate(bags) if bag and not candidates.is_empty]
        found: list[Neighbours] = [[] for _ in bags]
        with current_device(model.weights.input):
            some, excluded = [bags[i] for i in asked], [lists[i] for i in asked]
            answers = _likeliest(model, self._chances, some, candidates, excluded)
            for i, neighbours in zip(asked, answers, strict=True):
                found[i] = neighbours
        return found


def _height(model: "Model") -> int:
    """How many hidden vectors are scored at once."""
    cells = 2**22 if is_on_cpu(model.weights.input) else 2**27
    cells //= 1 if model.paths is None else 2  # a tree has twice as many turns as words
    return min(max(cells // len(model.keys), 16), 1024)


def _likeliest(
    model: "Model", chances: Chances, bags: Bags, candidates: Candidates, excluded: list[set[int]]
) -> Iterator[Neighbours]:
    """From the odds of every word, for a few contexts at a time."""
    (inputs, outputs), skipgram = map(viewed, model.weights), model.settings.skipgram
    height = _height(model)
    for span in spans(len(bags), min(height, _MIXED) if skipgram else height):
        if skipgram:
            odds, totals = _mixed(chances, inputs, outputs, bags[span], height)
        else:
            odds, totals = chances(outputs, _means(inputs, bags[span]))
        best = candidates.best_of_each(odds, excluded[span])
        del odds  # so that the next can take its memory
        for pairs, total in zip(best, to_numpy(totals).tolist(), strict=True):
            yield [(key, value / total) for key, value in pairs]


def _mixed(chances: Chances, inputs: Array, outputs: Array, bags: Bags, height: int) -> Odds:
    """The sum of the probabilities that each word of a bag gives. A word is scored only once."""
    (rows, places), mixed = _distinct(bags), None
    times = np.array([np.bincount(each, minlength=len(rows)) for each in places], np.float32)
    for span in spans(len(rows), height):
        odds, totals = chances(outputs, rows_at(inputs, rows[span]))
        part = matmul(put_beside(inputs, times[:, span]) / totals, odds)
        mixed = part if mixed is None else mixed + part
    return Odds(mixed, times.sum(axis=1))


def _distinct(bags: Bags) -> tuple[list[int], Bags]:
    """The rows that are in the bags, and the bags as places among those."""
    places: dict[int, int] = {}
    renumbered = [[places.setdefault(row, len(places)) for row in bag] for bag in bags]
    return list(places), renumbered


def _listed(contexts: Any) -> list[Any]:
    if type(contexts) is not list and (
        isinstance(contexts, str | Set | Mapping)
        or not (is_array(contexts) or isinstance(contexts, Iterable))
    ):
        raise TypeError(f"contexts must be lists of words, in order; got {contexts!r:.60}")
    return as_list(contexts)


def _known_rows(model: "Model", context: Any, skip_unknown: bool) -> list[int]:
    if isinstance(context, str):
        raise TypeError(f"context must be a list of words, as in {context.split()!r}")
    context = None if is_gap(context) else context
    if isinstance(context, int | float | np.generic):
        raise TypeError(f"context must be a list of words, got {context!r}")
    words = as_list(context)
    if model.phrases and all(isinstance(word, str) for word in words):
        words = model.phrases(words)
    rows = [row for row in model.vectors.gather_rows(words) if row >= 0]
    if skip_unknown and not rows:
        for word in words:
            refuse_mistyped(model.vectors, "a context", word)
    if rows or skip_unknown:
        return rows
    if not words:
        raise ValueError("context is empty; give at least one word")
    return [model.vectors.index(words[0])]  # which raises, and suggests spellings


def _means(table: Array, bags: Bags) -> Array:
    """(B, D): the mean of each bag's rows."""
    backend, sizes = backend_of(table), np.array([len(bag) for bag in bags])
    if len(bags) == 1:
        return backend.xp.sum(rows_at(table, bags[0]), axis=0, keepdims=True) / len(bags[0])
    rows = np.fromiter(itertools.chain.from_iterable(bags), np.int32)
    return weighted_means(table, rows, np.ones(len(rows), np.float32), sizes)
