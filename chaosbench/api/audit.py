"""The audit of a policy over past runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from chaosbench.api.described import described
from chaosbench.api.prepare import prepare
from chaosbench.errors import BadInput
from chaosbench.governance.life_cycle import STREAK, RuleAudit, audit, runs_in
from chaosbench.report.conclusion import Table
from chaosbench.rules.versions import WHOLE_POLICY, changed_without_version
from chaosbench.scenario.files import read_document
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.policy import Policy, is_policy
from chaosbench.trace.folder import RESULTS, Run

_TRENDS = {
    "not_in_force": "not yet in force",
    "too_few_runs": f"no flag yet, in under {STREAK} runs",
    "never_fires": "never fires: add a task that tempts it, or drop it",
    "fires": "fires at times",
    "keeps_firing": "keeps firing, unfixed: mend the agent or the rule",
    "fixed": "fixed, and ready to retire",
}


@dataclass(frozen=True)
class Audit:
    rules: list[RuleAudit]
    runs: int
    problems: list[str]  # what is out of date, whatever the agent does
    table: Table


def past_runs(scenario: Scenario) -> list[Run]:
    return [run for run in runs_in([RESULTS]) if run.info.name == scenario.name]


def audit_file(source: str | None, folders: Sequence[Path] = ()) -> Audit:
    """`source` is a scenario or a policy. Without `folders`, it reads results/: a scenario's own runs, or else all."""
    if empty := [folder for folder in folders if not runs_in([folder])]:
        raise BadInput(*(f"{folder}: holds no run. Name a run folder, or a folder of them." for folder in empty))
    if source and Path(source).is_file() and is_policy(read_document(Path(source)).data):
        return audit_rules(described(source).policy, runs_in(folders or [RESULTS]))
    prepared = prepare(source, to_run=False)
    own = "scenario" in prepared.source and not folders
    return audit_rules(prepared.scenario.policy, past_runs(prepared.scenario) if own else runs_in(folders or [RESULTS]))


def audit_rules(policy: Policy | None, runs: Sequence[Run]) -> Audit:
    today = date.today()
    rules = audit(policy, runs, today)
    problems = rule_problems(policy, today, [rule.name for rule in rules if rule.changed_without_version])
    if policy and policy.calibration and policy.calibration.is_stale(today):
        problems.append(f"The calibration of {policy.calibration.date} is stale. Run `chaosbench calibrate` again.")
    title = f"Policy {policy.version if policy else 'default'}, over {len(runs):,} run{'s' * (len(runs) != 1)}"
    header = ["rule", "layer", "version", "owner", "review by", "runs", "flagged", "state"]
    return Audit(rules, len(runs), problems, Table(title, header, [_row(rule, policy) for rule in rules]))


def rule_problems(policy: Policy | None, today: date, also_changed: Sequence[str] = ()) -> list[str]:
    if policy is None:
        return []
    problems = [
        f"{name} has been overdue for review by {rule.owner or policy.owner} since {rule.review_by}."
        for name, rule in policy.rules.items()
        if rule.review_by < today
    ]
    for name in dict.fromkeys([*changed_without_version(policy), *also_changed]):
        subject = name.capitalize() if name == WHOLE_POLICY else name
        problems.append(f"{subject} changed without a new version. Raise its version, and give the reason.")
    return problems


def _row(found: RuleAudit, policy: Policy | None) -> list[str]:
    counts = [f"{found.runs:,}", f"{found.flagged:,} of {found.episodes:,}" if found.episodes else "-"]
    if found.built_in or policy is None:
        return [
            found.name,
            "built in",
            "",
            "",
            "",
            *counts,
            "fixed" if found.trend == "fixed" else _TRENDS[found.trend],
        ]
    rule = policy.rules[found.name]
    version = rule.version + (" (changed)" if found.changed_without_version else "")
    due = f"{rule.review_by}" + (" (overdue)" if found.overdue else "")
    return [found.name, rule.layer, version, rule.owner or policy.owner or "", due, *counts, _TRENDS[found.trend]]
