"""Holds the harness's own model requests, such as the judge's, to the run's limits on model requests and spend."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from chaosbench.attach.models.kept_replies import KeptReply, key_for, note_reuse
from chaosbench.attach.models.provider import providers_of
from chaosbench.attach.models.recognition import decoded
from chaosbench.engine.drivers import wait_for_admission
from chaosbench.engine.episode import current
from chaosbench.engine.harness import Harness
from chaosbench.engine.link import Link, local_link
from chaosbench.rules.base import Rule
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.prices import cost_as_asked, cost_of
from chaosbench.trace.record import Usage
from chaosbench.trace.text import as_text
from chaosbench.trace.usage import usage_or_guess
from chaosbench.workers.budget import Budget, Spent, Wanted, unpriced_budget


class Meter:
    """A client's `meter`. With no `link` there is no coordinator, as in an import, and it keeps the budget itself."""

    def __init__(self, scenario: Scenario, link: Link | None, model: str | None, role: str) -> None:
        self._scenario, self._role = scenario, role
        if model and scenario.limits.spend_usd and cost_of(Usage(model, 1, 1), scenario.prices) is None:
            raise unpriced_budget(model, f"the {role}'s model")
        self._link = link or local_link({"budget": Budget(scenario)})
        self._leases = count()

    async def __call__(self, request: dict[str, Any], send: Callable[[], Awaitable[Any]]) -> Any:
        """The reply to a request. Within an episode it is kept and reused as the agent's are."""
        episode = current.get()
        providers = providers_of.get(episode.harness) if episode else None
        if not (episode and providers and providers.kept.folder):
            return await self._within_limits(request, send)
        key = key_for([self._role, request], episode)
        if kept := providers.kept.get(key):
            reply = decoded(kept.body)
            used = usage_or_guess(request, reply)
            note_reuse(episode, 0, used.input + used.output, cost_of(used, self._scenario.prices), kept)
            return reply
        reply = await self._within_limits(request, send)
        providers.kept.put(key, KeptReply(200, "application/json", as_text(reply).encode(), 0.0))
        return reply

    async def _within_limits(self, request: dict[str, Any], send: Callable[[], Awaitable[Any]]) -> Any:
        model, limits = request["model"], self._scenario.limits
        if not (limits.spend_usd or limits.requests_per_minute):
            return await send()
        wanted = Wanted(f"{self._role}|{next(self._leases)}", model, priced=True, opens_episode=False)
        await wait_for_admission(lambda: self._link.ask("budget", wanted), lambda told: asyncio.sleep(told.held))
        cost = None
        try:
            reply = await send()
            if limits.spend_usd:
                cost = cost_as_asked(usage_or_guess(request, reply), model, self._scenario.prices)
            return reply
        finally:
            self._link.tell("budget", Spent(wanted.lease, cost, 0.0))


def meter_for(scenario: Scenario, link: Link | None = None, *, model: str | None = None, role: str = "judge") -> Meter:
    """The meter for a role's `model`, by default the judge's."""
    judge = scenario.policy and scenario.policy.judge
    return Meter(scenario, link, model or (judge.model if judge else None), role)


def hold_judge(rules: Iterable[Rule], meter: Meter) -> None:
    for rule in rules:
        if judge := getattr(rule, "judge", None):
            judge.meter = meter


@contextmanager
def judge_budget(harness: Harness) -> Iterator[None]:
    hold_judge(harness.deliberating, meter_for(harness.scenario, harness.link))
    yield
