"""aiohttp, hooked as the innermost middleware: below the user's own, and below redirects and cookies."""

import asyncio
import errno
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.client import responses
from types import SimpleNamespace
from typing import Any

import aiohttp
from multidict import CIMultiDict, CIMultiDictProxy

from chaosbench.attach.http.dispatch import dispatch
from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.on_import import Misfit
from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.engine.mocks import reaching_out
from chaosbench.engine.patches import patched

Handler = Callable[[aiohttp.ClientRequest], Awaitable[aiohttp.ClientResponse]]


class _Transit(Transit):
    def __init__(self, request: aiohttp.ClientRequest, send: Handler, deadline: float | None, decodes: bool) -> None:
        self._request, self._send, self._deadline, self._decodes = request, send, deadline, decodes
        url = request.url
        self.method, self.url = request.method, f"{url.scheme}://{url.host_port_subcomponent}{url.raw_path_qs}"

    async def request(self) -> Request:
        payload = self._request.body
        body = payload if isinstance(payload, bytes) else await payload.as_bytes()
        return Request(self.method, self.url, self._request.headers, body, self._deadline)

    async def send(self, body: bytes | None = None) -> Reply:
        if body is not None:
            await self._request.update_body(body)
        response = await self._send(self._request)
        if self._decodes:
            return Reply.arriving(response.status, response.headers.items(), _Arriving(response))
        return Reply(response.status, list(response.headers.items()), rest=_Arriving(response))


class _Arriving:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def read(self) -> bytes:
        return await self._response.content.readany()

    async def close(self) -> None:
        self._response.release()


class _Flow(asyncio.Event):
    """Stands for the connection, which a reader pauses when its buffer is full."""

    connected = True

    def pause_reading(self) -> None:
        self.clear()

    def resume_reading(self, resume_parser: bool = True) -> None:
        self.set()


class _Response(aiohttp.ClientResponse):
    _pump: asyncio.Task[None] | None = None

    def fill(self, reply: Reply) -> None:
        self.version, self.status, self.reason = aiohttp.HttpVersion11, reply.status, responses.get(reply.status, "")
        self._headers = CIMultiDictProxy(CIMultiDict(reply.headers))
        self._raw_headers = tuple(
            (name.encode(), value.encode(errors="surrogateescape")) for name, value in reply.headers
        )
        self._raw_cookie_headers = tuple(self._headers.getall("set-cookie", ())) or None
        flow: Any = _Flow()
        flow.set()
        self.content = aiohttp.StreamReader(flow, 1 << 18, timer=self._timer, loop=self._loop)
        if reply.rest:
            self._pump = self._loop.create_task(self._pass_on(reply, flow))
        else:
            self.content.feed_data(reply.body)
            self.content.feed_eof()

    async def _pass_on(self, reply: Reply, flow: _Flow) -> None:
        try:
            while piece := await reply.read():
                self.content.feed_data(piece)
                await flow.wait()
                await asyncio.sleep(0)  # lets the reader have it, since an error would discard what is buffered
            self.content.feed_eof()
        except NoReply as none:
            self.content.set_exception(aiohttp.ClientPayloadError(f"Response payload is not completed: {none}"))
        except Exception as error:
            self.content.set_exception(error)
        finally:
            await reply.close()

    def _notify_content(self) -> None:  # on both release and close
        super()._notify_content()
        if self._pump:
            self._loop.call_soon(self._pump.cancel)  # once it has started, so that it closes the reply


def _error(request: aiohttp.ClientRequest, none: NoReply) -> Exception:
    if none.kind == "timeout":
        return aiohttp.SocketTimeoutError("Timeout on reading data from socket")
    if none.kind == "refused":
        return aiohttp.ClientConnectorError(
            request.connection_key, ConnectionRefusedError(errno.ECONNREFUSED, str(none))
        )
    return aiohttp.ClientOSError(errno.ECONNRESET, str(none))  # on which aiohttp sends a GET once more, as in life


async def _intercept(
    deadline: float | None, decodes: bool, request: aiohttp.ClientRequest, send: Handler
) -> aiohttp.ClientResponse:
    async def really_send(request: aiohttp.ClientRequest) -> aiohttp.ClientResponse:
        with reaching_out.set(True):
            return await send(request)

    try:
        reply = await dispatch(_Transit(request, really_send, deadline, decodes))
    except NoReply as none:
        raise _error(request, none) from None
    if reply is None:
        return await really_send(request)
    nothing_written: Any = SimpleNamespace(output_size=0)
    response = _Response(
        request.method,
        request.original_url,
        writer=None,
        continue100=None,
        timer=request._timer,
        request_info=request.request_info,
        traces=request._traces,
        loop=request.loop,
        session=request.session,
        stream_writer=nothing_written,
    )
    response.fill(reply)
    return response


@contextmanager
def hook() -> Iterator[None]:
    real = aiohttp.ClientSession._request
    needed = ((real, "middlewares"), (aiohttp.ClientResponse, "stream_writer"))
    if not all(name in inspect.signature(function).parameters for function, name in needed):
        raise Misfit("aiohttp 3.14 or later")

    def request(session: aiohttp.ClientSession, method: str, str_or_url: Any, **options: Any) -> Any:
        timeout = options.get("timeout", session.timeout)
        if not isinstance(timeout, aiohttp.ClientTimeout | int | float | None):  # its sentinel for "not given"
            timeout = session.timeout
        limits = (timeout.total, timeout.sock_read) if isinstance(timeout, aiohttp.ClientTimeout) else (timeout,)
        decodes = session.auto_decompress if options.get("auto_decompress") is None else options["auto_decompress"]
        theirs = session._middlewares if options.get("middlewares") is None else options["middlewares"]
        options["middlewares"] = (
            *(theirs or ()),
            partial(_intercept, min(filter(None, limits), default=None), decodes),
        )
        return real(session, method, str_or_url, **options)

    with patched(aiohttp.ClientSession, "_request", request):
        yield
