from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.baseline.run import pin
lazy from chaosbench.api.baseline.words import pinned_text
lazy from chaosbench.report.terminal.printing import print_line
lazy from chaosbench.report.words.wording import Wording


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench baseline results/stable")(baseline)


def baseline(
    run: options.RunArgument,
    reviewed: Annotated[
        bool, typer.Option("--reviewed", help="A person has accepted the regression or change that its gate found.")
    ] = False,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Pin a run that passed the gate as the stable version."""
    print_line(output.console(), pinned_text(run, pin(run, reviewed=reviewed), Wording(lang.value)))
