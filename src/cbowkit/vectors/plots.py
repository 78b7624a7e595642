"""Pictures: the loss curve, and a map of words."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cbowkit.backend import to_numpy
from cbowkit.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.files.writing import replacing
from cbowkit.text.display import visible
from cbowkit.text.spelling import Key
from cbowkit.vectors.lookup import as_list
from cbowkit.vectors.ranking import unit
from cbowkit.vectors.vectors import Vectors, only_vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LABELS = 500


@contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(
            'plots need the "plot" extra: pip install matplotlib textalloc'
        ) from error


def _figure(width: float, height: float) -> "Figure":
    with _needing_the_extra():
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
    figure = Figure(figsize=(width, height), dpi=120, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def _finish(figure: "Figure", path: PathLike | None) -> "Figure":
    if path is not None:
        with replacing(path) as partial:
            figure.savefig(partial, format=Path(path).suffix[1:] or "png")
    return figure


def plot_loss(losses: Sequence[float], path: PathLike | None = None) -> "Figure":
    """Draw the loss of each epoch as a curve.

    Args:
        losses: One number for each epoch, such as `model.losses`.
        path: Where to save the picture, if anywhere. Its suffix chooses the format.

    Returns:
        A matplotlib `Figure`.

    Raises:
        ImportError: The `plot` extra is not installed.
    """
    figure = _figure(6, 3.6)
    axes = figure.subplots()
    values = [float(loss) for loss in losses]
    axes.plot(range(1, len(values) + 1), values, marker="o" if len(values) <= 30 else "")
    axes.set(xlabel="epoch", ylabel="mean loss")
    axes.locator_params(axis="x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    return _finish(figure, path)


def plot_words(
    vectors: Vectors, words: Iterable[Key], path: PathLike | None = None, *, neighbours: int = 6
) -> "Figure":
    """Draw a map of some words and their neighbours, on their first two principal components.

    No label covers a dot or another label. A crowded map is drawn larger to make room for them.

    Args:
        vectors: The vectors to draw.
        words: The words to show. Each has a colour, which its neighbours share.
        path: Where to save the picture, if anywhere. Its suffix chooses the format.
        neighbours: How many of each word's nearest neighbours to show with it.

    Returns:
        A matplotlib `Figure`.

    Raises:
        KeyError: A word has no vector.
        ValueError: The map would have no label, or more than 500.
        ImportError: The `plot` extra is not installed.
    """
    only_vectors(vectors)
    chosen = [vectors.keys[vectors.index(w)] if w in vectors else w for w in as_list(words)]
    if not 0 < len(chosen) * (whole_number("neighbours", neighbours, 0) + 1) <= MAX_LABELS:
        raise ValueError(
            f"a map takes 1 to {MAX_LABELS} labels, not {len(chosen)} x {neighbours + 1}"
        )
    groups = {word: group for group, word in enumerate(chosen)}
    for group, near in enumerate(
        vectors.most_similar_batch(chosen, neighbours) if neighbours else []
    ):
        for word, _ in near:
            groups.setdefault(word, group)
    rows = unit(to_numpy(vectors[list(groups)]))
    left, spread, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    x, y = np.pad(left * spread, ((0, 0), (0, 1)))[:, :2].T

    figure = _figure(8, 6)
    figure.set_layout_engine("none")  # or drawing would move the dots from their labels
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.98))
    colours = [f"C{group % 10}" for group in groups.values()]
    dots = axes.scatter(x, y, c=colours, s=[45 if word in chosen else 14 for word in groups])
    axes.margins(0.14)
    axes.set_axis_off()
    with _needing_the_extra():
        from cbowkit.vectors.labels import write_labels
    sizes = [13 if word in chosen else 10 for word in groups]
    write_labels(axes, dots, [visible(word) for word in groups], sizes)
    return _finish(figure, path)
