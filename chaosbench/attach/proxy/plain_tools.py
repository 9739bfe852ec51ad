"""The scenario's mocked tools over plain HTTP: GET lists them, and a POST of JSON arguments calls one."""

from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from chaosbench.attach.http.tool_calls import call_tool
from chaosbench.attach.proxy.response_writer import ResponseWriter
from chaosbench.attach.proxy.transit import WireTransit, deliver
from chaosbench.attach.proxy.upstream import Outbound
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Binding, Harness
from chaosbench.errors import suggest


def offered(harness: Harness) -> dict[str, Binding]:
    """The tools that need no real server. A forbidden one is offered too, to see whether the agent tries it."""
    tools = harness.scenario.tools
    return {name: harness.binding(name) for name, tool in tools.items() if tool.is_mocked or tool.forbidden}


def parameters_schema(binding: Binding) -> dict[str, Any]:
    if binding.tool.args_schema:
        return {"type": "object", **binding.tool.args_schema}
    mock = binding.mock
    named = [p for p in mock.signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    properties: dict[str, Any] = {parameter.name: {} for parameter in named}
    definitions: dict[str, Any] = {}
    for name, annotation in mock.annotations.items():
        with suppress(PydanticUserError):
            properties[name] = TypeAdapter(annotation).json_schema()
            definitions |= properties[name].pop("$defs", {})
    required = [parameter.name for parameter in named if parameter.default is parameter.empty]
    schema = {"type": "object", "properties": properties, "required": required}
    return schema | {"$defs": definitions} if definitions else schema


async def serve_tools(episode: LiveEpisode, name: str, outbound: Outbound, writer: ResponseWriter) -> None:
    harness = episode.harness
    tool = harness.scenario.tools.get(name)
    if not name:
        listing = [
            {"name": binding.name, "description": binding.mock.doc or "", "parameters": parameters_schema(binding)}
            for binding in offered(harness).values()
        ]
        await writer.send_json(200, listing)
    elif tool is None or not (tool.is_mocked or tool.forbidden):
        # A model may make a name up, which is the agent's mistake and no fault of the set-up.
        await writer.refuse(404, f"no mocked tool is called '{name}'. {suggest(name, offered(harness))}")
    else:
        outbound.url = f"http://tools{outbound.request.raw_path}"
        await deliver(call_tool(episode, name, {}, WireTransit(outbound)), writer)
