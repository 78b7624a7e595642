"""Pictures: the loss curve, and a map of words."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cbowkit.backend import to_numpy
from cbowkit.checks import whole_number
from cbowkit.files import PathLike
from cbowkit.files.writing import replacing
from cbowkit.text.display import visible
from cbowkit.text.spelling import Key
from cbowkit.vectors.ranking import unit
from cbowkit.vectors.vectors import Vectors, only_vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LABELS = 500


def _figure(width: float, height: float) -> "Figure":
    try:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError('plots need the "plot" extra: pip install matplotlib') from error
    figure = Figure(figsize=(width, height), dpi=120, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def _finish(figure: "Figure", path: PathLike | None) -> "Figure":
    if path is not None:
        with replacing(path) as partial:
            figure.savefig(partial, format=Path(path).suffix[1:] or "png")
    return figure


def plot_loss(losses: Sequence[float], path: PathLike | None = None) -> "Figure":
    """Draw each epoch's loss, as in `model.losses`. Saves to `path` if one is given."""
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
    """Map `words` and their nearest `neighbours` on their first two principal components.

    Saves to `path` if one is given.
    """
    only_vectors(vectors)
    words = [words] if isinstance(words, str | int) else list(words)
    chosen = [vectors.keys[vectors.index(word)] if word in vectors else word for word in words]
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
    points = np.pad(left * spread, ((0, 0), (0, 1)))[:, :2]

    figure = _figure(8, 6)
    axes = figure.subplots()
    colours = [f"C{group % 10}" for group in groups.values()]
    axes.scatter(
        points[:, 0], points[:, 1], c=colours, s=[45 if word in chosen else 14 for word in groups]
    )
    axes.margins(0.14)
    axes.set_axis_off()
    figure.draw_without_rendering()
    names = [visible(word) for word in groups]
    style = {"parse_math": False, "usetex": False, "fontfamily": _fonts("".join(names))}
    taken: list[Any] = []
    for word, name, point, colour in zip(groups, names, points, colours, strict=True):
        size = 13 if word in chosen else 10
        _label(axes, name, point, taken, color=colour, fontsize=size, **style)
    return _finish(figure, path)


def _label(axes: Any, name: str, point: np.ndarray, taken: list[Any], **style: Any) -> None:
    """Write `name` at the nearest spot to `point` that no other label has taken."""
    label = axes.annotate(name, point, (4, 3), textcoords="offset points", in_layout=False, **style)
    box, scale = label.get_window_extent().padded(1), axes.figure.dpi / 72
    leftward = -box.width / scale - 6
    spots = [(x, y * side) for y in range(0, 120, 4) for side in (1, -1) for x in (0, leftward)]
    moved = ((x, y, box.translated(x * scale, y * scale)) for x, y in spots)
    x, y, box = next((spot for spot in moved if not spot[2].count_overlaps(taken)), (0, 0, box))
    label.set_position((4 + x, 3 + y))
    taken.append(box)
    if not -20 < y < 10:
        line = {"arrowstyle": "-", "color": style["color"], "alpha": 0.3, "linewidth": 0.6}
        axes.annotate(
            "", point, (-3 if x else 3, 6 + y), textcoords="offset points", arrowprops=line
        )


def _fonts(text: str) -> list[str]:
    """The default font, then installed fonts for the characters that it lacks."""
    from matplotlib import font_manager

    default = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    families, missing = [default.family_name], set(map(ord, text)) - set(default.get_charmap())
    for path in sorted(font_manager.findSystemFonts()) if missing else []:
        try:
            font = font_manager.get_font(path)
            if covered := missing & set(font.get_charmap()):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= covered
        except (RuntimeError, OSError):  # a bitmap or broken font
            continue
        if not missing:
            break
    if missing:
        sample = "".join(map(chr, sorted(missing)[:5]))
        warnings.warn(
            f"no installed font has {sample!r}; install one, such as Noto Sans CJK", stacklevel=3
        )
    return families
