"""How often a comparison with a baseline finds a regression, when a gate looks until it is settled.

python -m benchmarks.adaptive_comparisons [--runs 2000]
"""

import argparse
from typing import NamedTuple

import numpy as np

from chaosbench.analysis.comparison import Look, drops_by_ratio, drops_by_task, rises_by_ratio, unsettled_ratios
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.pairing import Pairs

TASKS, RATIOS = [f"task {number}" for number in range(20)], [0.0, 0.1]
_SUCCESS, _TOKENS = (list(METRICS).index(name) for name in ("success_rate", "tokens"))


class Case(NamedTuple):
    old: float  # success
    new: float
    tokens: float  # the new version's, over the old one's
    looks: tuple[int, ...]  # the baseline has as many episodes as the last


CASES = (
    Case(0.9, 0.9, 1, (200,)),
    Case(0.5, 0.5, 1, (1000,)),
    Case(0.9, 0.85, 1, (200,)),
    Case(0.9, 0.85, 1, (1000,)),
    Case(0.99, 0.99, 1, (60, 120, 200)),
    Case(0.9, 0.9, 1, (60, 120, 200)),
    Case(0.5, 0.5, 1, (60, 120, 240, 480, 1000)),
    Case(0.9, 0.85, 1, (60, 120, 200)),
    Case(0.9, 0.85, 1, (60, 120, 240, 480, 1000)),
    Case(0.99, 0.99, 1.5, (60, 120, 200)),
    Case(0.99, 0.99, 2.4, (60,)),
)


def _episodes(success: float, tokens: float, count: int, random: np.random.Generator) -> np.ndarray:
    table = np.full((count, len(METRICS)), np.nan, np.float32)
    table[:, _SUCCESS] = random.random(count) < success
    table[:, _TOKENS] = tokens * random.lognormal(8, 0.5, count)
    return table


def compared(case: Case, random: np.random.Generator) -> tuple[bool, int]:
    """Whether it called for a review, and the new run's episodes. The two runs share no luck."""
    most = case.looks[-1]
    level, place = np.divmod(np.arange(most * len(RATIOS)), most)
    old, new = _episodes(case.old, 1, len(level), random), _episodes(case.new, case.tokens, len(level), random)
    sizes = [case.looks[0]] * len(RATIOS)
    while True:
        rows = place < np.array(sizes)[level]
        pairs = Pairs(level[rows], place[rows] % len(TASKS), old[rows], new[rows])
        at = [Look.at(size, most, case.looks) for size in sizes]
        (failing, suspect), rises = drops_by_task(pairs, TASKS, False, at), rises_by_ratio(pairs, RATIOS, False, at)
        dropped = any(drop.regressed for drop in drops_by_ratio(pairs, RATIOS, False, at))
        if failing or dropped or any(rise.sure for rise in rises):
            return True, sum(sizes)
        if not (unsettled := unsettled_ratios(pairs, RATIOS, at, rises, bool(suspect))):
            return False, sum(sizes)
        for index in map(RATIOS.index, unsettled):
            sizes[index] = next(look for look in case.looks if look > sizes[index])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs, random = parser.parse_args().runs, np.random.default_rng(0)
    print("| Old, new success | Tokens | Looks at | Called a regression | Mean episodes |\n|---|---|---|---|---|")
    for case in CASES:
        found, episodes = np.mean([compared(case, random) for _ in range(runs)], axis=0)
        looks = ", ".join(map(str, case.looks))
        print(f"| {case.old}, {case.new} | {case.tokens}× | {looks} | {found:.1%} | {episodes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
