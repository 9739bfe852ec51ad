"""A run's cost on the terminal."""

from rich.console import Console

from chaosbench.production.cost import COUNTS, Costs, Spend
from chaosbench.report.conclusion import Table
from chaosbench.report.terminal.printing import print_line, print_table

_MOST_ROWS = 31
_COSTLIEST = 10


def print_costs(console: Console, costs: Costs) -> None:
    total = costs.total
    if not total.calls:
        print_line(console, "Cost is not measured: no session in this run shows a model call.")
        return
    print_line(console, f"Cost: {_dollars(total)}. Model calls: {total.calls:,}. Sessions: {total.sessions:,}.", "bold")
    used = [count for count in COUNTS if getattr(total.tokens, count)]
    for grouping, groups in costs.groups.items():
        header = [grouping, "sessions", "calls", *(count.replace("_", " ") for count in used), "cost"]
        shown = list(groups.items())[-_MOST_ROWS:] if grouping == "day" else list(groups.items())[:_COSTLIEST]
        rows = [
            [name, f"{spend.sessions:,}", f"{spend.calls:,}"]
            + [f"{getattr(spend.tokens, count):,}" if spend.is_metered else "-" for count in used]
            + [_dollars(spend)]
            for name, spend in shown
        ]
        more = f" ({len(rows)} of {len(groups):,}; --csv writes all)" if len(groups) > len(rows) else ""
        print_table(console, Table(f"By {grouping}{more}", header, rows))
    console.print()
    print_line(console, "Input includes the cached tokens, and output the reasoning ones.", "dim")
    if costs.unpriced_models:
        models = ", ".join(sorted(costs.unpriced_models)[:_MOST_ROWS])
        print_line(console, f"Unpriced: {models}. Add them under `prices` in a scenario, and pass it with --scenario.")
    if total.unmetered_calls:
        print_line(console, f"Model calls that gave no usage, and so have no cost: {total.unmetered_calls:,}.")
    if costs.sessions_without_calls:
        print_line(console, f"Sessions left out for showing no model call: {costs.sessions_without_calls:,}.")


def _dollars(spend: Spend) -> str:
    amount = f"${spend.priced_usd:,.{2 if spend.priced_usd >= 1 else 4 if spend.priced_usd >= 0.01 else 6}f}"
    if spend.cost_usd is not None:
        return amount
    gap = "unpriced" if spend.unpriced_calls else "unmetered"
    return f"{amount} + {gap}" if spend.priced_usd else gap
