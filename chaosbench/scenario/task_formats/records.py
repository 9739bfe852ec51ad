"""The steps that the readers of test sets share."""

from collections.abc import Iterable
from typing import Any

from chaosbench.scenario.as_typed import field_name, names_in
from chaosbench.trace.text import as_data, as_text

type Record = dict[str, Any]

INSTRUCTION_NAMES = ("instruction", "input", "question", "query", "prompt", "user_input", "问题", "输入", "指令")


class NotATask(ValueError):
    """A record that gives no task. The message says why, and how to fix it."""


def by_name(record: Record) -> Record:
    """Its filled fields, under keys spelt one way."""
    return {field_name(key): value for key, value in record.items() if value not in (None, "")}


def without(record: Record, names: Iterable[str]) -> Record:
    """The record with these fields moved into `metadata`, where none is taken for a task's own or for a misspelling."""
    names = set(names)
    moved = {key: value for key, value in record.items() if field_name(key) in names}
    rest = {key: value for key, value in record.items() if key not in moved}
    given = rest.get("metadata") or {}
    kept = {key: value for key, value in moved.items() if value not in (None, "", [], {})}
    return rest | {"metadata": (given if isinstance(given, dict) else {"metadata": given}) | kept} if moved else record


def structured(value: Any) -> Any:
    """A spreadsheet's cell holds a list or a mapping as JSON."""
    return as_data(value) if isinstance(value, str) else value


def text_of(content: Any) -> str:
    """The words of a message's content, which is text or a list of parts."""
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    texts = [part.get("text") if isinstance(part, dict) else part for part in content]
    if any(text is None for text in texts):
        raise NotATask("a message holds something other than text, which a task can't. Remove it.")
    return "\n".join(map(as_text, texts))


def expected_calls(given: Any) -> list[Record]:
    """Tool calls as a test set lists them: names, or mappings with a name and arguments."""
    listed = structured(given)
    calls = []
    for call in names_in(listed) if isinstance(listed, str) else listed if isinstance(listed, list) else [listed]:
        fields = call.get("function", call) if isinstance(call, dict) else {"name": call}
        args: Any = next(
            filter(None, map(fields.get, ("args", "arguments", "input_parameters", "inputParameters"))), {}
        )
        calls.append({"name": fields.get("name"), "args": structured(args)})
    return calls
