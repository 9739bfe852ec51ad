"""Each task's success at each level."""

from collections.abc import Mapping
from typing import NamedTuple

from chaosbench.analysis.analyse import Analysis
from chaosbench.report.page.sample import BadCell
from chaosbench.report.words.summary import levels_shown

MOST_TASKS = 60


class Cell(NamedTuple):
    level: int
    successes: int
    trials: int
    bad: BadCell | None


class HeatMap(NamedTuple):
    rows: dict[str, list[Cell]]  # by task, the worst first
    tasks: int

    @property
    def witnesses(self) -> list[str]:
        return [cell.bad.witness for cells in self.rows.values() for cell in cells if cell.bad]


def heat_map(analysis: Analysis, bad: Mapping[tuple[str, int], BadCell]) -> HeatMap:
    levels = [analysis.tally.levels[index].tasks for index in range(len(analysis.summary.levels))]
    red = {task for (task, _), cell in bad.items() if not cell.is_lesser}
    totals = {task: [0, 0] for task in red}
    for level in levels:
        for task, (successes, trials) in level.items():
            total = totals.setdefault(task, [0, 0])
            total[0] += successes
            total[1] += trials
    worst = sorted(totals, key=lambda task: (task not in red, totals[task][0] / max(totals[task][1], 1), task))

    def cell(task: str, level: int) -> Cell:
        successes, trials = levels[level].get(task, (0, 0))
        return Cell(level, successes, trials, bad.get((task, level)))

    shown = levels_shown(analysis.summary)
    return HeatMap({task: [cell(task, level) for level in shown] for task in worst[:MOST_TASKS]}, len(totals))
