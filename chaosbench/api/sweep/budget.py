"""What an adaptive sweep may spend, and how many more episodes that allows."""

from collections.abc import Sequence
from math import ceil, fsum
from typing import Literal, NamedTuple

from msgspec import Struct

from chaosbench.scenario.model import Scenario
from chaosbench.trace.record import EpisodeHead
from chaosbench.trace.usage import UNCOUNTED
lazy from chaosbench.runner.cost_guard import harness_usages, own_models

type Limit = Literal["episodes", "tokens", "usd"]

_PILOT = 2  # episodes that may run before any cost is known
_MARGIN = 2  # a coming episode may cost this many times the dearest so far


class Used(NamedTuple):
    """What one episode used, with its judge and its simulated user."""

    tokens: int
    usd: float | None  # None where some tokens have no price
    is_probe: bool

    @classmethod
    def by(cls, episode: EpisodeHead, scenario: Scenario) -> Used:
        """Reused replies count at their first price, so that a rerun with kept replies stops where the first did."""
        parts = [((episode.tokens or 0) + episode.meta.get(UNCOUNTED, 0), episode.cost_usd)]
        if episode.meta:
            own = harness_usages(episode, own_models(scenario), scenario.prices).values()
            parts += [(usage.input + usage.output, usage.cost_usd) for usage in own]
        is_priced = all(usd is not None for tokens, usd in parts if tokens)
        usd = fsum(usd or 0.0 for _, usd in parts) if is_priced else None
        return cls(sum(tokens for tokens, _ in parts), usd, bool(episode.probe))


class Spending(Struct):
    """None where there were no tokens, or no price for them."""

    episodes: int
    tokens: int | None
    usd: float | None

    @classmethod
    def of(cls, done: Sequence[Used]) -> Spending:
        usd = None if any(it.usd is None for it in done) else fsum(it.usd or 0.0 for it in done)
        return cls(len(done), sum(it.tokens for it in done) or None, usd or None)

    def scaled_to(self, episodes: int) -> Spending:
        times = episodes / self.episodes
        return Spending(episodes, self.tokens and round(self.tokens * times), self.usd and self.usd * times)


class Allowance(NamedTuple):
    episodes: int
    limit: Limit  # the one that allows no more


class Budget(Struct, frozen=True, omit_defaults=True):
    """Each limit is on the whole run, with its probes and its earlier sittings."""

    episodes: int | None = None
    tokens: int | None = None
    usd: float | None = None  # the workers also hold it call by call, and refuse a model that has no price

    def halved(self) -> Budget:
        episodes, tokens = (limit and ceil(limit / 2) for limit in (self.episodes, self.tokens))
        return Budget(episodes, tokens, self.usd and self.usd / 2)

    def allowances(self, done: Sequence[Used]) -> list[Allowance]:
        """For each limit that is set, how many episodes may follow those that are `done`."""
        found = [Allowance(max(self.episodes - len(done), 0), "episodes")] if self.episodes else []
        if self.tokens:
            found.append(Allowance(_affordable(self.tokens, [it.tokens for it in done]), "tokens"))
        if self.usd:
            found.append(Allowance(_affordable(self.usd, [it.usd or 0.0 for it in done]), "usd"))
        return found


def _affordable(limit: float, costs: list[float]) -> int:
    if not (dearest := max(costs, default=0)):  # nothing has cost anything yet, so go on with care
        return max(_PILOT, len(costs))
    room = (limit - fsum(costs)) / dearest
    return 0 if room < 1 else max(1, int(room / _MARGIN))
