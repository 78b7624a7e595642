"""The progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cbowkit.training.loop import Position


class Bar(NamedTuple):
    show: Callable[[float], None]  # takes the share of the run that is done
    show_compiling: Callable[[], None]


@contextmanager
def progress_bar(show: bool | None, tokens: int, epochs: int, position: Position) -> Iterator[Bar]:
    """A bar on standard error. With `show` as None, there is one only on a terminal."""
    if not (sys.stderr is not None and sys.stderr.isatty() if show is None else show):
        yield Bar(lambda _: None, lambda: None)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = BarColumn(), TaskProgressColumn(), "{task.description}", TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1)
        origin: list[float] = []  # set by the first report, so that compiling is not counted

        def report(share: float) -> None:
            now = time.perf_counter()
            origin[:] = origin or (share, now)
            speed = (share - origin[0]) * tokens * epochs / max(now - origin[1], 1e-9)
            text = f"epoch {min(len(position.losses) + 1, epochs)}/{epochs}  {speed:,.0f} words/s"
            loss = f"  loss {position.losses[-1]:.3f}" if position.losses else ""
            bar.update(task, completed=share, description=text + loss)

        def report_compiling() -> None:
            bar.update(task, description="compiling for this CPU, once only", refresh=True)

        yield Bar(report, report_compiling)
