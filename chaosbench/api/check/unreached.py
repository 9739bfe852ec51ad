"""Finds in an agent's code what containment may refuse next, since the first refusal often ends the episode."""

import dis
from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

from chaosbench.attach.containment.callers import short_path
from chaosbench.attach.functions.routing import FunctionTools
from chaosbench.attach.functions.search import AgentParts, codes_in
from chaosbench.scenario.model import Scenario

_KEYS = {
    **dict.fromkeys(("subprocess", "multiprocessing"), "allow_commands"),
    **dict.fromkeys(("smtplib", "imaplib", "ftplib", "socket", "redis", "pymongo", "pymysql"), "allow_hosts"),
    **dict.fromkeys(("psycopg", "psycopg2", "asyncpg"), "allow_hosts"),
    **dict.fromkeys(("sqlite3", "aiosqlite", "shelve", "duckdb"), "allow_databases"),
}


class Unreached(NamedTuple):
    library: str
    place: str  # file:line
    key: str  # of the scenario, that would allow it


def unreached(scenario: Scenario, refusals: Sequence[str]) -> list[Unreached]:
    """Give each function's first use of such a library, outside the tools and the lines that were refused."""
    tools = FunctionTools(scenario)
    targets = (target for targets in tools.targets.values() for target in targets)
    in_tools = {function for target in targets for function in AgentParts(target.function).functions}
    found: dict[object, Unreached] = {}
    for function in (function for function in tools.parts.functions if function not in in_tools):
        for step in (step for code in codes_in(function.__code__) for step in dis.get_instructions(code)):
            used = function.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
            home = used.__name__ if isinstance(used, ModuleType) else getattr(used, "__module__", None)
            if key := _KEYS.get(library := str(home).strip("_").partition(".")[0]):
                place = f"{short_path(function.__code__.co_filename)}:{step.line_number}"
                found.setdefault((function, library), Unreached(library, place, key))
    return [use for use in found.values() if not any(f"({use.place})" in refusal for refusal in refusals)]
