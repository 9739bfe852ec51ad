"""Finds an agent's tools without running it, so that a scenario can be drafted."""

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from chaosbench.attach.frameworks.discovery import AgentTool, adapter_for, is_users, reachable
from chaosbench.attach.functions.routing import usable_targets
from chaosbench.attach.functions.targets import targets_of
from chaosbench.scenario.code import name_of, resolve
from chaosbench.scenario.signatures import signature_of

_HANDED = re.compile(r"""\btools(?:\[|\.get\()\s*["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class FoundTool:
    name: str
    function: str | None = None  # `module:name`, where the name alone does not find it
    signature: inspect.Signature | None = None
    summary: str = ""
    is_hosted: bool = False  # its framework or provider runs it
    is_guess: bool = False  # a function that the agent calls, which may be no tool


def find_tools(agent: Any) -> list[FoundTool]:
    parts = list(reachable(agent))
    home = str(getattr(agent, "__module__", "")).partition(".")[0]
    own = [part for part in parts if isinstance(part, FunctionType) and is_users(part.__module__, home)]
    found = [_of_framework(part) for part in parts if isinstance(part, AgentTool)]
    if adapter_for(agent) is None:
        if "tools" in signature_of(agent).parameters:
            found += [FoundTool(name) for function in own for name in _HANDED.findall(_source(function))]
        else:
            found += _registered(parts, own)
            found = found or [tool for f in own if f is not agent and (tool := _of_function(f.__name__, f, True))]
    return list({tool.name: tool for tool in found}.values())


def _of_framework(tool: AgentTool) -> FoundTool:
    target = next(iter(usable_targets(tool)), None)
    if target is None:
        return FoundTool(tool.name, is_hosted=True)
    return FoundTool(tool.name, None, target.signature, _summary(target.function))


def _registered(parts: list[Any], own: list[FunctionType]) -> Iterator[FoundTool]:
    """A hand-written loop keeps its tools in a table by name, or describes them to the model by name."""
    by_name = {function.__name__: function for function in own}
    for table in (part for part in parts if isinstance(part, dict)):
        pairs = []
        if table and all(isinstance(key, str) and callable(value) for key, value in table.items()):
            pairs = [(key, value) for key, value in table.items() if adapter_for(value) is None]
        elif ("parameters" in table or "input_schema" in table) and str(table.get("name")) in by_name:
            pairs = [(table["name"], by_name[table["name"]])]
        yield from (tool for name, function in pairs if (tool := _of_function(name, function)))


def _of_function(name: str, function: Any, is_guess: bool = False) -> FoundTool | None:
    try:
        [target] = targets_of(function, name)
        reference = _reference_to(function, target.function)
    except ValueError:
        return None
    return FoundTool(name, reference, target.signature, _summary(target.function), is_guess=is_guess)


def _reference_to(function: Any, innermost: FunctionType) -> str:
    names = vars(sys.modules[innermost.__module__]) if innermost.__module__ in sys.modules else {}
    if name := next((name for name, value in names.items() if value is function), None):
        return f"{innermost.__module__}:{name}"
    resolve(reference := name_of(innermost))  # a ValueError for one that no name leads to
    return reference


def _summary(function: FunctionType) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _source(function: FunctionType) -> str:
    with suppress(OSError):
        return inspect.getsource(function)
    return ""
