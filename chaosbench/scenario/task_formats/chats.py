"""OpenAI-style samples. One is recognised by a list of chat messages under `input` or `messages`, or by `item`."""

from typing import Any

from chaosbench.scenario.task_formats import plain
from chaosbench.scenario.task_formats.records import NotATask, Record, expected_calls, text_of, without

_HOLDERS = ("input", "messages", "prompt")


def _messages(record: Record) -> Any:
    lists = (value for value in map(record.get, _HOLDERS) if isinstance(value, list) and value)
    return next((value for value in lists if isinstance(value[0], dict) and "role" in value[0]), None)


def recognises(record: Record) -> bool:
    return "instruction" not in record and bool(isinstance(record.get("item"), dict) or _messages(record))


def read(sample: Record) -> list[Record]:
    if isinstance(item := sample.get("item"), dict):
        sample = item
    if not (messages := _messages(sample)):
        return plain.read(sample)
    speaker = "user" if any(message["role"] == "user" for message in messages) else "system"
    places = [place for place, message in enumerate(messages) if message["role"] == speaker]
    if not places:
        raise NotATask("none of its messages is the user's. Add one.")
    first, *turns = (text_of(messages[place].get("content")) for place in places)
    # What the assistant says after the user's last turn is the example to follow.
    replies = [message for message in messages[places[-1] :] if message["role"] == "assistant"]
    assertions = []
    if calls := [call for reply in replies for call in reply.get("tool_calls") or ()]:
        assertions.append({"kind": "calls", "value": expected_calls(calls)})
    if replies and (answer := text_of(replies[-1].get("content"))):
        assertions.append({"kind": "reference", "value": answer})
    task = without(sample, (*_HOLDERS, "tools", "parallel_tool_calls"))
    return plain.read(task | {"input": first, "turns": turns, "assertions": assertions})
