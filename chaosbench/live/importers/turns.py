"""Reads out of model calls what a trace has no events for: turns, answers, and tool calls or their content."""

from collections.abc import Iterator

from chaosbench.live.events import Event
from chaosbench.live.importers.messages import said_in
from chaosbench.trace.text import as_data


def with_turns(events: list[Event]) -> list[Event]:
    kinds = {event.event for event in events}
    if "llm_start" not in kinds and "llm_end" not in kinds:
        return events
    calls = _Calls(has_own=bool(kinds & {"tool_start", "tool_end"}))
    filled: list[Event] = []
    last_prompt: list[Event] | None = None
    context: dict[str | None, None] = {}
    for event in events:
        if event.event == "llm_start":
            prompt = said_in(event.input, "user")
            filled += calls.answered_in(prompt)
            earlier, turn = split_turn(prompt)
            context |= dict.fromkeys(said.text for said in earlier if said.event == "system")
            if not event.inside_tool:
                if last_prompt is None:
                    context |= dict.fromkeys(said.text or said.output for said in earlier)
                # A prompt that is plain text, or that repeats the last, is the agent going on rather than a new turn.
                if "user" not in kinds and (last_prompt is None or (len(prompt) > 1 and prompt != last_prompt)):
                    filled += (Event(event="user", text=said.text, ts=event.ts) for said in turn)
                last_prompt = prompt
        elif event.event in ("tool_start", "tool_end"):
            calls.traced(event)
        filled.append(event)
        if event.event == "llm_end" and not event.error:
            for said in said_in(event.text if event.output is None else event.output, "assistant"):
                if said.event == "answer" and "answer" not in kinds and not event.inside_tool:
                    said.ts = event.ts
                    filled.append(said)
                elif said.event == "tool_start":
                    filled += calls.asked(said)
                elif said.event == "tool_end":  # a tool that the provider ran
                    filled += calls.answered_in([said])
    return filled + [Event(event="system", text=text) for text in context if text]


def split_turn(prompt: list[Event]) -> tuple[list[Event], list[Event]]:
    """What is only context in a prompt, and the user's messages that end it."""
    first = len(prompt)
    while first and prompt[first - 1].event == "user":
        first -= 1
    return prompt[:first], prompt[first:]


class _Calls:
    """Matches the calls that a model asks for with those that the trace shows, and with later prompts' results."""

    def __init__(self, has_own: bool) -> None:
        self._has_own = has_own  # the trace has events for at least some of its calls
        self._unseen: list[Event] = []  # asked for, with no event so far
        self._running: list[tuple[Event, Event]] = []  # each start in the trace, with the request for it
        self._blank: list[tuple[Event, Event]] = []  # each request, with an end in the trace that has no result
        self._strangers = 0  # calls in the trace that match no request, as under another name

    def asked(self, request: Event) -> list[Event]:
        self._unseen.append(request)
        return [] if self._has_own else [request]

    def traced(self, event: Event) -> None:
        started = (pair for pair in self._running if event.event == "tool_end" and is_same_call(pair[0], event))
        if pair := next(started, None):
            self._running.remove(pair)
            request = pair[1]
        else:
            request = self._request_for(event)
            if event.input is None:
                event.input = request.input
        if event.event == "tool_start":
            self._running.append((event, request))
        elif event.output is None and event.text is None and event.error is None:
            self._blank.append((request, event))

    def _request_for(self, event: Event) -> Event:
        def likeness(request: Event) -> tuple[bool, bool, bool]:
            same_name = request.name == event.name
            given = [as_data(it.input) if isinstance(it.input, str) else it.input for it in (request, event)]
            return (
                bool(event.call_id) and request.call_id == event.call_id,
                same_name and given[0] == given[1],
                same_name,
            )

        best = max(self._unseen, key=likeness, default=None)
        if best is None or not any(likeness(best)):
            self._strangers += 1
            return event
        self._unseen.remove(best)
        return best

    def answered_in(self, prompt: list[Event]) -> Iterator[Event]:
        """The events for calls that only this prompt shows to have ended."""
        strangers, self._strangers = self._strangers, 0
        if not (self._unseen or self._blank):
            return
        newest = max((place for place, said in enumerate(prompt) if said.event == "tool_start"), default=-1)
        # Without an id, only its place says that a result is not that of an earlier call.
        results = [
            said for place, said in enumerate(prompt) if said.event == "tool_end" and (said.call_id or place > newest)
        ]
        for request, end in list(self._blank):
            if result := _take(results, request):
                end.output, end.error = result.output, result.error
                self._blank.remove((request, end))
        for request in list(self._unseen):
            if result := _take(results, request):
                self._unseen.remove(request)
                if strangers:
                    strangers -= 1
                    continue
                result.name = request.name
                yield from (request, result) if self._has_own else (result,)


def _take(results: list[Event], request: Event) -> Event | None:
    """Some providers number their calls afresh in each reply, so of equal ids the last counts."""
    by_id = (result for result in reversed(results) if result.call_id and result.call_id == request.call_id)
    by_name = (
        result for result in results if not (result.call_id and request.call_id) and result.name in (None, request.name)
    )
    if found := next(by_id, None) or next(by_name, None):
        results.remove(found)
    return found


def is_same_call(start: Event, end: Event) -> bool:
    if start.call_id and end.call_id and start.call_id != end.call_id:
        return False
    return end.event == "llm_end" or end.name is None or start.name == end.name
