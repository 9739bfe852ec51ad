"""pydantic-ai's message history. It is recognised by messages that have `parts` and the `kind` request or response."""

from collections.abc import Iterator
from typing import Any

from chaosbench.live.events import Event, read_event
from chaosbench.live.importers.shapes import Record, Transcripts, seconds, text_or_none, token_counts
from chaosbench.trace.text import as_text

_ABOUT_SESSION = ("version", "task_id", "category", "success", "feedback")
_OUTPUT_TOOL = "final_result"  # starts the name of the tool through which a model gives a structured answer


def is_message(message: object) -> bool:
    return isinstance(message, dict) and "parts" in message and message.get("kind") in ("request", "response")


def _recognises(record: Record) -> bool:
    return isinstance(messages := record.get("messages"), list) and bool(messages) and is_message(messages[0])


def _read(record: Record) -> Iterator[list[Event]]:
    messages = record["messages"]
    about = {key: record.get(key) for key in _ABOUT_SESSION} | {"conversation_id": messages[0].get("conversation_id")}
    events = [read_event(about | {"event": "session_start", "session_id": record.get("id")})]
    for message in messages:
        at = seconds(message.get("timestamp")) or None
        if message.get("instructions"):
            events.append(Event(event="system", text=message["instructions"]))
        if message["kind"] == "response":
            events.append(_model_call(message, at))
        for part in message["parts"]:
            if event := _event(part):
                event.ts = seconds(part.get("timestamp")) or at
                events.append(event)
    yield events


def _model_call(response: Record, at: float | None) -> Event:
    used = response.get("usage") or {}
    usage = token_counts(
        input=used.get("input_tokens", used.get("request_tokens")),
        output=used.get("output_tokens", used.get("response_tokens")),
        cached=used.get("cache_read_tokens"),
        cache_written=used.get("cache_write_tokens"),
    )
    thought = "\n".join(part["content"] for part in response["parts"] if part["part_kind"] == "thinking")
    model = text_or_none(response.get("model_name"))
    return Event(event="llm_end", ts=at, model=model, usage=usage, reasoning=thought or None)


def _event(part: Record) -> Event | None:
    kind, content = part["part_kind"].removeprefix("builtin-"), part.get("content")
    name, call_id = text_or_none(part.get("tool_name")), text_or_none(part.get("tool_call_id"))
    if name and name.startswith(_OUTPUT_TOOL):
        return Event(event="answer", text=as_text(part.get("args"))) if kind == "tool-call" else None
    match kind:
        case "system-prompt":
            return Event(event="system", text=as_text(content))
        case "user-prompt":
            items: list[Any] = content if isinstance(content, list) else [content]
            texts = (it if isinstance(it, str) else it.get("content") or f"[{it.get('kind')}]" for it in items)
            return Event(event="user", text="\n".join(texts))
        case "text" if content:
            return Event(event="answer", text=as_text(content))
        case "tool-call":
            return Event(event="tool_start", name=name, call_id=call_id, input=part.get("args") or {})
        case "tool-return" | "retry-prompt" if name:
            failed = kind == "retry-prompt" or part.get("outcome", "success") != "success"
            text = as_text(content)
            return Event(
                event="tool_end", name=name, call_id=call_id, output=text, error=text or "error" if failed else None
            )
    return None


FORMAT = Transcripts("pydantic-ai messages", _recognises, _read)
