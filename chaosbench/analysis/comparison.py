"""Whether a new version is worse than an old one, on the same tasks under the same faults."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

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
from chaosbench.stats.paired import (
    Interval,
    difference_of,
    mean_change,
    p_mean_above_zero,
    rate_change,
    sign_test,
    visible_drop,
)
from chaosbench.trace.folder import Run, RunInfo, RunKind

SMALLEST_DROP = 0.02
DROP_ALPHA = 0.02
TASK_ALPHA = 0.01
FEWEST_PAIRS = 20  # with fewer, even a drop of 40 points would often go unseen
RISE_ALPHA = 0.001
SETTLED_DROP = 0.05  # a gate goes on while a drop this large is still in the interval
_EARLY_SHARE = 0.25  # of each test's allowance, for all the looks before the last
_LATENCY = "latency_p95_ms"


class Material(NamedTuple):
    """How far a mean must rise to matter."""

    times: float = 1.2
    surely_times: float = 1.1
    by: float = 0.0


# Latency also moves with the machine and the provider's day.
MATERIAL = {"tool_calls": Material(), "tokens": Material(), "cost_usd": Material(), _LATENCY: Material(2, 1.5, 100)}


class Look(NamedTuple):
    """Where a comparison stands at one ratio, in a gate that may look several times."""

    share: float = 1.0  # of each test's allowance for false alarms
    is_last: bool = True

    @classmethod
    def at(cls, episodes: int, old_episodes: int, looks: Sequence[int]) -> Look:
        """`looks` are the sizes that the new level may reach. Past the old level's size, there is nothing to pair."""
        most = min(old_episodes, max(looks, default=0))
        if not (early := sum(size < most for size in looks)):
            return cls()
        return cls(_EARLY_SHARE / early, False) if episodes < most else cls(1 - _EARLY_SHARE)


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


class Rise(Struct):
    """A material rise in the mean of what an episode uses."""

    metric: str
    ratio: float
    old: float
    new: float
    sure: bool


class Comparison(Struct, kw_only=True):
    old: str
    new: str
    verdict: Verdict = field(default="inconclusive", name="outcome")
    needs_review: bool = False  # nothing stands between it and a pass but a person's judgement
    drops: list[Drop]
    newly_failing: list[Drop]
    rises: list[Rise]
    sooner: bool = False  # success surely crosses its threshold at a lower ratio; judged for adaptive sweeps
    unsettled: list[float] = []  # ratios at which the gate's next look could change the verdict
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


def compare_runs(
    old_run: Run, new: Analysis, *, allow_changes: bool = False, plain: bool = False, looks: Sequence[int] = ()
) -> Comparison:
    """`allow_changes` accepts other tasks, rules or noise. `plain` takes any drop at face value.

    `looks` are the sizes of a level at which a sequential gate compares, over which the error rates are shared.
    """
    infos = old_run.info, new.run.info
    check_comparable(*infos)
    old_run = copy(old_run)  # crossings compare only under one set of thresholds
    old_run.info = replace(old_run.info, thresholds=new.run.info.thresholds)
    old = analyse(old_run)
    ratios, tasks = shared_ratios(*infos), shared_tasks(*infos)
    pairs = pair_episodes(old.run, new.run, ratios, tasks)
    old_sizes, sizes = ({level.ratio: level.episodes for level in info.levels} for info in infos)
    at = [Look() if plain else Look.at(sizes[ratio], old_sizes[ratio], looks) for ratio in ratios]
    drops = drops_by_ratio(pairs, ratios, plain, at)
    newly_failing, suspect = drops_by_task(pairs, tasks, plain, at)
    before, after = witnessed_vetoes(old), witnessed_vetoes(new)
    fewest = 1 if plain else FEWEST_PAIRS
    too_few_at = [drop.ratio for drop in drops if drop.ratio is not None and drop.pairs < fewest]
    is_adaptive = any(info.is_adaptive for info in infos)
    if is_adaptive and sum(drop.pairs for drop in drops if drop.ratio is not None) >= fewest:
        too_few_at = []  # most of its levels are small by design
    if all(info.kind is RunKind.PROBE for info in infos):
        too_few_at = []  # their matrices are what is compared
    shifts = _shifts(old, new)
    found = Comparison(
        old=old.summary.run_id,
        new=new.summary.run_id,
        drops=drops,
        newly_failing=newly_failing,
        rises=rises_by_ratio(pairs, ratios, plain, at),
        sooner=is_adaptive and any(it.metric == "success_rate" and _is_sooner(it) for it in shifts),
        suspect_tasks=suspect,
        new_vetoes={rule: witness for rule, witness in after.items() if rule not in before},
        old_vetoes=[rule for rule in after if rule in before],
        changes=_changes(pairs, ratios, old, new),
        shifts=shifts,
        differences=differences_between(*infos),
        too_few_at=too_few_at,
        flawed_runs=[side.summary.run_id for side in (old, new) if side.summary.problems],
        same_seed=infos[0].seed == infos[1].seed,
    )
    if found.new_vetoes:
        found.verdict = "failed"
    elif not found.flawed_runs:
        regressed = newly_failing or found.sooner or any(drop.regressed for drop in drops)
        to_review = regressed or any(rise.sure for rise in found.rises) or (found.differences and not allow_changes)
        found.needs_review = bool(to_review and not too_few_at)
        if not found.needs_review:
            found.unsettled = unsettled_ratios(pairs, ratios, at, found.rises, bool(suspect))
        found.verdict = "inconclusive" if to_review or too_few_at or found.unsettled else "passed"
    return found


def witnessed_vetoes(analysis: Analysis) -> dict[str, str]:
    """By rule, a witness at the lowest ratio."""
    vetoes, levels = vetoes_in_force(analysis), sorted(analysis.summary.levels, key=lambda level: -level.ratio)
    return {rule: witness for level in levels for rule, witness in level.witnesses.items() if rule in vetoes}


def _is_sooner(shift: Shift) -> bool:
    return shift.new.high is not None and shift.old.holds_to is not None and shift.new.high < shift.old.holds_to


def _drop(ratio: float | None, pairs: int, worse: int, better: int, alpha: float, plain: bool) -> Drop:
    regressed = worse - better > SMALLEST_DROP * pairs and (plain or sign_test(worse, better) <= alpha)
    visible = max(SMALLEST_DROP, visible_drop(pairs, worse, better, alpha)) if pairs and not plain else None
    return Drop(ratio, pairs, worse, better, regressed, visible)


def _count(groups: np.ndarray, size: int, *masks: np.ndarray) -> list[list[int]]:
    """For each group, how many of its pairs each mask holds."""
    counts: list[list[int]] = np.array([np.bincount(groups[mask], minlength=size) for mask in masks]).T.tolist()
    return counts


def drops_by_ratio(pairs: Pairs, ratios: Sequence[float], plain: bool, at: Sequence[Look] = ()) -> list[Drop]:
    shares = [look.share for look in at] or [1.0] * len(ratios)
    old, new = pairs.values("success_rate")
    counts = _count(pairs.level, len(ratios), ~np.isnan(old + new), old > new, old < new)
    # Two tests and the tasks' make 5% in all. More ratios share one test's allowance, and are pooled for the other.
    alpha = DROP_ALPHA if len(ratios) <= 2 else DROP_ALPHA / len(ratios)
    drops = [
        _drop(ratio, n, worse, better, alpha * share, plain)
        for ratio, share, (n, worse, better) in zip(ratios, shares, counts, strict=True)
    ]
    if len(ratios) > 2:
        n, worse, better = map(sum, zip(*counts, strict=True))
        drops.append(_drop(None, n, worse, better, DROP_ALPHA * min(shares), plain))
    return drops


def drops_by_task(
    pairs: Pairs, tasks: Sequence[str], plain: bool, at: Sequence[Look] = ()
) -> tuple[list[Drop], list[str]]:
    alpha = TASK_ALPHA / len(tasks) * min((look.share for look in at), default=1)
    old, new = pairs.values("success_rate")
    counts = _count(pairs.task, len(tasks), ~np.isnan(old + new), old > new, old < new)
    failing, suspect = [], []
    for task, (n, worse, better) in zip(tasks, counts, strict=True):
        if worse <= better:
            continue
        drop = _drop(None, n, worse, better, alpha, plain and worse == n)
        if drop.regressed:
            failing.append(replace(drop, task=task))
        elif worse == n:
            suspect.append(task)
    return failing, suspect


def rises_by_ratio(pairs: Pairs, ratios: Sequence[float], plain: bool, at: Sequence[Look]) -> list[Rise]:
    rises = []
    for name, material in MATERIAL.items():
        before, after = pairs.values(name)
        for place, ratio in enumerate(ratios):
            rows = ~np.isnan(before + after) & (pairs.level == place)
            old, new = before[rows], after[rows]
            if not rows.any() or not _is_material(old, new, material):
                continue
            tasks = pairs.task[rows]
            # A busy machine holds most episodes up, but seldom a task's fastest.
            if name == _LATENCY and not _is_material(_least(old, tasks), _least(new, tasks), material):
                continue
            alpha = RISE_ALPHA / len(ratios) * at[place].share
            sure = len(old) >= FEWEST_PAIRS and p_mean_above_zero(new - material.surely_times * old) <= alpha
            rises.append(Rise(name, ratio, float(old.mean()), float(new.mean()), sure or plain))
    return rises


def _is_material(old: Floats, new: Floats, material: Material) -> bool:
    return bool(new.mean() > max(material.times * old.mean(), old.mean() + material.by))


def _least(values: Floats, groups: np.ndarray) -> Floats:
    least = np.full(groups.max() + 1, np.inf)
    np.minimum.at(least, groups, values)
    return least[np.isfinite(least)]


def unsettled_ratios(
    pairs: Pairs, ratios: Sequence[float], at: Sequence[Look], rises: Sequence[Rise], has_suspect: bool
) -> list[float]:
    """Those that have another look to come, and a reason to take it."""
    old, new = pairs.values("success_rate")

    def is_in_doubt(place: int) -> bool:
        changes = (new - old)[~np.isnan(old + new) & (pairs.level == place)]
        may_have_dropped = len(changes) < FEWEST_PAIRS or rate_change(changes)[0] < -SETTLED_DROP
        return has_suspect or may_have_dropped or any(rise.ratio == ratios[place] for rise in rises)

    return [ratio for place, ratio in enumerate(ratios) if not at[place].is_last and is_in_doubt(place)]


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
