"""Puts containment in place for an agent that runs in this process."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import ModuleType
from typing import Any

from chaosbench.attach.containment import children, connections, databases
from chaosbench.attach.containment.native import noticing_native_code
from chaosbench.attach.containment.refusals import contain
from chaosbench.attach.http.on_import import hooked_on_import
from chaosbench.engine.harness import Harness
from chaosbench.engine.patches import shared

_CHECKS: dict[str, Callable[..., None]] = {
    "socket.connect": connections.on_connect,
    "socket.sendto": connections.on_send_to,
    "socket.sendmsg": connections.on_send_to,
    "sqlite3.connect": databases.on_open,
    **children.EVENTS,
}
_until_exit = ExitStack()


@contextmanager
def containing(harness: Harness) -> Iterator[None]:
    """Enter it once the agent's code has been imported, so that what that opened is found."""
    _audit_for_good()
    in_worker_process = threading.current_thread() is threading.main_thread()  # else a host program has that thread
    contain(harness, whole_process=in_worker_process)
    if in_worker_process:  # the agent's threads may work off their queues until the process ends
        _until_exit.enter_context(_patches())
    with _patches():
        yield


@cache
def _audit_for_good() -> None:
    """Python can't take an audit hook off again. Outside an episode this one refuses nothing."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHECKS:
            _CHECKS[event](*arguments)

    sys.addaudithook(audit)


@shared
@contextmanager
def _patches() -> Iterator[None]:
    with (
        connections.containing_sockets(),
        children.containing_multiprocessing(),
        hooked_on_import({"uvloop": _hook_uvloop}),
        databases.containing_open_databases(),
        noticing_native_code(),
    ):
        yield


@contextmanager
def _hook_uvloop(uvloop: ModuleType) -> Iterator[None]:
    with connections.containing_uvloop_sockets(uvloop), children.containing_uvloop_children(uvloop):
        yield
