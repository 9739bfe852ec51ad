"""How often a crossing's interval holds the truth, and how many episodes reweighting saves.

python -m benchmarks.crossings [--runs 1000] [--seed 0] [--only WORD] [--random AGENTS]
"""

import argparse
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmarks.known_agents import HARD, ORDINARY, Agent, Level, random_agent
from chaosbench.stats.cells import Cells, Values
from chaosbench.stats.crossing import find_crossing
from chaosbench.stats.curve import Reweighting

RATIOS = np.arange(10) / 10
EPISODES = 200
FEWER = (100, 50, 20, 10)


class Score(NamedTuple):
    coverage: float
    width: float  # the median interval's
    error: float  # root mean square
    interpolation_error: float
    shared_state: float  # the share of runs that said so


def score(agent: Agent, episodes: int, runs: int, seed: int = 0) -> Score:
    random = np.random.default_rng([seed, episodes, *agent.name.encode()])
    found = np.array([_one_run(agent, agent.sweep(RATIOS, episodes, random)) for _ in range(runs)])
    ratio, low, high, interpolated, shared_state = found.T
    error, interpolation_error = np.sqrt(np.mean((np.array([ratio, interpolated]) - agent.truth) ** 2, axis=1))
    held = (low <= agent.truth) & (agent.truth <= high)
    return Score(held.mean(), np.median(high - low), error, interpolation_error, shared_state.mean())


def _one_run(agent: Agent, levels: list[Level]) -> list[float]:
    task, faults, draws, success = map(np.concatenate, zip(*levels, strict=True))
    level, each = np.repeat(np.arange(len(levels)), len(levels[0].task)), np.ones(len(task))
    is_floor = agent.metric == "success"
    successes, calls = (
        Values(each, success * each, success * each, 1),
        Values(each, draws * each, draws**2 * each, None),
    )
    values = successes if is_floor else calls
    weights = Reweighting(Cells(RATIOS, level, task, faults, draws, each), successes)
    found = find_crossing(weights.curve(values), agent.threshold, is_floor)
    ends = [RATIOS[-1] if end is None else end for end in (found.ratio, found.low, found.high)]
    return [*ends, _interpolated(agent, levels), weights.shared_state]


def interpolation_error(agent: Agent, seed: int = 0, runs: int = 200) -> float:
    """The root mean square error of a straight line between the levels of the full grid."""
    random = np.random.default_rng([seed, EPISODES, *agent.name.encode()])
    found = [_interpolated(agent, agent.sweep(RATIOS, EPISODES, random)) for _ in range(runs)]
    return float(np.sqrt(np.mean((np.array(found) - agent.truth) ** 2)))


def _interpolated(agent: Agent, levels: list[Level]) -> float:
    """The plain way: a straight line from the last level that holds to the first that does not."""
    if agent.metric == "success":
        excess = agent.threshold - np.array([level.success.mean() for level in levels])
    else:
        excess = np.array([level.draws.mean() for level in levels]) - agent.threshold
    beyond = np.flatnonzero(excess > 1e-9)
    if not len(beyond):
        return RATIOS[-1]
    pair = slice(max(beyond[0] - 1, 0), beyond[0] + 1)
    return float(np.interp(0, excess[pair], RATIOS[pair]))


def saving(scores: dict[int, Score]) -> float:
    """How many times fewer episodes reach the error that interpolation has at 200 a level.

    Each size on the way down must reach it too. The smallest size that was run is the most that is claimed.
    """
    target, sizes = scores[EPISODES].interpolation_error, sorted(scores, reverse=True)
    if scores[EPISODES].error >= target:
        return (target / scores[EPISODES].error) ** 2
    for more, fewer in pairwise(sizes):
        if scores[fewer].error > target:
            errors = np.log([scores[more].error, scores[fewer].error])
            return float(EPISODES / np.exp(np.interp(np.log(target), errors, np.log([more, fewer]))))
    return EPISODES / sizes[-1]


def print_random_agents(count: int, runs: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    agents = [random_agent(random) for _ in range(count)]
    print("| Episodes a level | Held, over all | Held, for the worst agent | Shared state |\n|---|---|---|---|")
    for size in (EPISODES, 50, 20):
        held, *_, shared_state = np.array([score(agent, size, runs, seed) for agent in agents]).T
        print(f"| {size} | {held.mean():.1%} | {held.min():.1%} | {shared_state.mean():.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="only the agents with this in their name")
    parser.add_argument("--random", type=int, metavar="AGENTS", help="instead, the coverage of so many random agents")
    given = parser.parse_args()
    if given.random:
        print_random_agents(given.random, given.runs, given.seed)
        return
    print("| Agent | Truth | Held at 200 | at 50 | at 20 | Width | Error | Interpolation's | Saving | Shared state |")
    print("|---" * 10 + "|")
    savings = {}
    for agent in (agent for agent in ORDINARY + HARD if given.only in agent.name):
        scores = {size: score(agent, size, given.runs, given.seed) for size in (EPISODES, *FEWER)}
        full, savings[agent.name] = scores[EPISODES], saving(scores)
        cells = [
            agent.name,
            f"{agent.truth:.3f}",
            *(f"{scores[size].coverage:.1%}" for size in (EPISODES, 50, 20)),
            f"{full.width:.3f}",
            f"{full.error:.4f}",
            f"{full.interpolation_error:.4f}",
            f"{savings[agent.name]:.1f}×",
            f"{full.shared_state:.1%}, {scores[20].shared_state:.1%}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    if not given.only:
        median = np.median([savings[agent.name] for agent in ORDINARY])
        overall = np.median([*savings.values()])
        print(f"\nMedian saving over the first {len(ORDINARY)}: {median:.1f}×; over all: {overall:.1f}×")


if __name__ == "__main__":
    main()
