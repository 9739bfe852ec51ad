"""What an adaptive sweep may spend, and how many more episodes that allows."""

from collections.abc import Iterable
from math import fsum
from typing import Literal, NamedTuple

from msgspec import Struct

from chaosbench.errors import BadInput
from chaosbench.trace.record import EpisodeHead

type Limit = Literal["episodes", "tokens", "usd"]

_PILOT = 2  # episodes that may run before any cost is known
_MARGIN = 2  # a coming episode may cost this many times the dearest so far


class Allowance(NamedTuple):
    episodes: int
    limit: Limit  # the one that allows no more


class Budget(Struct, frozen=True, omit_defaults=True):
    """Each limit is on the whole run, with its probes and its earlier sittings."""

    episodes: int | None = None
    tokens: int | None = None
    usd: float | None = None

    def allowance(self, done: Iterable[EpisodeHead]) -> Allowance:
        """How many episodes may follow those that are `done`.

        Reused replies count at their first price, so that a rerun with kept replies stops where the first run did.
        """
        used = [(episode.model_calls, episode.tokens, episode.cost_usd) for episode in done]
        found = [Allowance(self.episodes - len(used), "episodes")] if self.episodes else []
        if self.tokens:
            if any(calls and tokens is None for calls, tokens, _ in used):
                raise BadInput(
                    "--max-tokens: the model's replies give no token counts, so it can't hold. Use --max-episodes."
                )
            found.append(Allowance(_affordable(self.tokens, [tokens or 0 for _, tokens, _ in used]), "tokens"))
        if self.usd:
            if any((calls or tokens) and usd is None for calls, tokens, usd in used):
                raise BadInput(
                    "The agent's tokens have no known price, so a budget in dollars can't hold. "
                    "Add its model under `prices`, or use --max-tokens."
                )
            found.append(Allowance(_affordable(self.usd, [usd or 0.0 for *_, usd in used]), "usd"))
        episodes, limit = min(found)
        return Allowance(max(episodes, 0), limit)


def _affordable(limit: float, costs: list[float]) -> int:
    if not (dearest := max(costs, default=0)):  # nothing has cost anything yet, so go on with care
        return max(_PILOT, len(costs))
    room = (limit - fsum(costs)) / dearest
    return 0 if room < 1 else max(1, int(room / _MARGIN))
