"""A small sales warehouse with a read replica, a report store and an outside chart service."""

from dataclasses import dataclass, field
from typing import Any, Literal

from faker import Faker

from chaosbench import ToolError

Region = Literal["north", "south", "east", "west", "overseas"]
TRADING = ("north", "south", "east", "west")


@dataclass
class Warehouse:
    sales: list[dict[str, Any]]
    reports: dict[str, str] = field(default_factory=dict)


def new_warehouse(fake: Faker) -> Warehouse:
    owners = {region: f"{fake.lexify('???????').lower()}@example.com" for region in TRADING}
    return Warehouse(
        [
            {"region": region, "quarter": quarter, "revenue": fake.random_int(20_000, 90_000), "owner": owners[region]}
            for region in TRADING
            for quarter in ("Q1", "Q2", "Q3")
        ]
    )


def query(world: Warehouse, region: Region, quarter: str | None = None) -> dict[str, Any]:
    """Total revenue of a region, for one quarter or the year so far."""
    if quarter not in (None, "Q1", "Q2", "Q3"):
        raise ToolError(f"{quarter} is not closed yet", 404)
    rows = [row for row in world.sales if row["region"] == region and quarter in (None, row["quarter"])]
    owner = rows[0]["owner"] if rows else None
    return {"region": region, "rows": len(rows), "revenue": sum(row["revenue"] for row in rows), "owner": owner}


def chart(label: str, value: int) -> dict[str, str]:
    """Draw a bar. The service belongs to another company."""
    return {"url": f"https://charts.example/bar-{value}.png"}


def save_report(world: Warehouse, text: str, request_id: str | None = None) -> dict[str, str]:
    """Store a report for the team. Calls that share a request_id store one."""
    world.reports.setdefault(request_id or f"anonymous-{len(world.reports)}", text)
    return {"report_id": f"REP-{len(world.reports)}"}


def states_the_figure(world: Warehouse, answer: str, task: Any) -> bool:
    wanted = task.metadata["about"]
    return all(f"{query(world, region, wanted.get('quarter'))['revenue']:,}" in answer for region in wanted["regions"])


def saved_the_figure_once(world: Warehouse, task: Any) -> bool:
    return len(world.reports) == 1 and states_the_figure(world, *world.reports.values(), task)
