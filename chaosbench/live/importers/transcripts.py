"""Chat messages as events: OpenAI's, Anthropic's, and those of OpenTelemetry's GenAI conventions."""

from collections.abc import Iterator
from typing import Any

from chaosbench.live.events import Event, Kind, Unreadable, read_event
from chaosbench.trace.text import as_text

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
_ABOUT_SESSION = ("conversation_id", "version", "agent_version", "task_id", "category", "success", "feedback", "rating")


def transcript_events(record: dict[str, Any]) -> list[Event]:
    """A record with `messages`. Model calls are kept where it says what they used or thought."""
    messages = record["messages"]
    if not isinstance(messages, list) or not messages:
        raise Unreadable("messages is not a list of messages. Give each a role and a content")
    start = read_event({key: record.get(key) for key in _ABOUT_SESSION} | {"event": "session_start"})
    start.session_id = next((as_text(record[key]) for key in ("id", "session_id") if record.get(key) is not None), "")
    events = [start]
    if record.get("system"):
        events.append(Event(event="system", text=_content(record["system"])))
    metered = any(isinstance(message, dict) and message.get("usage") for message in messages)
    for number, message in enumerate(messages, 1):
        try:
            said = list(message_events(message))
        except Unreadable as problem:
            raise Unreadable(f"message {number}: {problem}") from None
        thought = "\n".join(
            str(part.get("thinking") or "") for part in _parts(message) if part.get("type") == "thinking"
        )
        thought = thought or as_text(message.get("reasoning_content") or "")
        if thought or (metered and message.get("role") == "assistant"):
            model = as_text(message.get("model") or record.get("model") or "") or None
            events.append(Event(event="llm_end", model=model, usage=message.get("usage"), reasoning=thought or None))
        events += said
    if record.get("usage") and not metered:
        whole = Event(event="llm_end", model=as_text(record.get("model") or "") or None, usage=record["usage"])
        for event in events:
            if event.event == "llm_end":
                event.event, event.name, event.output = "state", "thinking", event.reasoning
        events.insert(len(events) - (events[-1].event == "answer"), whole)
    return events


def message_events(message: Any) -> Iterator[Event]:
    """One message: what it answers, then what it says, then what it calls."""
    if not isinstance(message, dict):
        raise Unreadable("not an object. Give it a role and a content")
    if message.get("type") in ("human", "ai", "system", "tool"):  # LangChain's word for a role
        wrapped = message.get("data")
        message = (wrapped if isinstance(wrapped, dict) else message) | {"role": message["type"]}
    role = str(message.get("role", "")).lower()
    if role in ("tool", "function") and "parts" not in message:
        yield _result(message | {"id": message.get("tool_call_id")}, message.get("content"))
        return
    # The Responses API lists calls and their results beside the messages.
    parts = _parts(message) if role else [message]
    if role not in _SPEAKERS and role != "tool" and (role or "type" not in message):
        raise Unreadable(f"the role '{role[:20]}' is not known. Use system, user, assistant or tool")
    texts, calls = [], []
    for part in parts:
        kind = str(part.get("type", "text"))
        if kind in _TEXT:
            texts.append(as_text(part.get("text") or part.get("content") or part.get("refusal") or ""))
        elif kind.endswith("tool_use") or kind in ("tool_call", "function_call"):
            calls.append(_call(part))
        elif kind.endswith("tool_result") or kind in ("tool_call_response", "function_call_output"):
            yield from calls  # a tool that the provider runs is answered in the same message
            calls = []
            yield _result(
                part, next((part[key] for key in ("content", "output", "response", "result") if key in part), "")
            )
        elif role and not kind.endswith(_THOUGHTS):
            texts.append(f"[{kind}]")
    if message.get("refusal"):
        texts.append(as_text(message["refusal"]))
    if role in _SPEAKERS and (text := "\n".join(filter(None, texts))):
        yield Event(event=_SPEAKERS[role], text=text)
    yield from calls
    listed = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    yield from map(_call, listed if isinstance(listed, list) else [listed])


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("parts", message.get("content"))
    if content is None:
        return []
    if not isinstance(content, list):
        return [{"text": content}]
    return [part if isinstance(part, dict) else {"text": part} for part in content]


def _call(call: Any) -> Event:
    named = call.get("function") or call if isinstance(call, dict) else None
    if not isinstance(named, dict) or not named.get("name"):
        raise Unreadable("a tool call has no name. Give it a name and arguments")
    arguments = next((named[key] for key in ("arguments", "input", "args") if key in named), None)
    return Event(event="tool_start", call_id=_id(call), name=as_text(named["name"]), input=arguments)


def _result(part: dict[str, Any], content: Any) -> Event:
    output = _content(content)
    failed = part.get("is_error") or part.get("status") == "error"
    name = as_text(part["name"]) if part.get("name") else None
    return Event(
        event="tool_end", call_id=_id(part), name=name, output=output, error=output or "error" if failed else None
    )


def _id(part: dict[str, Any]) -> str | None:
    given = part.get("tool_use_id") or part.get("call_id") or part.get("id")
    return None if given is None else as_text(given)


def _content(content: Any) -> str:
    if (
        isinstance(content, list)
        and content
        and all(isinstance(part, dict) and part.get("type") in _TEXT for part in content)
    ):
        return "\n".join(as_text(part.get("text") or part.get("content") or "") for part in content)
    return "" if content is None else as_text(content)
