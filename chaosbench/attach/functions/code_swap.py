"""Changes what a function does while it stays the same object, so that everything that captured it follows."""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

from chaosbench.scenario.signatures import typed_signature_of

Arguments = tuple[Any, ...]
# Gets every user's route, the function as it was, and the call's arguments.
type Handler[Route] = Callable[[tuple[Route, ...], FunctionType, Arguments, dict[str, Any]], Any]

_STAND_IN = """
def enclosing({free}):
    {define} stand_in(*_positional, **_named):
        if False:
            [{free}]
        return {wait} "\\0swap".answer(_positional, _named)
    return stand_in
"""
_lock = threading.Lock()


class _Swap[Route]:
    def __init__(self, function: FunctionType, handler: Handler[Route]) -> None:
        self.routes: tuple[Route, ...] = ()
        self.stays = False
        self._handler = handler
        self._function = function
        self._had_signature = "__signature__" in vars(function)
        self._real = FunctionType(
            function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
        )
        self._real.__kwdefaults__ = function.__kwdefaults__

    def answer(self, positional: Arguments, named: dict[str, Any]) -> Any:
        return self._handler(self.routes, self._real, positional, named)

    def install(self) -> None:
        # A framework that wraps the function later must still find its parameters.
        vars(self._function)["__signature__"] = typed_signature_of(self._function)
        self._function.__code__ = compiled_in_place_of(self._real.__code__, self, _STAND_IN)

    def remove(self) -> None:
        self._function.__code__ = self._real.__code__
        if not self._had_signature:
            del vars(self._function)["__signature__"]


def compiled_in_place_of(real: CodeType, swap: object, template: str, **parts: object) -> CodeType:
    """Compile a stand-in. It needs the same free variables as the real code, and finds `swap` among its constants."""
    is_async = bool(real.co_flags & inspect.CO_COROUTINE)
    free, define = ", ".join(real.co_freevars), "async def" if is_async else "def"
    made: dict[str, Any] = {}
    exec(template.format(free=free, define=define, wait="await" * is_async, **parts), made)
    code: CodeType = made["enclosing"](*real.co_freevars).__code__
    return code.replace(
        co_consts=tuple(swap if constant == "\0swap" else constant for constant in code.co_consts),
        co_name=real.co_name,
        co_qualname=real.co_qualname,
        co_filename=real.co_filename,
        co_firstlineno=real.co_firstlineno,
    )


_swaps: dict[FunctionType, _Swap[Any]] = {}


@contextmanager
def swapped[Route](function: FunctionType, handler: Handler[Route], route: Route, stays: bool) -> Iterator[None]:
    """Send the function's calls to `handler`. Users that overlap share one swap, and each adds its route.

    One that `stays` goes on asking the handler, without the route, for as long as the process lives.
    """
    with _lock:
        swap = _swaps.get(function)
        if swap is None:
            swap = _Swap(function, handler)
            swap.install()
            _swaps[function] = swap
        swap.routes += (route,)
        swap.stays |= stays
    try:
        yield
    finally:
        with _lock:
            swap.routes = tuple(other for other in swap.routes if other is not route)
            if not (swap.routes or swap.stays):
                _swaps.pop(function).remove()
