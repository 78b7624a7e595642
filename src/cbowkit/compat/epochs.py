"""Going through the epochs of a run, with gensim's callbacks and its running loss."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cbowkit.compat.callbacks import CallbackAny2Vec
from cbowkit.compat.refusals import refuse
from cbowkit.compat.running import Run

if TYPE_CHECKING:
    from cbowkit.compat.word2vec import Word2Vec


def run_epochs(model: "Word2Vec", run: Run, callbacks: Sequence[CallbackAny2Vec]) -> None:
    """Train `model`, from just after the first `on_epoch_begin` to the last `on_epoch_end`."""
    epochs = model.epochs
    failures: list[Exception] = []

    def after_epoch(epoch: int, loss: float) -> bool:
        model.running_training_loss += loss * run.tokens
        try:
            _between_epochs(model, callbacks, is_last=epoch == epochs)
        except Exception as error:  # which is how programs stop early, so the model is kept
            failures.append(error)
        return bool(failures)

    model.native = run.train(model.workers, after_epoch if callbacks else None)
    model.train_count += 1
    if not callbacks:
        model.running_training_loss = sum(model.native.losses) * run.tokens
    if failures:
        raise failures[0]


def _between_epochs(model: "Word2Vec", callbacks: Sequence[CallbackAny2Vec], is_last: bool) -> None:
    vectors, rates = model.wv.vectors.copy(), (model.alpha, model.min_alpha)
    tell(model, callbacks, "on_epoch_end")
    if is_last:
        return
    tell(model, callbacks, "on_epoch_begin")
    if rates != (model.alpha, model.min_alpha) or not np.array_equal(vectors, model.wv.vectors):
        refuse("changes to wv or alpha by a callback", "call train for one epoch at a time")


def tell(model: "Word2Vec", callbacks: Sequence[CallbackAny2Vec], event: str) -> None:
    for callback in callbacks:
        getattr(callback, event)(model)
