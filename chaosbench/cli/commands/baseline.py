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
) -> None:
    """Pin a run that passed the gate as the stable version."""
    from chaosbench.governance.baseline import pin_baseline
    from chaosbench.report.terminal.printing import print_line
    from chaosbench.trace.folder import Run

    home = pin_baseline(Run(run), reviewed).parent
    print_line(output.console(), f"Pinned {run} in {home}. Commit that folder, and gate with --baseline.")
