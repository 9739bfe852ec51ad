"""A worker's side of the run's limits on model requests and spend."""

from collections.abc import Awaitable, Callable

from chaosbench.engine.drivers import Waiter, wait_for_admission
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.scenario.prices import cost_of
from chaosbench.trace.record import Usage
from chaosbench.workers.budget import Spent, Wanted
from chaosbench.workers.provider_news import PROVIDERS, TokensSpent

_TOKENS_A_MESSAGE = 50_000  # waking the coordinator for every call would cost more than the call path does
_UNTOLD_SHARE = 0.05  # past the million at which the user is asked, the count only feeds projections


class Spending:
    def __init__(self, harness: Harness) -> None:
        self._link, self._limits, self._prices = harness.link, harness.scenario.limits, harness.scenario.prices
        self._told = self._untold = 0
        self.is_limited = bool(self._limits.spend_usd or self._limits.requests_per_minute)

    async def admit(
        self, lease: str, model: Usage, opens_episode: bool, hold: Callable[[float], Awaitable[None]], waiter: Waiter
    ) -> None:
        """Wait, by `hold`, until the run's limits let a request to this model go."""
        priced = not self._limits.spend_usd or cost_of(model, self._prices) is not None
        wanted = Wanted(lease, model.model, priced, opens_episode)
        await wait_for_admission(lambda: self._link.ask("budget", wanted), lambda told: hold(told.held), waiter)

    def release(self, lease: str) -> None:
        """The request cost nothing, or nothing yet."""
        if self._limits.spend_usd:
            self._link.tell("budget", Spent(lease, None, 0.0))

    def pay(self, episode: LiveEpisode, lease: str, tokens: int, usd: float | None) -> None:
        if self._limits.spend_usd:
            total = episode.state["spent_usd"] = episode.state.get("spent_usd", 0.0) + (usd or 0.0)
            self._link.tell("budget", Spent(lease, usd, total))
        self._untold += tokens
        if self._untold >= max(_TOKENS_A_MESSAGE, self._told * _UNTOLD_SHARE):
            untold, self._untold = self._untold, 0
            self._told += untold
            self._link.tell(PROVIDERS, TokensSpent(untold))
