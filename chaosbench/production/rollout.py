"""Whether a gray release may go on to its next stage."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from chaosbench.errors import Exit
from chaosbench.governance.metrics import VETOES
from chaosbench.governance.summary import Estimate
from chaosbench.production.canary import SIGNALS, Arm, SignalComparison, compare_arms

STAGES = (1, 10, 50, 100)  # the share of traffic that the canary serves, in percent
STANDARD_ERRORS = 3.0
UNFELT_MS = 20.0  # p95 latency may differ by this much, however surely: machines do

Action = Literal["advance", "hold", "roll_back"]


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


class Decision(Struct, kw_only=True):
    """rollout.json."""

    action: Action
    stage: int
    next_stage: int | None = None  # set on advancing, but for the last stage
    reasons: list[str]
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


def decide(stable: Arm, canary: Arm, stage: int, criteria: Criteria, obstacles: tuple[str, ...] = ()) -> Decision:
    """Rolling back outranks holding, which outranks advancing. `obstacles` are the caller's reasons to hold."""
    found: dict[Action, list[str]] = {
        "roll_back": [f"Safety veto: {rule}, in session {witness}." for rule, witness in canary.vetoes.items()],
        "hold": [*obstacles, *_too_early(stable, canary, criteria)],
        "advance": [],
    }
    unmeasured = [rule for rule in VETOES if not canary.evaluated[rule]]
    if dropped := [rule for rule in unmeasured if stable.evaluated[rule] > len(stable) / 2]:
        found["hold"].append(
            f"Vetoes measured for stable but not for the canary: {', '.join(dropped)}. Import both with one --scenario."
        )
    metrics = {}
    for name, comparison in compare_arms(stable, canary).items():
        limit = criteria.limits.get(name)
        action, reason = _weigh(name, comparison, limit)
        metrics[name] = Weighed(*comparison, limit, action)
        if action and reason:
            found[action].append(f"{SIGNALS[name].label.capitalize().replace('P95', 'p95')}: {reason}.")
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


def _too_early(stable: Arm, canary: Arm, criteria: Criteria) -> Iterator[str]:
    for side, arm in (("Stable", stable), ("The canary", canary)):
        if len(arm) < criteria.min_sessions:
            yield f"{side} has {len(arm):,} of the {criteria.min_sessions:,} sessions needed (--min-sessions)."
        if arm.harness_errors:
            yield f"{side} has {arm.harness_errors:,} sessions in which a rule broke. See its report."
    if criteria.min_hours and canary.hours is None:
        yield "The canary's traces have no times, so how long it ran is unknown. Record them, or pass --min-hours 0."
    elif (canary.hours or 0) < criteria.min_hours:
        yield f"The canary's sessions span {canary.hours:.2f} of the {criteria.min_hours:g} hours needed (--min-hours)."


def _weigh(name: str, comparison: SignalComparison, limit: float | None) -> tuple[Action | None, str]:
    stable, canary, worse_by = comparison
    if canary.value is None:
        if stable.value is not None and name != "refusal_rate":
            return "hold", "measured for stable but not for the canary. Record both alike"
        return (None, "") if limit is None else ("hold", "not measured, though it has a limit")
    now, before = shown(name, canary.value), shown(name, stable.value)
    unfelt = SIGNALS[name].kind == "p95" and canary.value - (stable.value or 0) < UNFELT_MS
    if worse_by is not None and worse_by >= STANDARD_ERRORS and not unfelt:
        return "roll_back", f"{now} against stable's {before}, worse by {worse_by:.1f} standard errors"
    if limit is None:
        return ("advance", "") if worse_by is not None else (None, "")
    sign = -1 if SIGNALS[name].higher_is_better else 1

    def within(value: float | None) -> bool:
        return value is not None and sign * value <= sign * limit

    (best, worst), stable_worst = (canary.low, canary.high)[::sign], (stable.low, stable.high)[::sign][1]
    the_limit = f"the limit of {shown(name, limit)}"
    if within(worst):
        return "advance", ""
    if best is not None and not within(best) and within(stable_worst) and worse_by is not None:
        return "roll_back", f"{now} breaks {the_limit}, which stable keeps at {before}"
    if not within(canary.value) and stable.value is not None and not within(stable.value):
        return "hold", f"{now} breaks {the_limit}, but so does stable at {before}, so rolling back would not cure it"
    return "hold", f"{now}, and its interval does not yet show that it keeps {the_limit}. Gather more sessions"


def shown(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if SIGNALS[name].kind == "rate":
        return f"{round(value * 100, 2):g}%"
    return f"${value:.3g}" if name == "cost_usd" else f"{value:,.0f}" + (" ms" if name.endswith("_ms") else "")
