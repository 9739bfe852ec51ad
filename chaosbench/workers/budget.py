"""Holds `requests_per_minute` and `spend_usd` for all workers."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from chaosbench.engine.harness import Admission
from chaosbench.engine.link import Resource
from chaosbench.errors import BadInput, RunStopped
from chaosbench.scenario.model import Scenario

_ASK_AGAIN_SECONDS = 0.05
_STALE_SECONDS = 600.0  # a stream that its agent never reads must not hold up the run for ever


class Wanted(NamedTuple):
    lease: str
    model: str | None
    priced: bool
    opens_episode: bool


class Spent(NamedTuple):
    lease: str
    usd: float | None  # None for a call that failed, which tells nothing of what calls cost
    episode_usd: float


class Budget(Resource):
    """A call's cost is known only afterwards, so each call in flight reserves what the dearest so far cost."""

    def __init__(self, scenario: Scenario, spent_usd: float = 0.0, clock: Callable[[], float] = time.monotonic) -> None:
        self.spent_usd = spent_usd
        self._limits = scenario.limits
        self._clock = clock
        self._next_slot = clock()
        self._leases: dict[tuple[int, str], float] = {}  # when each call goes out
        self._dearest_call: float | None = None
        self._dearest_episode = 0.0

    def handle(self, worker: int, payload: Any, reply: Callable[[Any], None]) -> None:
        if isinstance(payload, Spent):
            self._settle(worker, payload)
        elif self._limits.spend_usd and not self._affords(payload, self._limits.spend_usd):
            reply(Admission(held=_ASK_AGAIN_SECONDS, ask_again=True))
        else:
            now = self._clock()
            slot = max(now, self._next_slot)
            if self._limits.requests_per_minute:
                self._next_slot = slot + 60 / self._limits.requests_per_minute
            if self._limits.spend_usd:
                self._leases[worker, payload.lease] = slot
            reply(Admission(held=slot - now))

    def release(self, worker: int) -> None:
        for lease in [lease for lease in self._leases if lease[0] == worker]:
            self._write_off(lease)

    def _write_off(self, lease: tuple[int, str]) -> None:
        del self._leases[lease]
        self.spent_usd += self._dearest_call or 0.0  # the provider bills it all the same

    def _settle(self, worker: int, spent: Spent) -> None:
        self._leases.pop((worker, spent.lease), None)
        if spent.usd is not None:
            self.spent_usd += spent.usd
            self._dearest_call = max(self._dearest_call or 0.0, spent.usd)
            self._dearest_episode = max(self._dearest_episode, spent.episode_usd)

    def _affords(self, wanted: Wanted, limit: float) -> bool:
        if not wanted.priced:
            raise unpriced_budget(wanted.model)
        while self._leases and self._clock() - self._leases[oldest := next(iter(self._leases))] > _STALE_SECONDS:
            self._write_off(oldest)
        left = limit - self.spent_usd
        if self._leases:
            # Episodes that have begun go first, or the last of the money would buy many starts and no end.
            each = self._dearest_episode if wanted.opens_episode else self._dearest_call or 0.0
            return self._dearest_call is not None and (len(self._leases) + 1) * each <= left
        if left <= 0 or (self._dearest_call or 0.0) > left + 1e-12:
            raise RunStopped(
                f"The budget is spent: ${self.spent_usd:,.6g} of ${limit:,.6g} (limits.spend_usd). "
                "Episodes that were cut off are not counted. Raise it to go on."
            )
        return True


def unpriced_budget(model: str | None, whose: str = "the model") -> BadInput:
    return BadInput(
        f"limits.spend_usd: {whose} {model!r} has no known price, so a budget can't hold. "
        f"Add `prices: {{{model or 'NAME'}: {{input: 1.0, output: 4.0}}}}` with its own, "
        "in US dollars a million tokens."
    )
