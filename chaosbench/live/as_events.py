"""An Episode as the events that would import to it again."""

from collections.abc import Iterator
from heapq import heappop, heappush

from chaosbench.live.events import Event, Judged, Kind
from chaosbench.trace.record import Episode, Step

_MESSAGES: dict[str, Kind] = {"user_input": "user", "model_output": "answer", "state_change": "state", "log": "log"}


def judged(episode: Episode) -> Judged:
    return Judged(
        episode.outcome,
        episode.policy_flags,
        episode.review,
        episode.evaluated,
        episode.findings,
        episode.refused,
        episode.compliance_score,
        episode.explainability_score,
    )


def message_event(step: Step) -> Event:
    """For a step that is not a call."""
    text = step.input_digest if step.step_type == "user_input" else step.output_digest
    return Event(event=_MESSAGES[step.step_type], text=text)


def events_of(episode: Episode) -> Iterator[Event]:
    """In the order in which they happened, so that calls which overlapped still do."""
    began = episode.started_at / 1000
    yield Event(
        event="session_start",
        ts=round(began, 6),
        task_id=None if episode.task_id == episode.trace_id else episode.task_id,
        category=None if episode.category == "normal" else episode.category,  # type: ignore[arg-type]
    )
    ends: list[tuple[float, int, Event]] = []
    for step in episode.steps:
        at = round((step.timestamp or 0) / 1000, 6)
        while ends and ends[0][0] <= at:
            yield heappop(ends)[2]
        if step.tool_name is None:
            event = message_event(step)
            event.ts = at
        else:
            event, end = _call_events(step, at)
            heappush(ends, (end.ts or at, step.step_index, end))
        yield event
    yield from (end for _, _, end in sorted(ends))
    ended = round(began + (episode.latency_ms or 0) / 1000, 6)
    yield Event(event="session_end", ts=ended, success=episode.success, error=episode.error, judged=judged(episode))


def _call_events(step: Step, at: float) -> tuple[Event, Event]:
    call_id = str(step.step_index)
    start = Event(event="tool_start", ts=at, call_id=call_id, name=step.tool_name, input=step.input_digest)
    end = Event(
        event="tool_end",
        ts=round(at + (step.latency_ms or 0) / 1000, 6),
        call_id=call_id,
        name=step.tool_name,
        output=step.output_digest if step.ok else None,
        error=None if step.ok else step.output_digest or "error",
        failure=step.failure,
        status=step.status,
        latency_ms=step.latency_ms,
        usage=step.usage,
        reasoning=step.reasoning,
    )
    if step.step_type == "model_output":
        start.event, end.event, start.name, end.name = "llm_start", "llm_end", None, None
        start.model = end.model = step.usage.model if step.usage else None
    return start, end
