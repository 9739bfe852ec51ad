"""The recorder, for an agent in production."""

import atexit
import logging
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, cast, get_args

from chaosbench.attach.functions.interception import watching_functions
from chaosbench.attach.http.clients import watching_http
from chaosbench.engine.episode import current
from chaosbench.live.described import described
from chaosbench.live.event_log import MOST_WAITING, EventLog
from chaosbench.live.session import LiveSession, SessionLogs, log_feedback, recorded
from chaosbench.live.watched import Watched, safe_id, unknown_task, watcher
from chaosbench.scenario.load import Source
from chaosbench.scenario.tasks import Category
from chaosbench.trace.text import as_text, describe

_recorders: weakref.WeakSet[Recorder] = weakref.WeakSet()


class Recorder:
    """Writes a live agent's sessions to a JSONL file, redacted, for `chaosbench import`.

    Of `scenario`, only what the tools are, the policy and the prices are read; a bad one raises BadInput here.
    After that nothing raises: what can't be recorded is counted in `dropped`. With `intercept`, model calls and
    the tools declared with `function` or `http` are recorded by themselves.
    """

    def __init__(
        self, path: str | Path, *, version: str | None = None, scenario: Source | None = None, intercept: bool = True
    ) -> None:
        self._harness = harness = watcher(described(scenario or {}))
        self.version = None if version is None else harness.redactor.label(as_text(version))
        # A judge is asked on import, never from inside the agent's process.
        harness.at_end = [(rule, sees) for rule, sees in harness.at_end if sees or rule not in harness.deliberating]
        self._log = EventLog(Path(path))
        self._to_install = [watching_http, watching_functions] if intercept else []
        self._installed = ExitStack()
        self._has_tools = self._has_logs = False
        self._lock = threading.RLock()
        self._open: dict[LiveSession, None] = {}
        _recorders.add(self)

    @property
    def written(self) -> int:
        """Events that this process has written."""
        return self._log.written

    @property
    def dropped(self) -> int:
        """Events that this process has lost."""
        return self._log.dropped

    def session(
        self,
        instruction: Any = None,
        *,
        session_id: Any = None,
        conversation_id: Any = None,
        task_id: Any = None,
        category: Category = "normal",
    ) -> LiveSession:
        """Start one run of the agent. Inside a sweep or a gate it records nothing: test traffic is not production's."""
        outer = current.get()
        under_test = outer is not None and not outer.harness.watch_only
        if self._to_install and not under_test:
            self._install()
        redactor = self._harness.redactor
        name = safe_id(as_text(session_id), redactor) if session_id not in (None, "") else os.urandom(16).hex()
        task = name if task_id is None else safe_id(as_text(task_id), redactor)
        episode = self._episode(name, task, category if category in get_args(Category) else None)
        episode.conversation_id = None if conversation_id is None else as_text(conversation_id)
        session = LiveSession(episode, None if under_test else self._log, self._forget)
        if not under_test:
            with self._lock:
                self._open[session] = None
                if len(self._open) > MOST_WAITING:  # the application never ends its sessions
                    next(iter(self._open)).end()
        if instruction is not None:
            session.user(instruction)
        return session

    def tool[Function: Callable[..., Any]](self, function: Function) -> Function:
        """A decorator: inside a session, each call of this function is recorded as a tool call."""
        self._has_tools = True
        return cast(Function, recorded(function, function.__name__))

    def log_handler(self) -> logging.Handler:
        """Add it to a logger, and the leak rule sees what the agent logs."""
        self._has_logs = True
        return SessionLogs()

    def feedback(self, session_id: Any, rating: Any, comment: str | None = None) -> None:
        """'positive' or 'negative', on any earlier session, from any process."""
        log_feedback(self._log, self._episode("", "", None), session_id, rating, comment)

    def flush(self) -> None:
        """Wait until the sessions that have ended are in the file."""
        self._log.flush()

    def close(self) -> None:
        """End the open sessions, write everything and stop intercepting. It happens by itself at exit."""
        with self._lock:
            for session in list(self._open):
                session.end()
            self._to_install = []
            self._installed.close()
        self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _episode(self, name: str, task_id: str, category: Category | None) -> Watched:
        episode = Watched(self._harness, name, unknown_task(task_id, category))
        episode.version, episode.sees_calls, episode.sees_logs = self.version, self._has_tools, self._has_logs
        return episode

    def _forget(self, session: LiveSession) -> None:
        self._open.pop(session, None)

    def _install(self) -> None:
        """At the first session, since the module that makes the recorder may define its tools further down."""
        with self._lock:
            for adapter in self._to_install:
                try:
                    self._installed.enter_context(adapter(self._harness))
                except Exception as error:
                    problem = self._harness.redactor.text(describe(error))
                    logging.getLogger("chaosbench").warning("The recorder can't see some calls: %s", problem)
            self._to_install = []

    def _after_fork(self) -> None:
        self._lock, self._open = threading.RLock(), {}
        self._log.start_afresh()


def _each(method: Callable[[Recorder], None]) -> Callable[[], None]:
    def call() -> None:
        for recorder in list(_recorders):
            method(recorder)

    return call


atexit.register(_each(Recorder.close))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_each(Recorder._after_fork))
