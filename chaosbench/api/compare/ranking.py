"""Several runs in order of success. A veto is never traded against it."""

from collections.abc import Sequence

from msgspec import Struct

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.comparison import check_comparable, witnessed_vetoes
from chaosbench.analysis.differences import Difference, differences_between, shared_ratios, shared_tasks
from chaosbench.analysis.summary import Estimate
from chaosbench.analysis.task_results import Share, task_results


class Standing(Struct):
    run: str  # its folder
    agent: str
    success: Estimate
    vetoes: list[str]
    flawed: bool
    differences: list[Difference]  # from the first run that was named


class Ranking(Struct):
    ratios: list[float]
    tasks: int
    ranked: list[Standing]
    vetoed: list[Standing]


def rank_runs(analyses: Sequence[Analysis]) -> Ranking:
    infos = [analysis.run.info for analysis in analyses]
    check_comparable(*infos)
    ratios, tasks = shared_ratios(*infos), shared_tasks(*infos)
    standings = []
    for analysis, info in zip(analyses, infos, strict=True):
        success = _success(analysis, ratios, tasks)
        agent = info.scenario.get("agent")
        standings.append(
            Standing(
                str(analysis.run.path),
                agent if isinstance(agent, str) else "",
                success,
                sorted(witnessed_vetoes(analysis)),
                bool(analysis.summary.problems) or not success.n,
                differences_between(infos[0], info),
            )
        )
    standings.sort(key=lambda standing: (standing.success.value is None, -(standing.success.value or 0.0)))
    return Ranking(ratios, len(tasks), [s for s in standings if not s.vetoes], [s for s in standings if s.vetoes])


def _success(analysis: Analysis, ratios: Sequence[float], tasks: Sequence[str]) -> Estimate:
    """Each ratio weighs the same, though a gate may have run one for longer."""
    results = task_results(analysis.run, ())
    levels = []
    for ratio in ratios:
        shares = [results[task].success[ratio] for task in tasks]
        levels.append(Share(sum(share.hits for share in shares), sum(share.n for share in shares)))
    if not all(level.n for level in levels):
        return Estimate()
    value = sum(level.hits / level.n for level in levels) / len(levels)
    effective = len(levels) ** 2 / sum(1 / level.n for level in levels)
    return Estimate.of_rate(value, effective, sum(level.n for level in levels))
