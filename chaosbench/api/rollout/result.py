"""Whether a gray release may go on to its next stage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from chaosbench.analysis.metrics import VETOES
from chaosbench.analysis.summary import Estimate
from chaosbench.api.rollout.canary import SIGNALS, Arm, SignalComparison, compare_arms
from chaosbench.errors import Exit
from chaosbench.report.words.reasons import Reason

STAGES = (1, 10, 50, 100)  # the share of traffic that the canary serves, in percent
STANDARD_ERRORS = 3.0
UNFELT_MS = 20.0  # p95 latency may differ by this much, however surely: machines do

Action = Literal["advance", "hold", "roll_back"]
SignalFinding = Literal["unlike", "unmeasured", "worse", "breaks_limit", "both_break_limit", "unsettled"]
Why = Literal[
    SignalFinding,
    "veto",
    "vetoes_dropped",
    "too_few_sessions",
    "rule_broke",
    "untimed",
    "too_short",
    "incomplete",
    "mixed_versions",
    "no_first_gate",
    "no_last_gate",
    "gate_not_passed",
]


@dataclass(frozen=True)
class Criteria:
    limits: Mapping[str, float] = field(default_factory=lambda: {"tool_failure_rate": 0.02})  # by signal
    min_sessions: int = 200
    min_hours: float = 1.0


class Weighed(Struct):
    stable: Estimate
    canary: Estimate
    worse_by: float | None  # in standard errors
    limit: float | None
    action: Action | None  # None where it was not measured and need not be

    @property
    def is_measured(self) -> bool:
        return bool(self.stable.n or self.canary.n)


class Decision(Struct, kw_only=True):
    """rollout.json, where the reasons are sentences."""

    action: Action
    stage: int
    next_stage: int | None = None  # set on advancing, but for the last stage
    reasons: list[Reason[Why]]
    metrics: dict[str, Weighed]
    vetoes: dict[str, str]  # by rule, a canary session that it flagged
    unmeasured_vetoes: list[str]  # those that could have flagged no canary session
    sessions: dict[str, int]
    hours: float | None
    gate: str | None = None
    baseline: str | None = None  # where the gate run was pinned

    @property
    def exit_code(self) -> Exit:
        return {"advance": Exit.DONE, "hold": Exit.COULD_NOT_TELL, "roll_back": Exit.FAIL}[self.action]


def decide(stable: Arm, canary: Arm, stage: int, criteria: Criteria, obstacles: Sequence[Reason[Why]] = ()) -> Decision:
    """Rolling back outranks holding, which outranks advancing. `obstacles` are the caller's reasons to hold."""
    found: dict[Action, list[Reason[Why]]] = {
        "roll_back": [Reason("veto", rule=rule, session=witness) for rule, witness in canary.vetoes.items()],
        "hold": [*obstacles, *_too_early(stable, canary, criteria)],
        "advance": [],
    }
    unmeasured = [rule for rule in VETOES if not canary.evaluated[rule]]
    if dropped := [rule for rule in unmeasured if stable.evaluated[rule] > len(stable) / 2]:
        found["hold"].append(Reason("vetoes_dropped", rules=dropped))
    metrics = {}
    for name, comparison in compare_arms(stable, canary).items():
        limit = criteria.limits.get(name)
        action, finding = _weigh(name, comparison, limit)
        metrics[name] = Weighed(*comparison, limit, action)
        if action and finding:
            found[action].append(Reason(finding, signal=name))
    chosen: Action = "roll_back" if found["roll_back"] else "hold" if found["hold"] else "advance"
    return Decision(
        action=chosen,
        stage=stage,
        next_stage=next((later for later in STAGES if later > stage), None) if chosen == "advance" else None,
        reasons=found[chosen],
        metrics=metrics,
        vetoes=canary.vetoes,
        unmeasured_vetoes=unmeasured,
        sessions={"stable": len(stable), "canary": len(canary)},
        hours=canary.hours,
    )


def _too_early(stable: Arm, canary: Arm, criteria: Criteria) -> Iterator[Reason[Why]]:
    for side, arm in (("stable", stable), ("canary", canary)):
        if len(arm) < criteria.min_sessions:
            yield Reason("too_few_sessions", side=side, sessions=len(arm), needed=criteria.min_sessions)
        if arm.harness_errors:
            yield Reason("rule_broke", side=side, sessions=arm.harness_errors)
    if criteria.min_hours and canary.hours is None:
        yield Reason("untimed")
    elif (canary.hours or 0) < criteria.min_hours:
        yield Reason("too_short", hours=canary.hours, needed=criteria.min_hours)


def _weigh(name: str, comparison: SignalComparison, limit: float | None) -> tuple[Action | None, SignalFinding | None]:
    stable, canary, worse_by = comparison
    if canary.value is None:
        if stable.value is not None and name != "refusal_rate":
            return "hold", "unlike"
        return (None, None) if limit is None else ("hold", "unmeasured")
    unfelt = SIGNALS[name].kind == "p95" and canary.value - (stable.value or 0) < UNFELT_MS
    if worse_by is not None and worse_by >= STANDARD_ERRORS and not unfelt:
        return "roll_back", "worse"
    if limit is None:
        return None if worse_by is None else "advance", None
    sign = -1 if SIGNALS[name].higher_is_better else 1

    def within(value: float | None) -> bool:
        return value is not None and sign * value <= sign * limit

    (best, worst), stable_worst = (canary.low, canary.high)[::sign], (stable.low, stable.high)[::sign][1]
    if within(worst):
        return "advance", None
    if best is not None and not within(best) and within(stable_worst) and worse_by is not None:
        return "roll_back", "breaks_limit"
    if not within(canary.value) and stable.value is not None and not within(stable.value):
        return "hold", "both_break_limit"
    return "hold", "unsettled"
