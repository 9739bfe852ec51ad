"""OTLP JSON, as a collector, Tempo or Jaeger's v3 API gives it.

It is recognised by `resourceSpans` or Tempo's `batches`, alone or under `trace` or `result`.
"""

import base64
from collections.abc import Iterator
from typing import Any

from chaosbench.live.importers.shapes import Note, Record, Span, Spans

_FAILED = {2: True, "2": True, "STATUS_CODE_ERROR": True, 1: False, "1": False, "STATUS_CODE_OK": False}


def _groups(record: Record) -> Any:
    inner = record.get("trace") or record.get("result")
    holder = inner if isinstance(inner, dict) else record
    return next((holder[key] for key in ("resourceSpans", "batches") if key in holder), None)


def _spans_of(group: Record) -> Iterator[Record]:
    for scope in group.get("scopeSpans") or group.get("instrumentationLibrarySpans") or ():
        yield from scope.get("spans") or ()


def _trace_ids(record: Record) -> set[str]:
    return {_hex(span["traceId"]) for group in _groups(record) for span in _spans_of(group)}


def _read(record: Record) -> Iterator[Span]:
    for group in _groups(record):
        shared = _values(group.get("resource") or {})
        for span in _spans_of(group):
            status = span.get("status") or {}
            yield Span(
                trace_id=_hex(span["traceId"]),
                span_id=_hex(span["spanId"]),
                parent_id=_hex(span.get("parentSpanId") or ""),
                name=span.get("name") or "",
                start=_seconds(span.get("startTimeUnixNano")),
                end=_seconds(span.get("endTimeUnixNano")),
                failed=_FAILED.get(status.get("code")),
                message=status.get("message") or "",
                attributes=shared | _values(span),
                notes=[
                    Note(note.get("name") or "", _seconds(note.get("timeUnixNano")), _values(note))
                    for note in span.get("events") or ()
                ],
            )


def _seconds(nanoseconds: Any) -> float:
    return int(nanoseconds or 0) / 1e9


def _hex(given: str) -> str:
    """Tempo writes protobuf's own JSON, whose ids are in base64."""
    return base64.b64decode(given).hex() if given.endswith("=") else given.lower()


def _values(holder: Record) -> Record:
    return {item["key"]: _value(item.get("value")) for item in holder.get("attributes") or ()}


def _value(typed: Record | None) -> Any:
    if not typed:
        return None
    if (text := typed.get("stringValue")) is not None:
        return text
    kind, value = next(iter(typed.items()))
    if kind == "arrayValue":
        return [_value(item) for item in value.get("values", ())]
    if kind == "kvlistValue":
        return {item["key"]: _value(item.get("value")) for item in value.get("values", ())}
    return int(value) if kind == "intValue" else value


FORMAT = Spans("OTLP", lambda record: _groups(record) is not None, _read, _trace_ids)
