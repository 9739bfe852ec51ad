"""Finds the Python functions behind an agent's tools, whatever its framework, and however late it imports them."""

import dis
import importlib
import re
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from chaosbench.attach.callable_agent import CallableAgent
from chaosbench.attach.frameworks.discovery import AgentTool, adapter_for, is_users, reachable, runner_for
from chaosbench.engine.mocks import in_mock
from chaosbench.errors import BadInput
from chaosbench.scenario.code import resolve

# Where any library's agent keeps its tools, or other agents.
_HOLDER = re.compile(r"tool|agent|task|registry|crew|executor|member|participant|team|workbench").search
_NAMES = ("name", "tool_name", "_tool_name", "_name")
_RUNNERS = ("func", "function", "fn", "_func", "_tool_func", "forward", "_run", "_arun", "run", "execute", "__call__")
_IDLE_MODULES = ("asyncio", "json", "logging", "random", "re", "time")
_WAYS_OUT = {"open", "os", "pathlib", "shutil", "importlib", "__import__", "globals", "eval", "exec"}
_CALL_PATH = {"call_tool", "acall_tool", "drive", "drive_sync"}


class AgentParts:
    """All that an agent refers to, looked through once."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        with in_mock.set(True):  # what a module prints or requests as it is imported here is not an episode's
            self.all = list(reachable(agent, self._further))
        self.tools = [part for part in self.all if isinstance(part, AgentTool)]
        self.functions = [part for part in self.all if isinstance(part, FunctionType) and self.is_own(part)]

    def is_own(self, code: Any) -> bool:
        """Whether a function, a class or an object is of the user's making."""
        home = str(getattr(self.agent, "__module__", "")).partition(".")[0]
        is_users_package = isinstance(self.agent, FunctionType | MethodType)
        return is_users(getattr(code, "__module__", None), home if is_users_package else "")

    def _further(self, value: Any) -> Iterator[Any]:
        if isinstance(value, types.LazyImportType):
            with suppress(Exception):
                yield value.resolve()
        elif isinstance(value, FunctionType):
            yield from _imported_by(value) if self.is_own(value) else ()
        elif not (adapter_for(value) or isinstance(value, type | ModuleType | AgentTool)):
            if value is not self.agent and (tool := self._by_shape(value)):
                yield tool
            elif not self.is_own(type(value)):
                for name, held in _attributes(value).items():
                    if _HOLDER(str(name)):
                        yield held
                    if name == "tools" and isinstance(held, list | tuple):
                        plain = (each for each in held if isinstance(each, FunctionType | MethodType))
                        yield from (AgentTool(each.__name__, (each,)) for each in plain if self.is_own(each))

    def _by_shape(self, value: Any) -> AgentTool | None:
        """Take an object, or a class, for a tool if it says that it is one, has a name, and runs the user's code."""
        kind = value if isinstance(value, type) else type(value)
        if not any(base.__name__.endswith("Tool") for base in kind.__mro__):
            return None
        fields = {name: field.default for name, field in (vars(kind).get("__pydantic_fields__") or {}).items()}
        known = {**fields, **vars(kind), **({} if value is kind else _attributes(value))}
        name = next((known[key] for key in _NAMES if isinstance(known.get(key), str)), None)
        for runner in _RUNNERS if name else ():
            function = getattr(value, runner, None)
            if isinstance(function, FunctionType | MethodType) and self.is_own(function):
                return AgentTool(str(name), (function,))
        return None

    def tool_classes(self, name: str | None = None) -> list[AgentTool]:
        """Give the classes of a tool, or of all, which the agent may make only when it runs."""
        shaped = (self._by_shape(part) for part in self.all if isinstance(part, type))
        return [tool for tool in shaped if tool and (name is None or same_name(tool.name, name))]

    def called(self, name: str) -> list[Any]:
        """Give what a hand-written loop would run for the name: an entry of a table, or a function of that name."""
        listed = [part[name] for part in self.all if type(part) is dict and callable(part.get(name))]
        modules = {id(function.__globals__): function.__globals__ for function in self.functions}.values()
        methods = [function for function in self.functions if function.__name__ == name]
        found = [*listed, *(names[name] for names in modules if name in names), *methods]
        return [each for each in found if callable(each) and not isinstance(each, type)]

    @property
    def only_talks(self) -> bool:
        """Whether it is one function that refers to nothing with which it could run a tool, as a stub does."""
        names = {name for function in self.functions for code in codes_in(function.__code__) for name in code.co_names}
        acting = (
            part
            for part in self.all[1:]
            if (part.__name__ not in _IDLE_MODULES if isinstance(part, ModuleType) else callable(part))
            or type(part).__module__.partition(".")[0] not in ("builtins", *_IDLE_MODULES)
        )
        is_function = isinstance(self.agent, FunctionType | BuiltinFunctionType)
        return is_function and not (any(True for _ in acting) or names & _WAYS_OUT)

    @property
    def reaches_tools_by_name(self) -> bool:
        """Whether it is handed its tools, or takes them to the call path through an adapter of the user's."""
        if callable(self.agent) and not runner_for(self.agent):
            with suppress(BadInput):
                if CallableAgent(self.agent)._tools_parameter:
                    return True
        if any(_CALL_PATH.intersection(code.co_names) for own in self.functions for code in codes_in(own.__code__)):
            return True
        call_path = ("chaosbench.engine.adapters", "chaosbench.engine.drivers")
        return any(isinstance(part, FunctionType) and part.__module__ in call_path for part in self.all)


def same_name(one: str, other: str) -> bool:
    """Frameworks offer a tool called `Get Order` as `get_order`."""
    return one == other or re.sub(r"[\W_]", "", one).lower() == re.sub(r"[\W_]", "", other).lower()


def reference_to(function: Any) -> str | None:
    """Give the `module:name` by which a scenario can name the function, if there is one."""
    module = sys.modules.get(str(getattr(function, "__module__", None)))
    if module is None:
        return None
    if name := next((name for name, value in vars(module).items() if value is function), None):
        return f"{module.__name__}:{name}"
    with suppress(ValueError, AttributeError):
        resolve(reference := f"{module.__name__}:{function.__qualname__}")
        return reference
    return None


def codes_in(code: CodeType) -> list[CodeType]:
    """Give the code, and that of every function which it defines."""
    codes = [code]
    for each in codes:
        codes += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
    return codes


def _attributes(value: Any) -> dict[Any, Any]:
    """Without running the object's own `__getattr__`, which may do anything."""
    found: dict[Any, Any] = {}
    for store in ("__dict__", "__pydantic_private__"):
        with suppress(AttributeError, TypeError):
            found |= object.__getattribute__(value, store)
    return found


def _imported_by(function: FunctionType) -> Iterator[Any]:
    """Give what the function takes from the user's modules that it imports only when it runs, or lazily."""
    codes = codes_in(function.__code__)
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    lazy_names = (function.__globals__.get(name) for name in names)
    modules: list[Any] = []
    for lazy_name in (each for each in lazy_names if isinstance(each, types.LazyImportType)):
        with suppress(Exception):
            modules.append(lazy_name.resolve())
    for code in codes:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(Exception, SystemExit):  # the agent will meet the same error, if it gets there
                    name = resolve_name("." * level.argval + step.argval, function.__globals__.get("__package__"))
                    modules += _import_own(name, members.argval or (), function.__module__.partition(".")[0])
    for module in modules:
        if isinstance(module, ModuleType) and is_users(module.__name__, function.__module__.partition(".")[0]):
            yield from (vars(module)[name] for name in names if name in vars(module))


def _import_own(name: str, members: tuple[str, ...], home: str) -> list[ModuleType]:
    package = name.partition(".")[0]
    spec = None if package in sys.stdlib_module_names or package == "chaosbench" else find_spec(package)
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    if not places or (package != home and any("site-packages" in place for place in places)):
        return []
    resolve(f"{name}:__name__")
    module = sys.modules[name]
    importlib.__import__(name, fromlist=members)  # `from package import module`
    return [module, *(vars(module)[member] for member in members if isinstance(vars(module).get(member), ModuleType))]
