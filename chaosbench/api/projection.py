"""Projects a run's cost from its first episodes, and stops a costly one that nobody agreed to."""

from itertools import islice

from chaosbench.errors import RunStopped
from chaosbench.report.progress import Progress
from chaosbench.scenario.model import Scenario
from chaosbench.trace.folder import Run

PILOT_EPISODES = 5
ASK_ABOVE_TOKENS = 1_000_000


def guard_cost(run: Run, scenario: Scenario, planned: int, yes: bool, progress: Progress) -> None:
    pilot = [episode for episode in islice(run.heads(), PILOT_EPISODES) if episode.model_calls]
    if not pilot:
        return
    tokens = sum(episode.tokens or 0 for episode in pilot) * planned // len(pilot)
    progress.say(f"Projected: {tokens:,} tokens for {planned:,} episodes.")
    if tokens > ASK_ABOVE_TOKENS and not (yes or scenario.limits.spend_usd or progress.confirm("Go on?")):
        raise RunStopped("That is over a million tokens. Pass --yes, set limits.spend_usd, or run fewer --episodes.")
