import numpy as np
import pytest

from cbowkit import Vectors, plot_words

transforms = pytest.importorskip("matplotlib.transforms")
pytestmark = pytest.mark.once

MAPS = {  # the keys, and how far their vectors lie from one of three centres
    "marks of mathtext": ([r"$\bad{$", "$x$", *(f"word{i}" for i in range(10))], 1),
    "crowded": ([f"jumpy_and_wide_word{i}" for i in range(45)], 0.01),
    "on three spots": (list(range(15)), 0),
    "Japanese": ([f"東京特許許可局{i}" for i in range(12)], 0.05),
}


def drawn(keys, spread):
    rng = np.random.default_rng(0)
    matrix = np.eye(3)[np.arange(len(keys)) % 3] + spread * rng.normal(size=(len(keys), 3))
    figure = plot_words(Vectors(keys, matrix), keys[:1], neighbours=len(keys) - 1)
    figure.canvas.draw()
    return figure.axes[0]


def boxes_of_dots(axes):
    (dots,) = axes.collections
    radii = (np.sqrt(dots.get_sizes()) + dots.get_linewidths()) / 2 * axes.figure.dpi / 72
    centres = axes.transData.transform(dots.get_offsets())
    return [transforms.Bbox([at - r, at + r]) for at, r in zip(centres, radii, strict=True)]


@pytest.mark.filterwarnings("ignore:no installed font", "ignore:Glyph")
@pytest.mark.parametrize("name", MAPS)
def test_no_label_covers_a_dot_or_another_label(name, monkeypatch):
    monkeypatch.setattr("cbowkit.vectors.labels._ROOMY", (9999, 99))  # so it grows by trial alone
    axes = drawn(*MAPS[name])
    assert sorted(label.get_text() for label in axes.texts) == sorted(map(str, MAPS[name][0]))
    boxes, dots = [label.get_window_extent() for label in axes.texts], boxes_of_dots(axes)
    assert {box.count_overlaps(boxes + dots) for box in boxes} == {1}
    assert (axes.figure.get_figwidth() > 8) == (name == "crowded")
    assert all(axes.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_a_map_is_the_same_each_time_and_cuts_a_long_label():
    first, second = (
        [(label.get_text(), label.get_position()) for label in drawn(["a" * 999, "b"], 1).texts]
        for _ in range(2)
    )
    assert first == second
    assert first[0][0] == "a" * 59 + "…"


def test_one_numpy_integer_is_a_word():
    figure = plot_words(Vectors([7, 8], np.eye(2)), np.int64(7), neighbours=0)
    assert [label.get_text() for label in figure.axes[0].texts] == ["7"]
