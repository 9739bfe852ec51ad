"""Audits rules over past runs: which are overdue, idle, ignored, or no longer needed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Literal

from msgspec import Struct

from chaosbench.report.words.reasons import Reason
from chaosbench.rules.versions import WHOLE_POLICY, changed_without_version, rule_digest
from chaosbench.scenario.policy import Policy
from chaosbench.trace.folder import Run, runs_under, written_at

STREAK = 3  # runs in a row that make a trend
_EXPECTED_FLAGS = 3  # an unfixed rule that owes this many stays silent 5% of the time

Trend = Literal["not_in_force", "too_few_runs", "never_fires", "fires", "keeps_firing", "fixed"]
Outdated = Literal["overdue", "rule_changed", "policy_changed", "stale_calibration"]


class RuleAudit(Struct):
    name: str
    trend: Trend
    runs: int
    episodes: int
    flagged: int
    last_fired: str | None  # a run's id
    built_in: bool = True
    overdue: bool = False
    changed_without_version: bool = False


class Audit(Struct):
    policy: Policy | None
    rules: list[RuleAudit]
    runs: int
    problems: list[Reason[Outdated]]  # whatever the agent does


def runs_in(folders: Iterable[Path]) -> list[Run]:
    """Each folder is a run, or holds runs. Oldest first."""
    found = ([Run(folder)] if (folder / "run.json").exists() else runs_under(folder) for folder in folders)
    runs = {run.path.resolve(): run for run in chain.from_iterable(found)}
    return sorted(runs.values(), key=lambda run: (run.info.created_at, written_at(run.path / "run.json")))


def audit(policy: Policy | None, runs: Sequence[Run], today: date) -> Audit:
    rules = _audit_rules(policy, runs, today)
    problems = rule_problems(policy, today, [rule.name for rule in rules if rule.changed_without_version])
    if policy and policy.calibration and policy.calibration.is_stale(today):
        problems.append(Reason("stale_calibration", day=policy.calibration.date))
    return Audit(policy, rules, len(runs), problems)


def rule_problems(policy: Policy | None, today: date, also_changed: Sequence[str] = ()) -> list[Reason[Outdated]]:
    if policy is None:
        return []
    problems: list[Reason[Outdated]] = [
        Reason("overdue", rule=name, owner=rule.owner or policy.owner, day=rule.review_by)
        for name, rule in policy.rules.items()
        if rule.review_by < today
    ]
    for name in dict.fromkeys([*changed_without_version(policy), *also_changed]):
        problems.append(Reason("policy_changed") if name == WHOLE_POLICY else Reason("rule_changed", rule=name))
    return problems


def _audit_rules(policy: Policy | None, runs: Sequence[Run], today: date) -> list[RuleAudit]:
    """The policy's rules, then the built-in ones that ever fired. A rule's past counts since it last changed."""
    counted = [(run, *_count(run)) for run in runs]
    changed = changed_without_version(policy) if policy else []
    audits = []
    for name, rule in policy.rules.items() if policy else ():
        now = rule_digest(rule)
        past = [run.info.rules.get(name, {}) for run in runs]
        found = _history(
            name, [counts for counts, then in zip(counted, past, strict=True) if then.get("digest") == now]
        )
        found.built_in, found.overdue = False, rule.review_by < today
        found.changed_without_version = name in changed or any(
            then.get("version") == rule.version and then.get("digest") != now for then in past
        )
        if rule.effective > today:
            found.trend = "not_in_force"
        audits.append(found)
    built_in = {name for run in runs for name, about in run.info.rules.items() if "layer" not in about}
    return audits + [found for name in sorted(built_in) if (found := _history(name, counted)).flagged]


def _count(run: Run) -> tuple[Counter[str], Counter[str]]:
    """By rule, the episodes that it looked at and those that it flagged."""
    patterns = Counter((head.evaluated, head.policy_flags + head.review) for head in run.heads())
    looked: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    for (evaluated, flags), episodes in patterns.items():
        looked.update(dict.fromkeys(evaluated + flags, episodes))
        flagged.update(dict.fromkeys(flags, episodes))
    return looked, flagged


def _history(name: str, counted: Sequence[tuple[Run, Counter[str], Counter[str]]]) -> RuleAudit:
    past = [(run.info.run_id, looked[name], flagged[name]) for run, looked, flagged in counted if looked[name]]
    episodes, flags = sum(looked for _, looked, _ in past), sum(flagged for _, _, flagged in past)
    firing = [place for place, (_, _, flagged) in enumerate(past) if flagged]
    trend: Trend = "never_fires" if len(past) >= STREAK else "too_few_runs"
    if firing:
        since = past[firing[-1] + 1 :]
        quiet_episodes = sum(looked for _, looked, _ in since)
        # A few small runs would be silent by chance.
        owed = quiet_episodes * flags / (episodes - quiet_episodes)
        if len(since) >= STREAK and owed >= _EXPECTED_FLAGS:
            trend = "fixed"
        else:
            trend = "keeps_firing" if firing[-STREAK:] == list(range(len(past) - STREAK, len(past))) else "fires"
    return RuleAudit(name, trend, len(past), episodes, flags, past[firing[-1]][0] if firing else None)
