"""Labelling the dots of a picture, so that no label covers a dot or another label."""

import math
import warnings
from typing import Any

import numpy as np
import textalloc
from matplotlib import font_manager

_LONGEST = 60  # characters of a label
_ROOMY = 500, 25  # the characters, in all and in one label, that a figure has room for at first
_GROWTH = 1.3
_GAP = 2  # pixels around a label


def write_labels(axes: Any, dots: Any, names: list[str], sizes: list[int]) -> None:
    """Name each of the `dots` of a scatter plot in its colour, at `sizes` in points.

    The figure grows until every label has a place. Earlier names get the nearer places.
    """
    names = [name if len(name) <= _LONGEST else name[: _LONGEST - 1] + "…" for name in names]
    figure, lengths, fonts = axes.figure, list(map(len, names)), _fonts("".join(names))
    (x, y), colours = np.asarray(dots.get_offsets()).T, dots.get_facecolors()
    radii = (np.sqrt(dots.get_sizes()) + 1) / 2 * figure.dpi / 72
    growth = max(1, math.sqrt(sum(lengths) / _ROOMY[0]), max(lengths) / _ROOMY[1])
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # or the lines would move them
    while True:
        figure.set_size_inches(growth * figure.get_size_inches())
        _, _, labels, _ = textalloc.allocate(
            axes,
            x,
            y,
            names,
            x_scatter=x,
            y_scatter=y,
            scatter_sizes=radii,
            text_scatter_sizes=radii,
            margin=_GAP / axes.bbox.width,
            min_distance=(_GAP + 1) / axes.bbox.width,
            max_distance=0.2,
            nbr_candidates=600 + 2 * len(names),
            draw_all=False,
            linecolor=colours,
            linewidth=0.6,
            plot_kwargs={"alpha": 0.4},
            textsize=sizes,
            textcolor=colours,
            va="bottom",
            fontfamily=fonts,
            parse_math=False,
            usetex=False,
        )
        if all(labels):
            return
        for artist in [*axes.texts, *axes.lines]:
            artist.remove()
        growth = _GROWTH


def _fonts(text: str) -> list[str]:
    """The default font, then installed fonts for the characters that it lacks."""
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
            f"no installed font has {sample!r}; install one, such as Noto Sans CJK", stacklevel=4
        )
    return families
