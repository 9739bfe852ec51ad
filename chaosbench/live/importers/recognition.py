"""Tells which format a record is in, or why it is in none."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final, Literal

from chaosbench.live.events import Unreadable, event_name
from chaosbench.live.importers.formats.known import ENVELOPES, FORMATS
from chaosbench.live.importers.log_files import Batch
from chaosbench.live.importers.messages import first_of
from chaosbench.live.importers.shapes import Spans, Transcripts
from chaosbench.trace.text import as_text

EVENT_LOG: Final = "event log"
READABLE = "OTLP, Jaeger, Phoenix, Langfuse, LangSmith, pydantic-ai, τ-bench, chat transcripts and event logs"
# What a reader raises when a record has its format's marks but not its shape.
MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)

type Form = Spans | Transcripts | Literal["event log"] | None


def classified(batch: Batch) -> Iterator[tuple[str, Any, Form]]:
    for place, record in batch.records:
        form = _form_of(record)
        listed = None if form or not isinstance(record, dict) else first_of(record, *ENVELOPES)
        if isinstance(listed, list):
            for number, item in enumerate(listed, 1):
                yield f"{place}, record {number}".removeprefix(", "), item, _form_of(item)
        else:
            yield place, record, form


def _form_of(record: Any) -> Form:
    if not isinstance(record, dict):
        return None
    name = event_name(record) if named_session(record) else ""
    # Other tools' rows have a session and a `type` too.
    if name and ("type" not in record or "id" not in record):
        return EVENT_LOG
    return next((form for form in FORMATS if form.recognises(record)), EVENT_LOG if name else None)


def named_session(record: dict[str, Any]) -> str:
    given = first_of(record, "session_id", "sessionId")
    return "" if given is None else as_text(given)


def traces_named(record: dict[str, Any], form: Spans) -> Iterable[str]:
    """As far as they can be made out in a record that can't be read."""
    try:
        return (
            form.trace_ids(record) if form.trace_ids else [as_text(first_of(record, "trace_id", "traceId", "traceID"))]
        )
    except MISSHAPEN:
        return ()


def why_unknown(path: Path, place: str, record: Any) -> str:
    if isinstance(record, Unreadable):
        cause = str(record).partition(". ")[0]
        return f"{path}{place and ', '}{place}: {cause}. Import reads UTF-8 JSON or JSONL from {READABLE}."
    keys = (
        f" (a record has the keys {', '.join(key[:30] for key in list(record)[:6])})"
        if isinstance(record, dict) and record
        else ""
    )
    return f"{path}: not a format that import knows{keys}. It reads {READABLE}."
