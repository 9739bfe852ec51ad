"""Reads a scenario and its tasks, and reports all their problems at once."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chaosbench.errors import BadInput
from chaosbench.scenario.code import use_folders
from chaosbench.scenario.fields import Context, as_list, validate
from chaosbench.scenario.files import Document, read_document
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.task_files import read_task_file
from chaosbench.scenario.task_formats.translate import as_tasks
from chaosbench.scenario.tasks import Task, read_tasks

Source = str | Path | Mapping[str, Any]
Dataset = str | Path | Sequence[Mapping[str, Any]]


def load_scenario(
    source: Source, context: Context, agent: Any = None, dataset: Dataset | None = None, to_run: bool = True
) -> Scenario:
    """`agent` and `dataset` replace the scenario's own. One that is not `to_run` need only describe tools."""
    document = open_scenario(source, context)
    name = "scenario" if isinstance(source, Mapping) else Path(source).stem
    data = {"name": name} | {key: value for key, value in document.data.items() if value is not None}
    if agent is not None:
        data["agent"] = agent
        document.lines.pop(("agent",), None)
    use_folders(context.folders)

    problems: list[str] = []
    scenario = Scenario()
    tasks: list[Task] = []
    try:
        without_tasks = {key: value for key, value in data.items() if key != "tasks"}
        scenario = validate(Scenario, Document(document.name, without_tasks, document.lines), context)
    except BadInput as bad:
        problems += bad.problems
    try:
        if to_run or dataset is not None or "tasks" in data:
            tasks = _tasks(document, dataset, context)
    except BadInput as bad:
        problems += bad.problems
    if to_run:
        problems += _cannot_run(data, document)
    if problems:
        raise BadInput(*problems)
    thresholds = (scenario.policy.thresholds if scenario.policy else {}) | scenario.thresholds
    return scenario.model_copy(update={"tasks": tasks, "thresholds": thresholds})


def open_scenario(source: Source, context: Context) -> Document:
    """Its content, not yet validated. The context learns its folders and the names of its tools."""
    if isinstance(source, Mapping):
        document, folder = Document("scenario", dict(source)), Path.cwd()
    else:
        document, folder = read_document(Path(source)), Path(source).resolve().parent
    data = document.data
    if not isinstance(data, dict):
        raise BadInput(f"{document.name}: not a scenario, which has keys such as agent and tasks. Try chaosbench init.")
    extra = [(folder / str(entry)).resolve() for entry in as_list(data.get("python_path"))]
    context.folders = [folder, *extra, Path.cwd()]
    context.tools = list(data["tools"]) if isinstance(data.get("tools"), dict) else []
    return document


def _tasks(document: Document, dataset: Dataset | None, context: Context) -> list[Task]:
    given = document.data.get("tasks")
    if isinstance(dataset, str | Path):
        document = read_task_file(Path(dataset) if Path(dataset).exists() else context.find(dataset))
    elif dataset is not None:
        document = Document("dataset", list(dataset))
    elif given is None:
        raise BadInput(f"{document.name}: tasks: is missing. Add a list or a file's name, or pass --dataset.")
    elif isinstance(given, str | Path):
        document = read_task_file(context.find(given))
    else:
        return read_tasks(as_tasks(document, ("tasks",)), context, ("tasks",))
    return read_tasks(as_tasks(document), context)


def _cannot_run(data: dict[str, Any], document: Document) -> list[str]:
    problems = []
    if "agent" not in data:
        problems.append(f"{document.name}: agent: is missing. Add `agent: module:function`, or pass --agent.")
    for name, tool in data["tools"].items() if isinstance(data.get("tools"), dict) else ():
        keys = tool if isinstance(tool, dict) else {}
        if not ("returns" in keys or any(keys.get(key) for key in ("mock", "live", "recording", "forbidden"))):
            problems.append(
                f"{document.where(['tools', name])}: nothing answers it. "
                "Add `mock: module:function`, `returns: VALUE` or `live: true`."
            )
    return problems
