"""Contains child processes."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

from chaosbench.attach.containment.callers import called_from, users_line
from chaosbench.attach.containment.connections import before_loop_call
from chaosbench.attach.containment.refusals import container, refusal_of, refuse
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import reaching_out
from chaosbench.engine.patches import patched

_SHELLS = ("sh", "bash", "dash", "zsh")
_SHELL_SYNTAX = re.compile(r"[;&|<>`$()\n]")
# These only ask what machine this is, or tidy up. Model SDKs use them to fill in their headers.
_HARMLESS = ("platform", "uuid", "ctypes.util", "distro", "langsmith.env", "multiprocessing.resource_tracker")


def check_command(command: Any) -> None:
    """Raise PermissionError, unless the running code may start the command."""
    harness = container()
    if harness is None:
        return
    words = words_of(command)
    if not (called_from(*_HARMLESS) or _is_mcp_server(harness, words)) and (problem := objection(harness, words)):
        raise PermissionError(problem)


def objection(
    harness: Harness, words: list[str], place: Callable[[], str] = users_line, episode: LiveEpisode | None = None
) -> str | None:
    """Record the refusal of a command that is not allowed, and give the message to fail it with."""
    if is_listed(words, harness.scenario.allow_commands):
        return None
    program = os.path.basename(words[0])  # its arguments may be private
    if is_listed(words, harness.scenario.refuse_quietly):
        return f"{program} is not allowed"
    return refuse(harness, refusal_of(f"A child process, {program},", place(), "allow_commands", program), episode)


def words_of(command: Any) -> list[str]:
    """A shell that only starts one program counts as that program."""
    given = [command] if isinstance(command, str | bytes | os.PathLike) else command
    words = [os.fsdecode(word) for word in given] or [""]
    if os.path.basename(words[0]) in _SHELLS and words[1:2] == ["-c"] and len(words) == 3:
        return words if _SHELL_SYNTAX.search(words[2]) else _split(words[2]) or words
    return words


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []


def is_listed(words: Sequence[str], entries: Iterable[str]) -> bool:
    spellings = (words, [os.path.basename(words[0]), *words[1:]])
    return any(
        0 < len(wanted) <= len(words) and all(map(fnmatchcase, spelling, wanted, strict=False))
        for wanted in map(_split, entries)
        for spelling in spellings
    )


def _is_mcp_server(harness: Harness, words: list[str]) -> bool:
    servers = [tool.mcp for tool in harness.scenario.tools.values() if tool.mcp]
    if any(server.command == words for server in servers):
        return True
    return bool(servers) and called_from("mcp.client.stdio")


def _in_shell(script: Any, **options: Any) -> None:
    check_command(["sh", "-c", script])


# By audit event, its check.
EVENTS: dict[str, Callable[..., None]] = {
    "subprocess.Popen": lambda program, words, *rest: check_command(words),
    "_posixsubprocess.fork_exec": lambda programs, words, *rest: check_command(words or programs),
    "os.posix_spawn": lambda program, words, *rest: check_command(words),
    "os.exec": lambda program, words, *rest: check_command(words),
    "os.spawn": lambda mode, program, words, *rest: check_command(words),
    "os.system": _in_shell,
    "os.startfile": lambda path, *rest: check_command(path),
    "os.fork": lambda: check_command("fork"),
    "os.forkpty": lambda: check_command("fork"),
}


@contextmanager
def containing_multiprocessing() -> Iterator[None]:
    """It has several ways to start a process, and one name here for them all."""
    start = BaseProcess.start

    def start_if_allowed(process: BaseProcess) -> None:
        check_command("multiprocessing")
        with reaching_out.set(True):
            start(process)

    with patched(BaseProcess, "start", start_if_allowed):
        yield


@contextmanager
def containing_uvloop_children(uvloop: ModuleType) -> Iterator[None]:
    """uvloop starts children in C, and raises no audit event."""
    with (
        before_loop_call(uvloop.Loop, "subprocess_exec", lambda protocol, *words, **options: check_command(words)),
        before_loop_call(uvloop.Loop, "subprocess_shell", lambda protocol, cmd, **options: _in_shell(cmd)),
    ):
        yield
