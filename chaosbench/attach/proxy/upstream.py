"""Sends a client's request on, with nothing added."""

from collections.abc import AsyncIterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from chaosbench.attach.proxy.authority import verifying
from chaosbench.attach.proxy.response_writer import HOP_BY_HOP

# What can go wrong between here and a server.
BROKEN = (aiohttp.ClientError, OSError)

LONGEST_HEADER = 1 << 16
_NOT_FORWARDED = HOP_BY_HOP | {"host", "expect"}
_CONNECT_SECONDS = 30
_IDLE_SECONDS = 1  # shorter than servers keep an idle connection, so that none is reused just as it closes


def new_session(*, decompress: bool = False) -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=decompress,
        skip_auto_headers=None if decompress else ("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        max_line_size=LONGEST_HEADER,
        max_field_size=LONGEST_HEADER,
    )
    session._retry_connection = False  # or it sends a PUT or a DELETE twice, unseen
    return session


@lru_cache(maxsize=256)
def _outer_proxy(host: str) -> str | None:
    return None if proxy_bypass(host) else getproxies().get("https")


def _sendable(value: str) -> str:
    """aiohttp sends only UTF-8, and would drop the other bytes. They are taken as Latin-1."""
    raw = value.encode(errors="surrogateescape")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


class Upstreams(NamedTuple):
    session: aiohttp.ClientSession
    trusted: tuple[Path, ...]  # the user's files of authorities


class Outbound:
    """A request that may be sent to `url`. `start` is the part of its body that has been read."""

    __slots__ = ("request", "start", "upstreams", "url")

    def __init__(self, upstreams: Upstreams, request: web.BaseRequest, url: str, start: bytes) -> None:
        self.upstreams = upstreams
        self.request = request
        self.url = url
        self.start = start

    async def send(
        self, *, plain: bool = False, body: bytes | None = None, changed_headers: Mapping[str, str | None] | None = None
    ) -> aiohttp.ClientResponse:
        """`plain` asks for a response that is not compressed. `body` replaces the request's own.

        A header that is changed to None is left out.
        """
        request = self.request
        # aiohttp drops a repeated header unless each is spelled the same.
        spellings: dict[str, str] = {}
        headers = CIMultiDict(
            [
                (spellings.setdefault(lower, name), value if value.isascii() else _sendable(value))
                for name, value in request.headers.items()
                if (lower := name.lower()) not in _NOT_FORWARDED
            ]
        )
        if plain:
            headers["Accept-Encoding"] = "identity"
        if body is not None:
            headers.popall("Content-Length", None)
            headers.popall("Content-Encoding", None)
        for name, changed in changed_headers.items() if changed_headers else ():
            headers.popall(name, None)
            if changed is not None:
                headers[name] = changed
        url = URL(self.url, encoded=True)
        return await self.upstreams.session.request(
            request.method,
            url,
            headers=headers,
            data=body or ((self.start or None) if request.content.at_eof() else self._whole_body()),
            allow_redirects=False,
            proxy=_outer_proxy(url.raw_host) if url.scheme == "https" else None,
            ssl=verifying(self.upstreams.trusted) if url.scheme == "https" else True,
        )

    async def _whole_body(self) -> AsyncIterator[bytes]:
        yield self.start
        async for chunk in self.request.content.iter_any():
            yield chunk
