"""httpx and httpx2, hooked at the transport: below the client's redirects and any transport that retries."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import Context
from functools import cache, lru_cache, partial
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from chaosbench.attach.http.dispatch import dispatch, in_episode_under_test
from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.transit import NoReply, Reply, Transit, now
from chaosbench.engine.mocks import reaching_out
from chaosbench.engine.patches import patched

_ERRORS = {"timeout": "ReadTimeout", "disconnect": "ReadError", "refused": "ConnectError"}
_TRANSPORTS = (  # class, method, and whether its requests leave the process
    ("HTTPTransport", "handle_request", True),
    ("AsyncHTTPTransport", "handle_async_request", True),
    ("MockTransport", "handle_request", False),
    ("MockTransport", "handle_async_request", False),
    ("WSGITransport", "handle_request", False),
    ("ASGITransport", "handle_async_request", False),
)
_STEADY_BEATS = 8  # of the 10 that fit into a connect timeout
_MOST_RECONNECTS = 4
_hooked: set[str] = set()
# By loop and interval. A pulse lives by its timer, and so ends with its loop.
_pulses: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, float], _Pulse] = WeakValueDictionary()


class _Pulse:
    """Counts timers in a row, for all the requests that a loop is sending. One that is held up gets through fewer."""

    def __init__(self, loop: asyncio.AbstractEventLoop, seconds: float) -> None:
        self.beats = self.senders = 0
        self._loop, self._seconds = loop, seconds
        loop.call_later(seconds, self._beat, context=Context())

    @classmethod
    def every(cls, seconds: float) -> _Pulse:
        key = asyncio.get_running_loop(), seconds
        return _pulses.get(key) or _pulses.setdefault(key, cls(*key))

    def _beat(self) -> None:
        self.beats += 1
        if self.senders:
            self._loop.call_later(self._seconds, self._beat)
        else:
            del _pulses[self._loop, self._seconds]


class _Transit(Transit):
    def __init__(self, httpx: ModuleType, request: Any, send: Callable[[Any], Any], blocking: bool) -> None:
        self._httpx, self._request, self._send = httpx, request, send
        self._extensions: dict[str, Any] | None = None  # of the real response
        url = request.url
        self.method, self.url = request.method, f"{url.scheme}://{(url.netloc + url.raw_path).decode()}"
        self.blocking = blocking

    async def request(self) -> Request:
        request = self._request
        body = request.read() if self.blocking else await request.aread()
        headers = dict(map(_as_text, request.headers.raw))
        return Request(self.method, self.url, headers, body, request.extensions.get("timeout", {}).get("read"))

    async def send(self, body: bytes | None = None) -> Reply:
        request = self._request
        if body is not None:
            request = self._httpx.Request(
                self.method, request.url, headers=request.headers, content=body, extensions=request.extensions
            )
            request.headers["content-length"] = str(len(body))
            request.headers.pop("transfer-encoding", None)
        response = await (self._send if self.blocking else self._send_despite_stalls)(request)
        self._extensions = response.extensions
        encoding = response.headers.encoding
        headers = [(name.lower().decode(encoding), value.decode(encoding)) for name, value in response.headers.raw]
        return Reply.arriving(response.status_code, headers, _Arriving(response, self.blocking))

    async def _send_despite_stalls(self, request: Any) -> Any:
        """Episodes share a loop. While others hold it, a connection can time out that the server had accepted."""
        allowed = request.extensions.get("timeout", {}).get("connect")
        for _ in range(_MOST_RECONNECTS if allowed and in_episode_under_test() else 0):
            pulse = _Pulse.every(allowed / 10)
            before = pulse.beats
            pulse.senders += 1
            try:
                return await self._send(request)
            except self._httpx.ConnectTimeout:  # nothing has been sent yet
                if pulse.beats - before >= _STEADY_BEATS:
                    raise
            finally:
                pulse.senders -= 1
        return await self._send(request)

    def response(self, reply: Reply, streamed: type[Any]) -> Any:
        stream = streamed(reply, self.error) if reply.rest else self._httpx.ByteStream(reply.body)
        headers = [(name.encode(), value.encode()) for name, value in reply.headers]
        extensions = _status_line(self._httpx, reply.status) if self._extensions is None else self._extensions
        return self._httpx.Response(reply.status, headers=headers, stream=stream, extensions=extensions)

    def error(self, none: NoReply) -> Exception:
        error: Exception = getattr(self._httpx, _ERRORS[none.kind])(str(none), request=self._request)
        return error


@lru_cache(maxsize=512)  # a client sends most of its headers again with every request
def _as_text(header: tuple[bytes, bytes]) -> tuple[str, str]:
    return header[0].decode("latin-1").lower(), header[1].decode(errors="replace")


@cache
def _status_line(httpx: ModuleType, status: int) -> dict[str, bytes]:
    return {"http_version": b"HTTP/1.1", "reason_phrase": httpx.codes.get_reason_phrase(status).encode()}


class _Arriving:
    def __init__(self, response: Any, blocking: bool) -> None:
        self._response, self._blocking = response, blocking
        self._pieces = response.iter_bytes() if blocking else response.aiter_bytes()

    async def read(self) -> bytes:
        with reaching_out.set(True):  # HTTP/2 sends as it reads
            piece: bytes = next(self._pieces, b"") if self._blocking else await anext(self._pieces, b"")
        return piece

    async def close(self) -> None:
        if self._blocking:
            self._response.close()
        else:
            await self._response.aclose()


class _Streamed:
    def __init__(self, reply: Reply, error: Callable[[NoReply], Exception]) -> None:
        self._reply, self._error = reply, error

    async def _read(self) -> bytes:
        try:
            return await self._reply.read()
        except NoReply as none:
            raise self._error(none) from None

    def __iter__(self) -> Iterator[bytes]:
        while piece := now(self._read()):
            yield piece

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await self._read():
            yield piece

    def close(self) -> None:
        now(self._reply.close())

    async def aclose(self) -> None:
        await self._reply.close()


@contextmanager
def hook(httpx: ModuleType) -> Iterator[None]:
    streamed = type("Streamed", (_Streamed, httpx.SyncByteStream, httpx.AsyncByteStream), {})

    def handler(real: Callable[[Any, Any], Any], blocking: bool, leaves_process: bool) -> Callable[[Any, Any], Any]:
        async def send(transport: Any, request: Any) -> Any:
            with reaching_out.set(leaves_process or reaching_out.get()):  # an app in this process stays contained
                return real(transport, request) if blocking else await real(transport, request)

        async def handle(transport: Any, request: Any) -> Any:
            transit = _Transit(httpx, request, partial(send, transport), blocking)
            transit.leaves_process = leaves_process
            try:
                reply = await dispatch(transit)
            except NoReply as none:
                raise transit.error(none) from None
            if reply is None:
                return await send(transport, request)
            return transit.response(reply, streamed)

        return (lambda transport, request: now(handle(transport, request))) if blocking else handle

    with ExitStack() as stack:
        if httpx.__name__ not in _hooked:  # httpx can be an alias of httpx2
            _hooked.add(httpx.__name__)
            stack.callback(_hooked.remove, httpx.__name__)
            for name, method, leaves_process in _TRANSPORTS:
                owner = getattr(httpx, name)
                handle = handler(getattr(owner, method), method == "handle_request", leaves_process)
                stack.enter_context(patched(owner, method, handle))
        yield
