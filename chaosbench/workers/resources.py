"""What the coordinator holds for all workers."""

from collections.abc import Callable
from typing import Any

from chaosbench.engine.link import Resource
from chaosbench.scenario.model import Scenario
from chaosbench.workers.budget import Budget
from chaosbench.workers.capacity import Capacities
from chaosbench.workers.provider_news import PROVIDERS, ProviderNews

_MOST_NOTES = 20


class Notes(Resource):
    """Counts the problems that belong to no episode."""

    def __init__(self, counts: dict[str, int]) -> None:
        self._counts = counts

    def handle(self, worker: int, payload: Any, reply: Callable[[Any], None]) -> None:
        if payload in self._counts or len(self._counts) < _MOST_NOTES:
            self._counts[payload] = self._counts.get(payload, 0) + 1


def resources_for(
    scenario: Scenario, notes: dict[str, int], spent_usd: float = 0.0, on_tokens: Callable[[int], None] | None = None
) -> dict[str, Resource]:
    """`spent_usd` is what a resumed run has cost. A run that can be resumed gives `on_tokens`, and may be stopped."""
    return {
        "notes": Notes(notes),
        "capacity": Capacities(scenario),
        "budget": Budget(scenario, spent_usd),
        PROVIDERS: ProviderNews(on_tokens),
    }
