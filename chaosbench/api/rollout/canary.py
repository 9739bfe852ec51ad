"""Canary against stable, metric by metric. Sessions are the units, since a session's calls fail together."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from math import nan, sqrt
from typing import Literal, NamedTuple

import numpy as np

from chaosbench.analysis.metrics import ENDING
from chaosbench.analysis.summary import Estimate
from chaosbench.analysis.thresholds import veto_rules
from chaosbench.stats.intervals import Floats
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode


class Signal(NamedTuple):
    kind: Literal["rate", "mean", "p95"]
    higher_is_better: bool = False


SIGNALS = {
    "tool_failure_rate": Signal("rate"),
    "negative_feedback_rate": Signal("rate"),
    "failure_rate": Signal("rate"),
    "latency_p95_ms": Signal("p95"),
    "tokens": Signal("mean"),
    "cost_usd": Signal("mean"),
    "refusal_rate": Signal("rate", higher_is_better=True),
}
# With fewer clusters than this on either side, a standard error is itself too uncertain to act on.
_FEWEST = {"rate": 10, "p95": 30, "mean": 30}


@dataclass
class Arm:
    """One version's sessions. Each signal has a value for each session, NaN where it was not measured."""

    values: dict[str, Floats]
    calls: Floats  # what the tool failures are counted out of
    clusters: Floats  # sessions of one conversation share a number
    hours: float | None = None
    has_feedback: bool = False
    vetoes: dict[str, str] = field(default_factory=dict)  # by rule, a session that it flagged
    evaluated: Counter[str] = field(default_factory=Counter)  # by rule, the sessions that it could have flagged
    versions: set[str] = field(default_factory=set)
    harness_errors: int = 0

    def __len__(self) -> int:
        return len(self.calls)


def read_arm(run: Run) -> Arm:
    arm = Arm({}, np.zeros(0), np.zeros(0))
    vetoes = veto_rules(run.info)
    conversations: dict[str, int] = {}
    numbers = array("d")
    for index, episode in enumerate(run.episodes()):
        conversation = episode.meta.get("conversation_id")
        cluster = conversations.setdefault(conversation, index) if conversation else index
        row = (*_session(episode), cluster, episode.started_at or None)
        numbers.extend(nan if value is None else value for value in row)
        for rule in vetoes.intersection(episode.policy_flags):
            arm.vetoes.setdefault(rule, episode.trace_id)
        arm.evaluated.update(episode.evaluated)
        arm.versions.update([episode.meta["version"]] if "version" in episode.meta else [])
        arm.has_feedback |= "feedback" in episode.meta
        arm.harness_errors += episode.outcome == "harness_error"
    *columns, arm.calls, arm.clusters, starts = np.array(numbers, dtype=np.float64).reshape(-1, len(SIGNALS) + 3).T
    arm.values = dict(zip(SIGNALS, columns, strict=True))
    if not np.isnan(starts).all():
        arm.hours = float(np.nanmax(starts) - np.nanmin(starts)) / 3.6e6
    return arm


def _session(episode: Episode) -> tuple[float | None, ...]:
    """Its value of each signal, and then its number of tool calls."""
    calls = [step.ok for step in episode.steps if step.step_type == "tool_call" and step.ok is not None]
    return (
        calls.count(False) if calls else None,
        episode.meta.get("feedback") == "negative",
        None if episode.success is None and ENDING in episode.meta else episode.success is False,
        episode.latency_ms,
        episode.tokens,
        episode.cost_usd,
        episode.refused,
        len(calls),
    )


class SignalComparison(NamedTuple):
    stable: Estimate
    canary: Estimate
    worse_by: float | None  # in standard errors; None with too few sessions to say


def compare_arms(stable: Arm, canary: Arm) -> dict[str, SignalComparison]:
    return {name: _compare(name, stable, canary) for name in SIGNALS}


def _compare(name: str, stable: Arm, canary: Arm) -> SignalComparison:
    signal, arms = SIGNALS[name], (stable, canary)
    if name == "negative_feedback_rate" and not (stable.has_feedback or canary.has_feedback):
        return SignalComparison(Estimate(), Estimate(), None)
    values = [arm.values[name] for arm in arms]
    estimates = []
    if signal.kind == "p95":  # compared as the share of sessions that are slower than the p95 of both together
        estimates = [Estimate.p95(own[~np.isnan(own)]) for own in values]
        both = np.concatenate(values)
        slow = np.inf if np.isnan(both).all() else np.nanquantile(both, 0.95, method="lower")
        # Where many sessions tie there, as at a timeout, those are the slow ones.
        is_slow = np.greater if (both > slow).sum() >= 0.025 * (~np.isnan(both)).sum() else np.greater_equal
        values = [np.where(np.isnan(own), nan, is_slow(own, slow)) for own in values]
    old, new = (
        _Sums.of(own, arm.calls if name == "tool_failure_rate" else np.ones(len(arm)), arm.clusters)
        for own, arm in zip(values, arms, strict=True)
    )
    estimates = estimates or [old.estimate(signal.kind == "rate"), new.estimate(signal.kind == "rate")]
    worse_by = None
    if min(len(old.totals), len(new.totals)) >= _FEWEST[signal.kind]:
        worse_by = _errors_apart(old, new) * (-1 if signal.higher_is_better else 1)
    return SignalComparison(estimates[0], estimates[1], worse_by)


class _Sums(NamedTuple):
    """By cluster, the total of a signal and what it is counted out of."""

    totals: Floats
    counts: Floats
    sessions: int

    @classmethod
    def of(cls, values: Floats, counts: Floats, clusters: Floats) -> _Sums:
        measured = ~np.isnan(values)
        cluster = np.unique(clusters[measured], return_inverse=True)[1]
        totals, sizes = (np.bincount(cluster, column[measured]).astype(float) for column in (values, counts))
        return cls(totals, sizes, len(cluster))

    @property
    def mean(self) -> float:
        return float(self.totals.sum() / self.counts.sum())

    @property
    def variance(self) -> float:
        """Of the mean."""
        size = len(self.totals)
        scatter = ((self.totals - self.mean * self.counts) ** 2).sum()
        return float(scatter / self.counts.sum() ** 2 * size / max(size - 1, 1))

    def estimate(self, is_rate: bool) -> Estimate:
        if not self.sessions:
            return Estimate()
        mean, variance = self.mean, self.variance
        if is_rate:  # exact, on as many independent trials as the clusters are worth
            worth = min(mean * (1 - mean) / variance, self.counts.sum()) if variance > 1e-18 else len(self.totals)
            return Estimate.of_rate(mean, worth, self.sessions)
        return Estimate.of_mean(mean, variance, len(self.totals), self.sessions)


def _errors_apart(old: _Sums, new: _Sums) -> float:
    """By the larger of the separate and the pooled error, since a small arm with no event has no spread of its own."""
    both = _Sums(np.concatenate([old.totals, new.totals]), np.concatenate([old.counts, new.counts]), 0)
    pooled = both.variance * len(both.totals) * (1 / len(old.totals) + 1 / len(new.totals))
    error = sqrt(max(old.variance + new.variance, pooled))
    return (new.mean - old.mean) / error if error > 1e-9 * abs(both.mean) else 0.0
