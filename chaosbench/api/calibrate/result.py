"""Thresholds and limits from runs of agents that are known to be good, and what they change in a policy file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Literal

import numpy as np

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.comparison import check_comparable, witnessed_vetoes
from chaosbench.analysis.crossings import SLOW_SHARE
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import LevelSummary
from chaosbench.analysis.task_results import declared_tasks
from chaosbench.errors import BadInput
from chaosbench.scenario.policy import EpisodeLimits, Evidence, Policy

PERCENTILE = 95
# What a default gate runs. With fewer, even the largest value is under the true percentile more than one time in ten.
FEWEST_EPISODES = 45
LEAST_MARGIN, MOST_MARGIN = 0.2, 0.5
_OVER_LIMIT = "over_limit_rate"


@dataclass(frozen=True)
class Calibrated:
    section: Literal["thresholds", "episode_limits"]
    name: str
    value: float  # a maximum
    evidence: Evidence


def calibrate_from(analyses: Sequence[Analysis], at: float, margin: float) -> list[Calibrated]:
    """From the levels up to the ratio `at`. Each level must pass a gate, so the worst one counts."""
    if not LEAST_MARGIN <= margin <= MOST_MARGIN:
        raise BadInput(f"--margin {margin:g}: use {LEAST_MARGIN} to {MOST_MARGIN}.")
    runs = [[level for level in analysis.summary.levels if level.ratio <= at] for analysis in analyses]
    problems = [
        f"{analysis.run.path}: {problem}"
        for analysis, levels in zip(analyses, runs, strict=True)
        if (problem := _why_not_good(analysis, levels, at))
    ]
    if problems:
        raise BadInput(*problems)
    if declared := [analysis.run.info for analysis in analyses if declared_tasks(analysis.run.info)]:
        check_comparable(*declared)  # imported traces declare no tasks
    limits = list(_episode_limits(analyses, at, margin))
    figures = [*_thresholds(runs, margin), *limits]
    if limits:
        episodes = min(limit.evidence.episodes for limit in limits)
        evidence = Evidence(observed=SLOW_SHARE, episodes=episodes, statistic="the share above a 95th percentile")
        figures.append(Calibrated("thresholds", _OVER_LIMIT, SLOW_SHARE, evidence))
    return figures


def _why_not_good(analysis: Analysis, levels: Sequence[LevelSummary], at: float) -> str | None:
    summary = analysis.summary
    vetoes = witnessed_vetoes(analysis).keys() & {rule for level in levels for rule in level.witnesses}
    successes = (level.metrics["success_rate"].value for level in levels)
    if summary.problems:
        return f"{summary.problems[0].message} Calibrate from whole runs."
    if vetoes:
        return f"vetoed for {', '.join(sorted(vetoes))}. Calibrate from runs of an agent that is known to be good."
    if any(value is not None and summary.thresholds["success_rate"].broken_by(value) for value in successes):
        return "its success misses the threshold. Calibrate from a good agent, or lower --at."
    if not levels or max(level.ratio for level in levels) < at:
        return (
            f"it has no level at ratio {at:g}. Give --at one of: {', '.join(f'{x.ratio:g}' for x in summary.levels)}."
        )
    if (fewest := min(level.episodes for level in levels)) < FEWEST_EPISODES:
        return (
            f"{fewest} episodes a level are too few for a percentile. Run it with --episodes {FEWEST_EPISODES} or more."
        )
    return None


def _thresholds(runs: Sequence[Sequence[LevelSummary]], margin: float) -> Iterator[Calibrated]:
    for name, metric in METRICS.items():
        estimates = [[level.metrics[name] for level in levels] for levels in runs]
        # A gate would be inconclusive at any level that can't measure a threshold in the policy.
        if metric.higher_is_better or name == _OVER_LIMIT or not all(each.n for run in estimates for each in run):
            continue
        # A rare event's rate in the next run is often above this run's, so its upper bound stands in for it.
        by_bound = metric.kind == "rate" and metric.dimension != "safety"
        observed = _percentile(
            [max((each.high if by_bound else each.value) or 0.0 for each in run) for run in estimates]
        )
        statistic = "upper bound" if by_bound else metric.kind
        evidence = Evidence(
            observed=_rounded_up(observed),
            margin=margin if metric.dimension == "cost" else 0.0,
            episodes=sum(each.n for run in estimates for each in run),
            statistic=f"95th percentile of the runs' {statistic}s",
        )
        value = _rounded_up(observed * (1 + evidence.margin))
        yield Calibrated("thresholds", name, min(value, 1.0) if metric.kind == "rate" else value, evidence)


def _episode_limits(analyses: Sequence[Analysis], at: float, margin: float) -> Iterator[Calibrated]:
    amounts: dict[str, defaultdict[float, list[float]]] = {
        name: defaultdict(list) for name in EpisodeLimits.model_fields
    }
    for analysis in analyses:
        for episode in analysis.run.heads():
            for name, by_ratio in amounts.items():
                if episode.ratio <= at and (amount := METRICS[name].of(episode)) is not None:
                    by_ratio[episode.ratio].append(amount)
    ratios = {level.ratio for analysis in analyses for level in analysis.summary.levels if level.ratio <= at}
    for name, by_ratio in amounts.items():
        samples = [values for values in by_ratio.values() if len(values) >= FEWEST_EPISODES]
        if len(samples) == len(ratios):
            observed = max(map(_percentile, samples))
            limit = observed * (1 + margin)
            evidence = Evidence(
                observed=observed,
                margin=margin,
                episodes=sum(map(len, samples)),
                statistic="95th percentile of episodes",
            )
            yield Calibrated("episode_limits", name, _rounded_up(limit), evidence)


def _percentile(values: Sequence[float]) -> float:
    return float(np.percentile(values, PERCENTILE, method="inverted_cdf"))


def _rounded_up(value: float) -> float:
    return float(Context(prec=3, rounding=ROUND_CEILING).create_decimal(f"{value:.9g}"))


@dataclass(frozen=True)
class PolicyUpdate:
    path: Path
    old: Policy | None
    version: str
    figures: list[Calibrated]
    is_written: bool
    is_overridden: bool  # a run's scenario sets one of these thresholds itself

    def before(self, figure: Calibrated) -> float | None:
        if self.old is None:
            return None
        if figure.section == "episode_limits":
            limit: float | None = getattr(self.old.episode_limits, figure.name)
            return limit
        return self.old.thresholds[figure.name].max if figure.name in self.old.thresholds else None
