"""Spans with their attributes as a plain mapping: from Phoenix, any-agent's trace, or the SDK's console exporter.

One is recognised by a trace id in its `context`, or by the column `context.trace_id` of Phoenix's data frame.
"""

from collections.abc import Iterator
from typing import Any

from chaosbench.live.importers.messages import first_of
from chaosbench.live.importers.shapes import Note, Record, Span, Spans, seconds

# Values that are data in their own right, and not further attributes.
_WHOLE = ("input.value", "output.value", "metadata", "gen_ai.input.messages", "gen_ai.output.messages")


def _recognises(record: Record) -> bool:
    return "context.trace_id" in record or (
        isinstance(context := record.get("context"), dict) and "trace_id" in context
    )


def _read(record: Record) -> Iterator[Span]:
    fields = dict(_flat(record, ""))
    resource = "resource.attributes."
    attributes = _under(fields, resource) | _under(fields, "attributes.")
    if kind := first_of(record, "span_kind", "spanKind"):
        attributes.setdefault("openinference.span.kind", kind)
    status = str(first_of(fields, "status_code", "status.status_code")).upper()
    yield Span(
        trace_id=_id(fields["context.trace_id"], 32),
        span_id=_id(fields["context.span_id"], 16),
        parent_id=_id(first_of(fields, "parent_id", "parent.span_id"), 16),
        name=record.get("name") or "",
        start=seconds(record.get("start_time")),
        end=seconds(record.get("end_time")),
        failed={"ERROR": True, "OK": False}.get(status),
        message=first_of(fields, "status_message", "status.description") or "",
        attributes=attributes,
        notes=[
            Note(note["name"], seconds(note.get("timestamp")), dict(_flat(note.get("attributes"), "")))
            for note in record.get("events") or ()
        ],
    )


def _flat(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Phoenix nests what OpenTelemetry writes with dots."""
    is_list = isinstance(value, list) and value and isinstance(value[0], dict)
    if (is_list or isinstance(value, dict)) and not path.endswith(_WHOLE) and ".tool.call." not in path:
        for key, item in enumerate(value) if is_list else value.items():
            yield from _flat(item, f"{path}.{key}" if path else str(key))
    elif value is not None and value == value:  # a data frame's empty cell is NaN
        yield path, value


def _under(fields: Record, prefix: str) -> Record:
    return {key.removeprefix(prefix): value for key, value in fields.items() if key.startswith(prefix)}


def _id(given: Any, digits: int) -> str:
    return f"{given:0{digits}x}" if isinstance(given, int) else (given or "").removeprefix("0x")


FORMAT = Spans("JSON spans", _recognises, _read)
