"""Answers CONNECT. A tunnel is opened, so that its requests reach the proxy's handler, or else relayed unread."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from typing import Any, NamedTuple

from aiohttp import web

from chaosbench.attach.proxy.authority import Authority

_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_UNREACHABLE = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"
_OPENING_SECONDS = 30


class Tunnel(NamedTuple):
    origin: str
    episode: str | None


class TunnellingServer(web.Server):
    """A server that also takes connections which have come through CONNECT, and knows where each one leads."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.tunnels: dict[object, Tunnel] = {}  # by the connection's protocol
        self._work: set[asyncio.Task[None]] = set()

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        if handler in self.tunnels:  # a request that has just arrived on it may not have been routed yet
            asyncio.get_running_loop().call_later(1, self.tunnels.pop, handler, None)

    async def shutdown(self, timeout: float | None = None) -> None:
        for task in self._work:
            task.cancel()
        await asyncio.gather(super().shutdown(timeout), *self._work, return_exceptions=True)

    def open_tunnel(
        self,
        request: web.BaseRequest,
        host: str,
        tunnel_for: Callable[[str], Tunnel],
        authority: Authority,
        on_distrust: Callable[[], None],
    ) -> None:
        """Pose as the host, which is neither looked up nor connected to. `tunnel_for` takes the scheme."""
        context = authority.posing_as(host)

        async def accept(client: socket.socket) -> None:
            loop = asyncio.get_running_loop()
            await loop.sock_sendall(client, _ESTABLISHED)
            is_tls = await asyncio.wait_for(_first_byte(client), _OPENING_SECONDS) == _TLS_HANDSHAKE
            protocol = self()
            self.tunnels[protocol] = tunnel_for("https" if is_tls else "http")
            try:
                await loop.connect_accepted_socket(lambda: protocol, client.dup(), ssl=context if is_tls else None)
            except BaseException as error:
                self.tunnels.pop(protocol, None)
                if isinstance(error, ssl.SSLError) and "ALERT" in (error.reason or ""):
                    on_distrust()
                raise

        self._take_over(request, accept)

    def relay_tunnel(self, request: web.BaseRequest, host: str, port: int) -> None:
        """Join the client to the real host, which it then verifies for itself."""

        async def join(client: socket.socket) -> None:
            try:
                far = await asyncio.wait_for(asyncio.open_connection(host, port), _OPENING_SECONDS)
            except OSError:
                return await asyncio.get_running_loop().sock_sendall(client, _UNREACHABLE)
            with closing(far[1]):
                near = await asyncio.open_connection(sock=client.dup())
                with closing(near[1]):
                    near[1].write(_ESTABLISHED)
                    await asyncio.gather(_copy(near[0], far[1]), _copy(far[0], near[1]))
            return None

        self._take_over(request, join)

    def _take_over(self, request: web.BaseRequest, use: Callable[[socket.socket], Coroutine[Any, Any, None]]) -> None:
        """Take the connection away from aiohttp. The client is waiting for our answer, so no byte is in between."""
        if (transport := request.transport) is None:
            return
        client: socket.socket = transport.get_extra_info("socket").dup()
        client.setblocking(False)
        transport.abort()

        async def work() -> None:
            with suppress(OSError):
                await use(client)

        task = asyncio.create_task(work())
        self._work.add(task)
        task.add_done_callback(self._work.discard)
        task.add_done_callback(lambda _: client.close())


async def _first_byte(client: socket.socket) -> bytes:
    """It stays in the socket. Some clients tunnel plain HTTP too, and only this tells it from TLS."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(client.fileno(), readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(client.fileno())
    return client.recv(1, socket.MSG_PEEK)


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        while piece := await source.read(1 << 16):
            sink.write(piece)
            await sink.drain()
        sink.write_eof()
    except OSError, RuntimeError:  # uvloop raises the second for a closed transport
        sink.close()
