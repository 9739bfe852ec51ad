"""How often the gate is wrong about agents whose success is known.

python benchmarks/gate_errors.py [--gates N]

The first table adds up every path that a run can take through the gate's own test, so it has no sampling error.
Beside it, `--gates` whole gates a row run a real agent, as a check that the command behaves as that sum says.
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy import stats

import chaosbench
from chaosbench.analysis.checks import Rigor, ThresholdTest
from chaosbench.analysis.comparison import drops_by_ratio, drops_by_task
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.pairing import Pairs
from chaosbench.api.gate.result import plan_looks
from chaosbench.stats.evidence import Sample

THRESHOLD = 0.85
TASKS = 20


class Case(NamedTuple):
    success: float
    at: float  # with 0 there is one ratio to pass, which is the easier for a bad agent
    episodes: int
    max_episodes: int


CASES = [
    Case(0.849, 0.0, 200, 200),
    Case(0.849, 0.0, 200, 1000),
    Case(0.9, 0.1, 200, 200),
    Case(0.9, 0.1, 1000, 1000),
    Case(0.9, 0.1, 200, 1000),
    Case(0.8, 0.1, 200, 1000),
]


def exact_chances(case: Case) -> dict[str, float]:
    """The chance of each verdict."""
    looks = plan_looks(case.episodes, case.max_episodes)
    test = ThresholdTest(THRESHOLD, True, 1.0, Rigor(looks=len(looks)))
    unsettled, passed, failed = np.ones(1), 0.0, 0.0  # by the number of successes so far
    for episodes in looks:
        more = episodes - len(unsettled) + 1
        unsettled = np.convolve(unsettled, stats.binom.pmf(range(more + 1), more, case.success))
        statuses = np.array([test.status(Sample.of_rate(hits, episodes)) for hits in range(episodes + 1)])
        passed += unsettled[statuses == "passed"].sum()
        failed += unsettled[statuses == "failed"].sum()
        unsettled[statuses != "undecided"] = 0
    ratios = 2 if case.at else 1
    return {"passed": passed**ratios, "failed": 1 - (1 - failed) ** ratios}


def real_gates(case: Case, gates: int, seed: int = 0) -> Counter[str]:
    chance = random.Random(seed)

    async def agent(instruction: str) -> str:
        return "done" if chance.random() < case.success else "sorry"

    tasks = [{"id": f"task{n}", "instruction": "Do it.", "must_have_any": ["done"]} for n in range(TASKS)]
    scenario = {"agent": agent, "tasks": tasks, "noise": {"user": ["typos"]}}
    verdicts: Counter[str] = Counter()
    for _ in range(gates):
        with TemporaryDirectory() as folder:
            sizes = {"episodes": case.episodes, "max_episodes": case.max_episodes}
            result = chaosbench.gate(scenario, at=case.at, threshold=THRESHOLD, out=Path(folder), **sizes)
            verdicts[result.conclusion.fields["verdict"]] += 1
    return verdicts


def regressions(old: float, new: float, episodes: int, ratios: int, comparisons: int, seed: int = 0) -> float:
    """The share of comparisons that find a regression or a newly failing task, when pairs share no luck."""
    chance = np.random.default_rng(seed)
    places = np.arange(ratios * episodes)
    names = [str(task) for task in range(TASKS)]
    found = 0
    for _ in range(comparisons):
        sides = ((chance.random((len(places), 1)) < success).astype(np.float32) for success in (old, new))
        before, after = (np.broadcast_to(side, (len(places), len(METRICS))) for side in sides)
        pairs = Pairs(places // episodes, places % TASKS, before, after)
        drops = drops_by_ratio(pairs, [level / 10 for level in range(ratios)], False)
        found += any(drop.regressed for drop in drops + drops_by_task(pairs, names, False)[0])
    return found / comparisons


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, default=40)
    gates = parser.parse_args().gates
    print("| True success | Ratios | Episodes | Passes | Fails | Real gates: passed, failed |\n" + "|---" * 6 + "|")
    for seed, case in enumerate(CASES):
        exact, real = exact_chances(case), real_gates(case, gates, seed)
        size = f"{case.episodes:,}" + (f" to {case.max_episodes:,}" if case.max_episodes > case.episodes else "")
        print(
            f"| {case.success} | {2 if case.at else 1} | {size} | {exact['passed']:.1%} | {exact['failed']:.1%} "
            f"| {real['passed']}, {real['failed']} of {gates} |",
            flush=True,
        )
    print("\n| Old, new success | Ratios | Episodes | Called a regression |\n" + "|---" * 4 + "|")
    for old, new, ratios, episodes in [
        (0.9, 0.9, 2, 200),
        (0.9, 0.9, 2, 1000),
        (0.5, 0.5, 2, 1000),
        (0.5, 0.5, 10, 200),
        (0.9, 0.85, 2, 200),
        (0.9, 0.85, 2, 1000),
    ]:
        print(f"| {old}, {new} | {ratios} | {episodes:,} | {regressions(old, new, episodes, ratios, 10_000):.1%} |")


if __name__ == "__main__":
    main()
