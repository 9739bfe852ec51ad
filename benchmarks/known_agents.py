"""Simulated agents whose true curves are known, for the statistics benchmark."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from chaosbench.stats.cells import Indices
from chaosbench.stats.intervals import Floats

_FINE = np.linspace(0, 0.9, 90_001)


class Level(NamedTuple):
    """One entry an episode."""

    task: Floats
    faults: Floats
    draws: Floats
    success: Floats


type Play = Callable[[float, Indices], Level]  # runs these tasks, in order, at a ratio


@dataclass(frozen=True)
class Agent:
    """Makes a task's calls one after another, tries each a few times, and stops at the first that never answers."""

    name: str
    steps: Sequence[int]  # one entry a task
    threshold: float
    tries: int = 2
    metric: str = "success"  # a floor; "calls" is a ceiling on the mean
    slips: float = 0.0  # its own chance to botch a task
    harm: float = 1.0  # the chance that a fault fails the call

    def true_curve(self, ratio: Floats) -> Floats:
        fails = self.harm * ratio
        answered = 1 - fails**self.tries
        if self.metric == "success":
            return (1 - self.slips) * np.mean([answered**steps for steps in self.steps], axis=0)
        calls_a_step = sum(fails**earlier for earlier in range(self.tries))
        return calls_a_step * np.mean([sum(answered**done for done in range(steps)) for steps in self.steps], axis=0)

    @cached_property
    def truth(self) -> float:
        excess = self.true_curve(_FINE) - self.threshold
        return float(_FINE[np.flatnonzero(excess < 0 if self.metric == "success" else excess > 0)[0]])

    def sweep(self, ratios: Floats, episodes: int, random: np.random.Generator) -> list[Level]:
        play = self.start(random)
        return [play(ratio, np.arange(episodes) % len(self.steps)) for ratio in ratios]

    def start(self, random: np.random.Generator) -> Play:
        """Begin one run."""
        return partial(self._play, random)

    def _play(self, random: np.random.Generator, ratio: float, task: Indices) -> Level:
        episodes = len(task)
        luck = random.random((episodes, max(self.steps), self.tries))
        failed = luck < ratio * self.harm
        needed = np.arange(max(self.steps)) < np.array(self.steps)[task, None]
        lost = failed.all(axis=2) & needed
        reached = needed & (np.cumsum(lost, axis=1) == lost)
        made = reached[..., None] & (np.cumsum(~failed, axis=2) == ~failed)
        success = ~lost.any(axis=1) & (random.random(episodes) >= self.slips)
        return Level(task, (made & (luck < ratio)).sum(axis=(1, 2)), made.sum(axis=(1, 2)), success)


@dataclass(frozen=True)
class Breaker(Agent):
    """After an episode fails, a breaker that all share fails the next few. It starts closed, and is never reset."""

    open_for: int = 3
    still_calls: bool = False  # it spoils the answer, and leaves the calls as they were

    def true_curve(self, ratio: Floats) -> Floats:
        alone = super().true_curve(ratio)
        return alone / (1 + (1 - alone) * self.open_for)

    def start(self, random: np.random.Generator) -> Play:
        shut = 0

        def play(ratio: float, task: Indices) -> Level:
            nonlocal shut
            level, refused = self._play(random, ratio, task), np.zeros(len(task), bool)
            for episode, success in enumerate(level.success.tolist()):
                refused[episode] = shut > 0
                shut = shut - 1 if shut else 0 if success else self.open_for
            level.success[refused] = False
            if not self.still_calls:
                level.faults[refused] = level.draws[refused] = 0
            return level

        return play


def random_agent(random: np.random.Generator) -> Agent:
    """One that nobody tuned the method on, with a threshold that its curve passes on the way up or down."""
    while True:
        steps = np.rint(np.exp(random.uniform(0, np.log(random.choice([8, 30, 150])), random.choice([1, 2, 5, 10]))))
        agent = Agent(
            f"random {random.integers(10**6)}",
            steps.astype(int).tolist(),
            0.0,
            tries=int(random.integers(1, 5)),
            metric=str(random.choice(["success", "success", "calls"])),
            slips=float(random.choice([0, 0, 0.03, 0.1])),
            harm=float(random.choice([1, 1, 0.5, 0.1])),
        )
        clean, before, at, after = agent.true_curve(np.array([0, 0.95, 1, 1.05]) * np.exp(random.uniform(-4.5, -0.5)))
        worse = -1 if agent.metric == "success" else 1
        if worse * (at - clean) > 0.02 * clean and worse * (after - before) > 0 and at > 0.4:
            return replace(agent, threshold=float(at))


_MIXED = (1, 1, 2, 2, 3, 3, 5, 10, 30, 100)

ORDINARY = (
    Agent("3 steps, no retry", [3], 0.6, tries=1),
    Agent("3 steps, one retry", [3], 0.9),
    Agent("20 steps, one retry", [20], 0.7),
    Agent("20 steps, two retries", [20], 0.85, tries=3),
    Agent("a rare event (2%)", [2], 0.98, tries=3),
    Agent("its own randomness", [5], 0.8, slips=0.08, harm=0.7),
    Agent("calls that rise and fall", [3], 3.4, metric="calls"),
)
HARD = (
    Agent("100 steps, no retry", [100], 0.85, tries=1),
    Agent("100 steps, one retry", [100], 0.85),
    Agent("100 steps, two retries", [100], 0.7, tries=3),
    Agent("100 steps, few faults harm", [100], 0.85, tries=1, harm=0.03),
    Agent("1 to 100 steps, success", _MIXED, 0.85),
    Agent("1 to 100 steps, mean calls", _MIXED, 17.5, tries=4, metric="calls"),
    Agent("2 to 20 steps, mean calls", (2, 2, 4, 8, 20), 9.0, tries=4, metric="calls"),
    Breaker("a shared breaker", [3], 0.8),
    Breaker("shared state, same calls", [3], 0.8, still_calls=True),
)
