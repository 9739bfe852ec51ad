"""Tells the agent's own work from its tools: the functions that are its body, and the requests that those send."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from chaosbench.api.init.likely_writes import WRITE_METHODS, is_model_call, is_named_as_a_tool, words_of
from chaosbench.attach.containment.learning import Requested
from chaosbench.attach.functions.search import AgentParts, codes_in
from chaosbench.attach.functions.source import UNKNOWN, Source, called_name

_METHODS = ("GET", *WRITE_METHODS)
_HTTP_CLIENTS = {"requests", "httpx", "httpx2", "aiohttp", "urllib3"}
_ADDRESS = re.compile(rf"(https?://[^/{UNKNOWN}]+|{UNKNOWN})?(/[^\s?]*)(\?.*)?").fullmatch


class Written(NamedTuple):
    """A request that is spelled out in the code."""

    method: str
    origin: str | None
    path: str
    senders: list[FunctionType]  # the user's helpers that send any request that they are given


def body_of(parts: AgentParts) -> list[FunctionType]:
    """Give the agent's function, and each to which it hands the instruction and whose result is its answer."""
    body = _functions_behind(parts.agent)
    for function in body:
        source = Source(function)
        instruction = next((name for name in function.__code__.co_varnames if name not in ("self", "cls")), None)
        returned = (node.value for node in source.nodes if isinstance(node, ast.Return) and node.value)
        for call in (call for value in returned for call in _calls_giving(value, source)):
            if any(_is_whole(given, instruction) for given in (*call.args, *(each.value for each in call.keywords))):
                handed = _callees(call, source, parts)
                body += [each for each in handed if each not in body and not is_named_as_a_tool(each.__name__)]
    return body


def _functions_behind(called: Any) -> list[FunctionType]:
    if isinstance(called, MethodType | partial):
        return _functions_behind(called.func if isinstance(called, partial) else called.__func__)
    if isinstance(called, FunctionType):
        return list(dict.fromkeys((called, inspect.unwrap(called))))
    method = inspect.getattr_static(type(called), "__call__", None)
    return [method] if isinstance(method, FunctionType) else []


def _callees(call: ast.Call, source: Source, parts: AgentParts) -> list[FunctionType]:
    known = _functions_behind(source.value(call.func))
    return [each for each in parts.functions if (each in known if known else each.__name__ == called_name(call))]


def _calls_giving(value: ast.expr, source: Source, seen: tuple[str, ...] = ()) -> Iterator[ast.Call]:
    """Give the calls whose result this is, through a variable, an `await` or a wrapper such as `asyncio.run`."""
    inner: Iterable[ast.expr] = ()
    match value:
        case ast.Call():
            yield value
            inner = value.args[:1] if called_name(value) in ("str", "run", "run_until_complete") else [value.func]
        case ast.Await(held) | ast.Attribute(held) | ast.Subscript(held):
            inner = [held]
        case ast.IfExp(_, one, other):
            inner = [one, other]
        case ast.BoolOp(_, values):
            inner = values
        case ast.Name(name) if name not in seen:
            inner, seen = source.assigned(name), (*seen, name)
    for each in inner:
        yield from _calls_giving(each, source, seen)


def _is_whole(given: ast.expr, instruction: str | None) -> bool:
    match given:
        case ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name), "strip" | "lower")):
            return name == instruction
    return False


def requests_in(functions: Iterable[FunctionType], parts: AgentParts) -> Iterator[Written]:
    for source in (Source(function) for function in functions if _uses_http(function, parts)):
        for call in source.calls:
            texts = [given for given in source.arguments(call).values() if isinstance(given, str)]
            method = next(
                (word.upper() for word in (*texts, *words_of(called_name(call))) if word.upper() in _METHODS), ""
            )
            address = next(filter(None, map(_ADDRESS, texts)), None)
            callees = _callees(call, source, parts)
            if (
                method
                and address
                and not is_model_call(address[2])
                and all(_uses_http(each, parts) for each in callees)
            ):
                yield Written(method, None if address[1] == UNKNOWN else address[1], address[2], callees)


def _uses_http(function: FunctionType, agent: AgentParts) -> bool:
    parts = agent if "self" in function.__code__.co_varnames else AgentParts(function)  # its object holds the client
    homes = {part.__name__ if isinstance(part, ModuleType) else str(type(part).__module__) for part in parts.all}
    homes |= {name for own in parts.functions for code in codes_in(own.__code__) for name in code.co_names}
    return any(home.partition(".")[0] in _HTTP_CLIENTS for home in homes)


def completed(written: Sequence[Written], sent: Sequence[Requested]) -> list[Requested]:
    """Give all the requests. One that was seen being sent tells the base URL of those that give only a path."""
    bases = {
        found[1]
        for each in written
        for url in (urlsplit(request.url) for request in sent)
        if not each.origin
        and (
            found := re.fullmatch(
                f"(.+?){re.escape(each.path).replace(UNKNOWN, '[^/]+')}", url._replace(query="").geturl()
            )
        )
    }
    base = bases.pop() if len(bases) == 1 else None
    # An id stands for what is not known, and is drafted as a placeholder.
    spelled = [
        Requested(each.method, f"{at}{each.path}".replace(UNKNOWN, "0"))
        for each in written
        if (at := each.origin or base)
    ]
    return [*spelled, *sent]
