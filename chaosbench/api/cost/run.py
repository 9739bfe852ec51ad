"""What a run's model calls cost."""

from collections.abc import Sequence
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from chaosbench.api.cost.result import Costs, Grouping, costs_of
from chaosbench.api.cost.spreadsheet import costs_as_csv
from chaosbench.errors import BadInput
from chaosbench.runner.prepare import prepare
from chaosbench.trace.files import replace_file
from chaosbench.trace.folder import Run


def cost(
    run: str | Path,
    *,
    by: Sequence[Grouping] = (),
    csv: Path | None = None,
    scenario: str | Path | None = None,
    timezone: str = "UTC",
) -> Costs:
    """By default in every grouping. `scenario` prices the calls anew, and `csv` is a file to write every row to."""
    try:
        zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise BadInput(f"--timezone {timezone}: not known. Use a name such as Asia/Shanghai.") from None
    if csv and (csv.suffix.lower() != ".csv" or not csv.parent.is_dir()):
        raise BadInput(f"--csv {csv}: name a file that ends in .csv, in a folder that exists.")
    prices = prepare(scenario, to_run=False).scenario.prices if scenario else None
    costs = costs_of(Run(run), list(by) or ["day", "model", "version", "session"], prices, zone)
    if csv:
        replace_file(csv, costs_as_csv(costs))
    return costs
