"""The epoch loop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cbowkit.backend import Array, is_on_cpu, namespace_of, to_numpy
from cbowkit.engines.engine import Engine, Job
from cbowkit.model.weights import Weights
from cbowkit.training.pairs import has_pairs
from cbowkit.training.settings import Settings

_LARGEST = 100  # weight in a healthy run


class NothingToLearn(ValueError):
    """The text gave no example. The argument says why."""

    def __str__(self) -> str:
        return f"there is nothing to learn from: {self.args[0]}"


@dataclass
class Position:
    """How far a run has come: with the weights, all that is needed to go on from there."""

    losses: list[float] = field(default_factory=list)  # of the finished epochs
    chunk: int = 0
    batch: int = 0
    loss: float = 0  # summed over this epoch so far
    examples: float = 0  # words predicted


class Loop:
    """Runs an engine over a plan, and stops with an error if the weights diverge."""

    def __init__(self, engine: Engine, job: Job, settings: Settings, position: Position) -> None:
        self.engine, self._plan, self._settings, self._position = (
            engine,
            job.plan,
            settings,
            position,
        )
        self._pending: list[Array] = []
        # The most that a prediction loses when all scores are 0.
        self._untrained = (bool(settings.negative) + settings.negative + job.depth) * math.log(2)

    def epoch(self) -> Iterator[float]:
        """Finish the current epoch. Yields the share of the run that is done after each call."""
        at, settings, engine = self._position, self._settings, self.engine
        epoch, length = len(at.losses), sum(self._plan.lengths)
        chunks, whole = self._plan.chunks(epoch), length * settings.epochs
        done = epoch * length + sum(chunk.length for chunk in chunks[: at.chunk])
        coming = chunks + self._plan.chunks(epoch + 1)[: epoch + 1 < settings.epochs]
        for chunk in chunks[at.chunk :]:
            count = engine.load(chunk)
            if at.chunk + 1 < len(coming):
                engine.expect(coming[at.chunk + 1])
            self._collect()  # `load` has waited for the device anyway
            rates = settings.rates((done + chunk.length * np.arange(count) / max(count, 1)) / whole)
            while at.batch < count:
                some = rates[at.batch : at.batch + engine.batches_per_call]
                self._pending.append(engine.train(at.batch, some))
                if is_on_cpu(self._pending[0]):
                    self._collect()
                at.batch += len(some)
                yield (done + chunk.length * at.batch / count) / whole
            at.chunk, at.batch, done = at.chunk + 1, 0, done + chunk.length
        self._collect()
        self._expect(at.loss <= 1.5 * self._untrained * (at.examples + 16))
        at.losses.append(at.loss / at.examples if at.examples else self._loss_of_empty_epoch())
        at.chunk, at.loss, at.examples = 0, 0, 0

    def _loss_of_empty_epoch(self) -> float:
        """The loss stands as it was, if another epoch had a pair of words or may yet have one."""
        losses = self._position.losses
        if losses and losses[-1] != self._untrained:
            return losses[-1]
        if not losses and not has_pairs(self._plan.ids, self._plan.vocabulary.rows[1:] >= 0):
            raise NothingToLearn(
                "no two kept words share a sentence. Put whole "
                "sentences on each line, or lower min_count; for an event log, name the column "
                "of users or sessions with group= (--group)"
            )
        if len(losses) + 1 == self._settings.epochs:
            raise NothingToLearn(
                "subsampling left no two words that share a sentence. Pass sample=0, or more epochs"
            )
        return self._untrained

    @property
    def position(self) -> Position:
        self._collect()
        return self._position

    def _collect(self) -> None:
        if not self._pending:
            return
        totals = np.concatenate([to_numpy(part) for part in self._pending])
        self._pending.clear()
        at = self._position
        self._expect((totals[:, 0] <= 4 * self._untrained * (totals[:, 1] + 64)).all())
        # One batch at a time, so that the sum does not depend on where a run was interrupted.
        at.loss, at.examples = np.vstack([(at.loss, at.examples), totals]).cumsum(0)[-1].tolist()

    def weights(self) -> Weights:
        weights = self.engine.weights()
        xp = namespace_of(*weights)
        self._expect(all(xp.min(t) > -_LARGEST and xp.max(t) < _LARGEST for t in weights))
        return weights

    def _expect(self, healthy: bool | np.bool_) -> None:
        if self._settings.alpha and not healthy:
            raise ValueError(f"training diverged with alpha={self._settings.alpha:g}; lower it")
