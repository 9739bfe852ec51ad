"""What a run's model calls cost, by session, day, model or version."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Literal

from chaosbench.attach.models.api import at
from chaosbench.live.metering import set_cost
from chaosbench.runner.cost_guard import harness_usages
from chaosbench.scenario.prices import Price, Prices
from chaosbench.scenario.user import USER_USAGE
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode, Step, Usage, is_model_site
from chaosbench.trace.usage import JUDGE_USAGE, Reuse, reuse_in

Grouping = Literal["session", "day", "model", "version"]
UNKNOWN = "unknown"
COUNTS = ("input", "cached", "cache_written", "output", "reasoning")


@dataclass(slots=True)
class Spend:
    sessions: int = 0
    calls: int = 0
    unmetered_calls: int = 0  # answered, with no usage
    unpriced_calls: int = 0
    tokens: Usage = field(default_factory=Usage)
    priced_usd: float = 0.0

    @property
    def is_metered(self) -> bool:
        return self.calls > self.unmetered_calls

    @property
    def cost_usd(self) -> float | None:
        """None unless every call has a cost. `priced_usd` is then a lower bound."""
        return self.priced_usd if self.calls and not (self.unmetered_calls or self.unpriced_calls) else None

    def add(self, usage: Usage | None) -> None:
        self.calls += 1
        if usage is None:
            self.unmetered_calls += 1
            return
        for count in COUNTS:
            setattr(self.tokens, count, getattr(self.tokens, count) + getattr(usage, count))
        self.unpriced_calls += usage.cost_usd is None
        self.priced_usd += usage.cost_usd or 0.0


@dataclass
class Costs:
    groups: dict[Grouping, dict[str, Spend]]
    total: Spend = field(default_factory=Spend)
    unpriced_models: set[str] = field(default_factory=set)
    sessions_without_calls: int = 0
    apart: dict[str, Spend] = field(default_factory=lambda: defaultdict(Spend))  # the judge's and the simulated user's
    reused: Reuse = field(default_factory=Reuse)


def costs_of(run: Run, groupings: list[Grouping], prices: Prices | None = None, zone: tzinfo = UTC) -> Costs:
    """`prices` price the calls anew. Without them, each keeps the cost that it was recorded with."""
    costs = Costs({grouping: defaultdict(Spend) for grouping in groupings})
    stored = run.info.scenario
    named = {JUDGE_USAGE: at(stored, "policy", "judge", "model"), USER_USAGE: at(stored, "simulated_user", "model")}
    own_models = {key: model or UNKNOWN for key, model in named.items()}
    own_prices = (
        {name: Price(**price) for name, price in stored.get("prices", {}).items()} if prices is None else prices
    )
    for episode in run.episodes(probes=True):
        costs.reused = costs.reused.plus(reuse_in([episode]))
        for key, usage in harness_usages(episode, own_models, own_prices).items():
            costs.apart[key].add(usage)
        calls = [
            step for step in episode.steps if is_model_site(step.tool_name) and (step.usage or step.ok is not False)
        ]
        costs.sessions_without_calls += not calls
        costs.total.sessions += bool(calls)
        counted: set[tuple[Grouping, str]] = set()
        for step in calls:
            if prices is not None:
                set_cost(step.usage, prices)
            costs.total.add(step.usage)
            if step.usage and step.usage.cost_usd is None:
                costs.unpriced_models.add(step.usage.model or UNKNOWN)
            for grouping, groups in costs.groups.items():
                name = _group(grouping, episode, step, zone)
                groups[name].add(step.usage)
                groups[name].sessions += (grouping, name) not in counted
                counted.add((grouping, name))
    for grouping, groups in costs.groups.items():
        ordered = sorted(groups.items(), key=lambda item: (0 if grouping == "day" else -item[1].priced_usd, item[0]))
        costs.groups[grouping] = dict(ordered)
    return costs


def _group(grouping: Grouping, episode: Episode, step: Step, zone: tzinfo) -> str:
    if grouping == "session":
        return episode.trace_id
    if grouping == "day":
        return datetime.fromtimestamp(step.timestamp / 1000, zone).date().isoformat() if step.timestamp else UNKNOWN
    return (episode.meta.get("version") if grouping == "version" else step.usage and step.usage.model) or UNKNOWN
