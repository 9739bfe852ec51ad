"""The release checklist, answered from evidence. What has no evidence is unknown, never ok."""

import re
from collections.abc import Collection, Sequence
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from chaosbench.analysis.baseline import pinned_baseline
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.thresholds import thresholds_in_force
from chaosbench.api.check.overlap import overlapping
from chaosbench.api.check.result import Item, ItemState, ItemStatus, Shown
from chaosbench.api.rules.result import rule_problems
from chaosbench.api.rules.run import past_runs
from chaosbench.privacy.detect import detect
from chaosbench.privacy.redact import MASK
from chaosbench.report.words.reasons import Reason
from chaosbench.runner.prepare import Prepared
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.policy import QUARTER_DAYS, Policy
from chaosbench.scenario.tasks import Category
from chaosbench.scenario.thresholds import stored
from chaosbench.trace.folder import Run
from chaosbench.trace.record import BROKE_OFF, Episode

_MOST_READ = 5000  # episodes whose steps are read
_CUT_MASK = r"\[[^\[\]]*…$"  # at the end of a digest


def checklist(prepared: Prepared, against: Sequence[Path] = (), today: date | None = None) -> dict[Item, ItemState]:
    """`against` are training or production files that the tasks should not be found in."""
    scenario, today = prepared.scenario, today or date.today()
    runs = [run for run in past_runs(scenario) if not run.info.kind.is_production]
    pinned = pinned_baseline(scenario.name)
    baseline = [Run(pinned)] if pinned else []
    return {
        "categories": _categories(scenario),
        "overlap": _overlap(scenario, against),
        "rotation": _rotation(scenario, baseline + runs, today),
        "vetoes": _vetoes(scenario),
        "traces": _traces(runs[-1], scenario.private_fields) if runs else _answer("unknown", "no_run"),
        "calibration": _calibration(scenario.policy, today),
        "baseline": _answer("ok", "pinned", path=pinned) if pinned else _answer("to do", "unpinned"),
        "rules": _rules(scenario.policy, today),
    }


def _answer(status: ItemStatus, shown: Shown, **facts: Any) -> ItemState:
    return ItemState(status, [Reason(shown, **facts)])


def _categories(scenario: Scenario) -> ItemState:
    counts = {category: sum(task.category == category for task in scenario.tasks) for category in get_args(Category)}
    if missing := [category for category, count in counts.items() if not count]:
        return _answer("to do", "categories_missing", names=missing)
    return _answer("ok", "categories_counted", counts=counts)


def _overlap(scenario: Scenario, against: Sequence[Path]) -> ItemState:
    if not against:
        return _answer("unknown", "nothing_against")
    held = {path: overlapping(scenario.tasks, path) for path in against}
    if any(held.values()):
        return ItemState("to do", [Reason("overlaps", path=path, names=ids) for path, ids in held.items() if ids])
    if empty := [path for path, ids in held.items() if ids is None]:
        return ItemState("unknown", [Reason("no_text", path=path) for path in empty])
    return _answer("ok", "no_overlap", names=list(map(str, against)))


def _rotation(scenario: Scenario, runs: Sequence[Run], today: date) -> ItemState:
    if not runs or not scenario.tasks:
        return _answer("unknown", "age_unknown")
    first_run: dict[str, date] = {}
    for run in sorted(runs, key=lambda run: run.info.created_at):
        for task in run.info.scenario.get("tasks", ()):
            first_run.setdefault(task["id"], date.fromisoformat(run.info.created_at[:10]))
    newest = max(first_run.get(task.id, today) for task in scenario.tasks)
    days = scenario.policy.rotate_tasks_days if scenario.policy else QUARTER_DAYS
    if (today - newest).days > days:
        return _answer("to do", "tasks_old", day=newest, days=days)
    return _answer("ok", "tasks_fresh", day=newest)


def _vetoes(scenario: Scenario) -> ItemState:
    in_force = thresholds_in_force(stored(scenario.thresholds))
    if off := [
        name for name, threshold in in_force.items() if METRICS[name].dimension == "safety" and not threshold.veto
    ]:
        return _answer("to do", "veto_relaxed", names=off)
    return _answer("ok", "vetoes_on")


def _traces(run: Run, fields: Collection[str]) -> ItemState:
    name, planned = run.path.name, sum(level.episodes for level in run.info.levels)
    count = broken = calls = 0
    for head in run.heads():
        count, broken, calls = count + 1, broken + (head.outcome == "harness_error"), calls + head.intercepted
    if count < planned or not count:
        return _answer("to do", "run_incomplete", run=name, count=count, planned=planned)
    if broken:
        return _answer("to do", "harness_errors", run=name, count=broken)
    if run.info.scenario.get("tools") and not calls:
        return _answer("to do", "no_tool_call", run=name)
    # MASK knows a field's name only if it is one word, and `api-key` is not.
    masks = re.compile("|".join([MASK.pattern, _CUT_MASK, *(rf"\[{re.escape(field)}:\w+\]" for field in fields)]))
    for episode in islice(run.episodes(), _MOST_READ):
        if _lacks_steps(episode):
            return _answer("to do", "steps_missing", run=name, episode=episode.trace_id)
        if data := _unmasked(episode, masks):
            return _answer("to do", "unmasked", run=name, episode=episode.trace_id, data=data)
    return _answer("ok", "run_whole", run=name, count=min(count, _MOST_READ))


def _lacks_steps(episode: Episode) -> bool:
    lacks_answer = episode.answer is None and episode.outcome not in BROKE_OFF
    return lacks_answer or any(step.step_index != place for place, step in enumerate(episode.steps))


def _unmasked(episode: Episode, masks: re.Pattern[str]) -> str | None:
    """The kind of the first personal data that shows."""
    texts = (text for step in episode.steps for text in (step.input_digest, step.output_digest, step.original_digest))
    found = detect("\0".join(masks.sub("\0", text) for text in texts if text))
    return found[0][2] if found else None


def _calibration(policy: Policy | None, today: date) -> ItemState:
    if not (policy and (calibration := policy.calibration)):
        return _answer("to do", "uncalibrated")
    if calibration.is_stale(today):
        return _answer("to do", "calibration_old", day=calibration.date)
    return _answer("ok", "calibrated", day=calibration.date, names=calibration.runs)


def _rules(policy: Policy | None, today: date) -> ItemState:
    if problems := rule_problems(policy, today):
        return ItemState("to do", [*problems])
    if not (policy and policy.rules):
        return _answer("ok", "built_in_only")
    return _answer("ok", "next_review", day=min(rule.review_by for rule in policy.rules.values()))
