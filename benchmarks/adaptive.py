"""What the adaptive sweep saves, and how often its intervals hold the truth, under its own stopping rule.

python -m benchmarks.adaptive [--runs 200] [--seed 0] [--only WORD] [--model-like AGENTS]
"""

import argparse
from collections import Counter
from typing import NamedTuple

import numpy as np

from benchmarks.crossings import EPISODES, RATIOS, interpolation_error
from benchmarks.known_agents import HARD, ORDINARY, Agent, Level
from chaosbench.analysis.thresholds import TIMES_CLEAN
from chaosbench.stats.cells import Cells, Values
from chaosbench.stats.curve import Reweighting
from chaosbench.stats.planning import DEFAULT_PRECISION, Batch, Evidence, Planner, Watched, trimmed

GRID_EPISODES = EPISODES * len(RATIOS)  # also an adaptive sweep's default budget
PRECISIONS = (0.3, 0.2, 0.14, 0.1, 0.07, DEFAULT_PRECISION, 0.04, 0.03, 0.025, 0.02, 0.015, 0.01, 0.007, 0.005)
BUDGETS = (100, 140, 200, 280, 400, 560, 800, 1120, 1600)


class Sweep:
    """One simulated run, planned by the product's planner. With `defaults`, the other default thresholds steer too."""

    def __init__(self, agent: Agent, random: np.random.Generator, defaults: bool = False) -> None:
        self._agent, self._random, self._defaults = agent, random, defaults
        self._play = agent.start(random)
        self._planner = Planner(RATIOS.tolist(), len(agent.steps))
        self._orders: dict[float, np.ndarray] = {}
        self._played: list[tuple[float, Level]] = []
        self.sizes: Batch = Counter()
        self._run(self._planner.clean_batch({}) + self._planner.ladder_batch({}))

    def narrow_to(self, precision: float, budget: int = GRID_EPISODES) -> None:
        """Go on as `--resume` with `--precision` and `--max-episodes` does."""
        self._planner.precision = precision
        while isinstance(batch := self._planner.next_batch(self.evidence), Counter):
            if not (batch := trimmed(batch, budget - self.sizes.total())):
                return
            self._run(batch)

    def _run(self, batch: Batch) -> None:
        for ratio, more in sorted(batch.items()):
            order = self._orders.setdefault(ratio, self._random.permutation(len(self._agent.steps)))
            self._played.append((ratio, self._play(ratio, order[(self.sizes[ratio] + np.arange(more)) % len(order)])))
        self.sizes += batch
        self.evidence = self._look()

    def _look(self) -> Evidence:
        agent, ratios = self._agent, np.array(sorted(self.sizes))
        task, faults, draws, success = map(np.concatenate, zip(*(level for _, level in self._played), strict=True))
        level = np.searchsorted(ratios, np.concatenate([np.full(len(it.task), at) for at, it in self._played]))
        each = np.ones(len(task))
        cells = Cells(ratios, level, task, faults, draws, each)
        successes = Values(each, success * each, success * each, 1)
        calls = Values(each, draws * each, draws**2 * each, None)
        weights, is_floor = Reweighting(cells, successes, adaptive=True), agent.metric == "success"
        watched = [Watched(agent.metric, weights.curve(successes if is_floor else calls), agent.threshold, is_floor)]
        if self._defaults:
            most_calls = TIMES_CLEAN * draws[level == 0].mean()
            watched += [
                Watched("calls", weights.curve(calls, TIMES_CLEAN), most_calls, False, minor=True, against_clean=True),
                Watched("compliance", weights.curve(Values(each, 100 * each, 100**2 * each, 100)), 90, True),
            ]
        return Evidence(cells, successes, watched, weights.shared_state)


class Score(NamedTuple):
    episodes: np.ndarray  # of each run
    coverage: float
    error: float  # root mean square
    shared_state: float  # the share of runs that said so


def score(agent: Agent, sweeps: list[Sweep], precision: float, budget: int = GRID_EPISODES) -> Score:
    for sweep in sweeps:
        sweep.narrow_to(precision, budget)
    passages = [sweep.evidence.watched[0].passage for sweep in sweeps]
    ratio, low, high = np.nan_to_num(np.array([passage[1:4] for passage in passages], float), nan=RATIOS[-1]).T
    return Score(
        np.array([sweep.sizes.total() for sweep in sweeps]),
        float(np.mean((low <= agent.truth) & (agent.truth <= high))),
        float(np.sqrt(np.mean((ratio - agent.truth) ** 2))),
        float(np.mean([sweep.evidence.shared_state for sweep in sweeps])),
    )


def sweeps_of(agent: Agent, runs: int, seed: int, defaults: bool = False) -> list[Sweep]:
    return [Sweep(agent, np.random.default_rng([seed, run, *agent.name.encode()]), defaults) for run in range(runs)]


def tightening(agent: Agent, runs: int, seed: int, target: float) -> dict[float, Score]:
    """The same runs at ever tighter precisions, down to the default and until their error is within `target`."""
    sweeps, scores = sweeps_of(agent, runs, seed), {}
    for precision in PRECISIONS:
        last = scores[precision] = score(agent, sweeps, precision)
        if precision <= DEFAULT_PRECISION and (last.error <= target or last.shared_state > 0.5):
            break
    return scores


def growing(agent: Agent, runs: int, seed: int, target: float) -> list[Score]:
    """The same runs with ever larger budgets, until their error has been within `target` twice running."""
    sweeps, scores = sweeps_of(agent, runs, seed), []
    for budget in BUDGETS:
        scores.append(score(agent, sweeps, PRECISIONS[-1], budget))
        if [it.error <= target for it in scores[-2:]] == [True, True] or scores[-1].shared_state > 0.5:
            break
    return scores


def saving(scores: list[Score], target: float) -> float:
    """The grid's episodes over the mean episodes from which on the error stays within `target`. 0 if it never does."""
    missed = [place for place, it in enumerate(scores) if it.error > target]
    if not missed:
        return float(GRID_EPISODES / scores[0].episodes.mean())
    if missed[-1] == len(scores) - 1:
        return 0.0
    pair = scores[missed[-1] + 1], scores[missed[-1]]
    errors, episodes = np.log([(it.error, it.episodes.mean()) for it in pair]).T
    return float(GRID_EPISODES / np.exp(np.interp(np.log(target), errors, episodes)))


def model_like(random: np.random.Generator) -> Agent:
    """Twelve tasks of 3 to 20 steps, up to 8% slips, and the default threshold for success."""
    steps = random.integers(3, random.integers(3, 21) + 1, 12).tolist()
    tries, slips, harm = int(random.integers(1, 4)), random.uniform(0, 0.08), float(random.choice([1, 0.7, 0.5]))
    return Agent(f"model-like {random.integers(10**6)}", steps, 0.85, tries, slips=slips, harm=harm)


def print_model_like(count: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    agents = [model_like(random) for _ in range(count)]
    scores = [score(agent, sweeps_of(agent, 1, seed, defaults=True), DEFAULT_PRECISION) for agent in agents]
    episodes = np.concatenate([it.episodes for it in scores])
    print(
        f"Episodes: median {np.median(episodes):.0f}, nine in ten under {np.quantile(episodes, 0.9):.0f}. "
        f"Stopped by the budget: {np.mean(episodes >= GRID_EPISODES):.1%}. "
        f"Held: {np.mean([it.coverage for it in scores]):.1%}. "
        f"Taken for shared state: {np.mean([it.shared_state for it in scores]):.1%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="only the agents with this in their name")
    parser.add_argument("--model-like", type=int, metavar="AGENTS", help="instead, one default sweep of so many")
    given = parser.parse_args()
    if given.model_like:
        print_model_like(given.model_like, given.seed)
        return
    columns = "Agent|Truth|Episodes|Error|Held|Held, at worst|Shared state|Interpolation's error|By precision|By budget"
    print(f"| {columns.replace('|', ' | ')} |\n{'|---' * 10}|")
    savings = []
    for agent in (agent for agent in ORDINARY + HARD if given.only in agent.name):
        target = interpolation_error(agent, given.seed)
        by_precision = tightening(agent, given.runs, given.seed, target)
        default = by_precision[DEFAULT_PRECISION]
        series = list(by_precision.values()), growing(agent, given.runs, given.seed, target)
        savings.append([saving(scores, target) for scores in series])
        cells = [
            agent.name,
            f"{agent.truth:.3f}",
            f"{np.median(default.episodes):,.0f}",
            f"{default.error:.4f}",
            f"{default.coverage:.1%}",
            f"{min(it.coverage for scores in series for it in scores):.1%}",
            f"{default.shared_state:.1%}",
            f"{target:.4f}",
            *(f"{times:.1f}×" if times else "none" for times in savings[-1]),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    print("\nMedian saving: {:.1f}× by precision, {:.1f}× by budget".format(*np.median(savings, axis=0)))


if __name__ == "__main__":
    main()
