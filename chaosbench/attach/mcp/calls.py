"""Takes a tools/call along the call path, whatever carried it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from chaosbench.attach.mcp.messages import (
    CONNECTION_CLOSED,
    REQUEST_TIMEOUT,
    Message,
    error_for,
    failure_for,
    params_of,
    result_for,
    text_block,
)
from chaosbench.attach.mcp.output_schemas import Ask, Misfit, is_wrapped, validator_for
from chaosbench.attach.mcp.results import RealResult, made_up
from chaosbench.engine.drivers import drive
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Binding
from chaosbench.engine.private_fields import learn_private
from chaosbench.scenario.model import Scenario
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.call import Message as Note

_LONGEST_NAME = 128


class Server(NamedTuple):
    """The real server behind a call."""

    forward: Callable[[], Awaitable[Message]]  # sends the call itself, and gives the response
    ask: Ask


def guards_tools(scenario: Scenario) -> bool:
    """Whether some tool call must not reach the server unseen."""
    return any(tool.mcp for tool in scenario.tools.values())


def _declared_name(scenario: Scenario, asked: str) -> str | None:
    renamed = (name for name, tool in scenario.tools.items() if tool.mcp and tool.mcp.name == asked)
    return next(renamed, asked if asked in scenario.tools else None)


async def call_tool(
    episode: LiveEpisode, request: Message, server: Server | None, deadline: float | None = None
) -> tuple[Call, Message | None]:
    """The finished call, and the response to make up for it. None means the server's own, or its own failure."""
    harness, params = episode.harness, params_of(request)
    declared = _declared_name(harness.scenario, params["name"])
    name = declared or harness.redactor.text(params["name"][:_LONGEST_NAME]).replace("<", "(")
    binding = harness.binding(name)
    args = params["arguments"] if isinstance(params.get("arguments"), dict) else {}
    call = Call(name, args, deadline, binding.mock.objection(args))
    if not binding.is_live and binding.tool.is_mocked:
        return call, await _from_mock(episode, call, request, server)
    if server is None:
        if binding.tool.forbidden:
            return call, await _from_mock(episode, call, request, None)
        return call, _tool_error(request, f"Unknown tool: {name}")
    if not (binding.is_live or binding.tool.forbidden or harness.options.get("forwards_undeclared")):
        problem = f"The MCP tool {name} was refused. Declare it under `tools`, with a mock or `live: true`."
        episode.setup_problem(problem)
        return call, _tool_error(request, problem)
    return call, await _from_server(episode, binding, call, request, server)


async def _from_mock(episode: LiveEpisode, call: Call, request: Message, server: Server | None) -> Message:
    validator = await validator_for(episode.harness, request, server.ask) if server else None
    await drive(episode, call)
    if call.failure:
        return _failed(request, call.failure)
    if isinstance(call.error, TimeoutError | ConnectionError):
        code = REQUEST_TIMEOUT if isinstance(call.error, TimeoutError) else CONNECTION_CLOSED
        return error_for(request, code, str(call.error))
    if call.error is not None:
        return _tool_error(request, str(call.error))
    try:
        return result_for(request, made_up(call, is_wrapped(call, validator)))
    except Misfit as misfit:
        if not call.errored:  # a failure need not fit the schema
            problem = f"The mock of {call.tool} does not fit the server's output schema: {misfit}. Fix the mock."
            episode.setup_problem(problem)
            episode.end("harness_error", problem)
        return _tool_error(request, call.seen_text)


async def _from_server(
    episode: LiveEpisode, binding: Binding, call: Call, request: Message, server: Server
) -> Message | None:
    real: RealResult | None = None

    async def fetch() -> object:
        nonlocal real
        response = await server.forward()
        if not isinstance(result := response.get("result"), dict):
            call.errored = True
            return {"error": response.get("error")}
        if result.get("resultType") == "input_required":
            _withdraw(episode, binding, call)
            return None
        real = RealResult(result)
        call.errored = bool(result.get("isError"))
        with episode.lock:
            for text in real.rest if binding.private_fields else ():
                learn_private(episode, binding, text)
        return real.value

    await drive(episode, call, fetch)
    response: Message | None
    if call.failure:
        response = _failed(request, call.failure)
    else:
        response = result_for(request, (real or RealResult({})).damaged(call)) if call.changed else None
    if real and real.rest:
        call.result_text = real.with_rest(call.result_text)
        if response is None:
            call.seen_text = call.result_text
    return response


def _withdraw(episode: LiveEpisode, binding: Binding, call: Call) -> None:
    """Take back a round in which the server only asked for input. Its fault, if any, strikes the round that runs."""
    with episode.lock:
        if call.finished:
            return
        episode.events[call.step] = Note("state_change", f"{call.tool} asked for input", call.at, call.step)
        episode.calls.remove(call)
        episode.faults[:] = [met for met in episode.faults if (met.site, met.call) != (call.tool, call.ordinal)]
        episode.skipped_waits -= call.skipped_wait
        if episode.ordinals[call.tool] == call.ordinal:
            episode.ordinals[call.tool] -= 1
        if call.tool in episode.draws and not call.forced:
            episode.draws[call.tool] -= 1
        call.finished, call.failure, call.wait = True, None, 0.0
        if binding.gatekeeper:
            binding.gatekeeper.finished(episode, call)


def _failed(request: Message, failure: Failure) -> Message:
    if failure.kind in ("timeout", "disconnect"):
        return failure_for(request, failure)
    advice = "" if failure.retry_after is None else f" Retry after {failure.retry_after:g} s."
    return _tool_error(request, failure.message and f"Error {failure.status}: {failure.message.rstrip('.')}.{advice}")


def _tool_error(request: Message, text: str) -> Message:
    return result_for(request, {"content": [text_block(text)], "isError": True})
