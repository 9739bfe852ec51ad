from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.prefer.run import prefer as ask
lazy from chaosbench.api.prefer.words import preference_lines
lazy from chaosbench.report.terminal.printing import print_line
lazy from chaosbench.report.words.wording import Wording


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench prefer results/OLD results/NEW")(prefer)


def prefer(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A run folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A run of the same tasks, with the same seed.")],
    scenario: Annotated[
        str | None, typer.Option(metavar="FILE", help="Whose policy names the judge. Default: chaosbench.yaml.")
    ] = None,
    pairs: Annotated[int, typer.Option(min=1, max=10_000, help="To judge. Each costs up to two requests.")] = 100,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Ask the judge which of two runs answers better, showing it each pair in both orders."""
    found, console = ask(old, new, scenario, pairs), output.console()
    for line in preference_lines(found, Wording(lang.value)):
        print_line(console, line)
    raise typer.Exit(found.exit_code)
