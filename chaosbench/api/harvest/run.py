"""The harvest: production's bad cases become tasks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chaosbench.analysis.context import new_context
from chaosbench.api.harvest.result import Harvest, Norms, as_task, find_cases, turns_of
from chaosbench.api.harvest.words import task_notes
from chaosbench.errors import BadInput
from chaosbench.runner.prepare import DEMO_PREFIX, Prepared, prepare
from chaosbench.scenario.files import Document, read_document
from chaosbench.scenario.task_append import append_tasks, saved_tasks
from chaosbench.scenario.tasks import read_tasks
from chaosbench.trace.folder import Run

DEFAULT_SAMPLE = 0.05


def harvest(
    path: str | Path,
    *,
    scenario: str | Path | None = None,
    dataset: str | Path | None = None,
    sample: float = DEFAULT_SAMPLE,
) -> Harvest:
    """The run's bad cases that no task covers, the most urgent first."""
    return find_cases(Run(path), _prepared(scenario, dataset).scenario.tasks, sample)


def accept(
    path: str | Path,
    trace_ids: Sequence[str],
    *,
    scenario: str | Path | None = None,
    dataset: str | Path | None = None,
    checks: dict[str, Any] | None = None,
) -> tuple[Path, list[dict[str, Any]]]:
    """Append these sessions to the task file, each with `checks`: fields of a task. Gives the file and the tasks."""
    run, prepared = Run(path), _prepared(scenario, dataset)
    target = Path(dataset) if dataset else _task_file(prepared)
    wanted = set(trace_ids)
    episodes = {episode.trace_id: episode for episode in run.episodes() if episode.trace_id in wanted}
    episodes |= {found.trace_id: found for found in map(run.episode, sorted(wanted - episodes.keys()))}
    if wordless := [name for name, episode in episodes.items() if not turns_of(episode)]:
        raise BadInput(f"{run.path}: session {wordless[0]} lacks the user's words, so it makes no task. Leave it out.")
    norms, tools = Norms(run), prepared.scenario.tools
    cases = [(episode, norms.case(episode)) for episode in episodes.values()]
    tasks = [
        as_task(episode, case, tools, task_notes(case, run.info.run_id)) | (checks or {}) for episode, case in cases
    ]
    if tasks:
        context = new_context()
        context.tools = list(tools)
        read_tasks(Document("the new tasks", tasks), context)
        append_tasks(target, tasks)
    return target, tasks


def _prepared(scenario: str | Path | None, dataset: str | Path | None) -> Prepared:
    """A task file that is still to be made covers nothing."""
    return prepare(scenario, dataset=dataset if dataset and saved_tasks(dataset) else None, to_run=False)


def _task_file(prepared: Prepared) -> Path:
    named = prepared.source.get("scenario")
    if named is None or named.startswith(DEMO_PREFIX):
        raise BadInput("There is no task file of yours to add to. Name one with --dataset, or pass --scenario.")
    source = Path(named)
    tasks = read_document(source).data.get("tasks")
    if tasks is None:
        raise BadInput(f"{source}: has no tasks to add to. Name a task file with --dataset.")
    context = new_context()
    context.folders = prepared.scenario.folders
    return context.find(tasks) if isinstance(tasks, str) else source
