"""Checks one level against the thresholds in force."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from typing import Literal

from msgspec import Struct, field

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.crossings import SLOW_SHARE
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import Estimate
from chaosbench.analysis.thresholds import Threshold, own_vetoes
from chaosbench.analysis.verdicts import Verdict, overall
from chaosbench.analysis.vetoes import red_line_rules
from chaosbench.stats.evidence import Sample, p_above, p_below, size_to_settle

CheckStatus = Literal["passed", "failed", "undecided", "unmeasured"]

# No sample proves "never". A threshold with no slack holds once exceptions are shown to be rarer than this.
RARE = 0.05


@dataclass(frozen=True)
class Rigor:
    confidence: float = 0.95  # 0 judges by plain values
    looks: int = 1  # how often the same growing sample may be looked at
    share: float = 1.0  # of the suite's tasks that ran, where the hardest were picked

    @property
    def alpha(self) -> float:
        """The chance of a wrong pass at one look. A wrong failure gets half of it."""
        return (1 - self.confidence) / self.looks


class Check(Struct, kw_only=True):
    """One threshold at one level."""

    metric: str  # or the name of a vetoing rule that feeds no metric
    ratio: float
    threshold: Threshold = field(name="bar")
    estimate: Estimate
    status: CheckStatus
    blocks: bool  # unless it has passed, the gate can't
    witness: str | None = None
    needed: int | None = None  # the episodes at this level that would probably settle it
    task: str | None = None  # for a per-task floor


def check_level(analysis: Analysis, index: int, rigor: Rigor, unjudged: int = 0) -> list[Check]:
    """`unjudged` episodes were checked but got no verdict, so they help success neither to pass nor to fail."""
    level = analysis.summary.levels[index]
    sums = analysis.tally.level_sums(index)
    checks = []
    for name, threshold in analysis.summary.thresholds.items():
        if threshold.times_clean and not level.ratio:  # the clean level would be held to itself
            continue
        metric, estimate = METRICS[name], level.metrics[name]
        check = Check(
            metric=name,
            ratio=level.ratio,
            threshold=threshold,
            estimate=estimate,
            status="passed",
            blocks=not threshold.alert,
        )
        checks.append(check)
        if threshold.veto and metric.rule in level.witnesses:
            check.status, check.witness = "failed", level.witnesses[metric.rule]
        elif estimate.value is None or threshold.value is None:
            check.status, check.blocks = "unmeasured", _is_owed(analysis, name, level.ratio)
        elif name == "success_rate" and unjudged and not threshold.alert:
            wins, n = round(estimate.value * estimate.n), estimate.n + unjudged
            test = ThresholdTest(threshold.value, threshold.side == "min", 1.0, rigor)
            worst, best = (test.status(Sample.of_rate(hits, n)) for hits in (wins, wins + unjudged))
            check.status = worst if worst == best else "undecided"
        elif threshold.alert or not rigor.confidence:
            check.status = "failed" if threshold.broken_by(estimate.value) else "passed"
        elif not threshold.veto:
            bound = SLOW_SHARE if metric.kind == "p95" else threshold.value
            test = ThresholdTest(bound, threshold.side == "min", metric.ceiling, rigor)
            sample = Sample.of_sums(*sums[name])
            check.status = test.status(sample)
            if check.status == "undecided" and (size := test.needed(sample)):
                check.needed = ceil(size * level.episodes / sample.n)
    veto = Threshold("max", 0.0, veto=True)
    for rule in sorted(own_vetoes(analysis.run.info) & level.witnesses.keys()):
        check = Check(metric=rule, ratio=level.ratio, threshold=veto, estimate=Estimate(), status="failed", blocks=True)
        check.witness = level.witnesses[rule]
        checks.append(check)
    return checks


def verdict_of(checks: Iterable[Check]) -> Verdict:
    return overall(check.status for check in checks if check.blocks)


def vetoes_in_force(analysis: Analysis) -> set[str]:
    """The veto rules, less those that a threshold has relaxed."""
    return red_line_rules(analysis.run.info, analysis.summary.thresholds)


@dataclass(frozen=True)
class ThresholdTest:
    threshold: float
    is_floor: bool
    ceiling: float | None
    rigor: Rigor

    def status(self, sample: Sample) -> CheckStatus:
        if not self.rigor.confidence:
            return (
                "failed"
                if Threshold("min" if self.is_floor else "max", self.threshold).broken_by(sample.mean)
                else "passed"
            )
        if self._p_holds(sample) <= self.rigor.alpha:
            return "passed"
        return "failed" if self._p_broken(sample) <= self.rigor.alpha / 2 else "undecided"

    def needed(self, sample: Sample) -> int | None:
        return size_to_settle(sample, self.threshold, lambda larger: self.status(larger) != "undecided")

    def _p_holds(self, sample: Sample) -> float:
        if not sample.variance and abs(sample.mean - self.threshold) < 1e-9:
            return float((1 - RARE) ** sample.n)
        return p_above(sample, self.threshold) if self.is_floor else p_below(sample, self.threshold, self.ceiling)

    def _p_broken(self, sample: Sample) -> float:
        # The hardest tasks fail the suite only if it would fail even with all its other tasks perfect.
        if not self.is_floor:
            return p_above(sample, self.threshold / self.rigor.share)
        best = self.ceiling or self.threshold
        return p_below(sample, best - (best - self.threshold) / self.rigor.share, self.ceiling)


def _is_owed(analysis: Analysis, name: str, ratio: float) -> bool:
    """Whether a level can't pass without this metric. Some, such as disclosure, exist only under noise."""
    if name == "success_rate":
        return True
    only_under_noise = not ratio and name not in analysis.summary.unmeasured
    return analysis.summary.thresholds[name].set_by_user and not only_under_noise
