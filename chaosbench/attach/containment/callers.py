"""Reads the stack, to tell whose code is reaching out."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType

from chaosbench.attach.frameworks.discovery import is_users


def frames() -> Iterator[FrameType]:
    """Give this thread's frames, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def called_from(*modules: str) -> bool:
    """Whether code of one of these modules or packages is running, with none of the user's inside it."""
    prefixes = tuple(f"{module}." for module in modules)
    for frame in frames():
        if f"{module_of(frame)}.".startswith(prefixes):
            return True
        if _is_users(frame):
            break
    return False


def users_line() -> str:
    """Give ` (file.py:12)` for the user's innermost line, or else the library at work, or else nothing."""
    own = []
    for frame in frames():
        if module_of(frame) == "chaosbench.workers.worker":  # beyond it lies whoever started the run
            break
        own.append(frame)
    own += _awaiting()
    if found := next(filter(_is_users, own), None):
        return f" ({short_path(found.f_code.co_filename)}:{found.f_lineno})"
    for frame in reversed(own):  # the user's code may be installed, as a library is
        package = module_of(frame).partition(".")[0]
        if package != "chaosbench" and package not in sys.stdlib_module_names:
            return f" (in {module_of(frame)}, line {frame.f_lineno})"
    return ""


def short_path(path: str, start: str | os.PathLike[str] = os.curdir) -> str:
    """Give the path relative to `start` if it lies within that."""
    relative = os.path.relpath(path, start)
    return path if relative.startswith(os.pardir) else relative


def _awaiting() -> list[FrameType]:
    """Clients connect in tasks of their own, so the user's line is in a task that waits for this one."""
    found: list[FrameType] = []
    with suppress(RuntimeError):  # no loop is running
        graph = asyncio.capture_call_graph()
        while graph and graph.awaited_by:
            graph = graph.awaited_by[0]
            found += [entry.frame for entry in graph.call_stack]
    return found


def _is_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith("<") and is_users(module_of(frame))
