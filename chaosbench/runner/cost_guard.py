"""Projects a run's tokens and cost from its episodes so far, and stops a costly run that nobody agreed to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from statistics import fmean

import msgspec

from chaosbench.engine.job import Job
from chaosbench.errors import BadInput, RunStopped
from chaosbench.report.terminal.progress import Progress
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.prices import Prices, cost_of
from chaosbench.scenario.tasks import Task
from chaosbench.scenario.user import USER_USAGE, UserModel
from chaosbench.trace.record import Episode, EpisodeHead, Usage
from chaosbench.trace.usage import JUDGE_USAGE, UNCOUNTED, reuse_in

PILOT_EPISODES = 5  # at a time
ASK_ABOVE_TOKENS = 1_000_000
_SAMPLED_TASKS = 25  # of a larger set, a projection rests on this many
_NEWS = 1.5  # a projection is shown again once it has grown this many times
_GOLDEN_RATIO = 0.6180339887

_decode = msgspec.json.Decoder(Episode).decode_lines


@dataclass(slots=True)
class _Total:
    episodes: int = 0
    tokens: int = 0
    usd: float = 0.0

    def add(self, tokens: int, usd: float) -> None:
        self.episodes += 1
        self.tokens += tokens
        self.usd += usd


class CostGuard:
    """It projects from each task's own mean, so that the order in which tasks of unequal size end does not matter."""

    def __init__(self, scenario: Scenario, yes: bool, progress: Progress) -> None:
        self.done = 0  # with those of a resumed run
        self._scenario, self._progress = scenario, progress
        self._agreed = yes or scenario.limits.spend_usd is not None
        self._own_models = own_models(scenario)
        self._seen = self._planned = 0
        self._next_look = PILOT_EPISODES
        self._total = _Total()
        self._by_task: defaultdict[str, _Total] = defaultdict(_Total)
        self._spent = 0  # as workers tell it, with the tokens of episodes that are still running
        self._guessed = False
        self._unpriced: set[str] = set()
        self._shown = 0.0

    def in_stages(self, jobs: Iterable[Job]) -> Iterator[Iterable[Job]]:
        """The jobs as batches to run in turn. If a model is in use, a sample of the tasks goes first, a few at once."""
        jobs, tasks = iter(jobs), self._scenario.tasks
        yield islice(jobs, 1)
        others = list(islice(jobs, max(len(tasks), PILOT_EPISODES) - 1))
        if self._total.tokens:  # however few of them run, they are spread from the smallest task to the largest
            others.sort(key=lambda job: _size(tasks[job.task]))
            others = [others[at] for at in _spread(len(others))]
        begun = 0
        for end in range(PILOT_EPISODES - 1, _SAMPLED_TASKS, PILOT_EPISODES):
            yield others[begun:end]
            begun = end
            if not self._total.tokens:
                break
        yield chain(others[begun:], jobs)

    def spend(self, tokens: int) -> None:
        """Take tokens that have just been paid for. Raises RunStopped."""
        self._spent += tokens
        if self._spent > ASK_ABOVE_TOKENS and not self._agreed:
            if self._by_task:
                self._show(*self._projection())
            self._ask("This run has used over a million tokens.")

    def see(self, lines: bytes, episodes: int, planned: int) -> None:
        """Take episodes that have just been stored. Raises RunStopped, or BadInput for a limit that can't hold."""
        self.done += episodes
        self._seen += episodes
        self._planned = planned
        # Most runs decode nothing.
        if (
            self._total.tokens
            or self._own_models
            or b'"model_calls":' in lines
            or b'"tokens":' in lines
            or b'"cost_usd":' in lines
        ):
            for episode in _decode(lines):
                self._count(episode)
        # A costly sample is cut short, so that most of the million is left when the user is asked.
        sampled = 0 if self._total.tokens > ASK_ABOVE_TOKENS / 2 else min(len(self._scenario.tasks), _SAMPLED_TASKS)
        if not self._total.tokens or self._seen < max(self._next_look, sampled) or self.done >= planned:
            return
        self._next_look = self._seen + len(self._by_task) // 20  # so that many tasks don't make this slow
        tokens, usd = self._projection()
        must_ask = tokens > ASK_ABOVE_TOKENS and not self._agreed
        if must_ask or tokens > self._shown * _NEWS:
            self._show(tokens, usd)
        if must_ask:
            self._ask("That is over a million tokens.")

    def _ask(self, why: str) -> None:
        self._agreed = self._progress.confirm(f"{why} Go on?")
        if not self._agreed:
            raise RunStopped(f"{why} Pass --yes, or set limits.spend_usd.")

    def _count(self, episode: Episode) -> None:
        reused, guessed = reuse_in([episode]), episode.meta.get(UNCOUNTED, 0)
        tokens, usd = guessed - reused.tokens, -reused.usd
        self._guessed |= bool(guessed)
        if not episode.model_calls and (episode.tokens or episode.cost_usd):
            self._refuse_limits()
            usages = [Usage(None, episode.tokens or 0, cost_usd=episode.cost_usd)]
        else:
            usages = [step.usage for step in episode.steps if step.usage]
        usages += harness_usages(episode, self._own_models, self._scenario.prices).values()
        for usage in usages:
            tokens += usage.input + usage.output
            usd += usage.cost_usd or 0.0
            if usage.cost_usd is None:
                self._unpriced.add(usage.model or "the agent's model")
        self._total.add(tokens, usd)
        # A runaway is paid for once, and says little of what its task's other episodes will cost.
        if episode.outcome != "hit_limit" or episode.task_id not in self._by_task:
            self._by_task[episode.task_id].add(tokens, usd)

    def _refuse_limits(self) -> None:
        limits = self._scenario.limits
        if names := [name for name in ("tokens", "spend_usd", "requests_per_minute") if getattr(limits, name)]:
            raise BadInput(
                f"limits.{names[0]}: the agent reports tokens or a cost, but none of its model calls was seen, so the "
                "limit can't hold. Send its model calls through chaosbench, or remove the limit."
            )

    def _projection(self) -> tuple[float, float]:
        """The tokens and dollars of the whole run: what it has used, and the mean task for each episode to come."""
        to_come, tasks = max(0, self._planned - self.done), self._by_task.values()
        tokens = max(self._total.tokens, self._spent) + to_come * fmean(task.tokens / task.episodes for task in tasks)
        return tokens, self._total.usd + to_come * fmean(task.usd / task.episodes for task in tasks)

    def _show(self, tokens: float, usd: float) -> None:
        self._shown = tokens
        if self._guessed:
            cost = "an unknown cost (some calls came with no usage, so their tokens are guessed from their size)"
        elif self._unpriced:
            cost = f"an unknown cost ({min(self._unpriced)!r:.80} has no price: add it under `prices`)"
        else:
            cost = f"${usd:,.2f}" if usd >= 0.01 else "under $0.01"
        seen, tasks = len(self._by_task), len(self._scenario.tasks)
        self._progress.say(
            f"Projected from {self._seen:,} episodes to {self._planned:,}: {round(tokens):,} tokens and {cost}. "
            + (f"That rests on {seen:,} of {tasks:,} tasks. " if seen < tasks else "")
            + "Retries under noise add to that."
        )


def paid_usd(episode: EpisodeHead, scenario: Scenario) -> float:
    """What an episode took from the budget: with the judge and the simulated user, and without reused replies."""
    own = harness_usages(episode, own_models(scenario), scenario.prices).values()
    return max(0.0, (episode.cost_usd or 0.0) + sum(usage.cost_usd or 0.0 for usage in own) - reuse_in([episode]).usd)


def harness_usages(episode: EpisodeHead, models: Mapping[str, str], prices: Prices) -> dict[str, Usage]:
    """What the judge and the simulated user used in an episode. Both go by their keys in its meta."""
    usages = {key: Usage(model, *episode.meta[key]) for key, model in models.items() if key in episode.meta}
    for usage in usages.values():
        usage.cost_usd = cost_of(usage, prices)
    return usages


def own_models(scenario: Scenario) -> dict[str, str]:
    """The judge's and the simulated user's models, by the keys of their usage in an episode's meta."""
    judge, user = scenario.policy and scenario.policy.judge, scenario.simulated_user
    models = {JUDGE_USAGE: judge.model} if judge else {}
    return models | {USER_USAGE: user.model} if isinstance(user, UserModel) else models


def _size(task: Task) -> tuple[int, int]:
    """What can be told of a task's size before it has run."""
    return len(task.expected_tool_sequence or ()) + len(task.turns), len(task.instruction)


def _spread(count: int) -> list[int]:
    """The numbers below `count`, in an order in which every beginning covers their range evenly."""
    points = [(0.5 + turn * _GOLDEN_RATIO) % 1 for turn in range(count)]
    ranks = {point: rank for rank, point in enumerate(sorted(points))}
    return [ranks[point] for point in points]
