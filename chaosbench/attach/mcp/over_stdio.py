"""MCP over standard streams: one line a message, between a client and a server that is our child."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from chaosbench.attach.external.children import LONGEST_LINE, Child
from chaosbench.attach.mcp.calls import Server, call_tool, guards_tools
from chaosbench.attach.mcp.messages import (
    CONNECTION_CLOSED,
    INVALID_REQUEST,
    Message,
    encode,
    error_for,
    is_response,
    is_tool_call,
    may_hide_a_call,
    params_of,
    parse,
)
from chaosbench.attach.mcp.mock_server import respond
from chaosbench.attach.mcp.sessions import failed_step, site_of
from chaosbench.attach.proxy.addresses import Episodes, Unattributed
from chaosbench.engine.harness import Harness
from chaosbench.errors import EpisodeOver

Send = Callable[[bytes], Awaitable[None]]

_PARTING_SECONDS = 1.0


class StdioRelay:
    """With no `server`, the scenario's mocks stand for one. `send` writes to the client."""

    def __init__(self, harness: Harness, episodes: Episodes, key: str, server: Child | None, send: Send) -> None:
        self._harness = harness
        self._episodes = episodes
        self._key = key
        self._server = server
        self._send = send
        self._calls: dict[Any, asyncio.Task[None]] = {}  # by request id
        self._awaited: dict[Any, asyncio.Future[tuple[bytes, Message]]] = {}

    async def run(self, client: asyncio.StreamReader) -> int | None:
        """Until either side ends. Gives the server's exit code if it ended first."""
        asking = asyncio.create_task(self._each_line(client, self._from_client))
        sides = [asking]
        if self._server:
            sides.append(asyncio.create_task(self._each_line(self._server.stdout, self._from_server)))
        try:
            await asyncio.wait(sides, return_when=asyncio.FIRST_COMPLETED)
            client_left = asking.done()
            if self._server and client_left:
                self._server.stdin.close()
            if rest := [*self._calls.values(), *(sides[1:] if client_left else ())]:
                await asyncio.wait(rest, timeout=_PARTING_SECONDS)
            if self._server and not client_left:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(self._server.exited(), _PARTING_SECONDS)
            return None
        finally:
            tasks = [*sides, *self._calls.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _each_line(self, stream: asyncio.StreamReader, take: Send) -> None:
        with suppress(ConnectionError):
            while True:
                try:
                    line = await stream.readline()
                except ValueError:
                    return self._harness.note(f"An MCP message was over {LONGEST_LINE >> 20} MB, which ended the link.")
                if not line:
                    return None
                await take(line)

    async def _from_client(self, line: bytes) -> None:
        message = parse(line)
        if is_tool_call(message):
            task = self._calls[message["id"]] = asyncio.create_task(self._call(line, message))
            task.add_done_callback(lambda _: self._calls.pop(message["id"], None))
            await asyncio.sleep(0)  # it reaches the server ahead of the next line
        elif line.strip() and may_hide_a_call(message) and guards_tools(self._harness.scenario):
            await self._reply(error_for(message, INVALID_REQUEST, "Send one well-formed JSON-RPC request."))
        elif failed := await self._failed_step(message):
            await self._reply(failed)
        elif self._server:
            await self._server.send(line)
        elif line.strip() and (response := respond(self._harness, message)):
            await self._reply(response)
        if isinstance(message, dict) and message.get("method") == "notifications/cancelled":
            cancelled = params_of(message).get("requestId")
            if isinstance(cancelled, str | int) and cancelled in self._calls:
                self._calls[cancelled].cancel()

    async def _failed_step(self, message: Any) -> Message | None:
        episode = self._episodes.running(self._key) if site_of(message) else None
        return await failed_step(episode, message) if episode else None

    async def _from_server(self, line: bytes) -> None:
        message: Any = parse(line) if self._awaited else None
        if is_response(message) and (awaited := self._awaited.pop(message["id"], None)) and not awaited.done():
            awaited.set_result((line, message))
            await asyncio.sleep(0)  # it reaches the client ahead of the next line
        else:
            await self._send(line)

    async def _call(self, line: bytes, request: Message) -> None:
        real = b""

        async def forward() -> Message:
            nonlocal real
            real, response = await self._exchange(line, request)
            return response

        async def ask(own: Message) -> Message:
            return (await self._exchange(encode(own) + b"\n", own))[1]

        with suppress(ConnectionError):
            try:
                episode = self._episodes.enter(self._key)
                try:
                    _, made_up = await call_tool(episode, request, Server(forward, ask) if self._server else None)
                finally:
                    self._episodes.leave(episode)
            except Unattributed, EpisodeOver:
                made_up = error_for(request, CONNECTION_CLOSED, "chaosbench: this episode is over.")
            await (self._reply(made_up) if made_up else self._send(real))

    async def _exchange(self, line: bytes, request: Message) -> tuple[bytes, Message]:
        """Send a request to the server, and keep its response from the client."""
        assert self._server
        awaited = self._awaited[request["id"]] = asyncio.Future[tuple[bytes, Message]]()
        try:
            await self._server.send(line)
            return await awaited
        finally:
            self._awaited.pop(request["id"], None)

    async def _reply(self, message: Message) -> None:
        await self._send(encode(message) + b"\n")
