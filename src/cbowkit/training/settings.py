"""The settings that decide a run's result, their defaults, and the learning rate over time."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cbowkit.backend.checks import real_number, whole_number
from cbowkit.sampling.plan import MAX_BATCH, MAX_NEGATIVE, MAX_WINDOW, Shape, default_sample

MAX_DIMENSIONS = 4096
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "vector_size": functools.partial(whole_number, most=MAX_DIMENSIONS),
    "window": functools.partial(whole_number, most=MAX_WINDOW),
    "min_count": functools.partial(whole_number, least=0),
    "max_vocab_size": whole_number,
    "negative": functools.partial(whole_number, most=MAX_NEGATIVE),
    "sample": functools.partial(real_number, zero=True, below=1),
    "epochs": whole_number,
    "seed": functools.partial(whole_number, least=0),
    "alpha": functools.partial(real_number, below=10),
    "weight_decay": functools.partial(real_number, zero=True, below=1),
    "batch_size": functools.partial(whole_number, most=MAX_BATCH),
}


def check_settings(**settings: Any) -> dict[str, Any]:
    """Those of `settings` that are not None, each checked and made a plain number."""
    return {
        name: _CHECKS[name](name, value)
        for name, value in settings.items()
        if value is not None or name in ("min_count", "epochs", "seed")
    }


@dataclass(frozen=True)
class Settings:
    """What a model was trained with, including the values that were chosen for it."""

    vector_size: int
    window: int
    min_count: int
    max_vocab_size: int | None
    negative: int
    sample: float
    epochs: int
    seed: int
    alpha: float
    weight_decay: float
    batch_size: int

    @classmethod
    def complete(cls, given: dict[str, Any], tokens: int, *, on_gpu: bool, norm: float = 0) -> Self:
        """Fill in what was not `given`, to suit `tokens` and starting rows of length `norm`."""
        given = {"vector_size": 100, "window": 5, "negative": 5, "max_vocab_size": None} | given
        width = Shape(1, given["window"], given["negative"]).width
        # At least 200 steps an epoch, where the corpus allows. On a CPU, the rows stay in cache.
        most = 2**15 if on_gpu else 2**9 if given["vector_size"] <= 128 else 2**8
        batch_size = min(max(tokens // 200, 8), most, 2**22 // width)
        # Short runs gain from a higher rate. Long rows amplify each update, so they need less.
        alpha = min(max(0.075 * (4e7 / (tokens * given["epochs"])) ** 0.15, 0.035), 0.1)
        alpha *= (6 / max(norm, 6)) ** 2
        chosen: dict[str, Any] = {
            "sample": default_sample(tokens),
            "alpha": float(f"{alpha:.2g}"),
            "weight_decay": float(f"{0.015 * min(math.sqrt(2e7 / tokens), 1):.2g}"),
            "batch_size": 1 << (batch_size.bit_length() - 1),
        }
        return cls(**(chosen | given))

    @property
    def shape(self) -> Shape:
        return Shape.checked(self.batch_size, self.window, self.negative)

    def rates(self, progress: np.ndarray) -> np.ndarray:
        """The learning rate at each `progress` from 0 to 1."""
        return np.asarray(self.alpha * np.sqrt(1 - progress), np.float32)

    def differences(self, other: Self) -> list[str]:
        theirs = dataclasses.asdict(other)
        mine = dataclasses.asdict(self).items()
        return [
            f"{name}={value} (now {theirs[name]})" for name, value in mine if value != theirs[name]
        ]
