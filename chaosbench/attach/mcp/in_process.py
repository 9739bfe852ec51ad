"""The sessions of the official Python client inside this process, over any transport."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any

from chaosbench.attach.http.on_import import Misfit, hooked_on_import
from chaosbench.attach.mcp.calls import Server, call_tool
from chaosbench.attach.mcp.messages import CONNECTION_CLOSED, REQUEST_TIMEOUT, Message, is_tool_call
from chaosbench.attach.mcp.sessions import DISCOVER, failed_step, site_of
from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.engine.patches import patched, shared
from chaosbench.scenario.mcp import MCP_START_SITE

_STRAY = (
    "An MCP tool call came from outside any episode, so it was refused. "
    "Make it in the episode's context, with contextvars.copy_context().run."
)
_INTERCEPTED = ("tools/call", "tools/list", "initialize")
_guarding: list[Harness] = []


@contextmanager
def intercepting_mcp(harness: Harness) -> Iterator[None]:
    _guarding.append(harness)
    try:
        with _hooks():
            yield
    finally:
        _guarding.remove(harness)


@shared
def _hooks() -> AbstractContextManager[None]:
    return hooked_on_import({"mcp.client.session": _hook})


def _guarded_episode() -> LiveEpisode | None:
    episode = current.get()
    return episode if episode and episode.harness in _guarding and not in_mock.get() else None


@contextmanager
def _hook(module: ModuleType) -> Iterator[None]:
    try:
        from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
        from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
        from mcp_types import ListToolsRequest, ListToolsResult, PaginatedRequestParams
    except ImportError:
        raise Misfit("mcp 2.4 or later, or run the agent as a `command`") from None

    send_request, send_discover = module.ClientSession.send_request, module.ClientSession.send_discover
    errors: dict[int, type[MCPError]] = {REQUEST_TIMEOUT: RequestTimeoutError, CONNECTION_CLOSED: ConnectionClosedError}

    def raise_any_error(response: Message | None) -> None:
        if response and (error := response.get("error")):
            raise errors.get(error["code"], MCPError)(**error)

    async def pass_site(session: Any, message: Message) -> None:
        episode, site = _guarded_episode(), site_of(message)
        # A server that is an object in this process has no start-up to fail.
        if episode and site and (site != MCP_START_SITE or isinstance(session._dispatcher, JSONRPCDispatcher)):
            raise_any_error(await failed_step(episode, message, session._session_read_timeout_seconds))

    async def discovering(session: Any, *arguments: Any, **named: Any) -> Any:
        await pass_site(session, {"id": 0, "method": DISCOVER})
        return await send_discover(session, *arguments, **named)

    async def sending(
        session: Any, request: Any, result_type: Any, request_read_timeout_seconds: Any = None, *more: Any, **named: Any
    ) -> Any:
        def send() -> Any:
            return send_request(session, request, result_type, request_read_timeout_seconds, *more, **named)

        if getattr(request, "method", None) not in _INTERCEPTED or in_mock.get():
            return await send()
        message = {"id": 0, **_as_json(request)}
        if not is_tool_call(message):
            await pass_site(session, message)
            return await send()
        if current.get() is None and _guarding:
            _guarding[-1].note(_STRAY)
            raise MCPError(0, _STRAY)
        if (episode := _guarded_episode()) is None:
            return await send()
        real = None

        async def forward() -> Message:
            nonlocal real
            real = await send()
            return {"result": _as_json(real)}

        async def ask(listing: Message) -> Message:
            page = ListToolsRequest(params=PaginatedRequestParams(cursor=listing["params"].get("cursor")))
            return {"result": _as_json(await send_request(session, page, ListToolsResult))}

        deadline = request_read_timeout_seconds or session._session_read_timeout_seconds
        call, made_up = await call_tool(episode, message, Server(forward, ask), deadline)
        if made_up is None:
            if call.error:
                raise call.error
            return real
        raise_any_error(made_up)
        validate = getattr(result_type, "validate_python", None) or result_type.model_validate
        return validate({"resultType": "complete", **made_up["result"]})

    with (
        patched(module.ClientSession, "send_request", sending),
        patched(module.ClientSession, "send_discover", discovering),
    ):
        yield


def _as_json(model: Any) -> Message:
    dumped: Message = model.model_dump(by_alias=True, mode="json", exclude_none=True)
    return dumped
