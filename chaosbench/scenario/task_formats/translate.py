"""Turns a document of tests, in any known format, into one of tasks."""

from collections.abc import Iterator
from hashlib import blake2s
from pathlib import Path
from typing import Any

from chaosbench.errors import BadInput
from chaosbench.privacy.detect import detect
from chaosbench.scenario.fields import as_list
from chaosbench.scenario.files import Document
from chaosbench.scenario.task_files import read_task_file
from chaosbench.scenario.task_formats import adk, chats, deepeval, plain, promptfoo
from chaosbench.scenario.task_formats.records import NotATask, Record, by_name
from chaosbench.trace.text import as_text

# Each has `recognises(record)` and `read(record)`, which gives tasks. The first that recognises a record reads it.
FORMATS = (adk, promptfoo, chats, deepeval, plain)
_LISTS = ("tasks", "tests", "goldens")
_LONGEST_ID = 80


def as_tasks(document: Document, at: tuple[str, ...] = ()) -> Document:
    """The same document with tasks in place of its tests. What is no list of tests is left for `read_tasks`."""
    data = document.data
    key = at[0] if at else next((key for key in _LISTS if key in data), None) if isinstance(data, dict) else None
    records = data[key] if key else adk.cases_in(data) if isinstance(data, dict) else data
    if key == "tests":
        records = list(_promptfoo_tests(records, Path(document.name).parent))
    if not isinstance(records, list):
        return document
    here = ("tasks",) if key == "tasks" else ()
    tasks: list[Any] = []
    lines = {} if key != "tasks" else {place: line for place, line in document.lines.items() if place[:1] != here}
    old_lines: dict[Any, list[tuple[Any, int]]] = {}
    depth = len(old := (key,) if key else ())
    for place, line in document.lines.items():
        if place[:depth] == old and len(place) > depth:
            old_lines.setdefault(place[depth], []).append((place[depth + 1 :], line))
    problems = []
    for index, record in enumerate(records):
        try:
            for task in _read(record, data if key == "tests" else None):
                lines |= {(*here, len(tasks), *inner): line for inner, line in old_lines.get(index, ())}
                tasks.append(task)
        except NotATask as problem:
            problems.append(f"{document.where([*old, index])}: {problem}")
    if problems:
        raise BadInput(*problems)
    _give_ids([task for task in tasks if isinstance(task, dict)])
    return Document(document.name, data | {"tasks": tasks} if here else tasks, lines)


def _read(record: Any, config: Record | None) -> list[Any]:
    if not isinstance(record, dict):
        return [record]
    try:
        record = dict(record) if config is None else promptfoo.with_defaults(record, config)
        return list(next(form for form in FORMATS if form.recognises(record)).read(record))
    except (AttributeError, KeyError, TypeError) as error:
        raise NotATask(f"a field is missing or of the wrong kind ({error}). Export the tests again.") from None


def _promptfoo_tests(tests: Any, folder: Path) -> Iterator[Any]:
    for entry in as_list(tests):
        if isinstance(entry, str):
            yield from as_list(read_task_file(folder / entry.removeprefix("file://")).data)
        else:
            yield entry


def _give_ids(tasks: list[Record]) -> None:
    """A task with no id goes by its name, or else by a digest of its instruction, which reordering leaves alone."""
    fields = [by_name(task) for task in tasks]
    taken = {as_text(it["id"]) for it in fields if "id" in it}
    for task, given in zip(tasks, fields, strict=True):
        if "id" in given:
            continue
        name = as_text(given.get("name", "")).strip()
        if not name or len(name) > _LONGEST_ID or detect(name):
            digest = blake2s(as_text(given.get("instruction")).encode(errors="replace"), digest_size=4)
            name = f"task-{digest.hexdigest()}"
        task["id"], count = name, 1
        while task["id"] in taken:
            count += 1
            task["id"] = f"{name}-{count}"
        taken.add(task["id"])
