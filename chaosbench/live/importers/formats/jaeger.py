"""A trace as Jaeger's page downloads it. It is recognised by `traceID` and `spans`."""

from collections.abc import Iterator
from typing import Any

from chaosbench.live.importers.shapes import Note, Record, Span, Spans


def _read(trace: Record) -> Iterator[Span]:
    processes = trace.get("processes") or {}
    for span in trace["spans"]:
        tags = _values(span.get("tags"))
        references = sorted(span.get("references") or (), key=lambda it: it.get("refType") != "CHILD_OF")
        status = "ERROR" if tags.get("error") in (True, "true") else tags.get("otel.status_code")
        logs = [(log["timestamp"], _values(log.get("fields"))) for log in span.get("logs") or ()]
        yield Span(
            trace_id=str(trace["traceID"]),
            span_id=span["spanID"],
            parent_id=references[0]["spanID"] if references else span.get("parentSpanID") or "",
            name=span.get("operationName") or "",
            start=int(span["startTime"]) / 1e6,
            end=(int(span["startTime"]) + int(span["duration"])) / 1e6,
            failed={"ERROR": True, "OK": False}.get(str(status)),
            message=tags.get("otel.status_description") or "",
            attributes=_values(processes.get(span.get("processID"), {}).get("tags")) | tags,
            notes=[Note(str(fields.get("event", "")), int(at) / 1e6, fields) for at, fields in logs],
        )


def _values(tags: Any) -> Record:
    return {tag["key"]: tag.get("value") for tag in tags or ()}


FORMAT = Spans("Jaeger", lambda record: "traceID" in record and "spans" in record, _read)
