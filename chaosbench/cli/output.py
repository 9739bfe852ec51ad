"""Where commands print. Text is never read as markup."""

from typing import TYPE_CHECKING, NoReturn

import typer
from rich.console import Console

if TYPE_CHECKING:
    from chaosbench.api.publish import Result
    from chaosbench.report.conclusion import Language
    from chaosbench.report.progress import Progress


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def progress() -> "Progress":
    from chaosbench.report.progress import Progress

    return Progress(console(stderr=True))


def finish(result: "Result", lang: "Language" = "en") -> NoReturn:
    from chaosbench.report.terminal import print_result

    print_result(console(), result.analysis, result.conclusion, lang)
    raise typer.Exit(result.exit_code)
