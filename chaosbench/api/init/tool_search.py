"""Finds an agent's tools, in its code and in its first model request, so that a scenario can be drafted."""

import inspect
import linecache
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import FunctionType, ModuleType
from typing import Any, get_origin
from urllib.parse import urlsplit

from chaosbench.api.init.first_request import Learned, learn_tools
from chaosbench.api.init.likely_writes import WRITE_METHODS, acts_outside, is_read, why_it_writes
from chaosbench.api.init.own_work import body_of, completed, requests_in
from chaosbench.attach.containment.learning import Listed, Requested
from chaosbench.attach.frameworks.discovery import AgentTool, adapter_for, is_users
from chaosbench.attach.functions.local_tools import local_targets
from chaosbench.attach.functions.routing import usable_targets
from chaosbench.attach.functions.search import AgentParts, codes_in, reference_to, same_name
from chaosbench.attach.functions.targets import Target
from chaosbench.attach.models.api import OfferedTool
from chaosbench.scenario.code import resolve

_HANDED = re.compile(r"""\btools(?:\[|\.get\()\s*["']([^"'\n]+)["']""")
_TOOL_DECORATOR = re.compile(r"\s*@[\w.]*tool").match
_SDKS = {"openai", "anthropic", "litellm", "google", "boto3", "dashscope", "mcp", "crewai", "smolagents", "strands"}
_SAMPLES: dict[Any, Any] = {str: "ok", int: 1, float: 1.0, bool: True, list: ["ok"]}


@dataclass(frozen=True)
class FoundTool:
    name: str
    function: str | None = None  # `module:name`, where the name alone does not find it
    signature: inspect.Signature | None = None
    summary: str = ""
    http: str | None = None
    is_mcp: bool = False
    schema: dict[str, Any] | None = None
    writes: str | None = None  # the sign that it does
    only_reads: bool = False
    is_hosted: bool = False  # its framework or provider runs it
    is_guess: bool = False  # a function that the agent calls, which may be no tool and seems harmless
    lacks_route: bool = False

    @property
    def route(self) -> dict[str, Any]:
        keys = {"function": self.function, "http": self.http, "mcp": self.is_mcp}
        return {key: value for key, value in keys.items() if value}

    @property
    def sample(self) -> Any:
        returned = self.signature.return_annotation if self.signature else None
        kind = get_origin(returned) or returned
        return next((sample for known, sample in _SAMPLES.items() if kind is known), {"status": "ok"})


def find_tools(agent: str, instruction: str) -> list[FoundTool]:
    parts = AgentParts(resolve(agent))
    found = _in_code(parts)
    if not (found and adapter_for(parts.agent)) and _may_have_a_model(parts):
        known = {
            tool.name: tool.route | {"returns": tool.sample} for tool in found if not (tool.is_hosted or tool.is_guess)
        }
        found = _with_learned(found, learn_tools(agent, known, instruction), parts)
    return list({tool.name: tool for tool in found}.values())


def _in_code(parts: AgentParts) -> list[FoundTool]:
    found = list(map(_of_framework, parts.tools))
    if adapter_for(parts.agent):
        return found
    if parts.reaches_tools_by_name:
        return found + [_named(name) for function in parts.functions for name in _HANDED.findall(_source(function))]
    found += _registered(parts)
    found += _made_later(parts, found)
    taken = [target.function for tool in found for target in _targets_behind(tool, parts)]
    within = {name for function in taken for code in codes_in(function.__code__) for name in code.co_names}
    body = body_of(parts)
    senders = [sender for request in requests_in(parts.functions, parts) for sender in request.senders]
    for function in parts.functions:
        is_helper = function in (*body, *senders, *taken) or function.__name__ in within
        defines_a_tool = any(code.co_name == tool.name for code in codes_in(function.__code__)[1:] for tool in found)
        if not (is_helper or defines_a_tool) and (tool := _of_function(function.__name__, function)):
            acts = acts_outside(function)
            found += [replace(tool, is_guess=not acts)] if acts or not taken else []
    return found


def _made_later(parts: AgentParts, found: list[FoundTool]) -> Iterator[FoundTool]:
    """Give the tools that exist only once the agent runs: those of its classes, and the functions that it defines."""
    taken = [target.function for tool in found for target in _targets_behind(tool, parts)]
    classes = [
        tool for tool in parts.tool_classes() if not any(each.function in taken for each in usable_targets(tool))
    ]
    tools = list(map(_of_framework, classes))
    for outer in (function for function in parts.functions if function not in taken):
        for code in (code for code in codes_in(outer.__code__)[1:] if code.co_name.isidentifier()):
            is_marked = _TOOL_DECORATOR(linecache.getline(code.co_filename, code.co_firstlineno))
            for target in local_targets([outer], code.co_name)[:1]:
                if is_marked or acts_outside(target.function):
                    tools.append(replace(_named(code.co_name, function=target.function), signature=target.signature))
    return (tool for tool in tools if not any(same_name(tool.name, known.name) for known in found))


def _targets_behind(tool: FoundTool, parts: AgentParts) -> list[Target]:
    named = (each for each in (*parts.tools, *parts.tool_classes()) if each.name == tool.name)
    held = [resolve(tool.function)] if tool.function else list(named)
    return [target for each in held for target in usable_targets(each, tool.name)]


def _may_have_a_model(parts: AgentParts) -> bool:
    """An agent that uses no library asks no model, so running it would teach nothing."""
    imported = {
        name.partition(".")[0] for own in parts.functions for code in codes_in(own.__code__) for name in code.co_names
    }
    homes = {
        part.__name__
        if isinstance(part, ModuleType)
        else getattr(part if isinstance(part, type | FunctionType) else type(part), "__module__", "")
        for part in parts.all
    }
    libraries = {home.partition(".")[0] for home in map(str, homes) if not is_users(home)}
    return bool(libraries - sys.stdlib_module_names - {"chaosbench"} or imported & _SDKS)


def _with_learned(found: list[FoundTool], learned: Sequence[Learned], parts: AgentParts) -> list[FoundTool]:
    listed = [each for each in learned if isinstance(each, Listed)]
    offered = [each for each in learned if isinstance(each, OfferedTool)]
    tools = [tool for tool in found if not (tool.is_guess and offered)]
    for each in listed:
        tool = replace(_named(each.tool.name, each.tool), is_mcp=True)
        if each.read_only is not None:
            tool = replace(tool, writes=None if each.read_only else "its server says so", only_reads=each.read_only)
        tools.append(tool)
    for offer in offered:
        if known := next((tool for tool in tools if same_name(tool.name, offer.name)), None):
            tools[tools.index(known)] = replace(
                known, schema=offer.schema, summary=known.summary or _first_line(offer.description)
            )
        elif not any(offer.name.endswith(each.tool.name) for each in listed):
            tools.append(_of_offer(offer, parts))
    if offered or listed:
        return tools
    return tools + _http_tools([each for each in learned if isinstance(each, Requested)], tools, parts)


def _http_tools(sent: list[Requested], known: list[FoundTool], parts: AgentParts) -> list[FoundTool]:
    """The first refusal often ends the agent, so its later requests are read from its code."""
    mocked = [target.function for tool in known if not tool.is_guess for target in _targets_behind(tool, parts)]
    written = list(requests_in((function for function in parts.functions if function not in mocked), parts))
    names = Counter(tool.name for tool in known)
    tools = []
    for tool in {tool.http: tool for tool in map(_of_request, completed(written, sent))}.values():
        names[tool.name] += 1
        tools.append(tool if names[tool.name] == 1 else replace(tool, name=f"{tool.name}_{names[tool.name]}"))
    return tools


def _named(name: str, offer: OfferedTool | None = None, function: FunctionType | None = None) -> FoundTool:
    summary = _first_line((function and function.__doc__) or (offer and offer.description) or "")
    writes = why_it_writes(name, function)
    return FoundTool(name, summary=summary, schema=offer and offer.schema, writes=writes, only_reads=is_read(name))


def _of_offer(offer: OfferedTool, parts: AgentParts) -> FoundTool:
    if offer.hosted:
        return FoundTool(offer.name, is_hosted=True)
    if parts.reaches_tools_by_name:
        return _named(offer.name, offer)
    if tool := next(filter(None, (_of_function(offer.name, each, offer) for each in parts.called(offer.name))), None):
        return tool
    classes = [target for tool in parts.tool_classes(offer.name) for target in usable_targets(tool)]
    made_later = classes or local_targets(parts.functions, offer.name)
    return replace(
        _named(offer.name, offer, made_later[0].function if made_later else None), lacks_route=not made_later
    )


def _of_request(request: Requested) -> FoundTool:
    """A part of the path that holds a digit is taken for an id. That also keeps most tokens out of the draft."""
    url = urlsplit(request.url)
    pieces = url.path.split("/")
    is_id = [bool(re.search(r"\d", piece)) and not re.fullmatch(r"v\d", piece) for piece in pieces]
    path = "/".join(f"{{id{sum(is_id[:at]) or ''}}}" if is_id[at] else piece for at, piece in enumerate(pieces))
    noun = next((piece for piece in reversed(path.split("/")) if piece and "{" not in piece), "page")
    writes = f"it is a {request.method}" if request.method in WRITE_METHODS else None
    name = re.sub(r"\W", "_", f"{request.method}_{noun}".lower())
    return FoundTool(
        name, http=f"{request.method} {url.scheme}://{url.netloc}{path}", writes=writes, only_reads=not writes
    )


def _of_framework(tool: AgentTool) -> FoundTool:
    target = next(iter(usable_targets(tool)), None)
    if target is None:
        return FoundTool(tool.name, is_hosted=True)
    return replace(_named(tool.name, function=target.function), signature=target.signature)


def _registered(parts: AgentParts) -> Iterator[FoundTool]:
    """A hand-written loop keeps its tools in a table by name, or describes them to the model by name."""
    held = [target.function for tool in parts.tools for target in usable_targets(tool)]
    for table in (part for part in parts.all if type(part) is dict):
        pairs = []
        if table and all(isinstance(key, str) and callable(value) for key, value in table.items()):
            pairs = list(table.items())
        elif ("parameters" in table or "input_schema" in table) and isinstance(table.get("name"), str):
            pairs = [(table["name"], function) for function in parts.called(table["name"])[:1]]
        for name, function in pairs:
            targets = [target.function for target in usable_targets(function, name)]
            if any(each in parts.functions and each not in held for each in targets) and (
                tool := _of_function(name, function)
            ):
                yield tool


def _of_function(name: str, function: Any, offer: OfferedTool | None = None) -> FoundTool | None:
    targets = usable_targets(function, name)
    reference = targets and (reference_to(function) or reference_to(targets[0].function))
    if not reference:
        return None
    return replace(_named(name, offer, targets[0].function), function=reference, signature=targets[0].signature)


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _source(function: FunctionType) -> str:
    with suppress(OSError):
        return inspect.getsource(function)
    return ""
