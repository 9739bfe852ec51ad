"""Adds tasks to a file that its owner also edits: only new text goes in, and nothing that is there moves."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import yaml
from filelock import FileLock

from chaosbench.errors import BadInput
from chaosbench.scenario.as_typed import field_name
from chaosbench.scenario.files import read_text
from chaosbench.scenario.task_files import find_header, read_task_file, spreadsheet_cell
from chaosbench.scenario.yaml_writer import as_yaml
from chaosbench.trace.files import replace_file

Record = dict[str, Any]
_BOM = "\ufeff"
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}]')


def saved_tasks(path: str | Path) -> list[Record]:
    """The file's tasks as written, unvalidated. A file that is absent or blank has none."""
    path = Path(path)
    if path.suffix.lower() not in _WRITERS:
        raise BadInput(
            f"{path}: tasks can't be saved in this kind of file. End the name in .json, .jsonl, .yaml or .csv."
        )
    if not path.exists() or not read_text(path).strip():
        return []
    data = read_task_file(path).data
    records = data.get("tasks") if isinstance(data, dict) else data or []
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise BadInput(f"{path}: holds no list of tasks to add to. Name a task file, or a new file.")
    return [{field_name(key): value for key, value in record.items()} for record in records]


def append_tasks(path: str | Path, tasks: Sequence[Mapping[str, Any]]) -> None:
    """All or nothing. The file is made if it is absent; an id that it already has is bad input."""
    path = Path(path)
    name = blake2b(bytes(path.resolve()), digest_size=8).hexdigest()
    try:
        with FileLock(Path(gettempdir(), f"chaosbench-{name}.lock")):
            _append(path, json.loads(json.dumps(list(tasks))))
    except OSError as error:
        raise BadInput(f"{path}: could not be written ({error.strerror}). Name another file.") from None


def _append(path: Path, tasks: list[Record]) -> None:
    before = saved_tasks(path)
    taken = {str(record.get("id")).strip() for record in before}
    for task in tasks:
        if task["id"] in taken:
            raise BadInput(f"{path}: already has a task with the id '{task['id']}'. Rename or remove that one.")
        taken.add(task["id"])
    if not tasks:
        return
    write = _WRITERS[path.suffix.lower()]
    # Excel needs the mark to read a new CSV as UTF-8.
    whole = path.read_bytes().decode() if path.exists() else _BOM * (write is _to_table)
    text = whole.removeprefix(_BOM)
    line_end = found[0] if (found := re.search(r"\r\n|\n|\r", text)) else "\n"
    content = (_BOM * (text != whole) + write(text, tasks, line_end, path)).encode(errors="replace")
    if not _reads_back(content, path.name, before, tasks):
        raise BadInput(f"{path}: tasks can't be added without changing those that it has. Save to a new file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, content)


def _reads_back(content: bytes, name: str, before: list[Record], tasks: list[Record]) -> bool:
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        try:
            after = saved_tasks(Path(folder, name))
        except BadInput:
            return False
    kept, added = after[: len(before)], after[len(before) :]
    return _trimmed(kept) == _trimmed(before) and [it.get("id") for it in added] == [it["id"] for it in tasks]


def _trimmed(records: list[Record]) -> list[Record]:
    """A YAML block that ended the file gains a last line break, which means nothing in a task."""
    return [{key: it.rstrip() if isinstance(it, str) else it for key, it in record.items()} for record in records]


def _ended(text: str, line_end: str) -> str:
    return text if not text or text.endswith(("\n", "\r")) else text + line_end


def _json(value: Any, indent: str | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _to_lines(text: str, tasks: list[Record], line_end: str, path: Path) -> str:
    return _ended(text, line_end) + "".join(_json(task) + line_end for task in tasks)


def _to_json(text: str, tasks: list[Record], line_end: str, path: Path) -> str:
    text = text if text.strip() else f"[]{line_end}"
    start, end = _json_list(text)
    inside = text[start + 1 : end].rstrip()
    if inside and not (margin := re.match(r"\s*[\r\n]([ \t]*)", inside)):
        added = "".join(f", {_json(task)}" for task in tasks)
    else:
        indent = margin[1] if inside and margin else "  "
        step = found[1] if (found := re.search(r"[\r\n]([ \t]+)\S", text)) else "  "
        items = ",\n".join(indent + _json(task, step).replace("\n", "\n" + indent) for task in tasks)
        added = (f",\n{items}" if inside else f"\n{items}" + "\n" * (end == start + 1)).replace("\n", line_end)
    at = start + 1 + len(inside)
    return text[:at] + added + text[at:]


def _json_list(text: str) -> tuple[int, int]:
    """Where the brackets of the list of tasks stand."""
    depth, start, key = 0, None, ""
    wanted = 0 if text.lstrip().startswith("[") else 1
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in "[{":
            if depth == wanted and (not wanted or json.loads(key) == "tasks"):
                start = token.start()
            depth += 1
        elif token[0] in "]}":
            depth -= 1
            if start is not None and depth == wanted:
                return start, token.start()
        else:
            key = token[0]
    raise BadInput("The task file holds no list. Name a task file, or a new file.")


def _to_yaml(text: str, tasks: list[Record], line_end: str, path: Path) -> str:
    node = yaml.compose(text, Loader=yaml.CSafeLoader)
    if isinstance(node, yaml.MappingNode):
        node = next((value for key, value in node.value if key.value == "tasks"), None)
    at, indent = len(text), 0
    if isinstance(node, yaml.SequenceNode) and node.flow_style:
        at = node.value[-1].end_mark.index if node.value else node.end_mark.index - 1
        items = as_yaml(tasks, one_line=True).strip()[1:-1]
        return text[:at] + ", " * bool(node.value) + items.replace("\n", line_end) + text[at:]
    if isinstance(node, yaml.SequenceNode):
        # The list ends where the next key starts, and the comments just above that key belong to it.
        at, line = node.end_mark.index, text[node.start_mark.index :]
        dash = re.search(r"(?:\A|[\r\n])( *)-\s", " " * node.start_mark.column + line)
        indent = len(dash[1]) if dash else 0
        *lines, rest = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text[:at])
        if text[at:].strip():
            at -= len(rest) + sum(map(len, _remarks(lines)))
    block = textwrap.indent(as_yaml(tasks), " " * indent)
    return _ended(text[:at], line_end) + block.replace("\n", line_end) + text[at:]


def _remarks(lines: list[str]) -> Iterator[str]:
    for line in reversed(lines):
        if line.strip() and not line.startswith("#"):
            return
        yield line


def _to_table(text: str, tasks: list[Record], line_end: str, path: Path) -> str:
    if not text.strip():
        text = ("id\tinstruction" if path.suffix.lower() == ".tsv" else "id,instruction") + line_end
    lines = io.StringIO(_ended(text, line_end), newline="").readlines()
    place, delimiter = find_header(lines, path)
    header = lines[place].rstrip("\r\n")
    columns = [field_name(cell) for cell in next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))]
    rows = [
        {field_name(key): value for key, value in (task | task.get("metadata", {}) | task).items()} for task in tasks
    ]
    new = list(dict.fromkeys(key for row in rows for key in row if key not in (*columns, "metadata")))

    def as_line(cells: list[str]) -> str:
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, lineterminator="\r\n").writerow(cells)
        return out.getvalue().removesuffix("\r\n")

    if new:  # rows may be shorter than the header, so only the header grows
        longer = header + delimiter + as_line([spreadsheet_cell(name) for name in new])
        lines = [longer + line[len(header) :] if line.rstrip("\r\n") == header else line for line in lines]
    added = (as_line([spreadsheet_cell(row.get(name)) for name in columns + new]) + line_end for row in rows)
    return "".join([*lines, *added])


_WRITERS = {
    ".json": _to_json,
    ".jsonl": _to_lines,
    ".ndjson": _to_lines,
    ".yaml": _to_yaml,
    ".yml": _to_yaml,
    ".csv": _to_table,
    ".tsv": _to_table,
}
