"""Puts containment in place for an agent that runs in this process."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any

from chaosbench.attach.containment import children, connections, databases
from chaosbench.attach.containment.native import noticing_native_code
from chaosbench.attach.containment.refusals import holding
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


@contextmanager
def containing(harness: Harness) -> Iterator[None]:
    """Enter it once the agent's code has been imported, so that what that opened is found."""
    _audit_for_good()
    with _patches(), holding(harness):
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
