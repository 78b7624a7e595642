"""The stages that each model runs."""

from typing import Any, NamedTuple

from cbowkit.engines.cpu import backward, damping, drawing, forward, listing, sigmoid, updating
from cbowkit.engines.cpu.sizes import Sizes


class Stages(NamedTuple):
    """Lists of functions of (workspace, batch, slot, tile, group), or of their addresses.

    Each list is run for every tile of a batch before the next list begins.
    """

    draw: Any
    tally: Any  # this and `damp` then also take each tile's extras
    damp: Any
    forward: Any
    sigmoid: Any
    backward: Any
    update: Any
    update_extras: Any


def stages_for(n: Sizes) -> Stages:
    listed = bool(n.extras)
    coded = listed or not n.negative  # a tree of one node has no extras
    return Stages(
        draw=[drawing.draw_windows, drawing.fill_bags, *[listing.list_extras] * coded],
        tally=[damping.count_hits],
        damp=[damping.damp],
        forward=[
            forward.copy_targets if n.skipgram else forward.average_windows,
            forward.score,
            *[forward.score_extras] * listed,
        ],
        sigmoid=[sigmoid.find_slopes],
        backward=[
            backward.find_errors,
            *[backward.add_extra_errors] * listed,
            updating.update_targets if n.skipgram else updating.update_windows,
        ],
        update=[updating.update_outputs],
        update_extras=[updating.update_extras] * listed,
    )
