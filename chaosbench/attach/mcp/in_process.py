"""Tool calls of the official Python client inside this process, over any transport."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any

from chaosbench.attach.http.on_import import hooked_on_import
from chaosbench.attach.mcp.calls import call_tool
from chaosbench.attach.mcp.messages import REQUEST_TIMEOUT, Message, is_tool_call
from chaosbench.engine.episode import current
from chaosbench.engine.harness import Harness
from chaosbench.engine.mocks import in_mock
from chaosbench.engine.patches import patched, shared

_STRAY = (
    "An MCP tool call came from outside any episode, so it was refused. "
    "Make it in the episode's context, with contextvars.copy_context().run."
)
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


def _hook(module: ModuleType) -> AbstractContextManager[None]:
    from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError

    send_request = module.ClientSession.send_request

    async def intercepted(
        session: Any, request: Any, result_type: Any, request_read_timeout_seconds: Any = None, *more: Any, **named: Any
    ) -> Any:
        def send() -> Any:
            return send_request(session, request, result_type, request_read_timeout_seconds, *more, **named)

        if getattr(request, "method", None) != "tools/call" or in_mock.get():
            return await send()
        episode = current.get()
        if episode is None and (guarding := [harness for harness in _guarding if not harness.watch_only]):
            guarding[-1].note(_STRAY)
            raise MCPError(0, _STRAY)
        message = {"id": 0, **_as_json(request)}
        if episode is None or episode.harness not in _guarding or not is_tool_call(message):
            return await send()
        real = None

        async def forward() -> Message:
            nonlocal real
            real = await send()
            return {"result": _as_json(real)}

        deadline = request_read_timeout_seconds or session._session_read_timeout_seconds
        call, made_up = await call_tool(episode, message, forward, deadline)
        if made_up is None:
            if call.error:
                raise call.error
            return real
        if error := made_up.get("error"):
            raise (RequestTimeoutError if error["code"] == REQUEST_TIMEOUT else ConnectionClosedError)(**error)
        validate = getattr(result_type, "validate_python", None) or result_type.model_validate
        return validate({"resultType": "complete", **made_up["result"]})

    return patched(module.ClientSession, "send_request", intercepted)


def _as_json(model: Any) -> Message:
    dumped: Message = model.model_dump(by_alias=True, mode="json", exclude_none=True)
    return dumped
