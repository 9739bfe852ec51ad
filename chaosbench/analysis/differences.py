"""What, besides the agent, differs between two runs."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, json

from chaosbench.analysis.task_results import declared_tasks
from chaosbench.trace.folder import RunInfo

Kind = Literal["tasks_added", "tasks_removed", "tasks_changed", "policy_version", "rules", "rules_unversioned", "noise"]

# Masks are keyed to the machine, and an object's address to the process.
_INCIDENTAL = re.compile(rb"(?<=:)[0-9a-f]{8}(?=\])| at 0x[0-9a-f]+")


class Difference(Struct, frozen=True):
    kind: Kind
    names: list[str]


def differences_between(old: RunInfo, new: RunInfo) -> list[Difference]:
    before, after = declared_tasks(old), declared_tasks(new)
    skipped = {*old.settings.get("skipped_tasks", ()), *new.settings.get("skipped_tasks", ())}
    # Only a policy's rules have a layer. Built-in ones change with an upgrade, which must not hold up a release.
    own_rules = (name for name in old.rules.keys() & new.rules.keys() if "layer" in new.rules[name])
    versions = {name: [run.rules[name].get("version") for run in (old, new)] for name in own_rules}
    found: dict[Kind, list[str]] = {
        "tasks_added": [task for task in after if task not in before and task not in skipped],
        "tasks_removed": [task for task in before if task not in after and task not in skipped],
        "tasks_changed": [task for task in after if task in before and _essence(before[task]) != _essence(after[task])],
        "policy_version": [] if old.policy_version == new.policy_version else [old.policy_version, new.policy_version],
        "rules": sorted(name for name, (was, now) in versions.items() if was != now),
        "rules_unversioned": sorted(
            name
            for name, (was, now) in versions.items()
            if was == now and old.rules[name].get("digest") != new.rules[name].get("digest")
        ),
        "noise": sorted(site for site in old.shares | new.shares if old.shares.get(site) != new.shares.get(site)),
    }
    return [Difference(kind, names) for kind, names in found.items() if names]


def shared_tasks(*runs: RunInfo) -> list[str]:
    """The tasks that mean the same in all these runs."""
    first, *others = ({name: _essence(task) for name, task in declared_tasks(run).items()} for run in runs)
    return [name for name, essence in first.items() if all(other.get(name) == essence for other in others)]


def shared_ratios(*runs: RunInfo) -> list[float]:
    return sorted(set.intersection(*({level.ratio for level in run.levels} for run in runs)))


def _essence(task: Mapping[str, Any]) -> bytes:
    judged = {key: value for key, value in task.items() if key not in ("notes", "metadata")}
    return _INCIDENTAL.sub(b"", json.encode(judged, order="sorted"))
