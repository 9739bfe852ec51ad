"""Finds the Python function under a tool's decorators. Faults strike there, so the decorators' retries meet them."""

import inspect
import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import FunctionType, MethodType
from typing import Any

from chaosbench.attach.frameworks.discovery import AgentTool, as_tool, closure_of
from chaosbench.scenario.code import name_of
from chaosbench.scenario.signatures import typed_signature_of
from chaosbench.trace.text import as_data

# Parameters that a framework fills in, not the model.
_INJECTED = re.compile(r"\b(RunContext|RunContextWrapper|ToolContext|ToolRuntime|RunnableConfig|Injected[A-Z]\w+)\b")
_INJECTED_NAMES = ("run_manager", "callbacks", "tool_context")
_MOST_LAYERS = 50


@dataclass(eq=False)
class Target:
    function: FunctionType
    receiver: Any = None  # the object that a method was bound to
    preset: list[str | int] = field(default_factory=list)  # parameters, by name or place, that are filled in already
    caches: tuple[Any, ...] = ()  # the lru_cache layers above it
    takes_json: bool = False  # its last parameter is all the arguments, as JSON text
    defined_in: Any = None  # what defines the function anew each time that it runs
    siblings: list[Any] = field(default_factory=list)  # objects of the receiver's class that the agent holds

    @property
    def identity(self) -> tuple[FunctionType, int]:
        return self.function, id(self.receiver)

    def is_for(self, receiver: Any) -> bool:
        """Whether a call of the function on that object is this tool's, although the object is not its `receiver`.

        A callable object is one tool of many that share a class. A method may be on a client that is made later.
        """
        if self.receiver is None or isinstance(self.receiver, type):
            return True
        name = getattr(self.receiver, "name", None)
        if isinstance(name, str) and type(receiver) is type(self.receiver):  # frameworks copy their tools
            return name == getattr(receiver, "name", None)
        return self.function.__name__ != "__call__" and not any(receiver is other for other in self.siblings)

    def includes(self, other: Target) -> bool:
        return other.function is self.function and (other.receiver is self.receiver or self.is_for(other.receiver))

    @cached_property
    def is_async(self) -> bool:
        promised = re.match(r"(\w+\.)*(Awaitable|Coroutine)\b", str(self._signature.return_annotation))
        return inspect.iscoroutinefunction(self.function) or promised is not None

    @cached_property
    def _signature(self) -> inspect.Signature:
        return typed_signature_of(self.function)

    @cached_property
    def signature(self) -> inspect.Signature:
        """The parameters that the agent chooses."""
        if self.takes_json:
            return inspect.Signature([inspect.Parameter("arguments", inspect.Parameter.VAR_KEYWORD)])
        chosen = [
            parameter
            for place, parameter in enumerate(self._signature.parameters.values())
            if parameter.kind is parameter.VAR_POSITIONAL
            or not (
                place in self.preset
                or parameter.name in (*self.preset, *_INJECTED_NAMES)
                or (place == 0 and parameter.name in ("self", "cls"))
                or _INJECTED.search(str(parameter.annotation))
            )
        ]
        return self._signature.replace(parameters=chosen)

    def arguments(self, positional: tuple[Any, ...], named: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """What the agent chose: the arguments that have no name, and the rest. Raises TypeError as the call would."""
        given = self._signature.bind(*positional, **named).arguments
        if self.takes_json:
            data = as_data(text := [*positional, *named.values()][-1] or "{}")
            return [], data if isinstance(data, dict) else {"input": text}
        nameless: list[Any] = []
        chosen: dict[str, Any] = {}
        for name, value in given.items():
            if parameter := self.signature.parameters.get(name):
                if parameter.kind is parameter.VAR_POSITIONAL:
                    nameless += [item for item in value if self.receiver is None or item is not self.receiver]
                else:
                    chosen |= value if parameter.kind is parameter.VAR_KEYWORD else {name: value}
        return nameless, chosen


def targets_of(named: Any, name: str) -> list[Target]:
    """A framework's tool may have a sync and an async function. Raises ValueError with why it can't be intercepted."""
    tool = named if isinstance(named, AgentTool) else as_tool(named)
    if tool is None:
        return [_innermost(named, name)]
    if not tool.functions:
        raise ValueError(f"{tool.name} is no Python function, but a tool that its framework or provider runs")
    targets = [_innermost(function, name) for function in tool.functions]
    for target in targets:
        target.takes_json = tool.takes_json
    return list({target.function: target for target in targets}.values())


def _innermost(layer: Any, name: str) -> Target:
    receiver, places = None, 0
    preset: list[str | int] = []
    caches = []
    for _ in range(_MOST_LAYERS):
        if isinstance(layer, MethodType):
            receiver, places, layer = layer.__self__, places + 1, layer.__func__
        elif isinstance(layer, partial):
            preset += layer.keywords
            places, layer = places + len(layer.args), layer.func
        elif type(layer).__name__ == "_lru_cache_wrapper":
            caches.append(layer)
            layer = layer.__wrapped__
        elif hasattr(layer, "cache_clear") or hasattr(layer, "cache_info"):
            break  # any other cache would hide the calls beneath it, so faults strike above it
        elif not isinstance(layer, type) and (inner := _decorated(layer, name)) is not None:
            layer = inner
        elif not isinstance(layer, FunctionType | type) and isinstance(call := _call_method(layer), FunctionType):
            layer = MethodType(call, layer)
        else:
            break
    if not isinstance(layer, FunctionType):
        raise ValueError(f"{name_of(layer)} is not a function written in Python")
    if inspect.isgeneratorfunction(layer) or inspect.isasyncgenfunction(layer):
        raise ValueError(f"{name_of(layer)} is a generator, which has no one result")
    return Target(layer, receiver, [*preset, *range(places)], tuple(caches))


def _call_method(layer: Any) -> Any:
    return inspect.getattr_static(type(layer), "__call__", None)


def _decorated(layer: Any, name: str) -> Any:
    """What a decorator wraps. One that does not say so still holds a function of the tool's name."""
    if hasattr(layer, "__wrapped__"):
        return layer.__wrapped__
    if getattr(layer, "__name__", None) == name:
        return None
    held = closure_of(layer) if isinstance(layer, FunctionType) else getattr(layer, "__dict__", {}).values()
    return next((inner for inner in held if callable(inner) and getattr(inner, "__name__", None) == name), None)
