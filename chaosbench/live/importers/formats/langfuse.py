"""Langfuse's traces and observations, from its page, its API or its blob storage export, and its SDK's spans.

A trace is recognised by its `observations`, an observation by a trace id with a `type` and a start time, and a span by
`langfuse.observation.type`.
"""

from collections.abc import Iterator
from typing import Any

from chaosbench.live.events import snake_case
from chaosbench.live.importers.formats.langsmith import tool_result
from chaosbench.live.importers.messages import first_of
from chaosbench.live.importers.shapes import Dialect, Record, Role, Span, Spans, seconds, text_or_none, token_counts
from chaosbench.trace.text import as_data

_ROLES: dict[str, Role] = {
    "AGENT": "agent",
    "CHAIN": "chain",
    "SPAN": "chain",
    "GENERATION": "model",
    "TOOL": "tool",
    "RETRIEVER": "retrieval",
}
_ATTRIBUTE = "langfuse.observation."


def _is_observation(record: Record) -> bool:
    has_times = "startTime" in record or "start_time" in record
    return (
        has_times
        and "id" in record
        and ("traceId" in record or "trace_id" in record)
        and str(record.get("type")).isupper()
    )


def _is_trace(record: Record) -> bool:
    is_row = {"id", "timestamp", "bookmarked"} <= record.keys()  # exported apart from its observations
    return is_row or (isinstance(record.get("observations"), list) and ("id" in record or "trace" in record))


def _read(record: Record) -> Iterator[Span]:
    if _is_observation(record):
        yield _observation(_fields(record))
        return
    trace = _fields(record.get("trace") or record)
    name = str(trace["id"])
    yield _span(trace, trace_id=name, span_id=f"trace {name}", role="trace")
    observations = record.get("observations") or trace.get("observations") or ()
    yield from (_observation({"trace_id": name} | _fields(it)) for it in observations if isinstance(it, dict))


def _fields(record: Record) -> Record:
    return {snake_case(key): value for key, value in record.items() if value not in (None, "")}


def _span(fields: Record, **known: Any) -> Span:
    span = Span(**known)
    _describe(span, fields)
    return span


def _observation(fields: Record) -> Span:
    return _span(
        fields,
        trace_id=str(fields["trace_id"]),
        span_id=str(fields["id"]),
        parent_id=str(fields.get("parent_observation_id", "")),
        name=fields.get("name", ""),
        start=seconds(fields.get("start_time")),
        end=seconds(fields.get("end_time")),
        role=_ROLES.get(fields["type"]),
    )


def _interpret(span: Span) -> None:
    values = span.attributes
    fields = {key.removeprefix(_ATTRIBUTE): value for key, value in values.items() if key.startswith(_ATTRIBUTE)}
    span.role = _ROLES.get(str(fields["type"]).upper())
    _describe(span, fields | {"session_id": values.get("session.id"), "release": values.get("langfuse.release")})


def _describe(span: Span, fields: Record) -> None:
    span.input, span.output = fields.get("input"), fields.get("output")
    span.conversation_id = text_or_none(fields.get("session_id"))
    span.version = text_or_none(first_of(fields, "release", "version"))
    if fields.get("level") == "ERROR":
        span.failed, span.message = True, text_or_none(fields.get("status_message")) or ""
    if span.role == "tool":
        given = _mapping(span.input)
        if given.keys() == {"args", "kwargs"} and isinstance(given["kwargs"], dict):  # from its @observe decorator
            span.input = given["kwargs"] | ({"args": given["args"]} if given["args"] else {})
        tool_result(span)
    elif span.role == "model":
        span.model = text_or_none(first_of(fields, "model", "provided_model_name", "model.name"))
        cost = _mapping(fields.get("cost_details")).get("total") or first_of(
            fields, "total_cost", "calculated_total_cost"
        )
        span.usage = _usage(_mapping(fields.get("usage_details")) or _mapping(fields.get("usage")), cost or None)


def _mapping(value: Any) -> Record:
    data = as_data(value) if isinstance(value, str) else value
    return data if isinstance(data, dict) else {}


def _usage(details: Record, cost: Any) -> Any:
    """Its buckets don't overlap: the input is the sum of all whose name has that word, cached tokens among them."""

    def total(*words: str) -> int | None:
        names = (name for name in details if all(word in name for word in words) and "cost" not in name.lower())
        counts = [int(details[name]) for name in names if details[name] is not None]
        return sum(counts) if counts else None

    if "prompt_tokens" in details:  # OpenAI's own, as it was sent
        return details
    written = total("input", "cache_creation")
    cached = (total("input", "cache") or 0) - (written or 0)
    sums = {"input": total("input"), "output": total("output"), "reasoning": total("output", "reasoning")}
    return token_counts(**sums, cached=cached, cache_written=written, cost_usd=cost)


FORMAT = Spans("Langfuse", lambda record: _is_observation(record) or _is_trace(record), _read)
DIALECT = Dialect("Langfuse", lambda values: _ATTRIBUTE + "type" in values, _interpret)
