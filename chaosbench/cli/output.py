"""Where commands print. Text is never read as markup."""

import os
import sys
from io import TextIOWrapper
from typing import NoReturn

import typer
from rich.console import Console

lazy from chaosbench.report.terminal.progress import Progress
lazy from chaosbench.report.terminal.result import print_result
lazy from chaosbench.report.words.wording import Language
lazy from chaosbench.runner.publish import Result


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` has seen enough. That is no failure, so the exit code stays the command's own."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, TextIOWrapper):  # a pipe in a legacy code page lacks most of Unicode
        stream.reconfigure(errors="backslashreplace")
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def progress() -> Progress:
    return Progress(console(stderr=True))


def show(result: Result, lang: Language = "en", *, brief: bool = False) -> None:
    print_result(console(), result.analysis, result.conclusion, lang, brief=brief)


def finish(result: Result, lang: Language = "en") -> NoReturn:
    show(result, lang, brief=True)
    raise typer.Exit(result.exit_code)
