"""Contains SQLite files: as they are opened, and statement by statement where that happened on import."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
lazy import sqlite3

from chaosbench.attach.containment.callers import short_path, users_line
from chaosbench.attach.containment.refusals import container, is_listed, refusal_of, refuse
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.scenario.model import Scenario

# Frameworks and tools keep their own books in these.
_BOOKKEEPING = ("*/latest_kickoff_task_outputs.db", "*/flow_states.db", "*/.coverage", "*/.coverage.*")

opened_from_python: set[str] = set()


def on_open(database: Any) -> None:
    if path := file_of(os.fsdecode(database)):
        if problem := _objection(path):
            raise sqlite3.OperationalError(problem)
        opened_from_python.add(path)


def file_of(database: str, folder: str = os.curdir) -> str | None:
    """Give None for a database that lives in memory, or only as long as its connection."""
    if database.startswith("file:"):
        uri = urlsplit(database)
        in_memory = {("mode", "memory"), ("vfs", "memdb")} & set(parse_qsl(uri.query))
        database = "" if in_memory else unquote(uri.path)
    return None if database in ("", ":memory:") else os.path.realpath(os.path.join(folder, database))


def is_among(scenario: Scenario, path: str, entries: list[str]) -> bool:
    folders = (*scenario.folders, Path())
    full = [os.path.realpath(folder / os.path.expanduser(entry)) for entry in entries for folder in folders]
    return is_listed([path], (*full, *entries))


def is_allowed(harness: Harness, path: str) -> bool:
    return is_listed([path], _BOOKKEEPING) or is_among(harness.scenario, path, harness.scenario.allow_databases)


def shown(scenario: Scenario, path: str) -> str:
    return short_path(path, next(iter(scenario.folders), os.curdir))


def _objection(path: str) -> str | None:
    harness = container()
    return None if harness is None else objection(harness, path)


def objection(
    harness: Harness, path: str, place: Callable[[], str] = users_line, episode: LiveEpisode | None = None
) -> str | None:
    """Record the refusal of a file that is not allowed, and give the message to fail it with."""
    if is_allowed(harness, path):
        return None
    name = shown(harness.scenario, path)
    if is_among(harness.scenario, path, harness.scenario.refuse_quietly):
        return f"{name} is not allowed"
    return refuse(harness, refusal_of(f"The database {name}", place(), "allow_databases", name), episode)


@contextmanager
def containing_open_databases() -> Iterator[None]:
    with ExitStack() as stack:
        for connection in _open_connections():
            with suppress(sqlite3.Error):  # it is closed, or only another thread can use it
                listed = sqlite3.Cursor(connection)
                listed.row_factory = None
                files = [
                    os.path.realpath(os.fsdecode(row[2])) for row in listed.execute("pragma database_list") if row[2]
                ]
                if files:
                    opened_from_python.update(files)
                    # An authorizer would miss cached statements, and replace one that the agent relies on.
                    connection.set_trace_callback(partial(_interrupt_unless_allowed, connection, files))
                    stack.callback(_let_go, connection)
        yield


def _open_connections() -> list[sqlite3.Connection]:
    if "_sqlite3" not in sys.modules:
        return []
    kinds = [sqlite3.Connection]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return [held for held in gc.get_referrers(*kinds) if type(held) in kinds]


def _interrupt_unless_allowed(connection: sqlite3.Connection, files: list[str], statement: str) -> None:
    if any(map(_objection, files)):
        connection.interrupt()


def _let_go(connection: sqlite3.Connection) -> None:
    with suppress(sqlite3.Error):
        connection.set_trace_callback(None)
