"""Gathers the records of many files into whole sessions.

The files are read twice. The first reading only notes the last batch that each session is in, so that the second can
let it go there: memory follows the sessions that overlap in the files, not the size of the files.
"""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from chaosbench.live.events import Event, Unreadable, event_name, kind_of, read_event
from chaosbench.live.importers.formats import genai
from chaosbench.live.importers.formats.known import interpreted
from chaosbench.live.importers.log_files import LogFile
from chaosbench.live.importers.messages import said_in
from chaosbench.live.importers.recognition import (
    EVENT_LOG,
    MISSHAPEN,
    Form,
    classified,
    named_session,
    traces_named,
    why_unknown,
)
from chaosbench.live.importers.shapes import Span, Spans, Transcripts
from chaosbench.live.importers.traces import trace_events
from chaosbench.live.watched import safe_id
from chaosbench.privacy.redact import Redactor

MOST_PROBLEMS = 1000
_MOST_NAMES = 20
_session_id = attrgetter("session_id")


class Session(NamedTuple):
    events: list[Event]
    sees_calls: bool  # its source shows tool calls, so with none here it made none
    is_whole: bool = True  # no record of it was unreadable


class Sessions:
    def __init__(self, paths: Sequence[Path], redactor: Redactor) -> None:
        self.problems: list[str] = []  # the first of them
        self.bad_records = 0
        self.unknown_files = 0
        self.other_traces = 0  # with no agent, model or tool in them
        self.formats: Counter[str] = Counter()  # how many sessions came in each
        self.unknown_events: Counter[str] = Counter()
        self._redactor = redactor
        self._feedback: dict[str, Event] = {}  # kept apart, since it can come days after its session
        self._heard: set[str] = set()
        self._damaged: set[str | None] = set()
        self._shows_calls: dict[str, Literal["traced", "in messages"]] = {}  # by format
        self._events: dict[str, list[Event]] = {}
        self._spans: dict[str, tuple[str, list[Span]]] = {}
        self._transcripts = 0
        # Each batch's sessions, one batch after another. Ids that hash alike are only let go later.
        self._hashes, self._batch_ends = array("q"), [0]
        files = (LogFile(path) for path in {path.resolve(): path for path in paths}.values())
        self._files = [file for file in files if self._survey(file)]
        _, from_the_end = np.unique(np.frombuffer(self._hashes, np.int64)[::-1], return_index=True)
        self._is_last = np.zeros(len(self._hashes), bool)
        self._is_last[-1 - from_the_end] = True

    def __len__(self) -> int:
        return self._transcripts + int(self._is_last.sum())

    @property
    def stray_feedback(self) -> int:
        return len(self._feedback) - len(self._heard)

    def _survey(self, file: LogFile) -> bool:
        """The first reading. It says whether the file is in a known format."""
        is_known, stranger, earlier = False, None, len(self._batch_ends)
        for batch in file.batches(exactly=False):
            names = self._survey_events(batch.events)
            is_known = is_known or bool(batch.events)
            for place, record, form in classified(batch):
                names.update(self._survey_record(record, form))
                if form and (form != EVENT_LOG or kind_of(event_name(record))):
                    is_known = True
                elif stranger is None or (isinstance(stranger[1], Unreadable) and isinstance(record, dict)):
                    stranger = place, record
            self._hashes.extend(map(hash, names))
            self._batch_ends.append(len(self._hashes))
        if is_known or stranger is None:
            return True
        del self._batch_ends[earlier:], self._hashes[self._batch_ends[-1] :]
        self.unknown_files += 1
        self.problems.append(self._redactor.text(why_unknown(file.path, *stranger)))
        return False

    def _survey_events(self, events: list[Event]) -> set[str]:
        kinds = {event.event for event in events}
        if not kinds.isdisjoint(("tool_start", "tool_end")):
            self._shows_calls[EVENT_LOG] = "traced"
        if "feedback" in kinds:
            self._feedback |= {safe_id(it.session_id, self._redactor): it for it in events if it.event == "feedback"}
            events = [event for event in events if event.event != "feedback"]
        return set(map(_session_id, events))

    def _survey_record(self, record: Any, form: Form) -> Iterable[str]:
        try:
            if isinstance(form, Spans):
                return self._survey_spans(record, form)
            if isinstance(form, Transcripts):
                self._transcripts += len(record.get("simulations") or [record])
            elif isinstance(record, Unreadable):
                return [record.session_id] if record.session_id else ()
            elif form and (kind := kind_of(event_name(record))) == "feedback":
                self._survey_events([read_event(record)])
            elif form:
                if kind in ("tool_start", "tool_end"):
                    self._shows_calls[EVENT_LOG] = "traced"
                return [named_session(record)]
        except MISSHAPEN:
            pass  # reported on the second reading
        return ()

    def _survey_spans(self, record: Any, form: Spans) -> set[str]:
        if form.name in self._shows_calls:
            return set(form.trace_ids(record) if form.trace_ids else (span.trace_id for span in form.read(record)))
        spans = [interpreted(span) for span in form.read(record)]
        replies = (said for span in spans if span.role == "model" for said in said_in(span.output, "assistant"))
        if any(span.role == "tool" for span in spans):
            self._shows_calls[form.name] = "traced"
        elif any(said.event == "tool_start" for said in replies):
            self._shows_calls[form.name] = "in messages"
        return {span.trace_id for span in spans}

    def __iter__(self) -> Iterator[Session]:
        bounds = zip(self._batch_ends, self._batch_ends[1:], strict=False)
        for file in self._files:
            count = 0
            for batch, (first, last) in zip(file.batches(), bounds, strict=False):
                touched: dict[str, None] = {}
                for name, events in groupby(batch.events, _session_id):
                    touched[name] = None
                    self._events.setdefault(name, []).extend(events)
                for place, record, form in classified(batch):
                    count += 1
                    try:
                        if isinstance(form, Transcripts):
                            yield from self._transcript_sessions(
                                record, form, f"{file.path.name.partition('.')[0]}-{count}"
                            )
                        else:
                            touched |= dict.fromkeys(self._gather(record, form))
                    except MISSHAPEN as error:
                        self._report(f"{file.path}{place and ', '}{place}", error, form)
                ending = set(np.frombuffer(self._hashes, np.int64)[first:last][self._is_last[first:last]].tolist())
                yield from self._let_go([name for name in touched if hash(name) in ending], file.path)
        # Those whose last record was unreadable.
        yield from self._let_go([*self._events, *self._spans], self._files[-1].path) if self._files else ()

    def _transcript_sessions(self, record: Any, form: Transcripts, default_id: str) -> Iterator[Session]:
        for events in form.read(record):
            events[0].session_id = events[0].session_id or default_id
            self.formats[form.name] += 1
            yield Session(self._with_feedback(events), True)

    def _gather(self, record: Any, form: Form) -> Iterable[str]:
        """Keep a record's events or spans, and give the sessions that they are of."""
        if isinstance(record, Unreadable):
            self._damaged.add(record.session_id)
            raise record
        if isinstance(form, Spans):
            try:
                spans = [interpreted(span) for span in form.read(record)]
            except MISSHAPEN:
                self._damaged.update(traces_named(record, form))
                raise
            for span in spans:
                self._spans.setdefault(span.trace_id, (form.name, []))[1].append(span)
            return [span.trace_id for span in spans]
        if form is None and not (isinstance(record, dict) and named_session(record)):
            raise Unreadable("not a record of any format that import reads")
        try:
            event = read_event(record)
        except Unreadable:
            self._damaged.add(named_session(record))
            raise
        if event.event == "state" and not kind_of(name := event_name(record)):
            listed = name in self.unknown_events or len(self.unknown_events) < _MOST_NAMES
            self.unknown_events[name if listed else "..."] += 1
        self._events.setdefault(event.session_id, []).append(event)
        return [event.session_id]

    def _let_go(self, names: list[str], path: Path) -> Iterator[Session]:
        for name in names:
            is_whole = name not in self._damaged
            events = self._events.pop(name, [])
            if self._feedback:
                events = [event for event in events if event.event != "feedback"]
            if events:
                runs = _in_order(events)
                self._with_feedback(runs[-1])
                self.formats[EVENT_LOG] += len(runs)
                for run in runs:
                    yield Session(run, EVENT_LOG in self._shows_calls, is_whole)
            if name in self._spans:
                yield from self._trace_session(*self._spans.pop(name), is_whole, path)

    def _trace_session(self, form: str, spans: list[Span], is_whole: bool, path: Path) -> Iterator[Session]:
        try:
            events = trace_events(spans)
        except MISSHAPEN as error:
            self._report(f"{path}, trace {spans[0].trace_id}", error, None)
            return
        if not events:
            self.other_traces += 1
            return
        dialects = {span.dialect for span in spans if span.dialect}
        dialects = (dialects - {genai.DIALECT.name} or dialects) - {form}  # the others build on that one
        self.formats[f"{form} ({', '.join(sorted(dialects))})" if dialects else form] += 1
        shown = self._shows_calls.get(form)
        replies = [span.output is not None for span in spans if span.role == "model" and not span.failed]
        sees_calls = shown == "traced" or bool(shown and replies and all(replies))
        yield Session(self._with_feedback(events), sees_calls, is_whole)

    def _with_feedback(self, events: list[Event]) -> list[Event]:
        if self._feedback and (name := safe_id(events[0].session_id, self._redactor)) in self._feedback:
            self._heard.add(name)
            events.append(self._feedback[name])
        return events

    def _report(self, where: str, error: Exception, form: Form) -> None:
        self.bad_records += 1
        if len(self.problems) < MOST_PROBLEMS:
            name = getattr(form, "name", "its format")
            why = (
                error if isinstance(error, Unreadable) else f"not as {name} is written ({error!r:.80}). Export it again"
            )
            self.problems.append(self._redactor.text(f"{where}: {why}."))


def _in_order(events: list[Event]) -> list[list[Event]]:
    """The events by `seq`, without those delivered twice. An id that is started again gives another session."""
    numbers = [event.seq for event in events]
    starts = [event.event for event in events].count("session_start")
    if starts == 1 and None not in numbers and numbers == sorted(set(numbers)):  # type: ignore[type-var]
        return [events]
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
        distinct = {event.seq for event in run}
        if None not in distinct and len(distinct) == len(run):
            run.sort(key=lambda event: event.seq or 0)
        elif all(event.ts is not None for event in run):
            run.sort(key=lambda event: event.ts or 0)
    return runs
