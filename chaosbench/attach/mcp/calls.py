"""Takes a tools/call along the call path, whatever carried it."""

from collections.abc import Awaitable, Callable

from chaosbench.attach.mcp.messages import (
    CONNECTION_CLOSED,
    REQUEST_TIMEOUT,
    Message,
    blocks_of,
    error_for,
    is_wrapped,
    params_of,
    result_for,
    text_block,
    value_of,
)
from chaosbench.engine.drivers import drive
from chaosbench.engine.episode import LiveEpisode
from chaosbench.scenario.model import Scenario
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.text import as_data

# Sends the request to the real server, and gives its response.
Forward = Callable[[], Awaitable[Message]]

_LONGEST_NAME = 128


def guards_tools(scenario: Scenario) -> bool:
    """Whether some tool call must not reach the server unseen."""
    return any(tool.mcp for tool in scenario.tools.values())


def _declared_name(scenario: Scenario, asked: str) -> str | None:
    renamed = (name for name, tool in scenario.tools.items() if tool.mcp and tool.mcp.name == asked)
    return next(renamed, asked if asked in scenario.tools else None)


async def call_tool(
    episode: LiveEpisode, request: Message, forward: Forward | None, deadline: float | None = None
) -> tuple[Call, Message | None]:
    """The finished call, and the response to make up for it. None means the server's own, or its own failure."""
    harness, params = episode.harness, params_of(request)
    declared = _declared_name(harness.scenario, params["name"])
    name = declared or harness.redactor.text(params["name"][:_LONGEST_NAME]).replace("<", "(")
    binding = harness.binding(name)
    args = params["arguments"] if isinstance(params.get("arguments"), dict) else {}
    call = Call(name, args, deadline, binding.mock.objection(args))
    if not (binding.tool.is_mocked or binding.tool.forbidden):
        if forward is None:
            return call, _tool_error(request, f"Unknown tool: {name}")
        if not (binding.tool.live or harness.watch_only or harness.options.get("forwards_undeclared")):
            problem = f"The MCP tool {name} was refused. Declare it under `tools`, with a mock or `live: true`."
            episode.setup_problem(problem)
            return call, _tool_error(request, problem)
    real: Message = {}

    async def fetch() -> object:
        assert forward
        response = await forward()
        if not isinstance(result := response.get("result"), dict):
            call.errored = True
            return {"error": response.get("error")}
        real.update(result)
        # A result that asks the client for input has done nothing yet.
        call.errored = bool(result.get("isError")) or result.get("resultType") == "input_required"
        return value_of(result)

    forwarded = forward is not None and (harness.watch_only or not binding.tool.is_mocked)
    await drive(episode, call, fetch if forwarded else None)
    if call.failure:
        return call, _failed(request, call.failure)
    if forwarded and not call.changed:
        return call, None
    if isinstance(call.error, TimeoutError | ConnectionError):
        code = REQUEST_TIMEOUT if isinstance(call.error, TimeoutError) else CONNECTION_CLOSED
        return call, error_for(request, code, str(call.error))
    if call.error is not None:
        return call, _tool_error(request, str(call.error))
    return call, result_for(request, _result(call, real if forwarded else None))


def _failed(request: Message, failure: Failure) -> Message:
    if failure.kind == "timeout":
        return error_for(request, REQUEST_TIMEOUT, "Request timed out")
    if failure.kind == "disconnect":
        return error_for(request, CONNECTION_CLOSED, "Connection closed")
    advice = "" if failure.retry_after is None else f" Retry after {failure.retry_after:g} s."
    return _tool_error(request, f"Error {failure.status}: {failure.message.rstrip('.')}.{advice}")


def _tool_error(request: Message, text: str) -> Message:
    return result_for(request, {"content": [text_block(text)], "isError": True})


def _result(call: Call, real: Message | None) -> Message:
    """What the agent sees goes in both the text and the structured content, since a client may read either."""
    is_text = isinstance(call.seen, str)
    seen = (
        call.seen_text
        if is_text
        else call.seen
        if isinstance(call.seen, int | float | None)
        else as_data(call.seen_text)
    )
    result: Message = {"content": [text_block(call.seen_text)], "isError": bool(real and real.get("isError"))}
    if real is None:
        structured, wrapped = True, isinstance(call.result, str) or not isinstance(as_data(call.result_text), dict)
    else:
        structured, wrapped = real.get("structuredContent") is not None, is_wrapped(real)
        if call.damage != "total":
            result["content"] += [block for block in blocks_of(real) if block.get("type") != "text"]
        if "_meta" in real:
            result["_meta"] = real["_meta"]
    if structured and (wrapped or not is_text):
        result["structuredContent"] = {"result": seen} if wrapped else seen
    return result
