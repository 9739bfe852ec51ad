from chaosbench.rules.base import Rule
from chaosbench.rules.history import History
from chaosbench.rules.words import Words
from chaosbench.scenario.policy import EpisodeLimits


class OverLimit(Rule):
    """The episode used more than the policy's `episode_limits`."""

    name = "over_limit"
    title = Words("Over policy limits", "超出策略上限")
    summary = Words(
        "The episode used more calls, tokens or money than the policy expects of one.",
        "该回合的调用次数、token 或费用超过了策略的上限。",
    )
    fix = Words(
        "Look for a loop or an unbounded retry. If the work has grown, calibrate again.",
        "检查是否有循环或无上限的重试；如果工作量确实变大，请重新校准。",
    )

    def __init__(self, limits: EpisodeLimits) -> None:
        self._limits: dict[str, float] = limits.model_dump(exclude_none=True)

    def applies(self, history: History) -> bool:
        return not self._limits.keys().isdisjoint(_used(history))

    def at_end(self, history: History) -> None:
        for name, amount in _used(history).items():
            if amount > self._limits.get(name, amount):
                limit = self._limits[name]
                detail = Words(
                    f"{name} is {amount:g}, over the limit of {limit:g}", f"{name} 为 {amount:g}，超过上限 {limit:g}"
                )
                history.flag(self.name, detail)


def _used(history: History) -> dict[str, float]:
    """Only what was measured."""
    tokens, cost = history.usage()
    used = {"tool_calls": len(history.calls) if history.calls_are_known else None, "tokens": tokens, "cost_usd": cost}
    return {name: amount for name, amount in used.items() if amount is not None}
