"""Finds the tools that an agent holds. A framework is only ever looked into once the user's code has imported it."""

import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

# By the package that a class comes from, the module here that knows it.
_ADAPTERS = {
    "agents": "openai_agents",
    "langchain_core": "langgraph",
    "langgraph": "langgraph",
    "pydantic_ai": "pydantic_ai",
}
# These are only run from here. Their tools are known by their shape, and at the model boundary.
_RUNNERS = {"crewai": "crewai", "google.adk": "google_adk", "smolagents": "smolagents", "strands": "strands"}
_LIBRARY_FOLDERS = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})
_MOST_OBJECTS = 50_000
_LARGEST_CONTAINER = 1000  # a larger one holds data


@dataclass(frozen=True)
class AgentTool:
    """A framework's tool, under the name that the model calls it by."""

    name: str
    functions: tuple[Callable[..., Any], ...]  # none, if the framework or the provider runs it
    takes_json: bool = False


@dataclass(frozen=True)
class Delegation:
    """A tool that only hands the work to another agent."""

    name: str


def _is_loaded(package: str) -> bool:
    # Users call their own modules `agents` too.
    return package in sys.modules and (package != "agents" or "agents.run_context" in sys.modules)


def adapter_for(value: Any) -> ModuleType | None:
    for kind in type(value).__mro__:
        package = str(kind.__module__).partition(".")[0]
        if package in _ADAPTERS and _is_loaded(package):
            return import_module(f"{__package__}.{_ADAPTERS[package]}")
    return None


def runner_for(agent: Any) -> ModuleType | None:
    """The module here that can run a framework's agent."""
    modules = [f"{kind.__module__}." for kind in type(agent).__mro__]
    name = next((name for package, name in _RUNNERS.items() if any(m.startswith(f"{package}.") for m in modules)), None)
    return import_module(f"{__package__}.{name}") if name else adapter_for(agent)


def as_tool(value: Any) -> AgentTool | None:
    adapter = adapter_for(value)
    return adapter.as_tool(value) if adapter else None


def reachable(agent: Any, more: Callable[[Any], Iterable[Any]] = lambda value: ()) -> Iterator[Any]:
    """Everything that the agent refers to, as far as the user's own code and the frameworks go, nearest first.

    `more` gives further parts of a value to follow.
    """
    home = str(getattr(agent, "__module__", "")).partition(".")[0]
    if (home in _ADAPTERS and _is_loaded(home)) or any(home == package.partition(".")[0] for package in _RUNNERS):
        home = ""
    pending = [agent]
    seen = {id(agent)}
    for value in pending:
        yield value
        if adapter := adapter_for(value):
            parts = [tool] if (tool := adapter.as_tool(value)) else adapter.parts_of(value)
        else:
            parts = _references(value, home)
        for part in (*parts, *more(value)):
            if id(part) not in seen and len(pending) < _MOST_OBJECTS and not isinstance(part, str | int | float | None):
                seen.add(id(part))
                pending.append(part)


def is_users(module_name: Any, home: str = "") -> bool:
    """Whether a module is the user's own: in the agent's package, or not installed."""
    package = str(module_name).partition(".")[0]
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if file:
        is_installed = file.startswith(_LIBRARY_FOLDERS) or "site-packages" in file or "dist-packages" in file
    else:
        is_installed = package in sys.stdlib_module_names
    return package != "chaosbench" and (package == home or not is_installed)


def closure_of(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            yield cell.cell_contents


def _references(value: Any, home: str) -> Iterable[Any]:
    if isinstance(value, list | tuple | set | frozenset | dict):
        return () if len(value) > _LARGEST_CONTAINER else list(value.values() if isinstance(value, dict) else value)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, FunctionType):
        own = is_users(value.__globals__.get("__name__"), home)
        return [*closure_of(value), *(_named_by(value, home) if own else ())]
    kind = value if isinstance(value, type) else type(value)
    if kind.__module__ == "builtins" or not is_users(kind.__module__, home):
        return ()
    with suppress(Exception):  # an object's own `__getattr__` may raise anything
        return [*vars(value).values(), kind]
    return [kind]


def _named_by(function: FunctionType, home: str) -> list[Any]:
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in list(found):
        if isinstance(module, ModuleType) and is_users(module.__name__, home):
            found += [vars(module)[name] for name in names if name in vars(module)]
    return [*found, function.__defaults__, function.__kwdefaults__]
