from datetime import UTC
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import BadInput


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
) -> None:
    """Show what a run's model calls cost, by session, day, model and version."""
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    from chaosbench.api.prepare import prepare
    from chaosbench.production.cost import costs_of
    from chaosbench.report.formats.cost_csv import costs_as_csv
    from chaosbench.report.terminal.cost import print_costs
    from chaosbench.report.terminal.printing import print_line
    from chaosbench.trace.files import replace_file
    from chaosbench.trace.folder import Run

    try:
        zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadInput(f"--timezone {timezone}: not known. Use a name such as Asia/Shanghai.") from None
    if csv and (csv.suffix.lower() != ".csv" or not csv.parent.is_dir()):
        raise BadInput(f"--csv {csv}: name a file that ends in .csv, in a folder that exists.")
    prices = prepare(scenario, to_run=False).scenario.prices if scenario else None
    groupings = by or [By.day, By.model, By.version, By.session]
    costs = costs_of(Run(run), [grouping.value for grouping in groupings], prices, zone)
    print_costs(output.console(), costs)
    if csv:
        replace_file(csv, costs_as_csv(costs))
        print_line(output.console(), f"Wrote {csv}")
