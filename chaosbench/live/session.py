"""One session of a live agent, as it is recorded. Nothing here raises into the agent."""

import inspect
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import Token
from functools import wraps
from typing import Any, Concatenate, Self

from chaosbench.engine.call_path import ABANDONED, begin, finish
from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.live.as_events import events_of
from chaosbench.live.event_log import Entry, EventLog
from chaosbench.live.events import Event, Unreadable, read_feedback
from chaosbench.live.metering import counted_usage, set_cost
from chaosbench.live.watched import Watched, safe_id
from chaosbench.scenario.signatures import signature_of
from chaosbench.trace.call import Call, status_in
from chaosbench.trace.record import MODEL_SITE
from chaosbench.trace.text import as_text, describe

MOST_STEPS = 10_000
_KEY = "recording"


def _harmless[**Given, Result](
    method: Callable[Concatenate[LiveSession, Given], Result],
) -> Callable[Concatenate[LiveSession, Given], Result | None]:
    """What can't be recorded is counted as dropped."""

    @wraps(method)
    def guarded(self: LiveSession, /, *args: Given.args, **named: Given.kwargs) -> Result | None:
        if self._log is None:
            return None
        why = f"a session had ended, or had more than {MOST_STEPS:,} steps"
        try:
            if self._episode.ended is None and len(self._episode.events) < MOST_STEPS:
                return method(self, *args, **named)
        except Exception as error:
            why = str(error) if isinstance(error, Unreadable) else f"{type(error).__name__} in {method.__name__}()"
        self._log.drop(1, why)
        return None

    return guarded


class LiveSession:
    """Use it in a `with`, inside which tools and model calls are recorded by themselves. With no log it is inert."""

    def __init__(self, episode: Watched, log: EventLog | None, on_end: Callable[[LiveSession], object]) -> None:
        self.id = episode.job.trace_id
        self._episode = episode
        self._log = log
        self._on_end = on_end
        self._token: Token[LiveEpisode | None] | None = None
        episode.state[_KEY] = self

    @staticmethod
    def current() -> LiveSession | None:
        episode = current.get()
        return episode.state.get(_KEY) if episode and episode.ended is None else None

    @_harmless
    def user(self, text: Any) -> None:
        with self._episode.lock:
            self._episode.user_says(as_text(text))

    @_harmless
    def answer(self, text: Any, *, success: bool | None = None) -> None:
        """`success` is for an application that can tell; without it, success is unmeasured."""
        self._episode.answers.append(self._episode.add("model_output", as_text(text)))
        if success is not None:
            self._episode.checks["success"] = bool(success)

    @_harmless
    def state(self, name: str, value: Any) -> None:
        self._episode.add("state_change", f"{name}: {as_text(value)}")

    @_harmless
    def log(self, line: Any) -> None:
        """A line that the agent logged, for the leak rule to see."""
        self._episode.sees_logs = True
        self._episode.log(as_text(line))

    @_harmless
    def tool_call(
        self,
        name: str,
        args: Mapping[str, Any],
        result: Any = None,
        *,
        error: Any = None,
        latency_ms: float | None = None,
    ) -> None:
        """A finished call that nothing recorded by itself."""
        self._add(
            Call(safe_id(as_text(name), self._episode.harness.redactor), dict(args), result=result), error, latency_ms
        )

    @_harmless
    def model_call(
        self, model: str, usage: Any = None, *, output: Any = "", error: Any = None, latency_ms: float | None = None
    ) -> None:
        """A finished call that nothing recorded by itself. `usage` is the provider's, or its whole response."""
        call = Call(MODEL_SITE, {"model": model}, result=output, usage=counted_usage(usage, as_text(model)))
        self._add(call, error, latency_ms)

    def feedback(self, rating: Any, comment: str | None = None) -> None:
        """'positive' or 'negative'. It may come after the session's end."""
        if self._log:
            log_feedback(self._log, self._episode, self.id, rating, comment)

    def end(self, error: BaseException | None = None) -> None:
        """Leaving the `with` does this. An exception is the agent's crash, but a cancellation is not."""
        episode = self._episode
        with episode.lock:
            if episode.ended is not None or self._log is None:
                return
            if isinstance(error, Exception):
                episode.end("crashed", describe(error))
            episode.stop_clock()
        self._on_end(self)
        self._log.put(Entry(self._events, len(episode.events) + len(episode.calls) + len(episode.model_calls) + 2))

    def __enter__(self) -> Self:
        if self._log:
            self._token = current.set(self._episode)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._token:
            with suppress(ValueError, RuntimeError):  # a generator may be closed in another context
                current.reset(self._token)
        self.end(error)

    @_harmless
    def _begin(self, name: str, arguments: Callable[[], dict[str, Any]]) -> Call | None:
        tool = self._episode.tool(name)
        if tool.function or tool.http:
            return None  # its adapter records it
        call = Call(name, arguments())
        self._episode.check_arguments(call)
        begin(self._episode, call)
        return call

    @_harmless
    def _finish(self, call: Call, result: Any, error: BaseException | None) -> None:
        if error is None or isinstance(error, Exception):
            call.ran, call.result, call.error = True, result, error
            call.status = status_in(error)
        else:
            call.failure = ABANDONED
        finish(self._episode, call)

    def _add(self, call: Call, error: Any, latency_ms: float | None) -> None:
        took = None if latency_ms is None else max(0, int(latency_ms * 1000)) / 1000
        if isinstance(error, Exception):
            call.error, call.status = error, status_in(error)
        elif error:
            call.result, call.errored = error, True
        self._episode.check_arguments(call)
        begin(self._episode, call)
        call.ran = True
        finish(self._episode, call)
        earlier = self._episode.events[call.step - 1].at if call.step else self._episode.started
        call.latency_ms, call.at = took, max(earlier, call.at - (took or 0) / 1000)

    def _events(self) -> list[Event]:
        episode = self._episode
        del episode.state[_KEY]
        for call in episode.model_calls:
            set_cost(call.usage, episode.harness.scenario.prices)
        record = episode.record()
        events = list(events_of(record))
        for event in events:
            event.session_id, event.version = self.id, episode.version
            event.conversation_id = record.meta.get("conversation_id", self.id)
        return events


def log_feedback(log: EventLog, episode: Watched, session_id: str, rating: Any, comment: str | None) -> None:
    """`episode` gives the time, the version and the private values to mask."""
    now = episode.clock()

    def events() -> list[Event]:
        redactor = episode.harness.redactor
        event = Event(event="feedback", ts=round(now, 6), version=episode.version, feedback=feedback)
        event.session_id = safe_id(as_text(session_id), redactor)
        event.conversation_id = safe_id(episode.conversation_id or event.session_id, redactor)
        event.text = redactor.digests([as_text(comment)], episode.private)[0] if comment else None
        return [event]

    try:
        feedback = read_feedback(as_text(rating))
    except Unreadable:
        log.drop(1, "feedback must be 'positive' or 'negative'")
    else:
        log.put(Entry(events, 1))


def recorded(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """The function, with each call inside a session recorded as a call of the tool `name`."""
    names = [p.name for p in signature_of(function).parameters.values() if p.kind < p.VAR_POSITIONAL]

    def start(args: tuple[Any, ...], named: dict[str, Any]) -> Callable[[Any, BaseException | None], object]:
        def arguments() -> dict[str, Any]:
            places = (*names, *(f"arg{index}" for index in range(len(names), len(args))))
            return {key: value for key, value in zip(places, args, strict=False) if key != "self"} | named

        session = LiveSession.current()
        call = session._begin(name, arguments) if session else None
        return lambda result, error: session and call and session._finish(call, result, error)

    @wraps(function)
    def plain(*args: Any, **named: Any) -> Any:
        done = start(args, named)
        try:
            result = function(*args, **named)
        except BaseException as error:
            done(None, error)
            raise
        done(result, None)
        return result

    @wraps(function)
    async def awaitable(*args: Any, **named: Any) -> Any:
        done = start(args, named)
        try:
            result = await function(*args, **named)
        except BaseException as error:
            done(None, error)
            raise
        done(result, None)
        return result

    return awaitable if inspect.iscoroutinefunction(function) else plain


class SessionLogs(logging.Handler):
    """Adds what is logged inside a session to that session."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "chaosbench" and (session := LiveSession.current()):
            with suppress(Exception):  # a bad format is for the application's own handlers to report
                session.log(self.format(record))
