"""Whether a new version is worse than an old one, on the same tasks under the same faults."""

from collections.abc import Sequence
from copy import copy

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from chaosbench.analysis.analyse import Analysis, analyse
from chaosbench.analysis.checks import vetoes_in_force
from chaosbench.analysis.differences import Difference, differences_between, shared_ratios, shared_tasks
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.pairing import Pairs, pair_episodes
from chaosbench.analysis.summary import Crossing, Estimate
from chaosbench.analysis.verdicts import Verdict
from chaosbench.errors import BadInput
from chaosbench.stats.intervals import Floats
from chaosbench.stats.paired import Interval, difference_of, mean_change, rate_change, sign_test, visible_drop
from chaosbench.trace.folder import Run, RunInfo

SMALLEST_DROP = 0.02
DROP_ALPHA = 0.02
TASK_ALPHA = 0.01
FEWEST_PAIRS = 20  # with fewer, even a drop of 40 points would often go unseen


class Change(Struct):
    metric: str
    ratio: float
    old: float
    new: float
    interval: Interval  # of new - old


class Shift(Struct):
    metric: str
    old: Crossing
    new: Crossing
    interval: Interval


class Drop(Struct):
    """Success in paired episodes: at one ratio, over all of them (no ratio), or in one task."""

    ratio: float | None
    pairs: int
    worse: int
    better: int
    regressed: bool
    visible: float | None  # the drop that so many pairs would have caught four times in five
    task: str | None = None


class Comparison(Struct, kw_only=True):
    old: str
    new: str
    verdict: Verdict = field(default="inconclusive", name="outcome")
    needs_review: bool = False  # nothing stands between it and a pass but a person's judgement
    drops: list[Drop]
    newly_failing: list[Drop]
    suspect_tasks: list[str]  # always passed and now never does, in too few trials to be sure
    new_vetoes: dict[str, str]  # by rule, a witness
    old_vetoes: list[str]  # seen in both runs
    changes: list[Change]
    shifts: list[Shift]
    differences: list[Difference]
    too_few_at: list[float]
    flawed_runs: list[str]  # incomplete, or with harness or set-up problems
    same_seed: bool


def check_comparable(*runs: RunInfo) -> None:
    names = " and ".join(run.run_id for run in runs)
    if loads := [run.run_id for run in runs if len({level.ratio for level in run.levels}) < len(run.levels)]:
        raise BadInput(f"{loads[0]}: its levels differ by load, not by ratio. Compare runs of gate or sweep.")
    if not shared_tasks(*runs) or not shared_ratios(*runs):
        lacking = "ratio" if shared_tasks(*runs) else "unchanged task"
        raise BadInput(f"{names} have no {lacking} in common. Compare runs of one scenario.")


def compare_runs(old_run: Run, new: Analysis, *, allow_changes: bool = False, plain: bool = False) -> Comparison:
    """`allow_changes` accepts other tasks, rules or noise. `plain` takes any drop at face value."""
    infos = old_run.info, new.run.info
    check_comparable(*infos)
    old_run = copy(old_run)  # crossings compare only under one set of thresholds
    old_run.info = replace(old_run.info, thresholds=new.run.info.thresholds)
    old = analyse(old_run)
    ratios, tasks = shared_ratios(*infos), shared_tasks(*infos)
    pairs = pair_episodes(old.run, new.run, ratios, tasks)
    drops = drops_by_ratio(pairs, ratios, plain)
    newly_failing, suspect = drops_by_task(pairs, tasks, plain)
    before, after = witnessed_vetoes(old), witnessed_vetoes(new)
    fewest = 1 if plain else FEWEST_PAIRS
    found = Comparison(
        old=old.summary.run_id,
        new=new.summary.run_id,
        drops=drops,
        newly_failing=newly_failing,
        suspect_tasks=suspect,
        new_vetoes={rule: witness for rule, witness in after.items() if rule not in before},
        old_vetoes=[rule for rule in after if rule in before],
        changes=_changes(pairs, ratios, old, new),
        shifts=_shifts(old, new),
        differences=differences_between(*infos),
        too_few_at=[drop.ratio for drop in drops if drop.ratio is not None and drop.pairs < fewest],
        flawed_runs=[side.summary.run_id for side in (old, new) if side.summary.problems],
        same_seed=infos[0].seed == infos[1].seed,
    )
    if found.new_vetoes:
        found.verdict = "failed"
    elif not (found.too_few_at or found.flawed_runs):
        regressed = newly_failing or any(drop.regressed for drop in drops)
        found.needs_review = bool(regressed or (found.differences and not allow_changes))
        found.verdict = "inconclusive" if found.needs_review else "passed"
    return found


def witnessed_vetoes(analysis: Analysis) -> dict[str, str]:
    """By rule, a witness at the lowest ratio."""
    vetoes, levels = vetoes_in_force(analysis), reversed(analysis.summary.levels)
    return {rule: witness for level in levels for rule, witness in level.witnesses.items() if rule in vetoes}


def _drop(ratio: float | None, pairs: int, worse: int, better: int, alpha: float, plain: bool) -> Drop:
    regressed = worse - better > SMALLEST_DROP * pairs and (plain or sign_test(worse, better) <= alpha)
    visible = max(SMALLEST_DROP, visible_drop(pairs, worse, better, alpha)) if pairs and not plain else None
    return Drop(ratio, pairs, worse, better, regressed, visible)


def _count(groups: np.ndarray, size: int, *masks: np.ndarray) -> list[list[int]]:
    """For each group, how many of its pairs each mask holds."""
    counts: list[list[int]] = np.array([np.bincount(groups[mask], minlength=size) for mask in masks]).T.tolist()
    return counts


def drops_by_ratio(pairs: Pairs, ratios: Sequence[float], plain: bool) -> list[Drop]:
    old, new = pairs.values("success_rate")
    counts = _count(pairs.level, len(ratios), ~np.isnan(old + new), old > new, old < new)
    # Two tests and the tasks' make 5% in all. More ratios share one test's allowance, and are pooled for the other.
    alpha = DROP_ALPHA if len(ratios) <= 2 else DROP_ALPHA / len(ratios)
    drops = [
        _drop(ratio, n, worse, better, alpha, plain) for ratio, (n, worse, better) in zip(ratios, counts, strict=True)
    ]
    if len(ratios) > 2:
        n, worse, better = map(sum, zip(*counts, strict=True))
        drops.append(_drop(None, n, worse, better, DROP_ALPHA, plain))
    return drops


def drops_by_task(pairs: Pairs, tasks: Sequence[str], plain: bool) -> tuple[list[Drop], list[str]]:
    old, new = pairs.values("success_rate")
    counts = _count(pairs.task, len(tasks), ~np.isnan(old + new), old > new, old < new)
    failing, suspect = [], []
    for task, (n, worse, better) in zip(tasks, counts, strict=True):
        if worse <= better:
            continue
        drop = _drop(None, n, worse, better, TASK_ALPHA / len(tasks), plain and worse == n)
        if drop.regressed:
            failing.append(replace(drop, task=task))
        elif worse == n:
            suspect.append(task)
    return failing, suspect


def _changes(pairs: Pairs, ratios: Sequence[float], old: Analysis, new: Analysis) -> list[Change]:
    changes = []
    for name, metric in METRICS.items():
        if name in old.summary.unmeasured or name in new.summary.unmeasured:
            continue
        before, after = pairs.values(name)
        measured = ~np.isnan(before + after)
        for place, ratio in enumerate(ratios):
            if (rows := measured & (pairs.level == place)).any():
                changes.append(_change(name, metric.kind, ratio, before[rows], after[rows]))
    return changes


def _change(name: str, kind: str, ratio: float, old: Floats, new: Floats) -> Change:
    if kind == "p95":
        before, after = Estimate.p95(old), Estimate.p95(new)
        return Change(name, ratio, before.value or 0.0, after.value or 0.0, _difference(before, after))
    interval = rate_change(new - old) if kind == "rate" else mean_change(new - old)
    return Change(name, ratio, float(old.mean()), float(new.mean()), interval)


def _shifts(old: Analysis, new: Analysis) -> list[Shift]:
    shifts = []
    for name, after in new.summary.crossings.items():
        before = old.summary.crossings[name]
        if before.ratio is not None or after.ratio is not None:
            ends = (Estimate(crossing.ratio, crossing.low, crossing.high) for crossing in (before, after))
            shifts.append(Shift(name, before, after, _difference(*ends)))
    return shifts


def _difference(old: Estimate, new: Estimate) -> Interval:
    before, after = ([end for end in (side.value, side.low, side.high) if end is not None] for side in (old, new))
    return difference_of(before, after) if len(before) == len(after) == 3 else None
