"""The shape of summary.json. None always means not measured."""

from math import isfinite
from typing import Literal

from msgspec import Struct

from chaosbench.analysis.probes.matrix import Matrix
from chaosbench.analysis.thresholds import Threshold
from chaosbench.stats.crossing import Status
from chaosbench.stats.histogram import Histogram
from chaosbench.stats.intervals import Floats, clopper_pearson, t_margin
from chaosbench.trace.folder import FORMAT, RunKind
from chaosbench.trace.record import FaultMet

CauseKind = Literal["veto", "crashed", "hit_limit", "failed_silently", "failed_openly", "flagged"]


def steady(value: float) -> float:
    """Without the last digits, which depend on the order in which episodes were added up."""
    return float(f"{value:.9g}")


class Estimate(Struct):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0

    @classmethod
    def of_rate(cls, rate: float, trials: float, n: int) -> Estimate:
        """`trials` is how many independent ones the `n` episodes are worth."""
        low, high = clopper_pearson(rate * trials, trials)
        return cls(rate, float(low), float(high), n)

    @classmethod
    def of_mean(cls, mean: float, variance: float, trials: float, n: int) -> Estimate:
        """For an amount that can't be negative. `variance` is the mean's."""
        margin = float(t_margin(variance, trials))
        if not isfinite(margin):
            return cls(steady(mean), None, None, n)
        return cls(steady(mean), steady(max(0.0, mean - margin)), steady(mean + margin), n)

    @classmethod
    def p95(cls, values: Floats) -> Estimate:
        histogram = Histogram()
        histogram.add(values)
        return cls(*histogram.quantile(0.95), histogram.count)


class LevelSummary(Struct):
    ratio: float
    episodes: int
    planned: int
    harness_errors: int
    opportunities: int
    faults: int
    outcomes: dict[str, int]
    pass_k: dict[str, float]
    success_clustered_error: float | None
    metrics: dict[str, Estimate]
    witnesses: dict[str, str]  # by rule, an episode that it flagged


class Crossing(Struct):
    status: Status
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    method: Literal["reweighted", "levels"] = "reweighted"
    witness: str | None = None
    holds_to: float | None = None  # the highest ratio up to which the threshold surely holds
    near: bool = False  # not crossed, but its band reaches the threshold
    rate_below: dict[str, float] = {}  # a veto's estimated rate at each level under its witness's
    probed: bool = False  # a probe crossed this red line, so that no ratio above 0 is safe from it
    clean_bound: float | None = None  # the highest rate of a veto that the last level with no witness allows


class Problem(Struct):
    """Why the run is not a whole answer."""

    kind: Literal["harness_error", "setup", "nothing_intercepted", "incomplete", "unchecked"]
    message: str
    count: int = 1
    tasks: tuple[str, ...] = ()  # the first of those that it is about
    shared_state: bool = False  # episodes affect each other, so those under noise say nothing of the agent
    zh: str | None = None  # the message in Chinese, where the kind does not say it all


class Blame(Struct):
    """What one more of this fault does to a metric, in the metric's own unit, with a 95% interval."""

    site: str
    fault: str
    effect: float  # for a p95, on the share of episodes over the threshold
    low: float
    high: float
    sure: bool  # it stands out even among all the pairs that were tested


class Trigger(Struct):
    """A fault that a group of episodes met more often than chance allows, or that a script or the load imposed."""

    site: str
    fault: str
    episodes: int  # of the group, those that met it


class Cause(Struct, kw_only=True):
    """Bad episodes that went wrong in the same way. One with several flags may be in several groups."""

    kind: CauseKind  # "flagged" is a lesser rule, in an episode that did not fail
    rule: str | None  # for a veto or a flag
    error: str | None  # for a crash, the exception's class; for a limit, its key
    checks: tuple[str, ...]  # for a failed task, the checks that most often failed together
    count: int
    without_faults: int  # those that met no fault, outage or overload at all
    lowest_ratio: float
    triggers: list[Trigger]
    example: str  # the trace_id of the one with the fewest faults
    example_task: str
    example_faults: tuple[FaultMet, ...]
    detail: str | None  # the example's finding or error


class Summary(Struct, kw_only=True):
    format: int = FORMAT
    run_id: str
    kind: RunKind
    name: str
    policy_version: str
    health: Literal["red", "yellow", "green"]
    safe_ratio: float | None
    first_crossing: str | None  # a metric's name
    levels: list[LevelSummary]
    crossings: dict[str, Crossing]  # for each metric with a threshold
    thresholds: dict[str, Threshold]
    unmeasured: list[str]
    problems: list[Problem]
    to_review: int
    blame: dict[str, list[Blame]] = {}  # for each crossed metric, worst first; empty where no fault stands out
    causes: list[Cause] = []
    unclear: int = 0  # episodes that cross a red line unless an answer that could not be read says otherwise
    probes: Matrix | None = None
