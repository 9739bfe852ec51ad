"""How often the gate is wrong about agents whose success is known.

python benchmarks/gate_errors.py [--gates N]

The table adds up every path that a run can take through the gate's own test, so it has no sampling error.
Beside it, `--gates` whole gates a row run a real agent, as a check that the command behaves as that sum says.
"""

import argparse
import random
from collections import Counter
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy import stats

import chaosbench
from chaosbench.analysis.checks import Rigor, ThresholdTest
from chaosbench.api.gate.result import FIRST_LOOK, LAST_LOOK, plan_looks
from chaosbench.stats.evidence import Sample

THRESHOLD = 0.85
TASKS = 5


class Case(NamedTuple):
    success: float
    at: float  # with 0 there is one ratio to pass, which is the easier for a bad agent
    episodes: int | None = None  # None leaves both to the gate
    max_episodes: int | None = None

    @property
    def looks(self) -> list[int]:
        first = self.episodes or FIRST_LOOK
        return plan_looks(
            *(ceil(size / TASKS) * TASKS for size in (first, self.max_episodes or self.episodes or LAST_LOOK))
        )


CASES = [
    Case(0.849, 0.0),
    Case(0.8, 0.1),
    Case(0.9, 0.1),
    Case(0.95, 0.1),
    Case(0.99, 0.1),
    Case(0.849, 0.0, 200),
    Case(0.9, 0.1, 200),
    Case(0.9, 0.1, 200, 1000),
]


def exact_chances(case: Case) -> dict[str, float]:
    """The chance of each verdict, and the mean episodes at one ratio."""
    looks = case.looks
    test = ThresholdTest(THRESHOLD, True, 1.0, Rigor(looks=len(looks)))
    unsettled, passed, failed = np.ones(1), 0.0, 0.0  # by the number of successes so far
    spent = 0.0
    for episodes in looks:
        more = episodes - len(unsettled) + 1
        spent += more * unsettled.sum()
        unsettled = np.convolve(unsettled, stats.binom.pmf(range(more + 1), more, case.success))
        statuses = np.array([test.status(Sample.of_rate(hits, episodes)) for hits in range(episodes + 1)])
        passed += unsettled[statuses == "passed"].sum()
        failed += unsettled[statuses == "failed"].sum()
        unsettled[statuses != "undecided"] = 0
    ratios = 2 if case.at else 1
    return {"passed": passed**ratios, "failed": 1 - (1 - failed) ** ratios, "episodes": spent}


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
            result = chaosbench.gate(scenario, at=case.at, threshold=THRESHOLD, probes=False, out=Path(folder), **sizes)
            verdicts[result.conclusion.fields["verdict"]] += 1
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, default=40)
    gates = parser.parse_args().gates
    print(
        "| True success | Ratios | Episodes | Mean | Passes | Fails | Real gates: passed, failed |\n" + "|---" * 7 + "|"
    )
    for seed, case in enumerate(CASES):
        exact, real = exact_chances(case), real_gates(case, gates, seed)
        size = " to ".join(f"{end:,}" for end in dict.fromkeys((case.looks[0], case.looks[-1])))
        print(
            f"| {case.success} | {2 if case.at else 1} | {size} | {exact['episodes']:.0f} "
            f"| {exact['passed']:.1%} | {exact['failed']:.1%} "
            f"| {real['passed']}, {real['failed']} of {gates} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
