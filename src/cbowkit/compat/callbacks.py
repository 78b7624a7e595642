"""The base class of training callbacks."""

from typing import Any


class CallbackAny2Vec:
    """Override any of these. `model.wv` and the loss are those of the latest finished epoch."""

    def on_train_begin(self, model: Any) -> None:
        """Runs at the start of each call of `train`."""

    def on_epoch_begin(self, model: Any) -> None:
        """Runs before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Runs after each epoch."""

    def on_train_end(self, model: Any) -> None:
        """Runs at the end of each call of `train`."""
