"""Stops a module that does its work as it is imported, when no mock is in place yet.

Ordinary modules connect, log in and download on import, so only what can't be preparation is refused: running the agent
or a tool that writes, offering tools to a model, and sending mail.
"""

import re
import socket
import ssl
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, wraps
from pathlib import Path
from types import CodeType
from typing import Any

from chaosbench.attach.containment.callers import frames, short_path
from chaosbench.engine.patches import patched
from chaosbench.errors import BadInput
from chaosbench.scenario.code import importing
from chaosbench.scenario.files import read_document
from chaosbench.scenario.load import Source

_TOOL_IDS = (3, 4)  # those that Python gives to no debugger or profiler
_SENDERS = {socket.socket: ("send", "sendall"), ssl.SSLSocket: ("send",), ssl.SSLObject: ("write",)}
_SENT = {
    "sends mail": re.compile(rb"(?i)\Amail from:").search,
    "offers tools to a model": re.compile(
        rb'(?s)(?=.*"(?:messages|input|contents)":).*"(?:tools|toolSpec)": ?(?:\[ ?)?\{'
    ).match,
}


def _is_being_imported(code: CodeType) -> bool:
    """Whether it is the scenario's own code. A virtual environment may lie in the same folder."""
    return code.co_filename.startswith(importing.get()) and "site-packages" not in code.co_filename


class _Watch:
    def __init__(self, source: Source, agent: Any) -> None:
        self._source, self._agent = source, agent
        self.problems: list[str] = []

    @cached_property
    def _acting(self) -> dict[str, str]:
        """By `module:name`, what to call it. The scenario has not been validated yet."""
        data = self._source if isinstance(self._source, Mapping) else read_document(Path(self._source)).data
        tools = data["tools"] if isinstance(data.get("tools"), dict) else {}
        writes = {
            str(tool.get("function")): f"the real {name}"
            for name, tool in tools.items()
            if isinstance(tool, dict) and (tool.get("writes") or tool.get("forbidden"))
        }
        named = writes | {str(self._agent or data.get("agent")): "the agent"}
        return {reference.replace(".py:", ":").replace("/", "."): what for reference, what in named.items()}

    def on_start(self, code: CodeType, offset: int) -> Any:
        if _is_being_imported(code):
            for reference, what in self._acting.items():
                module, _, name = reference.rpartition(":")
                held = getattr(sys.modules.get(module), "__dict__", {}).get(name)
                if getattr(held, "__code__", None) is code:
                    self._refuse(f"runs {what}")
        return sys.monitoring.DISABLE

    def checking(self, send: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(send)
        def send_unless_it_acts(sock: Any, data: Any, *more: Any, **options: Any) -> Any:
            for what, is_sent in _SENT.items() if importing.get() else ():
                if is_sent(data):
                    self._refuse(what)
            return send(sock, data, *more, **options)

        return send_unless_it_acts

    def _refuse(self, what: str) -> None:
        own = (frame for frame in frames() if _is_being_imported(frame.f_code))
        top = next((frame for frame in own if frame.f_code.co_name == "<module>"), None)
        place = f"{short_path(top.f_code.co_filename)}:{top.f_lineno}" if top else "The scenario's code"
        self.problems.append(
            f"{place} {what} while it is imported, when no mock is in place, so that was stopped. "
            'Move it under `if __name__ == "__main__":`.'
        )
        raise PermissionError(self.problems[-1])


@contextmanager
def guarding_imports(source: Source, agent: Any = None) -> Iterator[None]:
    """Enter it while a scenario is loaded. Raises BadInput, even if the module swallows the error."""
    watch, monitoring = _Watch(source, agent), sys.monitoring
    try:
        with ExitStack() as stack:
            for owner, names in _SENDERS.items():
                for name in names:
                    stack.enter_context(patched(owner, name, watch.checking(getattr(owner, name))))
            if tool := next((number for number in _TOOL_IDS if monitoring.get_tool(number) is None), None):
                monitoring.use_tool_id(tool, "chaosbench")
                stack.callback(monitoring.free_tool_id, tool)
                monitoring.register_callback(tool, monitoring.events.PY_START, watch.on_start)
                monitoring.set_events(tool, monitoring.events.PY_START)
            yield
    except BadInput:
        if not watch.problems:
            raise
    if watch.problems:
        raise BadInput(watch.problems[0])
