from pathlib import Path
from typing import Annotated
lazy import json

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.compare.run import compare as run
lazy from chaosbench.report.terminal.printing import print_conclusion


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench compare results/old results/new")(compare)


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="OLD and NEW; one run, against its baseline; or more, to rank."),
    ],
    allow_changes: Annotated[bool, typer.Option("--allow-changes", help="Accept other tasks, rules or noise.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Show what changed between runs: exit 0 no regression, 1 a new veto, 3 needs a review."""
    conclusion = run(*runs, allow_changes=allow_changes, lang=lang.value)
    if as_json:
        print(json.dumps(conclusion.fields, indent=2))
    else:
        print_conclusion(output.console(), conclusion)
    raise typer.Exit(conclusion.exit_code)
