"""The settings that decide a run's result.

Each is declared here and nowhere else. The arguments of `train`, the options of `cbowkit train`
and the record in a model file all follow from these fields.
"""

import dataclasses
import difflib
import inspect
import math
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from cbowkit.checks import flag, number_between, real_number, whole_number
from cbowkit.model import bags
from cbowkit.model.polishing import evenness
from cbowkit.sampling.plan import MAX_BATCH, MAX_NEGATIVE, MAX_WINDOW, Shape, default_sample
from cbowkit.vectors.subwords import WEIGHT, ngram_lengths

MAX_DIMENSIONS = 4096
_DEPTH = 24  # about that of a large vocabulary's tree


class Setting(NamedTuple):
    help: str
    check: Callable[[str, Any], Any]
    # A value, or a function of the settings above it and of the facts that `complete` is given.
    default: Any
    # From the model that a run carries on from: "always", or only if it was "chosen" by the user.
    inherited: Literal["always", "chosen", "never"] = "always"
    tuned: bool = (
        False  # the default may differ by release or device, so a checkpoint keeps its own
    )
    shown: str = "suits the corpus"  # in place of a default that is a function

    @property
    def default_in_words(self) -> str:
        return self.shown if callable(self.default) else str(self.default)

    @property
    def argument(self) -> Any:
        """The default of the argument: None, where the value waits on the corpus or the start."""
        return self.default if self.inherited == "never" and not callable(self.default) else None


def _setting(*arguments: Any, **options: Any) -> Any:
    return dataclasses.field(metadata={"setting": Setting(*arguments, **options)})


def _alpha(run: SimpleNamespace) -> float:
    # Short runs gain from a higher rate.
    alpha = min(max(0.075 * (4e7 / (run.tokens * run.epochs)) ** 0.15, 0.035), 0.1)
    if run.skipgram:  # whose target takes the updates of its whole window at once
        alpha *= 0.55 * min(6 / (run.window + 1), 1)
        # In a run of one word, all of a tile pulls the same rows the same way, and would overshoot.
        alpha *= 1 - 0.7 * min(max(run.repeats / 0.25 - 1, 0), 1)
    if run.hierarchical and (run.negative or not run.skipgram):  # with many more rows for each word
        alpha *= 0.6
    if not (run.skipgram or run.hierarchical) and 500 <= run.words <= run.tokens * run.epochs / 250:
        # Where counts are even, as on a graph, a high rate only memorises single pairs sooner.
        alpha *= 1 - 0.75 * min(max(run.evenness / 0.4 - 1, 0), 1)
    return float(f"{alpha:.2g}")


def _weight_decay(run: SimpleNamespace) -> float:
    # Where counts are even, every row has enough updates to memorise its pairs.
    even = (0.085 if run.skipgram else 0.17) * max(run.evenness - 0.1, 0)
    base = 0 if run.skipgram and not run.negative else 0.015  # where it only lowers the scores
    return float(f"{base * min(math.sqrt(2e7 / run.total), 1) + even:.2g}")


def _batch_size(run: SimpleNamespace) -> int:
    # At least 200 steps an epoch, where the corpus allows. On a CPU, the rows stay in cache.
    most = 2**15 if run.on_gpu else 2**9 if run.vector_size <= 128 else 2**8
    width = bags.width(run.window, _draws(run), run.skipgram, _DEPTH * run.hierarchical)
    size: int = min(max(run.tokens // 200, 8), most, 2**22 // width)
    return 1 << (size.bit_length() - 1)


def _draws(settings: Any) -> int:
    return int(settings.negative * (bags.SKIPGRAM_DRAWS if settings.skipgram else 1))


@dataclass(frozen=True)
class Settings:
    """What a model was trained with, including the values that were chosen for it."""

    skipgram: bool = _setting(
        "Predict the window from each word, not each word from its window.",
        flag,
        False,
    )
    hierarchical: bool = _setting(
        "Predict by hierarchical softmax, with no negatives unless they are asked for.",
        flag,
        False,
    )
    vector_size: int = _setting("Dimensions.", partial(whole_number, most=MAX_DIMENSIONS), 100)
    window: int = _setting("Context words on each side.", partial(whole_number, most=MAX_WINDOW), 5)
    min_count: int = _setting("Drop words seen fewer times.", partial(whole_number, least=0), 5)
    max_vocab_size: int | None = _setting("Keep at most this many words.", whole_number, None)
    negative: int = _setting(
        "Negatives for each word predicted.",
        partial(whole_number, least=0, most=MAX_NEGATIVE),
        lambda run: 0 if run.hierarchical else 5,
        shown="5, or 0 if hierarchical",
    )
    ns_exponent: float = _setting(
        "Negatives are drawn by their counts to this power, from -1 to 1.",
        partial(number_between, least=-1, most=1),
        0.75,
    )
    sample: float = _setting(
        "How much to thin out common words; 0 keeps them all.",
        partial(real_number, zero=True, below=1),
        lambda run: default_sample(run.total),
        "chosen",
        tuned=True,
    )
    epochs: int = _setting("Passes over the corpus.", whole_number, 5)
    seed: int = _setting(
        "On one kind of CPU, the same seed gives the same vectors at any number of workers. "
        "A GPU has another default batch size and order of additions, so its vectors differ.",
        partial(whole_number, least=0),
        1,
        "never",
    )
    alpha: float = _setting(
        "The first learning rate.", partial(real_number, below=10), _alpha, "chosen", tuned=True
    )
    weight_decay: float = _setting(
        "How fast a word's rows shrink as it is seen; 0 for not at all.",
        partial(real_number, zero=True, below=1),
        _weight_decay,
        "chosen",
        tuned=True,
    )
    batch_size: int = _setting(
        "Targets in a step.",
        partial(whole_number, most=MAX_BATCH),
        _batch_size,
        "never",
        tuned=True,
    )
    pace_exponent: float = _setting(
        "A word's rate goes with one over its count to this power; 0 gives all words one rate.",
        partial(number_between, least=0, most=1),
        lambda run: 0.3 if run.negative else 0.0,  # a tree's nodes have no such pace to match
        "chosen",
        tuned=True,
        shown="0.3, or 0 with no negatives",
    )
    memory: float = _setting(
        "In carrying on, the weight of the earlier text; 0 lets old words move as new ones do.",
        partial(real_number, zero=True),
        1.0,
        "chosen",
        tuned=True,
    )
    polish: bool = _setting(
        "Correct the vectors for cosines; otherwise they are just the mix of the two tables.",
        flag,
        True,
        tuned=True,
    )
    subwords: tuple[int, int] | bool = _setting(
        "Fit character n-grams, which help rare words and give unseen words a vector.",
        ngram_lengths,
        False,
    )
    subword_weight: float = _setting(
        "The count at which a word's spelling weighs as much as its contexts.",
        partial(real_number, zero=True),
        WEIGHT,
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "subwords", ngram_lengths("subwords", self.subwords))  # not a list

    @classmethod
    def complete(
        cls,
        given: dict[str, Any],
        tokens: int,
        counts: np.ndarray,
        on_gpu: bool,
        repeats: float = 0,
    ) -> Self:
        """Fill in what was not `given`, for a run on `tokens` and words with `counts` in all.

        `repeats` is the share of the tokens that are the same as the one before.
        """
        facts = {"tokens": tokens, "total": int(counts.sum()), "evenness": evenness(counts)}
        run = SimpleNamespace(on_gpu=on_gpu, words=len(counts), repeats=repeats, **facts, **given)
        for name, setting in SETTINGS.items():
            if name not in given:
                default = setting.default
                setattr(run, name, default(run) if callable(default) else default)
        return cls(**{name: getattr(run, name) for name in SETTINGS})

    @property
    def shape(self) -> Shape:
        return Shape(self.batch_size, self.window, _draws(self))

    @property
    def sections(self) -> int:
        return 1 + bool(self.negative) + self.hierarchical

    def rates(self, progress: np.ndarray) -> np.ndarray:
        """The learning rate at each `progress` from 0 to 1."""
        return np.asarray(self.alpha * np.sqrt(1 - progress), np.float32)

    def differences(self, other: Self) -> list[str]:
        values = ((name, getattr(self, name), getattr(other, name)) for name in SETTINGS)
        return [f"{name}={mine} (now {theirs})" for name, mine, theirs in values if mine != theirs]

    def passed_on(self, given: dict[str, Any], chosen: list[str]) -> dict[str, Any]:
        """`given` settings, with those that a run inherits from these where they are missing."""
        names = [
            name
            for name, setting in SETTINGS.items()
            if setting.inherited == "always" or (setting.inherited == "chosen" and name in chosen)
        ]
        if given.get("hierarchical", self.hierarchical) != self.hierarchical:
            names.remove("negative")  # whose default follows the new choice
        return {name: getattr(self, name) for name in names} | given

    def resumed(self, given: dict[str, Any], own: dict[str, Any], carried: bool) -> dict[str, Any]:
        """`given` settings for resuming a run that had these. The user's `own` are never replaced.

        What a `carried` run inherits may differ by release, as tuned defaults do.
        """
        names = [n for n, s in SETTINGS.items() if s.tuned or (carried and s.inherited != "never")]
        return given | {name: getattr(self, name) for name in names} | own


SETTINGS: dict[str, Setting] = {f.name: f.metadata["setting"] for f in dataclasses.fields(Settings)}


def checked(arguments: dict[str, Any]) -> dict[str, Any]:
    """The settings that `arguments` decide, each checked and made plain."""
    for name in arguments.keys() - SETTINGS.keys():
        hint = "".join(
            f"; did you mean {c!r}?" for c in difflib.get_close_matches(name, SETTINGS, 1)
        )
        raise TypeError(f"train() got an unexpected keyword argument {name!r}{hint}")
    return {
        name: setting.check(name, value)
        for name, setting in SETTINGS.items()
        if (value := arguments.get(name, setting.argument)) is not None
        or setting.argument is not None
    }


def with_fixed_defaults(given: dict[str, Any]) -> dict[str, Any]:
    return {name: s.default for name, s in SETTINGS.items() if not callable(s.default)} | given


def check_negatives(given: dict[str, Any]) -> None:
    if given.get("negative") == 0 and not given.get("hierarchical"):
        raise ValueError("negative must be at least 1, unless hierarchical=True (--hierarchical)")


def with_settings(function: Any, annotate: Callable[[Setting, Any], Any] = lambda _, t: t) -> None:
    """Show each setting among the parameters of a `function` that takes `**settings`.

    They follow its positional ones. `annotate(setting, type)` gives a parameter's annotation.
    """
    signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    parameters = [p for p in signature.parameters.values() if p.kind < keyword]
    for field, setting in zip(dataclasses.fields(Settings), SETTINGS.values(), strict=True):
        kind: Any = field.type
        kind = annotate(setting, kind | None if setting.argument is None else kind)
        parameters.append(
            inspect.Parameter(field.name, keyword, default=setting.argument, annotation=kind)
        )
    parameters += [p for p in signature.parameters.values() if p.kind == keyword]
    function.__signature__ = signature.replace(parameters=parameters)
    function.__annotations__ |= {p.name: p.annotation for p in parameters}


def describe_settings(function: Any) -> None:
    """Put an entry for each setting in place of that for `**settings` in a docstring."""

    def entries(match: re.Match[str]) -> str:
        texts = (f"{n}: {s.help} Default: {s.default_in_words}." for n, s in SETTINGS.items())
        indents: dict[str, Any] = {
            "initial_indent": match[1],
            "subsequent_indent": match[1] + " " * 4,
        }
        return "\n".join(textwrap.fill(text, 100, **indents) for text in texts)

    if function.__doc__:  # which `python -OO` drops
        function.__doc__ = re.sub(r"( +)\*\*settings: .*", entries, function.__doc__)
