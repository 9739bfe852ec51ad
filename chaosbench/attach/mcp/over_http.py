"""MCP over streamable HTTP, at the proxy."""

from functools import partial
from typing import Any

from chaosbench.attach.external.children import LONGEST_LINE
from chaosbench.attach.http.credentials import learn_credentials, without
from chaosbench.attach.http.events import Splitter, data_of
from chaosbench.attach.mcp.calls import Server, call_tool, guards_tools
from chaosbench.attach.mcp.links import note_link
from chaosbench.attach.mcp.messages import Message, encode, is_response, is_tool_call, may_hide_a_call, parse
from chaosbench.attach.mcp.mock_server import respond
from chaosbench.attach.mcp.sessions import failed_step, site_of
from chaosbench.attach.proxy.addresses import Episodes
from chaosbench.attach.proxy.bodies import read_start
from chaosbench.attach.proxy.connections import BROKEN, RealResponse
from chaosbench.attach.proxy.relay import fail_like, pass_on, unreachable
from chaosbench.attach.proxy.response_writer import ResponseWriter
from chaosbench.attach.proxy.transit import WireTransit
from chaosbench.attach.proxy.upstream import Outbound
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness
from chaosbench.errors import ToolError
from chaosbench.trace.text import as_text

_EVENT_STREAM = "text/event-stream"


def is_mcp(outbound: Outbound) -> bool:
    headers = outbound.request.headers
    if "Mcp-Protocol-Version" in headers or "Mcp-Session-Id" in headers:
        return True
    start = outbound.start
    return b'"jsonrpc"' in start and (_EVENT_STREAM in headers.get("Accept", "") or b'"tools/call"' in start)


async def relay_mcp(
    episodes: Episodes, key: str | None, harness: Harness, outbound: Outbound, writer: ResponseWriter
) -> None:
    """Take a request to a real server."""
    note_link(harness, outbound.url.partition("?")[0].rstrip("/"))
    message = parse((await WireTransit(outbound).request()).body) if outbound.start else {}
    if is_tool_call(message):
        await _call(episodes, key, message, _Exchange(outbound, writer, harness), writer)
    elif may_hide_a_call(message) and guards_tools(harness.scenario):
        await writer.refuse(400, "a tool call must be one well-formed JSON-RPC request.")
    elif not await _failed_step(episodes, key, message, writer):
        await pass_on(outbound, writer)


async def serve_mcp(
    episodes: Episodes, key: str | None, harness: Harness, outbound: Outbound, writer: ResponseWriter
) -> None:
    """Answer a request with the scenario's mocks, in place of a server."""
    note_link(harness, ())
    if outbound.request.method != "POST":
        await writer.refuse(405, "this MCP server takes only POST.")
    elif is_tool_call(message := parse((await WireTransit(outbound).request()).body)):
        await _call(episodes, key, message, None, writer)
    elif await _failed_step(episodes, key, message, writer):
        return
    elif response := respond(harness, message):
        await writer.send_json(200, response)
    else:
        writer.open(202, (), 0)
        await writer.close()


async def _failed_step(episodes: Episodes, key: str | None, message: Any, writer: ResponseWriter) -> bool:
    """Whether a fault struck this start-up or listing, which has then been answered."""
    episode = episodes.running(key) if site_of(message) else None
    if failed := episode and await failed_step(episode, message):
        await writer.send_json(200, failed)
    return bool(failed)


class _Exchange:
    """One call at a real server. Its response is held back; progress and the server's questions pass at once."""

    def __init__(self, outbound: Outbound, writer: ResponseWriter, harness: Harness) -> None:
        self._outbound = outbound
        self._outlet = writer
        self._redactor = harness.redactor
        self._held = bytearray()
        self.real: RealResponse | None = None

    async def forward(self, episode: LiveEpisode) -> Message:
        try:
            real = self.real = await self._outbound.send(plain=True)
            if real.content_type == _EVENT_STREAM:
                self._outlet.open_like(real, same_body=False)
                text = await self._until_response(real)
            else:
                while piece := await _next_piece(real, len(self._held)):
                    self._held += piece
                text = self._held.decode(errors="replace")
        except BROKEN as error:
            raise unreachable(error) from None
        credentials = learn_credentials(episode, self._outbound.url, self._outbound.request.headers, {})
        response = parse(without(credentials, text, self._redactor).encode(errors="replace"))
        return response if is_response(response) else {"error": f"no response (HTTP status {real.status})"}

    async def ask(self, own: Message) -> Message:
        """Send a request of our own in the client's session."""
        names = [name.lower() for name in self._outbound.request.headers]
        headers: dict[str, str | None] = {name: None for name in names if name.startswith(("mcp-name", "mcp-param-"))}
        headers |= {"mcp-method": own["method"]} if "mcp-method" in names else {}
        async with await self._outbound.send(plain=True, body=encode(own), changed_headers=headers) as real:
            if real.content_type != _EVENT_STREAM:
                return parse(await read_start(real.content)) or {}
            splitter = Splitter()
            while piece := await _next_piece(real, len(splitter)):
                for event in splitter.feed(piece):
                    if isinstance(data := data_of(event), dict) and is_response(data):
                        return data
        return {}

    async def release(self) -> None:
        """Send what the server sent."""
        assert self.real
        if not self._outlet.opened:
            self._outlet.open_like(self.real)
        await self._outlet.write(bytes(self._held))

    async def _until_response(self, real: RealResponse) -> str:
        await self._outlet.write()
        splitter = Splitter()
        while piece := await _next_piece(real, len(splitter)):
            events = splitter.feed(piece)
            for place, event in enumerate(events):
                if is_response(data := data_of(event)):
                    self._held += b"".join([*events[place:], *splitter.feed(b"")])
                    return as_text(data)
                await self._outlet.write(event)
        self._held += b"".join(splitter.feed(b""))
        return ""


async def _next_piece(real: RealResponse, held: int) -> bytes:
    if held > LONGEST_LINE:
        raise ToolError(f"the MCP server's response is over {LONGEST_LINE >> 20} MB.", 502)
    return await real.content.readany()


async def _call(
    episodes: Episodes, key: str | None, request: Message, exchange: _Exchange | None, writer: ResponseWriter
) -> None:
    episode = episodes.enter(key)
    try:
        server = Server(partial(exchange.forward, episode), exchange.ask) if exchange else None
        call, made_up = await call_tool(episode, request, server)
        if call.failure and call.failure.kind == "disconnect":
            await _break_off(writer)
        elif made_up and writer.opened:
            await writer.write(b"event: message\ndata: %b\n\n" % encode(made_up))
            await writer.close()
        elif made_up:
            await writer.send_json(200, made_up)
        elif call.error:
            await fail_like(call.error if isinstance(call.error, ToolError) else unreachable(call.error), writer)
        elif exchange:
            await exchange.release()
            await writer.close()
    finally:
        episodes.leave(episode)
        if exchange and exchange.real:
            exchange.real.release()


async def _break_off(writer: ResponseWriter) -> None:
    """The response starts as a stream and never ends, which fails this call and leaves the session usable."""
    if not writer.opened:
        writer.open(200, [("content-type", _EVENT_STREAM)], None)
    await writer.write()
    writer.cut()
