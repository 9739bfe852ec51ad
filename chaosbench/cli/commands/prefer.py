from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import Exit


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench prefer results/OLD results/NEW")(prefer)


def prefer(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A run folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A run of the same tasks, with the same seed.")],
    scenario: Annotated[
        str | None, typer.Option(metavar="FILE", help="Whose policy names the judge. Default: chaosbench.yaml.")
    ] = None,
    pairs: Annotated[int, typer.Option(min=1, max=10_000, help="To judge. Each costs up to two requests.")] = 100,
) -> None:
    """Ask the judge which of two runs answers better, showing it each pair in both orders."""
    from chaosbench.api.preference import prefer as ask
    from chaosbench.api.prepare import prepare
    from chaosbench.report.terminal.printing import print_line
    from chaosbench.trace.folder import Run

    found = ask(Run(old), Run(new), prepare(scenario, to_run=False).scenario, pairs)
    console = output.console()
    print_line(
        console, f"New is better in {found.new}, old in {found.old}; {found.ties} ties, {found.unknown} unknown."
    )
    if found.interval:
        low, high = found.interval
        print_line(
            console, f"Where one is better, it is the new one {low:.0%} to {high:.0%} of the time (95% interval)."
        )
    raise typer.Exit(Exit.COULD_NOT_TELL if found.unknown > found.new + found.old + found.ties else Exit.DONE)
