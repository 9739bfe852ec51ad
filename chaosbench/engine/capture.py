"""Sends what an agent logs or prints to its own episode, since logs are where leaks hide."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.engine.mocks import in_mock
from chaosbench.engine.patches import patched, shared

# Agents run at INFO in production. These libraries are left as they were: they are not the agent's own words.
_LIBRARIES = ("httpx", "httpx2", "httpcore", "httpcore2", "urllib3", "aiohttp", "openai", "anthropic", "mcp", "asyncio")
_LONGEST_LINE = 100_000
_USUAL_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_FORMATTER = logging.Formatter("%(levelname)s %(name)s: %(message)s")


class _Printed:
    def __init__(self, real: TextIO) -> None:
        self._real = real

    def write(self, text: str) -> int:
        episode = current.get()
        if episode is None:
            return self._real.write(text)
        if not in_mock.get():
            episode.state["printed"] = line = episode.state.get("printed", "") + text
            if line.endswith("\n") or len(line) > _LONGEST_LINE:
                flush_printed(episode)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def flush_printed(episode: LiveEpisode) -> None:
    if line := episode.state.pop("printed", "").rstrip():
        episode.log(line)


def _as_written(logger: logging.Logger, record: logging.LogRecord) -> set[str]:
    """The record as the user's handlers would write it, so that their own masking counts in their favour."""
    handlers: list[logging.Handler] = []
    level: logging.Logger | None = logger
    while level:
        handlers += [handler for handler in level.handlers if not isinstance(handler, logging.NullHandler)]
        level = level.parent if level.propagate else None
    if not handlers:  # the app's entry point sets logging up, and a structured format writes the `extra` fields too
        extra = {name: value for name, value in vars(record).items() if name not in _USUAL_FIELDS}
        return {_FORMATTER.format(record) + (f" {extra}" if extra else "")}
    accepting = (handler for handler in handlers if record.levelno >= handler.level and handler.filter(record))
    return {handler.format(record) for handler in accepting}


@shared
@contextmanager
def capturing() -> Iterator[None]:
    call_handlers = logging.Logger.callHandlers

    def route(logger: logging.Logger, record: logging.LogRecord) -> None:
        episode = current.get()
        if episode is None:
            return call_handlers(logger, record)
        if not in_mock.get():
            try:
                lines = _as_written(logger, record)
            except Exception:  # logging never raises over a bad format; it prints the parts
                lines = {f"{record.msg} {record.args}"}
            for line in sorted(lines):
                episode.log(line)
        return None

    with (
        patched(logging.Logger, "callHandlers", route),
        redirect_stdout(_Printed(sys.stdout)),
        redirect_stderr(_Printed(sys.stderr)),
    ):
        yield


@shared
@contextmanager
def logging_as_in_production() -> Iterator[None]:
    """Log from INFO up, unless the agent's code, which has been imported by now, set logging up itself."""
    own = [handler for handler in logging.root.handlers if not type(handler).__module__.startswith("_pytest")]
    with ExitStack() as stack:
        if logging.root.level == logging.WARNING and not own:
            levels = {logger: logger.getEffectiveLevel() for logger in map(logging.getLogger, _LIBRARIES)}
            for logger, level in (levels | {logging.root: logging.INFO}).items():
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(level)
        yield
