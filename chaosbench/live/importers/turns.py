"""Reads turns, answers and tool calls out of model calls, for a trace that has no events for them."""

from collections.abc import Iterator
from typing import Any

from chaosbench.live.events import Event, Unreadable
from chaosbench.live.importers.transcripts import message_events
from chaosbench.trace.text import as_data


def with_turns(events: list[Event]) -> list[Event]:
    kinds = {event.event for event in events}
    if not kinds & {"llm_start", "llm_end"} or {"user", "answer", "tool_start"} <= kinds:
        return events
    wants_calls = not kinds & {"tool_start", "tool_end"}
    filled: list[Event] = []
    last_prompt: list[Event] | None = None
    awaited: set[str | None] = set()
    for event in events:
        if event.event == "llm_start":
            prompt = said_in(event.input, "user")
            for result in prompt if awaited else ():
                if result.event == "tool_end" and result.call_id in awaited:
                    awaited.remove(result.call_id)
                    filled.append(result)
            # A prompt that is plain text, or that repeats the last, is the agent going on rather than a new turn.
            if "user" not in kinds and (last_prompt is None or (len(prompt) > 1 and prompt != last_prompt)):
                filled += newest_turn(prompt, event.ts, with_context=last_prompt is None)
            last_prompt = prompt
        filled.append(event)
        if event.event == "llm_end" and not event.error:
            for said in said_in(event.text if event.output is None else event.output, "assistant"):
                if said.event == "answer" and "answer" not in kinds:
                    said.ts = event.ts
                    filled.append(said)
                elif said.event == "tool_start" and wants_calls:
                    awaited.add(said.call_id)
                    filled.append(said)
    return filled


def newest_turn(prompt: list[Event], ts: float | None, with_context: bool) -> Iterator[Event]:
    """The user's messages that end a prompt. What stands before them is only context."""
    first = len(prompt)
    while first and prompt[first - 1].event == "user":
        first -= 1
    if with_context:
        yield from (Event(event="system", text=said.text or said.output) for said in prompt[:first])
    yield from (Event(event="user", text=said.text, ts=ts) for said in prompt[first:])


def said_in(content: Any, role: str) -> list[Event]:
    """The events in a model's input or output: messages, a whole API response, or text spoken as `role`."""
    if isinstance(content, str):
        data = as_data(content)
        first = data[0] if isinstance(data, list) and data else data
        if isinstance(first, dict) and ("role" in first or "choices" in first):
            content = data
    if isinstance(content, dict) and isinstance(choices := content.get("choices"), list):
        content = [choice.get("message") for choice in choices[:1] if isinstance(choice, dict)]
    elif isinstance(content, dict) and "messages" in content:
        content = content["messages"]
    messages = content if isinstance(content, list) else [content]
    events: list[Event] = []
    for message in filter(None, messages):
        try:
            events += message_events({"role": role} | (message if isinstance(message, dict) else {"content": message}))
        except Unreadable:
            continue  # the model call itself is still kept, as it was written
    return events
