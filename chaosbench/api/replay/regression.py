"""Saves a replayed episode as a task that meets the same faults in the same world."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from chaosbench.api.replay.result import Replay, SavedTask
from chaosbench.errors import BadInput
from chaosbench.scenario.noise import script_entry
from chaosbench.scenario.task_append import append_tasks, saved_tasks
from chaosbench.scenario.tasks import Task
from chaosbench.trace.record import FaultMet


def check_savable(path: Path, task: Task) -> None:
    """Before any episode is spent."""
    saved_tasks(path)
    if not isinstance(task.check, str | None):
        raise BadInput(f"--save: the check of the task '{task.id}' is a Python object. Name it as module:name.")


def save_regression(path: Path, task: Task, replay: Replay) -> SavedTask:
    trace_id = replay.original.trace_id
    pinned = {"seed": task.seed or replay.seed or trace_id, "script": script_of(replay.faults)}
    about = ", ".join(symptom.label for symptom in replay.came_back or replay.sought) or "no failure"
    notes = "\n".join(filter(None, [task.notes, f"Saved from episode {trace_id} ({about})."]))
    there = {record.get("id"): record for record in saved_tasks(path)}
    for number in count(1):
        name = f"{task.id}-{trace_id[:8]}" + (f"-{number}" if number > 1 else "")
        if name not in there:
            break
        if all(there[name].get(key, []) == value for key, value in pinned.items()):
            return SavedTask(path, name, False)
    record = task.model_dump(mode="json", exclude_defaults=True, exclude={"check"})
    record |= {"id": name, **({"check": task.check} if task.check else {}), "notes": notes, **pinned}
    append_tasks(path, [record])
    return SavedTask(path, name, True)


def script_of(faults: Iterable[FaultMet]) -> list[dict[str, Any]]:
    calls: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for met in faults:
        calls[met.site, met.fault].append(met.call)
    return [script_entry(site, fault, numbers) for (site, fault), numbers in calls.items()]
