"""The progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cbowkit.training.loop import Position


@contextmanager
def progress_bar(
    show: bool | None, tokens: int, epochs: int, position: Position
) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the run that is done. None shows on a terminal."""
    if not (sys.stderr is not None and sys.stderr.isatty() if show is None else show):
        yield lambda _: None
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

        yield report
