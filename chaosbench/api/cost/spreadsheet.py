"""A run's cost, for a spreadsheet."""

import csv
import io

from chaosbench.api.cost.result import COUNTS, Costs, Spend
from chaosbench.scenario.task_files import spreadsheet_cell


def costs_as_csv(costs: Costs) -> bytes:
    """An empty cell is not measured. The byte order mark makes Excel read Chinese as UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    tokens = (f"{count}_tokens" for count in COUNTS)
    writer.writerow(
        ["by", "name", "sessions", "calls", *tokens, "cost_usd", "priced_usd", "unpriced_calls", "unmetered_calls"]
    )
    for grouping, groups in costs.groups.items():
        for name, spend in groups.items():
            amounts = (spend.cost_usd, spend.priced_usd or spend.cost_usd)
            dollars = (None if amount is None else f"{amount:.8f}" for amount in amounts)
            counts = spend.sessions, spend.calls, *_tokens(spend)
            writer.writerow(
                [grouping, spreadsheet_cell(name), *counts, *dollars, spend.unpriced_calls, spend.unmetered_calls]
            )
    return text.getvalue().encode("utf-8-sig")


def _tokens(spend: Spend) -> list[int | None]:
    return [getattr(spend.tokens, count) if spend.is_metered else None for count in COUNTS]
