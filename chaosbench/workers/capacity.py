"""Mock services' capacity, held by the coordinator for all workers.

A call's whole stay is known when it arrives, so one answer settles it: a caller that gives up, or whose worker
dies, keeps its slot until the work ends, as at a real service.
"""

import time
from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from math import ceil
from typing import Any

from chaosbench.engine.harness import Admission
from chaosbench.engine.link import Resource
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.service import Capacity, Service
from chaosbench.trace.call import Failure
from chaosbench.trace.record import model_site


def services_of(scenario: Scenario) -> dict[str, Service]:
    """The tools and the declared models, by site."""
    return {**scenario.tools, **{model_site(name): model for name, model in scenario.models.items()}}


class Slots:
    """A first-come, first-served queue. A limit per second is that many slots, each held for a second."""

    def __init__(self, capacity: Capacity) -> None:
        self._queue = capacity.queue
        self._count = capacity.concurrent or ceil(capacity.per_second or 1)
        self._hold = self._count / capacity.per_second if capacity.per_second else None
        self._free_at: list[float] = []
        self._starts: deque[float] = deque()  # of the calls that wait
        self._now = 0.0
        self.refusal = Failure("overloaded", "over capacity", capacity.status, capacity.retry_after)

    @property
    def has_queue(self) -> bool:
        return bool(self._starts)

    def book(self, arrives: float, takes: float) -> float | None:
        """When the call's work will end, or None if it is refused."""
        start = self._now = max(self._now, arrives)  # workers' calls come slightly out of order
        while self._starts and self._starts[0] <= start:
            self._starts.popleft()
        while self._free_at and self._free_at[0] <= start:
            heappop(self._free_at)
        if len(self._free_at) >= self._count:
            if len(self._starts) >= self._queue:
                return None
            start = heappop(self._free_at)
            self._starts.append(start)
        heappush(self._free_at, start + (self._hold or takes))
        return start + takes


class Capacities(Resource):
    def __init__(self, scenario: Scenario) -> None:
        self._declared = {site: its.capacity for site, its in services_of(scenario).items() if its.capacity}
        self._slots: dict[tuple[int, str], Slots] = {}  # by level too: each level meets idle services

    def handle(self, worker: int, payload: Any, reply: Callable[[Any], None]) -> None:
        level, tool, arrives, takes = payload
        slots = self._slots.get((level, tool)) or self._slots.setdefault((level, tool), Slots(self._declared[tool]))
        ends = slots.book(arrives, takes)
        if ends is None:
            reply(Admission(failure=slots.refusal, overloaded=True))
        else:
            reply(Admission(takes=max(0.0, ends - time.time()), overloaded=slots.has_queue))
