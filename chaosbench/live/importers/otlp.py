"""OpenTelemetry GenAI spans, in OTLP JSON, as events. One trace is one session."""

import base64
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from chaosbench.analysis.metrics import ENDING
from chaosbench.live.events import Event, Unreadable, read_event
from chaosbench.live.importers.flat_messages import flat_messages
from chaosbench.live.importers.turns import newest_turn, said_in
from chaosbench.trace.text import as_data, as_text

# Our own export's attributes, for what the conventions have no word for.
OWN = "chaosbench."
_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
_ABOUT_SESSION = {
    "conversation_id": ("gen_ai.conversation.id", "session.id"),
    "version": ("gen_ai.agent.version", "service.version"),
    **{name: (OWN + name,) for name in ("task_id", "category", "success", "feedback")},
}
_USAGE = {
    "input": ("input_tokens", "prompt_tokens"),
    "output": ("output_tokens", "completion_tokens"),
    "cached": ("cache_read.input_tokens", "cache_read_input_tokens", "details.cache_read_tokens"),
    "cache_written": ("cache_creation.input_tokens", "cache_creation_input_tokens", "details.cache_write_tokens"),
    "reasoning": ("reasoning.output_tokens", "details.reasoning_tokens"),
}


class _Attribute(Struct):
    key: str
    value: dict[str, Any] = {}


class _Status(Struct):
    code: int | str = 0
    message: str = ""


class _SpanEvent(Struct, rename="camel"):
    name: str = ""
    time_unix_nano: int = 0
    attributes: list[_Attribute] = []


class Span(Struct, rename="camel"):
    trace_id: str
    span_id: str
    parent_span_id: str = ""
    name: str = ""
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0
    attributes: list[_Attribute] = []
    events: list[_SpanEvent] = []
    status: _Status = msgspec.field(default_factory=_Status)
    values: dict[str, Any] = {}  # its attributes, over those of its resource

    @property
    def operation(self) -> str:
        if named := self.first("operation.name"):
            return str(named)
        older = str(self.values.get("llm.request.type", "chat"))  # which also marks embeddings and reranking
        return "chat" if self.first("request.model") and older in ("chat", "completion") else ""

    @property
    def prompt(self) -> Any:
        return self.first("input.messages", "prompt") or flat_messages(self.values, "prompt") or None

    @property
    def completion(self) -> Any:
        """Of several choices, the first."""
        return self.first("output.messages", "completion") or flat_messages(self.values, "completion")[:1] or None

    @property
    def shows_a_call(self) -> bool:
        """As a span of its own, or in a model's reply."""
        said = said_in(self.completion, "assistant") if self.operation in _MODEL_OPERATIONS else ()
        return self.operation == "execute_tool" or any(event.event == "tool_start" for event in said)

    @property
    def error(self) -> str | None:
        if self.status.code not in (2, "2", "STATUS_CODE_ERROR"):
            return None
        return self.status.message or str(self.values.get("error.type", "error"))

    def first(self, *names: str) -> Any:
        return next((self.values[key] for name in names if (key := f"gen_ai.{name}") in self.values), None)


class _Resource(Struct):
    attributes: list[_Attribute] = []


class _ScopeSpans(Struct):
    spans: list[Span] = []


class _ResourceSpans(Struct, rename="camel"):
    resource: _Resource = msgspec.field(default_factory=_Resource)
    scope_spans: list[_ScopeSpans] = []


def read_spans(record: dict[str, Any]) -> list[Span]:
    spans = []
    try:
        for group in msgspec.convert(record["resourceSpans"], list[_ResourceSpans], strict=False):
            shared = _values(group.resource.attributes)
            for span in (span for scope in group.scope_spans for span in scope.spans):
                span.values = shared | _values(span.attributes)
                if span.trace_id.endswith("=="):  # protobuf's own JSON, where OTLP asks for hex
                    span.trace_id = base64.b64decode(span.trace_id).hex()
                spans.append(span)
    except (msgspec.ValidationError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise Unreadable(f"not OTLP JSON ({error}). Export it again with an OTLP file exporter") from None
    return spans


def _values(attributes: list[_Attribute]) -> dict[str, Any]:
    return {attribute.key: _value(attribute.value) for attribute in attributes}


def _value(typed: dict[str, Any]) -> Any:
    if not typed:
        return None
    kind, value = next(iter(typed.items()))
    if kind == "arrayValue":
        return [_value(item) for item in value.get("values", ())]
    if kind == "kvlistValue":
        return {item["key"]: _value(item.get("value", {})) for item in value.get("values", ())}
    return int(value) if kind == "intValue" else value


def trace_events(spans: list[Span]) -> list[Event]:
    """The events of one trace, in order; none if it has no GenAI span."""
    spans = sorted({span.span_id: span for span in spans}.values(), key=lambda span: span.start_time_unix_nano)
    ours = [span for span in spans if span.operation]
    if not ours:
        return []
    root = next((span for span in ours if span.operation == "invoke_agent"), None)
    models = [span for span in ours if span.operation in _MODEL_OPERATIONS]
    wrappers = {span.parent_span_id for span in models}  # a framework's span around its client's: one call, not two
    calls = [span for span in ours if span.operation == "execute_tool"]
    calls += [span for span in models if span.span_id not in wrappers]
    timeline = [timed for span in calls for timed in _call_events(span)]
    if root:
        timeline += _agent_events(root)
    timeline.sort(key=lambda timed: timed[:2])
    # The agent's own span speaks for the session, so it comes last.
    values = {key: value for span in (*ours, root or ours[0]) for key, value in span.values.items()}
    about = {name: next((values[key] for key in keys if key in values), None) for name, keys in _ABOUT_SESSION.items()}
    about["session_id"] = values.get(OWN + "trace_id", ours[0].trace_id)
    # Only the agent's own span says how the session ended. Without one, this event just describes the session.
    about["event"] = "session_end" if root and OWN + ENDING not in values else "session_start"
    end = read_event(
        about | {"error": root and root.error, "judged": as_data(str(values.get(OWN + "judged", ""))) or None}
    )
    start = Event(event="session_start", session_id=end.session_id, ts=ours[0].start_time_unix_nano / 1e9)
    end.ts = max(span.end_time_unix_nano for span in ours) / 1e9
    events = [start, *(event for _, _, event in timeline), end]
    if instructions := values.get("gen_ai.system_instructions"):
        events.append(Event(event="system", text=as_text(instructions)))
    if comment := values.get(OWN + "comment"):
        events.append(Event(event="feedback", text=as_text(comment)))
    if values.get(OWN + "timed") is False or not start.ts:
        for event in events:
            event.ts = None
    return events


def _call_events(span: Span) -> Iterator[tuple[int, float, Event]]:
    began, ended = span.start_time_unix_nano, max(span.start_time_unix_nano, span.end_time_unix_nano)
    start = Event(event="tool_start", ts=began / 1e9, call_id=span.span_id)
    end = Event(event="tool_end", ts=ended / 1e9, call_id=span.span_id, error=span.error)
    if span.operation == "execute_tool":
        start.name = as_text(span.first("tool.name") or span.name.removeprefix("execute_tool "))
        start.input, end.output = span.first("tool.call.arguments"), span.first("tool.call.result")
    else:
        start.event, end.event = "llm_start", "llm_end"
        end.model = start.model = as_text(span.first("response.model", "request.model") or "") or None
        start.input, end.output = span.prompt, span.completion
        used = {field: span.first(*(f"usage.{name}" for name in names)) for field, names in _USAGE.items()}
        used["cost_usd"] = span.values.get(OWN + "cost_usd")
        end.usage = {field: count for field, count in used.items() if count is not None}
        start.input, end.output = (
            span.values.get(OWN + "input", start.input),
            span.values.get(OWN + "output", end.output),
        )
    status = span.values.get("http.response.status_code")
    end.status = status if type(status) is int else None
    end.failure = str(span.values.get("error.type")) if end.error else None
    order = _order(span.values)
    yield began, order, start
    if span.values.get(OWN + "answered") is not False:
        yield ended, order + 0.5 if began == ended else -1, end


def _agent_events(root: Span) -> Iterator[tuple[int, float, Event]]:
    began, ended = root.start_time_unix_nano, root.end_time_unix_nano
    steps = [step for step in root.events if step.name.startswith(OWN)]
    for step in steps:
        values = _values(step.attributes)
        line = {"event": step.name.removeprefix(OWN), "text": values.get(OWN + "text"), "ts": step.time_unix_nano / 1e9}
        yield step.time_unix_nano, _order(values), read_event(line)
    if not steps:
        for event in newest_turn(said_in(root.first("input.messages"), "user"), began / 1e9, with_context=True):
            yield began, -2, event
        for event in said_in(root.first("output.messages"), "assistant"):
            if event.event == "answer":
                yield ended, float("inf"), Event(event="answer", text=event.text, ts=ended / 1e9)


def _order(values: dict[str, Any]) -> float:
    index = values.get(OWN + "step_index")
    return index if isinstance(index, int) else 0
