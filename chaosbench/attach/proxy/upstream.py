"""Sends a client's request on, with nothing added."""

from collections.abc import AsyncIterator, Mapping
from functools import lru_cache

from aiohttp import web
from yarl import URL

from chaosbench.attach.proxy.addresses import split_origin
from chaosbench.attach.proxy.connections import Connections, RealResponse
from chaosbench.attach.proxy.response_writer import HOP_BY_HOP

_NOT_FORWARDED = frozenset(name.encode() for name in (*HOP_BY_HOP, "host", "expect"))


@lru_cache(maxsize=256)
def _host_header(origin: str) -> bytes:
    return f"Host: {URL(origin).host_port_subcomponent}".encode()


class Outbound:
    """A request that may be sent to `url`. `start` is the part of its body that has been read."""

    __slots__ = ("_connections", "request", "start", "url")

    def __init__(self, connections: Connections, request: web.BaseRequest, url: str, start: bytes) -> None:
        self._connections = connections
        self.request = request
        self.url = url
        self.start = start

    async def send(
        self, *, plain: bool = False, body: bytes | None = None, changed_headers: Mapping[str, str | None] | None = None
    ) -> RealResponse:
        """`plain` asks for a response that is not compressed. `body` replaces the request's own.

        A header that is changed to None is left out.
        """
        request, changed = self.request, dict(changed_headers or ())
        is_whole = body is not None or request.content.at_eof()
        is_chunked = "Transfer-Encoding" in request.headers
        if plain:
            changed["Accept-Encoding"] = "identity"
        if body is not None:
            changed["Content-Encoding"] = None
        elif is_whole:
            body = self.start
        if body is not None and (is_chunked or body is not self.start):
            changed["Content-Length"] = str(len(body))
        elif is_chunked:
            changed["Transfer-Encoding"] = "chunked"
        dropped = _NOT_FORWARDED | {name.lower().encode() for name in changed} if changed else _NOT_FORWARDED
        origin, _, path = split_origin(self.url)
        line = f"{request.method} {'' if path.startswith('/') else '/'}{path} HTTP/1.1".encode(errors="surrogateescape")
        lines = [line, _host_header(origin)]
        lines += [b": ".join(header) for header in request.raw_headers if header[0].lower() not in dropped]
        lines += [f"{name}: {value}".encode() for name, value in changed.items() if value is not None]
        start = b"\r\n".join((*lines, b"", body or b""))
        rest = None if is_whole else self._streamed_body(is_chunked)
        return await self._connections.exchange(origin, start, rest, request.method == "HEAD")

    async def _streamed_body(self, is_chunked: bool) -> AsyncIterator[bytes]:
        piece = self.start or await self.request.content.readany()
        while piece:
            yield b"%x\r\n%b\r\n" % (len(piece), piece) if is_chunked else piece
            piece = await self.request.content.readany()
        if is_chunked:
            yield b"0\r\n\r\n"
