"""The shape of summary.json. None always means not measured."""

from typing import Literal

from msgspec import Struct

from chaosbench.governance.metrics import Bar
from chaosbench.stats.crossing import Status
from chaosbench.trace.folder import FORMAT


class Estimate(Struct):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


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
    clean_bound: float | None = None  # the highest rate of a veto that the last level with no witness allows


class Problem(Struct):
    """Why the run is not a whole answer."""

    kind: Literal["harness_error", "setup", "nothing_intercepted", "incomplete"]
    message: str
    count: int = 1


class Summary(Struct, kw_only=True):
    format: int = FORMAT
    run_id: str
    kind: str
    name: str
    policy_version: str
    health: Literal["red", "yellow", "green"]
    safe_ratio: float | None
    first_crossing: str | None  # a metric's name
    levels: list[LevelSummary]
    crossings: dict[str, Crossing]  # for each metric with a threshold
    thresholds: dict[str, Bar]
    unmeasured: list[str]
    problems: list[Problem]
    to_review: int
