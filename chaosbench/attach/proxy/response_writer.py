"""The way back to a client. It writes bytes itself: a framework's response adds headers, and can't be broken off."""

import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from http.client import responses
from typing import Any

from aiohttp import HttpVersion11, web

from chaosbench.attach.http.exchange import Response
from chaosbench.attach.proxy.connections import RealResponse
from chaosbench.trace.text import as_text

# These describe one connection, so they end at a proxy.
HOP_BY_HOP = frozenset(
    ("connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "transfer-encoding", "upgrade")
)
_NOT_RELAYED = frozenset(name.encode() for name in HOP_BY_HOP)
# These describe the bytes of the real body.
_NOT_OF_ANOTHER_BODY = _NOT_RELAYED | {b"content-length", b"content-encoding", b"etag", b"content-range"}
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class _Sent(web.StreamResponse):
    """Tells aiohttp that the response has gone, and whether the connection can take another request."""

    def __init__(self, reusable: bool) -> None:
        super().__init__()
        self._reusable = reusable

    @property
    def keep_alive(self) -> bool:
        return self._reusable

    async def prepare(self, request: web.BaseRequest) -> None:
        pass

    async def write_eof(self, data: bytes = b"") -> None:
        pass


_KEEP_OPEN, _CLOSE = _Sent(True), _Sent(False)


class ResponseWriter:
    """One response: `open`, then `write` and `close`. The head leaves with the first of the body."""

    __slots__ = ("_chunked", "_head", "_request", "_reusable", "opened")

    def __init__(self, request: web.BaseRequest) -> None:
        self._request = request
        self._reusable = request.keep_alive and request.version == HttpVersion11
        self._chunked = self.opened = False
        self._head = b""

    @property
    def outcome(self) -> web.StreamResponse:
        """For the handler to return."""
        return _KEEP_OPEN if self._reusable else _CLOSE

    def open_like(self, real: RealResponse, length: int | None = None, same_body: bool = True) -> None:
        """With the real response's status and headers. Another body has its own `length`, or None for a stream."""
        dropped = _NOT_RELAYED if same_body else _NOT_OF_ANOTHER_BODY
        headers = [b": ".join(header) for header in real.raw_headers if header[0].lower() not in dropped]
        if length is not None:
            headers.append(b"Content-Length: %d" % length)
        has_body = self._request.method != "HEAD" and real.status not in (204, 304)
        sized = length is not None or (same_body and "Content-Length" in real.headers)
        self._open(real.status, real.reason or "", headers, has_body and not sized)

    def _open(self, status: int, reason: str, headers: list[bytes], open_ended: bool) -> None:
        self._chunked = open_ended and self._request.version == HttpVersion11
        if self._chunked:
            headers.append(b"Transfer-Encoding: chunked")
        if not self._reusable:
            headers.append(b"Connection: close")
        line = b"HTTP/1.1 %d %b" % (status, reason.encode(errors="surrogateescape"))
        self._head = b"\r\n".join((line, *headers, b"\r\n"))
        self.opened = True

    def open(self, status: int, headers: Iterable[tuple[str, str]], length: int | None) -> None:
        lines = [f"{name}: {value}".encode() for name, value in headers]
        if length is not None:
            lines.append(b"Content-Length: %d" % length)
        self._open(status, responses.get(status, ""), lines, length is None)

    async def write(self, data: bytes = b"") -> None:
        """Waits while the client is behind, so that memory stays bounded."""
        if self._request.method == "HEAD":
            data = b""
        elif self._chunked and data:
            data = b"%x\r\n%b\r\n" % (len(data), data)
        head, self._head = self._head, b""
        await self._request.writer.write(head + data)

    async def close(self) -> None:
        if self._head or self._chunked:
            ending = b"0\r\n\r\n" if self._chunked and self._request.method != "HEAD" else b""
            await self._request.writer.write(self._head + ending)

    async def send(self, response: Response) -> None:
        self.open(response.status, response.headers.items(), len(response.body))
        await self.write(response.body)

    async def send_json(self, status: int, value: Any) -> None:
        await self.send(Response(status, as_text(value).encode(errors="replace"), {"content-type": "application/json"}))

    async def refuse(self, status: int, message: str) -> None:
        """An error of the proxy's own."""
        await self.send_json(status, {"error": {"message": f"chaosbench: {message}", "code": status}})

    def cut(self) -> None:
        """Hang up after what has been written."""
        self._reusable = False
        if transport := self._request.transport:
            transport.close()

    def reset(self) -> None:
        """Break the connection with a TCP reset."""
        self._reusable = False
        if transport := self._request.transport:
            with suppress(OSError):
                transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            transport.abort()
