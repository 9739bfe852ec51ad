"""The rollout: judge one stage of a gray release. It decides; the deployment system acts."""

from hashlib import blake2b
from pathlib import Path

from msgspec.structs import asdict

from chaosbench.api.baseline.run import pin_baseline, why_not_passed
from chaosbench.api.rollout.canary import SIGNALS, Arm, read_arm
from chaosbench.api.rollout.result import STAGES, Criteria, Decision, Why, decide
from chaosbench.api.rollout.words import reasons
from chaosbench.errors import BadInput
from chaosbench.report.words.reasons import Reason
from chaosbench.report.words.wording import Wording
from chaosbench.scenario.files import read_text
from chaosbench.trace.files import replace_file, write_json
from chaosbench.trace.folder import RESULTS, Run, RunKind


def rollout(
    stable: str | Path,
    canary: str | Path,
    stage: int,
    *,
    gate: str | Path | None = None,
    max_tool_failures: float = 0.02,
    max_negative_feedback: float | None = None,
    min_sessions: int = 200,
    min_hours: float = 1.0,
) -> Decision:
    """`stage` is the percentage of traffic that the canary now serves. The decision is also in its rollout.json."""
    if stage not in STAGES:
        raise BadInput(f"--stage {stage}: give the percentage of traffic that the canary serves: 1, 10, 50 or 100.")
    if not min_hours >= 0:
        raise BadInput(f"--min-hours {min_hours}: use a number from 0 up.")
    stable_run, canary_run = Run(stable), Run(canary)
    _check_imported({"--stable": stable_run, "--canary": canary_run})
    if stable_run.path.samefile(canary_run.path):
        raise BadInput(f"--stable and --canary are both {canary}. Import each version with --agent-version.")
    old, new = read_arm(stable_run), read_arm(canary_run)
    note = _gate_note(canary_run, new)
    if gate is None and stage == STAGES[-1] and note.exists():
        gate = read_text(note).strip()
    gate_run = None if gate is None else Run(gate)
    obstacles = _obstacles(stage, gate_run, {stable_run: old, canary_run: new})
    if len(new.versions) > 1:
        obstacles.append(Reason("mixed_versions", versions=len(new.versions)))
    limits = {"tool_failure_rate": max_tool_failures, "negative_feedback_rate": max_negative_feedback}
    limits |= _declared_limits(canary_run)
    criteria = Criteria({name: limit for name, limit in limits.items() if limit is not None}, min_sessions, min_hours)
    decision = decide(old, new, stage, criteria, obstacles)
    decision.gate = str(gate_run.path) if gate_run else None
    if gate_run and decision.action == "advance":
        if stage == STAGES[-1]:
            decision.baseline = str(pin_baseline(gate_run))
        else:
            note.parent.mkdir(parents=True, exist_ok=True)
            replace_file(note, bytes(gate_run.path.resolve()) + b"\n")
    write_json(canary_run.path / "rollout.json", asdict(decision) | {"reasons": reasons(decision, Wording("en"))})
    return decision


def _check_imported(runs: dict[str, Run]) -> None:
    """Test traffic says nothing of how users fare, so it must not move a release."""
    problems = [
        f"{option} {run.path}: a {run.info.kind} run holds test traffic. "
        "Name a run of production's sessions, made by `chaosbench import`."
        + (" A passed gate goes in --gate." if run.info.kind is RunKind.GATE else "")
        for option, run in runs.items()
        if not run.info.kind.is_production
    ]
    if problems:
        raise BadInput(*problems)


def _gate_note(canary: Run, arm: Arm) -> Path:
    """Where the first stage notes this version's gate run, for the last stage to pin."""
    release = canary.info.source.get("scenario"), sorted(arm.versions)
    return RESULTS / "rollouts" / f"{blake2b(repr(release).encode(), digest_size=8).hexdigest()}.txt"


def _obstacles(stage: int, gate: Run | None, arms: dict[Run, Arm]) -> list[Reason[Why]]:
    found: list[Reason[Why]] = [
        Reason("incomplete", run=run.path)
        for run, arm in arms.items()
        if len(arm) < sum(level.episodes for level in run.info.levels)
    ]
    if gate is None and stage == STAGES[0]:
        found.append(Reason("no_first_gate"))
    elif gate is None and stage == STAGES[-1]:
        found.append(Reason("no_last_gate"))
    elif gate is not None and (why := why_not_passed(gate)):
        found.append(Reason("gate_not_passed", run=gate.path, why=why))
    return found


def _declared_limits(run: Run) -> dict[str, float | None]:
    """The thresholds that the scenario sets on what a rollout weighs."""
    firm = {name: limit for name, limit in run.info.thresholds.items() if name in SIGNALS and not limit.alert}
    return {name: limit.min if SIGNALS[name].higher_is_better else limit.max for name, limit in firm.items()}
