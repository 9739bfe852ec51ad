from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import BadInput
lazy from chaosbench.api.report import assess
lazy from chaosbench.report.terminal.listing import print_failing
lazy from chaosbench.report.terminal.timeline import print_timeline
lazy from chaosbench.trace.folder import Run


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.UNDERSTAND, epilog="Example: chaosbench show results/RUN 7bf151bb")(show)


def show(
    run: options.RunArgument,
    trace_id: Annotated[
        str | None, typer.Argument(metavar="TRACE_ID", help="An episode's id, or the start of it.")
    ] = None,
    failing: Annotated[
        bool, typer.Option("--failing", help="List every episode that failed or was flagged, one a line.")
    ] = False,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Print a run's result, or one episode step by step. It changes nothing."""
    if trace_id is not None and failing:
        raise BadInput("--failing lists a whole run. Leave out either it or the TRACE_ID.")
    if trace_id is not None:
        print_timeline(output.console(), Run(run).episode(trace_id), lang.value)
    elif failing:
        print_failing(output.console(), Run(run), lang.value)
    else:
        output.show(assess(run, lang=lang.value), lang.value)
