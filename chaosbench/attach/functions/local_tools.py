"""Intercepts a tool that the agent defines anew each time it runs, by changing the code that defines it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CellType, CodeType, FunctionType
from typing import Any

from chaosbench.attach.functions.code_swap import compiled_in_place_of
from chaosbench.attach.functions.search import codes_in
from chaosbench.attach.functions.targets import Target

# Its annotations exist only once it is defined, so what a framework fills in is told by name.
_INJECTED = ("ctx", "context", "wrapper", "run_context", "config", "runtime")
_GENERATORS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_STAND_IN = """
def enclosing({free}):
    {define} stand_in{signature}:
        {doc!r}
        return {wait} "\\0swap".answer(({positional}), {{{named}}}, lambda: [{free}])
    return stand_in
"""


def local_targets(functions: list[FunctionType], name: str) -> list[Target]:
    """Give a target for each function of that name that one of these defines. Its `function` is only a likeness."""
    return [
        Target(_likeness(code, function), preset=[*_INJECTED], defined_in=function)
        for function in functions
        for code in codes_in(function.__code__)[1:]
        if code.co_name == name and code.co_flags & inspect.CO_OPTIMIZED and not code.co_flags & _GENERATORS
    ]


def _likeness(code: CodeType, enclosing: FunctionType) -> FunctionType:
    """Its defaults are not known yet, so every parameter counts as optional."""
    cells = tuple(CellType() for _ in code.co_freevars)
    likeness = FunctionType(code, enclosing.__globals__, None, (None,) * code.co_argcount, cells)
    likeness.__kwdefaults__ = dict.fromkeys(code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount])
    return likeness


class _Local:
    def __init__(self, likeness: FunctionType, handler: Callable[..., Any]) -> None:
        self._likeness, self._handler = likeness, handler

    def answer(self, positional: tuple[Any, ...], named: dict[str, Any], holder: FunctionType) -> Any:
        real = FunctionType(self._likeness.__code__, self._likeness.__globals__, closure=holder.__closure__)
        return self._handler(real, positional, named)

    def stand_in(self) -> CodeType:
        """It has the real parameters and docstring, from which frameworks make the tool's schema."""
        real, signature = self._likeness.__code__, inspect.signature(self._likeness)
        parameters = [each.replace(default=each.empty) for each in signature.parameters.values()]
        kinds = inspect.Parameter
        by_place: dict[object, str] = {
            kinds.POSITIONAL_ONLY: "",
            kinds.POSITIONAL_OR_KEYWORD: "",
            kinds.VAR_POSITIONAL: "*",
        }
        return compiled_in_place_of(
            real,
            self,
            _STAND_IN,
            signature=signature.replace(parameters=parameters),
            doc=self._likeness.__doc__,
            positional="".join(f"{by_place[each.kind]}{each.name}," for each in parameters if each.kind in by_place),
            named="".join(
                f"**{each.name}," if each.kind is each.VAR_KEYWORD else f"{each.name!r}: {each.name},"
                for each in parameters
                if each.kind not in by_place
            ),
        )


@contextmanager
def redefined(enclosing: FunctionType, likeness: FunctionType, handler: Callable[..., Any]) -> Iterator[None]:
    """Have `enclosing` define a function that gives `handler` the real one, and the arguments of each call."""
    before = enclosing.__code__
    enclosing.__code__ = _with_code(before, likeness.__code__, _Local(likeness, handler).stand_in())
    try:
        yield
    finally:
        enclosing.__code__ = before


def _with_code(code: CodeType, old: CodeType, new: CodeType) -> CodeType:
    if code is old:
        return new
    if not any(inner is old for inner in codes_in(code)):
        return code
    constants = (_with_code(each, old, new) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_consts=tuple(constants))
