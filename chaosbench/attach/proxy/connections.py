"""Keeps HTTP/1.1 connections to real servers, and exchanges bytes on them.

aiohttp parses the responses. Its ClientSession is not used: it spends much of each request on cookies, redirects and
default headers, none of which a proxy may add.
"""

import asyncio
from base64 import b64encode
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self
from urllib.request import getproxies, proxy_bypass

from aiohttp import ClientError, StreamReader
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError, RawResponseMessage
from yarl import URL

from chaosbench.attach.proxy.authority import verifying

# What can go wrong between here and a server.
BROKEN = (ClientError, HttpProcessingError, OSError)

LONGEST_HEADER = 1 << 16
_CONNECT_SECONDS = 30
_IDLE_SECONDS = 1  # shorter than servers keep an idle connection, so that none is reused just as it closes


class RealResponse:
    """A server's response, whose body may still be arriving. Release it, or use it in an `async with`."""

    __slots__ = ("_connection", "_idle", "_upload", "content", "headers", "raw_headers", "reason", "status")

    def __init__(
        self,
        head: RawResponseMessage,
        content: StreamReader,
        connection: ResponseHandler,
        idle: _Idle,
        upload: asyncio.Task[bool] | None,
    ) -> None:
        self.status, self.reason, self.headers, self.raw_headers = (
            head.code,
            head.reason,
            head.headers,
            head.raw_headers,
        )
        self.content = content
        self._connection: ResponseHandler | None = connection
        self._idle, self._upload = idle, upload

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    def release(self) -> None:
        """Keep the connection for another request if both bodies went through whole, and else close it."""
        connection, self._connection, upload = self._connection, None, self._upload
        if connection is None:
            return
        is_sent = upload is None or (not upload.cancel() and not upload.cancelled() and upload.result())
        if is_sent and self.content.at_eof() and not connection.should_close:
            self._idle.append((asyncio.get_running_loop().time(), connection))
        else:
            connection.abort()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.release()


type _Idle = deque[tuple[float, ResponseHandler]]  # each with the time since when, oldest first


class Connections:
    """Use it in an `async with`. `trusted` are files of authorities, besides the system's."""

    def __init__(self, trusted: tuple[Path, ...]) -> None:
        self._trusted = trusted
        self._idle: dict[str, _Idle] = {}  # by origin
        self._loop = asyncio.get_running_loop()

    async def __aenter__(self) -> Self:
        self._tidy()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._next_tidying.cancel()
        self._close_idle(float("inf"))
        await asyncio.sleep(0)  # the loop closes their sockets

    async def exchange(
        self, origin: str, start: bytes, rest: AsyncIterator[bytes] | None, is_head: bool = False
    ) -> RealResponse:
        """Send a request, once, and wait for the head of the response. `rest` is sent meanwhile."""
        idle = self._idle.get(origin)
        if idle is None:
            idle = self._idle[origin] = deque()
        if (connection := self._reusable(idle)) is None:
            connection = await self._connect(URL(origin))
        upload = None
        try:
            _send(connection, start, is_head)
            upload = asyncio.create_task(_upload(connection, rest)) if rest else None
            head, content = await connection.read()
            while 100 <= head.code < 200:
                head, content = await connection.read()
        except BaseException:
            if upload:
                upload.cancel()
            connection.abort()
            raise
        return RealResponse(head, content, connection, idle, upload)

    def _reusable(self, idle: _Idle) -> ResponseHandler | None:
        while idle:
            since, connection = idle.pop()
            if self._loop.time() - since < _IDLE_SECONDS and connection.is_connected() and not connection.should_close:
                return connection
            connection.abort()
        return None

    def _tidy(self) -> None:
        self._close_idle(self._loop.time() - _IDLE_SECONDS)
        self._next_tidying = self._loop.call_later(_IDLE_SECONDS, self._tidy)

    def _close_idle(self, before: float) -> None:
        for idle in self._idle.values():
            while idle and idle[0][0] < before:
                idle.popleft()[1].abort()

    async def _connect(self, url: URL) -> ResponseHandler:
        async with asyncio.timeout(_CONNECT_SECONDS):
            outer = url.scheme == "https" and not proxy_bypass(url.raw_host or "") and getproxies().get("https")
            if outer:
                return await self._through(URL(outer if "://" in outer else f"http://{outer}"), url)
            return await self._straight_to(url)

    async def _straight_to(self, url: URL) -> ResponseHandler:
        tls = verifying(self._trusted) if url.scheme == "https" else None
        connection = ResponseHandler(self._loop)
        await self._loop.create_connection(lambda: connection, url.raw_host or "", url.port or 0, ssl=tls)
        return connection

    async def _through(self, proxy: URL, url: URL) -> ResponseHandler:
        """Tunnel through the user's own https_proxy."""
        place = f"{url.host_subcomponent}:{url.port}".encode()
        login = b64encode(f"{proxy.user}:{proxy.password or ''}".encode())
        headers = b"Proxy-Authorization: Basic %b\r\n" % login if proxy.user else b""
        outer = await self._straight_to(proxy)
        try:
            _send(outer, b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n" % (place, place, headers), is_head=True)
            if (status := (await outer.read())[0].code) != 200 or outer.transport is None:
                raise ConnectionRefusedError(f"https_proxy answered {status}")
            connection = ResponseHandler(self._loop)
            tls = verifying(self._trusted)
            secured = await self._loop.start_tls(outer.transport, connection, tls, server_hostname=url.raw_host)
            if secured is None:
                raise ConnectionResetError
        except BaseException:
            outer.abort()
            raise
        connection.connection_made(secured)
        return connection


def _send(connection: ResponseHandler, start: bytes, is_head: bool) -> None:
    connection.set_response_params(
        skip_payload=is_head,
        read_until_eof=True,
        auto_decompress=False,
        max_line_size=LONGEST_HEADER,
        max_field_size=LONGEST_HEADER,
    )
    _write(connection, start)


def _write(connection: ResponseHandler, data: bytes) -> None:
    if connection.transport is None or connection.transport.is_closing():
        raise ConnectionResetError
    connection.transport.write(data)


async def _upload(connection: ResponseHandler, pieces: AsyncIterator[bytes]) -> bool:
    """Whether all of it was sent. A server may answer, and hang up, before it has read it all."""
    try:
        async for piece in pieces:
            try:
                _write(connection, piece)
                await connection._drain_helper()
            except BROKEN:
                return False
    except Exception:  # the client broke off, so the server would wait for ever
        connection.abort()
        return False
    return True
