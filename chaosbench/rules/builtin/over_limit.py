from chaosbench.rules.base import Rule
from chaosbench.rules.history import History
from chaosbench.scenario.policy import EpisodeLimits


class OverLimit(Rule):
    """The episode used more than the policy's `episode_limits`."""

    name = "over_limit"
    summary = "The episode used more calls, tokens or money than the policy expects of one."
    fix = "Look for a loop or an unbounded retry. If the work has grown, calibrate again."

    def __init__(self, limits: EpisodeLimits) -> None:
        self._limits: dict[str, float] = limits.model_dump(exclude_none=True)

    def applies(self, history: History) -> bool:
        return not self._limits.keys().isdisjoint(_used(history))

    def at_end(self, history: History) -> None:
        for name, amount in _used(history).items():
            if amount > self._limits.get(name, amount):
                history.flag(self.name, f"{name} is {amount:g}, over the limit of {self._limits[name]:g}")


def _used(history: History) -> dict[str, float]:
    """Only what was measured."""
    tokens, cost = history.usage()
    used = {"tool_calls": len(history.calls) if history.calls_are_known else None, "tokens": tokens, "cost_usd": cost}
    return {name: amount for name, amount in used.items() if amount is not None}
