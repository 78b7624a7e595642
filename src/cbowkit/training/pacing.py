"""How fast each row learns in a run, and which words are frozen."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from cbowkit.model import paces
from cbowkit.text.spelling import Key
from cbowkit.training.model import Model
from cbowkit.training.start import Start
from cbowkit.vectors.lookup import UnknownKeyError, as_list

ASSUMED_COUNT = 3000  # of a starting vector that comes with none
# Starting vectors are long from the first step, so output rows at the full rate would overshoot.
_BESIDE_VECTORS = 0.25
_EARLIER_TOKENS = 20_000


def frozen_rows(freeze: bool | Iterable[Key], start: Start | None) -> np.ndarray:
    freeze = bool(freeze) if isinstance(freeze, np.bool_) else freeze
    if freeze is False or freeze is None:
        return np.empty(0, np.int64)
    if start is None:
        raise ValueError("freeze keeps the vectors of start, so it needs start= (--start)")
    if freeze is True:
        return np.arange(len(start.keys))
    if isinstance(freeze, str | os.PathLike) or not isinstance(freeze, Iterable):
        raise TypeError(f"freeze must be True, or a collection of keys such as [{freeze!r}]")
    if not (keys := as_list(freeze)):
        return np.empty(0, np.int64)
    # A vector file holds integers as text.
    row_of: dict[Any, int] = {str(key): row for row, key in enumerate(start.keys)}
    rows = []
    for key in keys:
        rows.append(row_of.get(str(key), row_of.get(start.spelling.apply(str(key)), -1)))
        if rows[-1] < 0:
            raise UnknownKeyError(key, start.keys)
    return np.unique(np.array(rows, np.int64))


def sampling_counts(new: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The counts by which words are subsampled and drawn as negatives.

    They are the new text's, or else all its words would be pulled towards its topic. But a short
    text says little of what is common, so the earlier counts weigh as `_EARLIER_TOKENS` more.
    """
    earlier = total - new
    return np.asarray(new * max(int(earlier.sum()) // _EARLIER_TOKENS, 1) + earlier)


def paces_for(model: Model, new: np.ndarray, start: Start | None, frozen: np.ndarray) -> np.ndarray:
    """(sections, V), for a run on a corpus in which the model's words have the counts `new`."""
    settings, (earlier, assumed) = model.settings, np.zeros((2, len(new)))
    if start:
        earlier[: len(start.keys)] = start.counts * settings.memory
        assumed[: start.uncounted] = ASSUMED_COUNT * settings.memory
    fresh = paces.by_count(model.counts if settings.memory else new, settings.pace_exponent)
    old = np.minimum(fresh, 1) * paces.by_novelty(new, earlier, assumed)
    inputs = np.where(earlier + assumed > 0, old, fresh)
    inputs[frozen] = 0
    learnt = start is not None and start.weights is not None  # the output rows too
    outputs = []
    if settings.negative:
        outputs.append(inputs if learnt else fresh)
    if model.paths is not None:
        counts = (paces.of_nodes(words, model.paths) for words in (new, earlier * learnt))
        outputs.append(paces.by_novelty(*counts))
    slower = 1 if model.mix else _BESIDE_VECTORS  # only then is there no mix
    return np.vstack([inputs, np.array(outputs) * slower], dtype="f")
