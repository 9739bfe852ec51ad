"""Progress while episodes run: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from typing import Self

from rich.console import Console
lazy from rich import progress


class Progress:
    """With no console, it is silent."""

    _LINE_EVERY = 10.0

    def __init__(self, console: Console | None) -> None:
        self._console = console
        self._done = self._total = 0
        self._last_line = time.monotonic()
        self._bar = None
        if console and console.is_terminal:
            columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "episodes", progress.TimeRemainingColumn())
            self._bar = progress.Progress(
                *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._task = self._bar.add_task("")

    def expect(self, total: int) -> None:
        self._total = total
        self.advance(0)

    def advance(self, episodes: int) -> None:
        self._done += episodes
        if self._bar:
            self._bar.update(self._task, completed=self._done, total=self._total)
        elif time.monotonic() - self._last_line > self._LINE_EVERY:
            self._last_line = time.monotonic()
            self.say(f"{self._done:,} of {self._total:,} episodes")

    def say(self, line: str) -> None:
        if self._console:
            self._console.print(line, soft_wrap=True)

    def confirm(self, question: str) -> bool:
        """False where nobody is there to ask."""
        if not (self._console and self._bar and sys.stdin.isatty()):
            return False
        self._bar.stop()
        agreed = self._console.input(f"{question} (y/N) ").strip().lower() in ("y", "yes")
        self._bar.start()
        return agreed

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
