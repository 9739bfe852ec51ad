"""Messages as events, in the words of OpenAI, Anthropic, Gemini, Bedrock, LangChain, the AI SDK or OpenTelemetry."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from chaosbench.live.events import Event, Kind, Unreadable
from chaosbench.trace.text import as_data, as_text

_SPEAKERS: dict[str, Kind] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "answer",
    "ai": "answer",
    "model": "answer",
}
_TEXT = ("text", "input_text", "output_text", "refusal")
_THOUGHTS = ("thinking", "reasoning")
_CALLS = ("tool_use", "tool_call", "tool-call", "function_call")
_RESULTS = ("tool_result", "tool-result", "tool_call_response", "function_call_output", "tool_call_output")
# Gemini's and Bedrock's parts have no type, only one of these keys.
_KEYED_PARTS = dict.fromkeys(("function_call", "functionCall", "toolUse"), "tool_call") | dict.fromkeys(
    ("function_response", "functionResponse", "toolResult"), "tool_result"
)
_LANGCHAIN_TYPE = re.compile(r"(human|ai|system|tool)(?:message(?:chunk)?)?").fullmatch
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_LIST_KEYS = ("messages", "contents")


def first_of(fields: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that has one."""
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def said_in(content: Any, role: str) -> list[Event]:
    """The events in a model's input or output: messages, a whole request or response, or text spoken as `role`."""
    data = as_data(content) if isinstance(content, str) else content
    messages = messages_in(data)
    if messages is None:
        messages = [
            {"content": text} for text in (content if isinstance(content, list) else [content]) if text and data
        ]
    events: list[Event] = []
    for message in messages:
        try:
            events += message_events(
                {"role": role} | message if "content" in message or "parts" in message else message
            )
        except Unreadable, TypeError:
            continue  # the model call itself is still kept, as it was written
    return events


def messages_in(data: Any) -> list[Any] | None:
    """The messages in a request, a response or a list. None if it is none of these. Of several choices, the first."""
    if isinstance(data, list):
        if data and isinstance(data[0], list) and not _is_message(data[0]):  # LangChain's batch of one
            return messages_in(data[0])
        return data if data and any(map(_is_message, data)) else None
    if not isinstance(data, dict):
        return None
    if _is_message(data):
        return [data]
    if isinstance(choices := first_of(data, "choices", "candidates", "generations"), list) and choices:
        choice = choices[0][0] if isinstance(choices[0], list) and choices[0] else choices[0]
        said = first_of(choice, "message", "content", "text") if isinstance(choice, dict) else None
        return messages_in(said) or ([{"content": said}] if said else [])
    for key in (*_LIST_KEYS, "input", "output", "message", "content"):
        if (found := messages_in(data.get(key))) is not None:
            system = first_of(data, *_SYSTEM_KEYS)
            return [{"role": "system", "content": as_text(system)}, *found] if system else found
    if isinstance(prompts := first_of(data, "prompts", *(("input",) if "model" in data else ())), str | list):
        return [{"content": prompts}]
    return None


def _is_message(data: Any) -> bool:
    if isinstance(data, list):
        return len(data) == 2 and isinstance(data[0], str) and data[0] in _SPEAKERS
    if not isinstance(data, dict):
        return False
    kind = str(data.get("type", "")).lower()
    if "role" in data or "parts" in data or (data.get("lc") and "kwargs" in data):
        return True
    return bool(_LANGCHAIN_TYPE(kind) and ("content" in data or "data" in data)) or kind.endswith(
        _CALLS[-1:] + _RESULTS[-2:]
    )


def plain_message(message: object) -> dict[str, Any]:
    """A message with a `role`, from LangChain's pairs, typed messages and serialised objects too."""
    if isinstance(message, list) and len(message) == 2:
        return {"role": message[0], "content": message[1]}
    if not isinstance(message, dict):
        raise Unreadable("not an object. Give it a role and a content")
    if isinstance(fields := message.get("kwargs"), dict) and isinstance(path := message.get("id"), list) and path:
        message = {"type": path[-1]} | fields
    if "type" in message and (typed := _LANGCHAIN_TYPE(str(message["type"]).lower())):
        wrapped = message.get("data")
        return {**(wrapped if isinstance(wrapped, dict) else message), "role": typed[1]}
    return message


def role_of(message: dict[str, Any]) -> str:
    return str(message.get("role", "")).strip().lower()


def message_events(given: Any) -> Iterator[Event]:
    """One message: what it answers, then what it says, then what it calls."""
    message = plain_message(given)
    role = role_of(message)
    if len(message) == 2 and role in _SPEAKERS and type(text := message.get("content")) is str:  # most are this
        yield from (Event(event=_SPEAKERS[role], text=text),) if text else ()
        return
    # The Responses API lists calls and their results beside the messages.
    parts = parts_of(message) if role else [message]
    if role in ("tool", "function") and not any(str(part.get("type")).endswith(_RESULTS) for part in parts):
        yield _result(message | {"id": message.get("tool_call_id")})
        return
    if role not in _SPEAKERS and role not in ("tool", "function") and (role or "type" not in message):
        raise Unreadable(f"the role '{role[:20]}' is not known. Use system, user, assistant or tool")
    texts, calls = [], []
    for part in parts:
        kind = str(part.get("type", "text"))
        if kind in _TEXT:
            texts.append(as_text(part.get("text") or part.get("content") or part.get("refusal") or ""))
        elif kind.endswith(_CALLS):
            calls.append(_call(part))
        elif kind.endswith(_RESULTS):
            yield from calls  # a tool that the provider runs is answered in the same message
            calls = []
            yield _result(part)
        elif role and not kind.endswith(_THOUGHTS):
            texts.append(f"[{kind}]")
    if message.get("refusal"):
        texts.append(as_text(message["refusal"]))
    if role in _SPEAKERS and (text := "\n".join(filter(None, texts))):
        yield Event(event=_SPEAKERS[role], text=text)
    yield from calls
    if not calls:  # LangChain lists Anthropic's calls in both places
        extra = message.get("additional_kwargs")
        for holder in (message, extra) if isinstance(extra, dict) else (message,):
            if listed := holder.get("tool_calls") or holder.get("function_call"):
                yield from map(_call, listed if isinstance(listed, list) else [listed])
                break


def parts_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("parts", message.get("content"))
    if content is None:
        return []
    if not isinstance(content, list):
        return [{"text": content}]
    return [
        (part if "type" in part else _typed(part)) if isinstance(part, dict) else {"text": part} for part in content
    ]


def _typed(part: dict[str, Any]) -> dict[str, Any]:
    for key, kind in _KEYED_PARTS.items():
        if isinstance(fields := part.get(key), dict):
            return {"args": {}} | fields | {"type": kind}  # Gemini leaves out empty arguments
    return {"type": "thinking", "thinking": part.get("text")} if part.get("thought") else part


def _call(call: Any) -> Event:
    named = call.get("function") or call.get("custom") or call if isinstance(call, dict) else None
    if not isinstance(named, dict) or not (name := first_of(named, "name", "toolName")):
        raise Unreadable("a tool call has no name. Give it a name and arguments")
    arguments = first_of(named, "arguments", "input", "args")
    return Event(event="tool_start", call_id=_id(call), name=as_text(name), input=arguments)


def _result(part: dict[str, Any]) -> Event:
    content = first_of(part, "content", "output", "response", "result", "parts")
    failed = part.get("is_error") or part.get("isError") or part.get("status") == "error" or part.get("error") is True
    if isinstance(content, dict) and content.keys() == {"type", "value"}:  # the AI SDK's
        content, failed = content["value"], failed or str(content["type"]).startswith("error")
    output = None if content is None else content_text(content)
    name = first_of(part, "name", "toolName")
    error = output or "error" if failed else None
    return Event(event="tool_end", call_id=_id(part), name=as_text(name) if name else None, output=output, error=error)


def _id(part: dict[str, Any]) -> str | None:
    given = first_of(part, "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")
    return as_text(given) if given not in (None, "") else None


def content_text(content: Any) -> str:
    """Parts that are all text give their text. Anything else is data."""
    if isinstance(content, list) and content and all(map(_is_text, content)):
        return "\n".join(as_text(first_of(part, "text", "content", "json") or "") for part in content)
    return as_text(content)


def _is_text(part: Any) -> bool:
    return isinstance(part, dict) and (part.get("type") in _TEXT or part.keys() in ({"text"}, {"json"}))
