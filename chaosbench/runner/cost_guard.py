"""Projects a run's tokens and cost from its episodes so far, and stops a costly run that nobody agreed to."""

import msgspec

from chaosbench.attach.models.ledger import UNCOUNTED
from chaosbench.errors import RunStopped
from chaosbench.report.terminal.progress import Progress
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.prices import cost_of
from chaosbench.trace.record import Episode, Usage
from chaosbench.trace.usage import JUDGE_USAGE

PILOT_EPISODES = 5
ASK_ABOVE_TOKENS = 1_000_000

_decode = msgspec.json.Decoder(Episode).decode_lines


class CostGuard:
    """It keeps watching after the pilot, since the first tasks may be the ones that use no model, or little."""

    def __init__(self, scenario: Scenario, yes: bool, progress: Progress) -> None:
        self.done = 0  # with those of a resumed run
        self._agreed = yes or scenario.limits.spend_usd is not None
        self._progress = progress
        self._prices = scenario.prices
        self._judge = scenario.policy and scenario.policy.judge
        self._seen = self._tokens = self._guessed = 0
        self._cost = 0.0
        self._unpriced: set[str] = set()
        self._shown = False

    def see(self, lines: bytes, episodes: int, planned: int) -> None:
        """Take episodes that have just been stored. Raises RunStopped."""
        self.done += episodes
        self._seen += episodes
        if self._shown and self._agreed:
            return
        if self._judge or b'"model_calls":' in lines or b'"tokens":' in lines:  # most runs decode nothing
            for episode in _decode(lines):
                self._count(episode)
        used = self._tokens + self._guessed
        if not used or self._seen < PILOT_EPISODES or self.done >= planned:
            return
        # Once a run is under way, only what is still to come can be saved.
        costly = used * (planned - self.done if self._shown else planned) / self._seen > ASK_ABOVE_TOKENS
        if costly or not self._shown:
            self._shown = True
            self._progress.say(self._projection(planned))
        if costly and not self._agreed:
            self._agreed = self._progress.confirm("That is over a million tokens. Go on?")
            if not self._agreed:
                raise RunStopped("That is over a million tokens. Pass --yes, or set limits.spend_usd.")

    def _count(self, episode: Episode) -> None:
        if not episode.model_calls:  # the agent's own report
            self._tokens += episode.tokens or 0
            self._cost += episode.cost_usd or 0.0
            self._unpriced |= {"the agent's model"} if episode.tokens and episode.cost_usd is None else set()
        self._guessed += episode.meta.get(UNCOUNTED, 0)
        usages = [step.usage for step in episode.steps if step.usage]
        if self._judge and (counts := episode.meta.get(JUDGE_USAGE)):
            usages.append(judged := Usage(self._judge.model, *counts))
            judged.cost_usd = cost_of(judged, self._prices)
        for usage in usages:
            self._tokens += usage.input + usage.output
            self._cost += usage.cost_usd or 0.0
            if usage.cost_usd is None:
                self._unpriced.add(usage.model or "the agent's model")

    def _projection(self, planned: int) -> str:
        scale = planned / self._seen
        if self._guessed:
            cost = "an unknown cost (some calls came with no usage, so their tokens are guessed from their size)"
        elif self._unpriced:
            cost = f"an unknown cost ({min(self._unpriced)!r:.80} has no price: add it under `prices`)"
        else:
            cost = f"${self._cost * scale:,.2f}" if self._cost * scale >= 0.01 else "under $0.01"
        return (
            f"Projected from {self._seen:,} episodes to {planned:,}: {round((self._tokens + self._guessed) * scale):,} "
            f"tokens and {cost}. Retries under noise add to that."
        )
