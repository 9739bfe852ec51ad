"""Messages as older OpenTelemetry instrumentations write them: `gen_ai.prompt.0.role` and so on."""

import re
from typing import Any

from chaosbench.trace.text import as_data

_KEY = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(?:tool_calls\.(\d{1,6})\.)?(.+)")


def flat_messages(attributes: dict[str, Any], side: str) -> list[dict[str, Any]]:
    """The `prompt` or the `completion`, as OpenAI's chat messages."""
    messages: dict[int, dict[str, Any]] = {}
    calls: dict[tuple[int, int], dict[str, Any]] = {}
    for key, value in attributes.items():
        if not (match := _KEY.fullmatch(key)) or match[1] != side:
            continue
        number, call, field = int(match[2]), match[3], match[4]
        message = messages.setdefault(number, {})
        if call is not None or field.startswith("function_call."):
            calls.setdefault((number, int(call or 0)), {})[field.rpartition(".")[2]] = value
        elif field in ("role", "tool_call_id", "name", "refusal"):
            message[field] = value
        elif field == "content":
            message[field] = _content(value)
    for number, index in sorted(calls):
        messages[number].setdefault("tool_calls", []).append(calls[number, index])
    return [messages[number] for number in sorted(messages)]


def _content(value: Any) -> Any:
    """Content in several parts is written as JSON. Any other JSON is what was said."""
    parts = as_data(value) if isinstance(value, str) and value.startswith("[") else None
    if isinstance(parts, list) and parts and all(isinstance(part, dict) for part in parts):
        return parts if any(part.get("type") in ("text", "tool_use", "tool_result") for part in parts) else value
    return value
