"""Saving a run as it goes, and finding it again."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cbowkit.checks import real_number
from cbowkit.engines.engine import Engine
from cbowkit.files import PathLike
from cbowkit.files.archive import Archive
from cbowkit.files.writing import check_output
from cbowkit.text.sources import inputs_of
from cbowkit.training.loading import stored_model
from cbowkit.training.model import Model
from cbowkit.training.settings import Settings

_REMEDY = "repeat the same call, or choose another checkpoint path"


class Checkpoints:
    """Saves every so many seconds, and before Ctrl-C or SIGTERM takes effect."""

    def __init__(self, path: PathLike | None, seconds: float, source: object) -> None:
        self.path = None if path is None else Path(path).expanduser()
        self._seconds = real_number("checkpoint_every", seconds, zero=True)
        self._handlers: dict[int, Any] = {}
        self._caught: list[int] = []
        if self.path is not None:
            check_output(self.path, inputs_of(source))

    def open(self) -> Model | None:
        """The run as it was last saved. It holds the file open, so drop it before saving."""
        if self.path is None or not self.path.exists():
            return None
        return stored_model(Archive(self.path, "model"))

    def confirm_input(self, saved: Model | None, fingerprint: str) -> None:
        if saved and saved.report.fingerprint != fingerprint:
            raise ValueError(
                f"{self.path} is not a checkpoint of this corpus, tokenizer, start and freeze; "
                f"{_REMEDY}"
            )

    def confirm_settings(self, saved: Model | None, settings: Settings) -> None:
        if saved and (changes := saved.settings.differences(settings)):
            raise ValueError(f"{self.path} was made with {', '.join(changes)}; {_REMEDY}")

    @contextmanager
    def holding_signals(self) -> Iterator[None]:
        self._last = time.monotonic()
        try:
            yield
        finally:
            for held, handler in self._handlers.items():
                signal.signal(held, handler)
        for caught in self._caught:
            signal.raise_signal(caught)

    def _start_holding(self) -> None:
        if not self._handlers and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._hold)

    def _hold(self, number: int, _: object) -> None:
        self._caught.append(number)

    def poll(self, engine: Engine, snapshot: Callable[[], Model]) -> None:
        if self.path is None:
            return
        self._start_holding()  # only now: the first call may compile, and has nothing to lose
        if engine.anyone(bool(self._caught) or time.monotonic() - self._last >= self._seconds):
            caught, self._caught = self._caught, []
            self.save(engine, snapshot().save_unfitted)
            for number in caught:
                signal.signal(number, self._handlers[number])
                signal.raise_signal(number)
                signal.signal(number, self._hold)  # the program's own handler let the run go on

    def save(self, engine: Engine, write: Callable[[Path], None]) -> None:
        if self.path is not None and engine.writes_files:
            write(self.path)
        self._last = time.monotonic()
