"""Finds in an agent's code what containment may refuse next, since the first refusal often ends the episode."""

import os
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from chaosbench.attach.containment import children, connections, databases
from chaosbench.attach.containment.callers import short_path
from chaosbench.attach.containment.refusals import is_listed, yaml_list
from chaosbench.attach.functions.routing import FunctionTools
from chaosbench.attach.functions.search import AgentParts
from chaosbench.attach.functions.source import UNKNOWN, Source, as_text, called_name
from chaosbench.scenario.model import Scenario

type Arguments = dict[int | str | None, Any]

_KEYS = {
    **dict.fromkeys(("subprocess", "multiprocessing", "os"), "allow_commands"),
    **dict.fromkeys(("smtplib", "imaplib", "ftplib", "socket", "redis", "pymongo", "pymysql"), "allow_hosts"),
    **dict.fromkeys(("psycopg", "psycopg2", "asyncpg"), "allow_hosts"),
    **dict.fromkeys(("sqlite3", "aiosqlite", "shelve", "duckdb"), "allow_databases"),
}


class Unreached(NamedTuple):
    library: str
    place: str  # file:line
    key: str  # of the scenario, that would allow it
    line: str | None  # the whole of what would allow it, if the code says what is reached


def unreached(scenario: Scenario, refusals: Sequence[str]) -> list[Unreached]:
    """Give the calls into such libraries outside the tools, less those that were refused or that need no line."""
    tools = FunctionTools(scenario)
    targets = (target for targets in tools.targets.values() for target in targets)
    in_tools = {function for target in targets for function in AgentParts(target.function).functions}
    found: dict[object, Unreached] = {}
    for source in (Source(function) for function in tools.parts.functions if function not in in_tools):
        for call in source.calls:
            library = _library_of(source.value(getattr(call.func, "value", call.func)))
            place = f"{short_path(source.function.__code__.co_filename)}:{call.lineno}"
            if library not in _KEYS or (library == "os" and called_name(call) not in ("system", "popen")):
                continue
            key = _KEYS[library]
            entry = _ENTRIES[key](scenario, library, source.arguments(call))
            if entry != "" and not any(f"({place})" in refusal for refusal in refusals):
                line = None if UNKNOWN in entry else yaml_list(key, entry)
                found.setdefault(line or (source.function, library), Unreached(library, place, key, line))
    return list(found.values())


def _library_of(used: Any) -> str:
    home = used.__name__ if isinstance(used, ModuleType) else getattr(used, "__module__", None)
    return "os" if used is os.system else str(home).strip("_").partition(".")[0]


# Each of these gives the entry that allows the call: empty if it needs none, or holding UNKNOWN.


def _command(scenario: Scenario, library: str, given: Arguments) -> str:
    command = library if library == "multiprocessing" else given.get(0, given.get("args", UNKNOWN))
    words = list(map(as_text, command if isinstance(command, list) else [command]))
    in_shell = library == "os" or given.get("shell") is True
    words = children.words_of(["sh", "-c", *words[:1]] if in_shell else words)
    is_settled = children.is_listed(words, (*scenario.allow_commands, *scenario.refuse_quietly))
    return "" if is_settled else os.path.basename(words[0])


def _database(scenario: Scenario, library: str, given: Arguments) -> str:
    written = as_text(given.get(0, given.get("database", UNKNOWN)))
    if UNKNOWN in written:
        return UNKNOWN
    path = databases.file_of(written)
    if path is None or databases.is_among(scenario, path, [*scenario.allow_databases, *scenario.refuse_quietly]):
        return ""
    return databases.shown(scenario, path)


def _host(scenario: Scenario, library: str, given: Arguments) -> str:
    host, port = given.get("host", given.get(0, UNKNOWN)), given.get("port", given.get(1))
    if isinstance(host, list) and len(host) == 2:
        host, port = host
    host = as_text(host)
    if "://" in host:  # of a URL, only these two, since the rest may be a password
        url, host = host, UNKNOWN
        with suppress(ValueError):
            host, port = urlsplit(url).hostname or UNKNOWN, urlsplit(url).port
    if "=" in host or "@" in host or not (peer := connections.peer_of((host, port))):
        return UNKNOWN
    is_settled = is_listed(connections.names_of(peer), (*scenario.allow_hosts, *scenario.refuse_quietly))
    return "" if is_settled else connections.shown(peer)


_ENTRIES = {"allow_commands": _command, "allow_databases": _database, "allow_hosts": _host}
