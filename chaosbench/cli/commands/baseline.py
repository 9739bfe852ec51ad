from typing import Annotated

import typer

from chaosbench.cli import options, output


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
    from chaosbench.api.baseline import pin
    from chaosbench.report.terminal.printing import print_line
    from chaosbench.report.words.baseline import pinned_text
    from chaosbench.report.words.wording import Wording

    print_line(output.console(), pinned_text(run, pin(run, reviewed=reviewed), Wording(lang.value)))
