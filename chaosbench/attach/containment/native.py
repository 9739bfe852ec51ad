"""Notices the connections and database files of drivers written in C, which raise no audit event.

Each place that calls into a native library is watched for its first calls, by looking at the process's open files
afterwards. Every other place is switched off when it is first reached, so a run that is under way pays nothing.
"""

import _socket
import os
import socket
import stat
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from chaosbench.attach.containment import connections, databases
from chaosbench.attach.containment.callers import users_line
from chaosbench.attach.containment.connections import ANY_HOST, Peer
from chaosbench.attach.containment.refusals import container, refuse, ways_out
from chaosbench.engine.harness import Harness

_OPEN_FILES = "/proc/self/fd"
_WATCHED_CALLS = 20  # at each place
_TOOL_IDS = (4, 3)  # those that Python gives to no debugger or profiler
_DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb", ".ddb", ".mdb")
_BYTES_SENT = slice(200, 208)  # in Linux's tcp_info
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
# Native code that reaches nothing outside, or that is contained by other means.
_HARMLESS = sys.stdlib_module_names | {
    *("aiohttp", "frozenlist", "jiter", "msgspec", "multidict", "numpy", "orjson", "ormsgpack", "propcache", "psutil"),
    *("pydantic_core", "re2", "regex", "rpds", "uuid_utils", "uvloop", "xxhash", "yaml", "yarl"),
}


class _Open(NamedTuple):
    target: Peer | str  # a database is its path
    activity: object  # it changes when something is sent or written
    own_address: Any = None


class _Watch:
    def __init__(self) -> None:
        self._calls: Counter[tuple[CodeType, int]] = Counter()
        self._before: dict[int, dict[int, _Open]] = {}  # by thread
        self._inherited = _open_now()
        self._spared: set[Peer | str] = set()  # those of mocks and live tools
        self._caught: dict[str, str] = {}  # by library, the problem
        for sock in connections.open_sockets() if self._inherited else ():
            self._inherited.pop(os.fstat(sock.fileno()).st_ino, None)
            with suppress(OSError):
                connections.reached_from_python.update(filter(None, [connections.peer_of(sock.getpeername())]))

    def on_call(self, code: CodeType, offset: int, called: Any, first_argument: Any) -> Any:
        library = _native_library(called)
        if library is None:
            return sys.monitoring.DISABLE
        if library in self._caught and (harness := container()):
            raise ConnectionRefusedError(refuse(harness, self._caught[library]))
        self._calls[code, offset] += 1
        if self._calls[code, offset] > _WATCHED_CALLS and not self._caught:
            return sys.monitoring.DISABLE
        self._before[threading.get_ident()] = _open_now()
        return None

    def on_return(self, code: CodeType, offset: int, called: Any, first_argument: Any) -> None:
        if (library := _native_library(called)) is None:
            return
        before, harness = self._before.pop(threading.get_ident(), self._inherited), container()
        for inode, now in _open_now().items():
            untouched = before.get(inode) == now
            if (untouched and inode in self._inherited) or self._is_accounted_for(now.target):
                continue
            if harness is None:
                self._spared.update(() if untouched else [now.target])
            elif problem := _objection(harness, library, now):
                self._caught[library] = problem
                raise ConnectionRefusedError(refuse(harness, problem))

    def _is_accounted_for(self, target: Peer | str) -> bool:
        if target in self._spared:
            return True
        if isinstance(target, str):
            return target in databases.opened_from_python
        return not connections.reached_from_python.isdisjoint((target, (ANY_HOST, target[1])))


def _objection(harness: Harness, library: str, opened: _Open) -> str | None:
    if isinstance(target := opened.target, str):
        if databases.is_allowed(harness, target):
            return None
        key, name = "allow_databases", databases.shown(harness.scenario, target)
    elif connections.is_allowed(harness, target) or connections.is_inbound(opened.own_address):
        return None
    else:
        key, name = "allow_hosts", connections.shown(target)
    advice = ways_out(key, name).partition(", or go on")[0]  # what can't be stopped can't be refused quietly
    return f"Native code ({library}) reached {name}{users_line()}. That can't be stopped beforehand. {advice}."


def _native_library(called: Any) -> str | None:
    """Give the package of a callable that is not written in Python, unless that package is harmless."""
    kind = type(called)
    if kind is MethodType:
        return _native_library(called.__func__)
    if kind is FunctionType:
        return None
    if any(base.__name__ == "CFuncPtr" for base in kind.__mro__):
        return "ctypes"
    if kind.__module__ == "nanobind":
        return _unless_harmless(getattr(called, "__module__", None) or "nanobind")
    if issubclass(kind, type):
        owner = called
    elif kind.__module__ == "builtins" or "cython" in kind.__name__:
        owner = getattr(called, "__objclass__", None) or getattr(called, "__self__", None)
        if owner is None or isinstance(owner, ModuleType) or type(owner).__name__.startswith(("PyCapsule", "pybind")):
            return _unless_harmless(getattr(called, "__module__", None))
        owner = owner if isinstance(owner, type) else type(owner)
    else:
        owner = kind
    for base in owner.__mro__:
        if not _is_written_in_python(base):
            # PyO3 puts a class in `builtins` unless it is told otherwise.
            unnamed = base.__module__ == "builtins" and base.__flags__ & _HEAP_TYPE and not issubclass(base, Exception)
            return base.__name__ if unnamed else _unless_harmless(base.__module__)
    return None


def _is_written_in_python(kind: type) -> bool:
    if kind.__flags__ & _IMMUTABLE_TYPE:
        return False
    is_callable_in_c = (
        type(value).__name__ in ("method_descriptor", "instancemethod") for value in vars(kind).values()
    )
    return "__firstlineno__" in vars(kind) or not any(is_callable_in_c)


def _unless_harmless(module: Any) -> str | None:
    package = module.partition(".")[0] if isinstance(module, str) else "builtins"
    # An extension may give its own bare name, as `_pydantic_core` does.
    return package if _HARMLESS.isdisjoint((package, package.lstrip("_"))) else None


def _open_now() -> dict[int, _Open]:
    """Give the process's connections and database files, by inode."""
    found = {}
    for descriptor in map(int, os.listdir(_OPEN_FILES)):
        with suppress(OSError):  # it was closed meanwhile, or is not connected
            status = os.fstat(descriptor)
            if stat.S_ISSOCK(status.st_mode):
                if connection := _connection(descriptor):
                    found[status.st_ino] = connection
            elif stat.S_ISREG(status.st_mode) and (path := os.readlink(f"{_OPEN_FILES}/{descriptor}")).endswith(
                _DATABASES
            ):
                logs = (os.stat(log).st_mtime_ns for log in (f"{path}-wal", f"{path}.wal") if os.path.exists(log))
                found[status.st_ino] = _Open(path, (status.st_mtime_ns, status.st_size, *logs))
    return found


def _connection(descriptor: int) -> _Open | None:
    blocking = os.get_blocking(descriptor)
    sock = _socket.socket(fileno=descriptor)
    try:
        if socket.getdefaulttimeout() is not None:  # then wrapping it has changed its mode
            os.set_blocking(descriptor, blocking)
        if (peer := connections.peer_of(sock.getpeername())) is None:
            return None
        is_tcp = sock.family != socket.AF_UNIX and sock.type == socket.SOCK_STREAM
        sent = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256)[_BYTES_SENT] if is_tcp else None
        return _Open(peer, sent, sock.getsockname())
    finally:
        sock.detach()


@contextmanager
def noticing_native_code() -> Iterator[None]:
    monitoring, events = sys.monitoring, sys.monitoring.events
    tool = next((number for number in _TOOL_IDS if monitoring.get_tool(number) is None), None)
    if tool is None or not os.path.isdir(_OPEN_FILES):
        yield
        return
    watch = _Watch()
    monitoring.use_tool_id(tool, "chaosbench")
    try:
        monitoring.register_callback(tool, events.CALL, watch.on_call)
        monitoring.register_callback(tool, events.C_RETURN, watch.on_return)
        monitoring.set_events(tool, events.CALL)
        monitoring.restart_events()  # an earlier run in this process has switched places off
        yield
    finally:
        monitoring.free_tool_id(tool)
