from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.cost.run import cost as add_up
lazy from chaosbench.api.cost.words import print_costs


class By(StrEnum):
    session = "session"
    day = "day"
    model = "model"
    version = "version"


def register(app: typer.Typer) -> None:
    epilog = "Example: chaosbench cost results/monday --by model --csv cost.csv"
    app.command(rich_help_panel=options.PRODUCTION, epilog=epilog)(cost)


def cost(
    run: options.RunArgument,
    by: Annotated[list[By] | None, typer.Option(help="May be repeated. Default: all four.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write every row to this file.")] = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="FILE", help="Price the calls anew with this scenario's `prices`.")
    ] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="Where days begin, such as Asia/Shanghai.")] = "UTC",
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Show what a run's model calls cost, by session, day, model and version."""
    costs = add_up(run, by=[grouping.value for grouping in by or ()], csv=csv, scenario=scenario, timezone=timezone)
    print_costs(output.console(), costs, csv, lang.value)
