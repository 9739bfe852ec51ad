"""Gathers the records of many files into whole sessions.

The files are read twice. The first reading only counts each session's records, so that the second can let a
session go at its last one: memory follows the sessions that overlap in the files, not the size of the files.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from chaosbench.live.events import Event, Unreadable, read_event
from chaosbench.live.importers.log_files import read_records
from chaosbench.live.importers.otlp import Span, read_spans, trace_events
from chaosbench.live.importers.transcripts import transcript_events
from chaosbench.live.watched import safe_id
from chaosbench.privacy.redact import Redactor
from chaosbench.trace.text import as_text

MOST_PROBLEMS = 1000
_UNKNOWN = (
    "not a known kind of record. A transcript has `messages`, an event has `session_id` and `event`, "
    "and OTLP JSON has `resourceSpans`"
)


class Session(NamedTuple):
    events: list[Event]
    sees_calls: bool  # its source shows tool calls, so with none here it made none
    is_whole: bool = True  # no record of it was unreadable


class Sessions:
    def __init__(self, paths: Sequence[Path], redactor: Redactor) -> None:
        self.problems: list[str] = []  # the first of them
        self.bad_records = 0
        self.other_traces = 0  # with no GenAI span
        self._redactor = redactor
        self._lengths: dict[Path, int] = {}  # a log may grow between the two readings
        self._awaited: Counter[tuple[str, str]] = Counter()
        self._feedback: dict[str, Event] = {}  # kept apart, since it can come days after its session
        self._damaged: set[str | None] = set()
        self._heard: set[str] = set()
        self._shows_calls: set[str] = set()
        self._transcripts = 0
        for path in {path.resolve(): path for path in paths}.values():
            self._lengths[path] = sum(self._count(record) for _, record in read_records(path))

    def __len__(self) -> int:
        return self._transcripts + len(self._awaited)

    @property
    def stray_feedback(self) -> int:
        return len(self._feedback) - len(self._heard)

    def __iter__(self) -> Iterator[Session]:
        gathering: dict[tuple[str, str], list[Any]] = {}
        for path, length in self._lengths.items():
            for number, (place, record) in enumerate(islice(read_records(path), length), 1):
                try:
                    if _kind(record) == "transcript":
                        events = transcript_events(record)
                        events[0].session_id = events[0].session_id or f"{path.name.partition('.')[0]}-{number}"
                        yield Session(self._with_feedback(events), True)
                        continue
                    parts = _parts(record)
                except Unreadable as problem:
                    self._report(path, place, problem)
                    self._damaged.add(_key(record)[1] if _kind(record) == "event" else None)
                    parts = [(_key(record), None)] if _kind(record) == "event" and not _is_feedback(record) else []
                for key, part in parts:
                    gathering.setdefault(key, []).extend([] if part is None else [part])
                    self._awaited[key] -= 1
                    if not self._awaited[key]:
                        del self._awaited[key]
                        try:
                            yield from self._whole(key[0], gathering.pop(key))
                        except Unreadable as problem:
                            self._report(path, place, problem)

    def _count(self, record: Any) -> int:
        kind = _kind(record)
        if isinstance(record, Unreadable):
            self._damaged.add(record.session_id)
        with suppress(Unreadable):  # reported on the second reading
            if kind == "transcript":
                self._transcripts += 1
            elif kind == "spans":
                for span in read_spans(record):
                    self._awaited[kind, span.trace_id] += 1
                    if kind not in self._shows_calls and span.shows_a_call:
                        self._shows_calls.add(kind)
            elif kind == "event" and _is_feedback(record):
                event = read_event(record)
                self._feedback[safe_id(event.session_id, self._redactor)] = event
            elif kind == "event":
                self._awaited[_key(record)] += 1
                self._shows_calls.update([kind] if "tool_" in _event_name(record) else [])
        return 1

    def _whole(self, kind: str, parts: list[Any]) -> Iterator[Session]:
        runs = [trace_events(parts)] if kind == "spans" else _in_order(parts)
        self.other_traces += kind == "spans" and not runs[0]
        for events in filter(None, runs):
            is_whole = events[0].session_id not in self._damaged
            yield Session(
                self._with_feedback(events) if events is runs[-1] else events, kind in self._shows_calls, is_whole
            )

    def _with_feedback(self, events: list[Event]) -> list[Event]:
        if self._feedback and (name := safe_id(events[0].session_id, self._redactor)) in self._feedback:
            self._heard.add(name)
            events.append(self._feedback[name])
        return events

    def _report(self, path: Path, place: str, problem: Unreadable) -> None:
        self.bad_records += 1
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(self._redactor.text(f"{path}{place and ', '}{place}: {problem}."))


def _kind(record: Any) -> str | None:
    if not isinstance(record, dict):
        return None
    if "resourceSpans" in record:
        return "spans"
    if "messages" in record and not ("session_id" in record and _event_name(record)):
        return "transcript"
    return "event" if record.get("session_id") not in (None, "") else None


def _event_name(record: dict[str, Any]) -> str:
    return str(record.get("event") or record.get("event_type") or record.get("type") or "").lower()


def _is_feedback(record: dict[str, Any]) -> bool:
    return _event_name(record) in ("feedback", "user_feedback")


def _key(record: dict[str, Any]) -> tuple[str, str]:
    return "event", as_text(record["session_id"])


def _parts(record: Any) -> list[tuple[tuple[str, str], Event | Span | None]]:
    if isinstance(record, Unreadable):
        raise record
    kind = _kind(record)
    if kind == "spans":
        return [((kind, span.trace_id), span) for span in read_spans(record)]
    if kind is None:
        raise Unreadable(_UNKNOWN)
    event = read_event(record)
    return [] if _is_feedback(record) else [(_key(record), event)]


def _in_order(events: list[Event]) -> list[list[Event]]:
    """The events by `seq`, without those delivered twice. An id that is started again gives another session."""
    runs: list[list[Event]] = [[]]
    seen: dict[tuple[int | None, float | None], Event] = {}
    started = False
    for event in events:
        first = seen.setdefault((event.seq, event.ts), event)
        if event.seq is not None and first is not event and first == event:
            continue
        if event.event == "session_start":
            runs += [[]] if started else []
            started = True
        runs[-1].append(event)
    for run in runs:
        numbers = {event.seq for event in run}
        if None not in numbers and len(numbers) == len(run):
            run.sort(key=lambda event: event.seq or 0)
        elif all(event.ts is not None for event in run):
            run.sort(key=lambda event: event.ts or 0)
    return runs
