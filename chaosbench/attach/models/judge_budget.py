"""Holds the judge's requests to the run's limits on model requests and spend."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from chaosbench.attach.models.ledger import price
from chaosbench.engine.budget import Budget, NotYet, Spent, Wanted
from chaosbench.engine.harness import Harness
from chaosbench.engine.link import Link
from chaosbench.engine.messages import Answer, Ask
from chaosbench.errors import BadInput
from chaosbench.rules.base import Rule
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.prices import cost_of
from chaosbench.trace.record import Usage
from chaosbench.trace.usage import read_usage

_BYTES_PER_TOKEN = 3


class JudgeBudget:
    """A judge's `meter`. With no `link` there is no coordinator, as in an import, and it keeps the budget itself."""

    def __init__(self, scenario: Scenario, link: Link | None = None) -> None:
        self._scenario = scenario
        judge = scenario.policy.judge if scenario.policy else None
        if judge and scenario.limits.spend_usd and cost_of(Usage(judge.model, 1, 1), scenario.prices) is None:
            raise BadInput(
                f"limits.spend_usd: the judge's model {judge.model!r} has no known price, so a budget can't hold. "
                f"Add `prices: {{{judge.model}: {{input: 1.0, output: 4.0}}}}` with its own, "
                "in US dollars a million tokens."
            )
        self._link = link or _own_link(Budget(scenario))
        self._leases = count()

    async def __call__(self, request: dict[str, Any], send: Callable[[], Awaitable[Any]]) -> Any:
        model, prices, spends = request["model"], self._scenario.prices, self._scenario.limits.spend_usd
        wanted = Wanted(f"judge|{next(self._leases)}", model, priced=True, opens_episode=False)
        while True:
            admission = await asyncio.wrap_future(self._link.ask("budget", wanted))
            await asyncio.sleep(admission.held)
            if not isinstance(admission, NotYet):
                break
        cost = None
        try:
            reply = await send()
            if spends:
                usage = read_usage(reply, model) or Usage(model, _guess(request), _guess(reply))
                cost = price(usage, model, prices)
            return reply
        finally:
            self._link.tell("budget", Spent(wanted.lease, cost, 0.0))


def _guess(body: Any) -> int:
    return len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) // _BYTES_PER_TOKEN


def _own_link(budget: Budget) -> Link:
    def post(ask: Ask) -> None:
        budget.handle(0, ask.payload, lambda value: link.answered(Answer(ask.ticket or 0, value)))

    link = Link(post)
    return link


def meter_for(scenario: Scenario, link: Link | None = None) -> JudgeBudget | None:
    limits = scenario.limits
    return JudgeBudget(scenario, link) if limits.requests_per_minute or limits.spend_usd else None


def hold_judge(rules: Iterable[Rule], meter: JudgeBudget | None) -> None:
    for rule in rules:
        if judge := getattr(rule, "judge", None):
            judge.meter = meter


@contextmanager
def judge_budget(harness: Harness) -> Iterator[None]:
    hold_judge(harness.deliberating, meter_for(harness.scenario, harness.link))
    yield
