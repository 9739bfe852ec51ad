"""A chat transcript. It is recognised by `messages`, or by Gemini's `contents`."""

from typing import Any

from chaosbench.live.events import Event, Unreadable, read_event
from chaosbench.live.importers.messages import content_text, first_of, message_events, parts_of, plain_message, role_of
from chaosbench.live.importers.shapes import Record, Transcripts, text_or_none
from chaosbench.trace.text import as_text

_ABOUT_SESSION = ("conversation_id", "version", "agent_version", "task_id", "category", "success", "feedback", "rating")


def transcript_events(record: Record) -> list[Event]:
    """Model calls are kept where it says what they used or thought."""
    messages = first_of(record, "messages", "contents")
    if not isinstance(messages, list) or not messages:
        raise Unreadable("messages is not a list of messages. Give each a role and a content")
    about = {key: record[key] for key in _ABOUT_SESSION if key in record}
    start = read_event(about | {"event": "session_start"}) if about else Event(event="session_start")
    start.session_id = text_or_none(first_of(record, "id", "session_id")) or ""
    events = [start]
    if record.get("system"):
        events.append(Event(event="system", text=content_text(record["system"])))
    metered = False
    replies: list[Event] = []
    for number, given in enumerate(messages, 1):
        try:
            message = plain_message(given)
            said = list(message_events(message))
        except Unreadable as problem:
            raise Unreadable(f"message {number}: {problem}") from None
        if role_of(message) in ("assistant", "ai", "model"):
            replies.append(_model_call(message, record))
            events.append(replies[-1])
            metered = metered or bool(replies[-1].usage)
        events += said
    if metered:
        return events
    events = [event for event in events if event.event != "llm_end" or event.reasoning]
    if record.get("usage"):
        for event in replies:
            event.event, event.name, event.output = "state", "thinking", event.reasoning
        whole = Event(event="llm_end", model=text_or_none(record.get("model")), usage=record["usage"])
        events.insert(len(events) - (events[-1].event == "answer"), whole)
    return events


def _model_call(message: Record, record: Record) -> Event:
    parts: Any = () if isinstance(message.get("content"), str) else parts_of(message)
    thought = "\n".join(str(part.get("thinking") or "") for part in parts if part.get("type") == "thinking")
    about = message.get("response_metadata")
    model = message.get("model") or (isinstance(about, dict) and about.get("model_name")) or record.get("model")
    return Event(
        event="llm_end",
        model=text_or_none(model),
        usage=first_of(message, "usage", "usage_metadata"),
        reasoning=thought or as_text(message.get("reasoning_content") or "") or None,
    )


FORMAT = Transcripts(
    "chat transcripts",
    lambda record: "messages" in record or isinstance(record.get("contents"), list),
    lambda record: [transcript_events(record)],
)
