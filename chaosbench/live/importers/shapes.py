"""What every format is read into: either a whole session's events, or spans that are gathered by trace."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from chaosbench.live.events import Event, read_time
from chaosbench.trace.text import as_text

type Record = dict[str, Any]
# A chain is any step of a framework's. A trace is what a backend says of the whole, with no ending of its own.
type Role = Literal["agent", "chain", "trace", "model", "tool", "retrieval"]

OWN = "chaosbench."  # starts our own export's attributes, for what the conventions have no word for
_TRACEBACK = "Traceback (most recent call last)"
_NUMBERED = re.compile(r"(\d{1,6})\.(.+)").fullmatch


class Note(NamedTuple):
    """Something that happened at one moment of a span, such as an exception."""

    name: str
    at: float
    attributes: Record


class Span(Struct, kw_only=True, eq=False, gc=False):
    """None always means that the trace does not say. Times are seconds since the epoch, or 0."""

    trace_id: str
    span_id: str
    parent_id: str = ""
    name: str = ""  # of a tool's span, the tool's
    start: float = 0.0
    end: float = 0.0
    failed: bool | None = None
    message: str = ""  # why it failed
    attributes: Record = {}  # over those of its resource
    notes: list[Note] = []

    # From the format itself, or from the dialect of its attributes.
    dialect: str | None = None
    role: Role | None = None
    input: Any = None
    output: Any = None
    call_id: str | None = None
    model: str | None = None
    usage: Any = None
    conversation_id: str | None = None
    version: str | None = None

    @property
    def error(self) -> str | None:
        """With the exception's type, which tells a timeout from a refusal, and without its traceback."""
        raised = (
            next((note.attributes for note in reversed(self.notes) if note.name == "exception"), None)
            if self.notes
            else None
        )
        kind = (raised or {}).get("exception.type") or self.attributes.get("error.type")
        # With no status, an exception on a span that gave a result was handled inside it.
        if not (self.failed or (self.failed is None and kind and self.output is None)):
            return None
        text = self.message or as_text((raised or {}).get("exception.message", ""))
        before, found, after = text.partition(_TRACEBACK)
        text = before.strip() or after.strip().rpartition("\n")[2] if found else text
        if not text or not kind or OWN + "step_index" in self.attributes or OWN + "trace_id" in self.attributes:
            return text or as_text(kind or "error")
        name = as_text(kind).rpartition(".")[2]
        return text if name in text or name == "Exception" else f"{name}: {text}"


class Transcripts(NamedTuple):
    """A format whose records each hold whole sessions."""

    name: str
    recognises: Callable[[Record], object]
    read: Callable[[Record], Iterable[list[Event]]]


class Spans(NamedTuple):
    """A format whose records hold parts of traces. `trace_ids` is a quicker way to only those."""

    name: str
    recognises: Callable[[Record], object]
    read: Callable[[Record], Iterable[Span]]
    trace_ids: Callable[[Record], Iterable[str]] | None = None


class Dialect(NamedTuple):
    """One instrumentation's attributes. `interpret` fills in what they say of a span that it recognises."""

    name: str
    recognises: Callable[[Record], object]
    interpret: Callable[[Span], None]


def seconds(given: Any) -> float:
    return read_time(given) if given else 0.0


def text_or_none(given: Any) -> str | None:
    return None if given in (None, "") else as_text(given)


def token_counts(**counts: Any) -> Record | None:
    """The fields of a Usage. Backends write zeros for counts that they never got, and no real call has none."""
    given = {name: count for name, count in counts.items() if count is not None}
    return given if given.get("input") not in (None, 0, "0") and "output" in given else None


def numbered(attributes: Mapping[str, Any], prefix: str) -> list[Record]:
    """The list that attributes such as `PREFIX.0.role` and `PREFIX.1.role` spell."""
    items: dict[int, Record] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (match := _NUMBERED(key, len(prefix) + 1)):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return [items[number] for number in sorted(items)]
