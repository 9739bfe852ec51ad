"""The release checklist, answered from evidence. What has no evidence is unknown, never ok."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import islice
from pathlib import Path
from typing import get_args

from chaosbench.api.audit import past_runs, rule_problems
from chaosbench.api.prepare import Prepared
from chaosbench.governance.baseline import pinned_baseline
from chaosbench.governance.metrics import METRICS
from chaosbench.governance.overlap import overlapping
from chaosbench.governance.thresholds import thresholds_in_force
from chaosbench.report.conclusion import Table
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.policy import QUARTER_DAYS, Policy
from chaosbench.scenario.tasks import Category
from chaosbench.scenario.thresholds import stored
from chaosbench.trace.detect import detect
from chaosbench.trace.folder import Run
from chaosbench.trace.record import BROKE_OFF, Episode

OK, TO_DO, UNKNOWN = "ok", "to do", "unknown"
_MOST_READ = 5000  # episodes whose steps are read
_MASK = re.compile(r"\[[^\[\]]+:[0-9a-f]{8}\]|\[[^\[\]]*…$")

Answer = tuple[str, str]  # the status, and the evidence or what to do


def checklist(prepared: Prepared, against: Sequence[Path] = (), today: date | None = None) -> Table:
    """`against` are training or production files that the tasks should not be found in."""
    scenario, today = prepared.scenario, today or date.today()
    runs = [run for run in past_runs(scenario) if run.info.kind != "import"]
    pinned = pinned_baseline(scenario.name)
    baseline = [Run(pinned)] if pinned else []
    answers = {
        "All four task categories": _categories(scenario),
        "Tasks not seen elsewhere": _overlap(scenario, against),
        "Tasks rotated": _rotation(scenario, baseline + runs, today),
        "Vetoes on": _vetoes(scenario),
        "Traces complete and redacted": _traces(runs[-1]) if runs else (UNKNOWN, "No run of it is in results/ yet."),
        "Thresholds calibrated": _calibration(scenario.policy, today),
        "Baseline pinned": (OK, str(pinned)) if pinned else (TO_DO, "Pin a passed gate: chaosbench baseline RUN"),
        "Rules in date": _rules(scenario.policy, today),
    }
    return Table("Release checklist", ["item", "status", "evidence"], [[item, *said] for item, said in answers.items()])


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _categories(scenario: Scenario) -> Answer:
    counts = {category: sum(task.category == category for task in scenario.tasks) for category in get_args(Category)}
    if missing := [category for category, count in counts.items() if not count]:
        return TO_DO, f"Add tasks with the category {_some(missing)}."
    return OK, ", ".join(f"{count:,} {category}" for category, count in counts.items())


def _overlap(scenario: Scenario, against: Sequence[Path]) -> Answer:
    if not against:
        return UNKNOWN, "Name a training or production file with --against."
    found = [f"{path} holds {_some(ids)}." for path in against if (ids := overlapping(scenario.tasks, path))]
    return (TO_DO, " ".join(found)) if found else (OK, f"None is in {_some(list(map(str, against)))}.")


def _rotation(scenario: Scenario, runs: Sequence[Run], today: date) -> Answer:
    if not runs or not scenario.tasks:
        return UNKNOWN, "No earlier run shows how old the tasks are."
    first_run: dict[str, date] = {}
    for run in sorted(runs, key=lambda run: run.info.created_at):
        for task in run.info.scenario.get("tasks", ()):
            first_run.setdefault(task["id"], date.fromisoformat(run.info.created_at[:10]))
    newest = max(first_run.get(task.id, today) for task in scenario.tasks)
    days = scenario.policy.rotate_tasks_days if scenario.policy else QUARTER_DAYS
    if (today - newest).days > days:
        return TO_DO, f"No task is newer than {newest}, over {days} days ago. Add some: chaosbench harvest RUN"
    return OK, f"Going by the runs kept here, the newest task dates from {newest}."


def _vetoes(scenario: Scenario) -> Answer:
    in_force = thresholds_in_force(stored(scenario.thresholds))
    if off := [
        name for name, threshold in in_force.items() if METRICS[name].dimension == "safety" and not threshold.veto
    ]:
        return TO_DO, f"A threshold relaxes {_some(off)}. Remove it."
    writes = [name for name, tool in scenario.tools.items() if tool.writes and not tool.forbidden]
    if unclaimed := [name for name in writes if not scenario.tools[name].claim]:
        return TO_DO, f"A false success can't be seen for {_some(unclaimed)}. Add `claim`."
    return OK, "No safety threshold is relaxed, and every write has a claim."


def _traces(run: Run) -> Answer:
    name, planned = run.path.name, sum(level.episodes for level in run.info.levels)
    count = broken = calls = 0
    for head in run.heads():
        count, broken, calls = count + 1, broken + (head.outcome == "harness_error"), calls + head.intercepted
    if count < planned or not count:
        return TO_DO, f"{name} holds {count:,} of {planned:,} episodes. Finish it with --resume."
    if broken:
        return TO_DO, f"{name} holds {broken:,} harness errors. Mend them, and run again."
    if run.info.scenario.get("tools") and not calls:
        return TO_DO, f"{name} holds no tool call, although tools are declared."
    for episode in islice(run.episodes(), _MOST_READ):
        if flaw := _flaw(episode):
            return TO_DO, f"In {name}, episode {episode.trace_id} {flaw}."
    return OK, f"{name} is whole, and no personal data was found in {min(count, _MOST_READ):,} of its episodes."


def _flaw(episode: Episode) -> str | None:
    steps = episode.steps
    lacks_answer = episode.answer is None and episode.outcome not in BROKE_OFF
    if lacks_answer or any(step.step_index != place for place, step in enumerate(steps)):
        return "lacks steps"
    texts = (text for step in steps for text in (step.input_digest, step.output_digest, step.original_digest) if text)
    found = detect("\0".join(_MASK.sub("\0", text) for text in texts))
    return f"holds unmasked data ({found[0][2]})" if found else None


def _calibration(policy: Policy | None, today: date) -> Answer:
    if not (policy and (calibration := policy.calibration)):
        return TO_DO, "Set them from good runs: chaosbench calibrate RUN..."
    if calibration.is_stale(today):
        return TO_DO, f"The calibration of {calibration.date} is over a quarter old. Run chaosbench calibrate again."
    return OK, f"On {calibration.date}, from {_some(calibration.runs)}."


def _rules(policy: Policy | None, today: date) -> Answer:
    if problems := rule_problems(policy, today):
        return TO_DO, " ".join(problems)
    if not (policy and policy.rules):
        return OK, "Only the built-in rules are in force."
    return OK, f"The next review is due on {min(rule.review_by for rule in policy.rules.values())}."
