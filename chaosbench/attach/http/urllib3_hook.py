"""requests, hooked in urllib3 where one attempt is made, so that a user's `Retry` meets each fault as in life."""

import inspect
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPMessage, responses
from types import ModuleType
from typing import Any

from chaosbench.attach.http.dispatch import dispatch
from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.on_import import Misfit
from chaosbench.attach.http.transit import NoReply, Reply, Transit, now, url_of
from chaosbench.engine.mocks import reaching_out
from chaosbench.engine.patches import patched

_PIECE = 1 << 16


class _Transit(Transit):
    blocking = True

    def __init__(
        self, urllib3: ModuleType, pool: Any, connection: Any, method: str, target: str, given: dict[str, Any]
    ):
        self._urllib3, self._pool, self._connection, self._target = urllib3, pool, connection, target
        self.given = given
        self.send_as: Callable[..., Any]
        self.method, self.url = method, url_of(pool.scheme, pool.host, pool.port, target)

    async def request(self) -> Request:
        given = self.given
        body = b""
        if given.get("body") is not None:
            chunks = self._urllib3.util.request.body_to_chunks(given["body"], self.method, _PIECE).chunks
            body = given["body"] = b"".join(part.encode() if isinstance(part, str) else part for part in chunks)
        headers = {_text(name).lower(): _text(value) for name, value in (given.get("headers") or {}).items()}
        timeout = self._pool._get_timeout(given["timeout"])
        timeout.start_connect()
        return Request(self.method, self.url, headers, body, timeout.read_timeout)

    async def send(self, body: bytes | None = None) -> Reply:
        # The connection goes back to the pool with the response that we make, not with this one.
        given = self.given | {"response_conn": None, "preload_content": False}
        if body is not None:
            headers = self._urllib3.HTTPHeaderDict(given["headers"])
            headers.discard("content-length")
            given |= {"body": body, "headers": headers}
        response = self.send_as(**given)
        return Reply.arriving(response.status, response.headers.items(), _Arriving(response, self._connection))

    def error(self, none: NoReply) -> Exception:
        errors = self._urllib3.exceptions
        if none.kind == "timeout":
            error: Exception = errors.ReadTimeoutError(self._pool, self._target, "Read timed out.")
        elif none.kind == "refused":
            error = errors.NewConnectionError(self._connection, str(none))
        else:
            error = errors.ProtocolError("Connection aborted.", ConnectionResetError(str(none)))
        return error


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


class _Arriving:
    def __init__(self, response: Any, connection: Any) -> None:
        self._response, self._connection = response, connection

    async def read(self) -> bytes:
        piece: bytes = self._response.read1(_PIECE, decode_content=True)
        return piece

    async def close(self) -> None:
        if not self._response.isclosed():  # what is left unread would be taken for the next response
            self._response.close()
            self._connection.close()


class _Body(io.RawIOBase):
    """Stands for the http.client response that urllib3 reads, and in which requests looks for cookies."""

    def __init__(self, reply: Reply, error: Callable[[NoReply], Exception]) -> None:
        self._reply, self._error = reply, error
        self._piece = memoryview(b"")
        self.msg = HTTPMessage()
        for name, value in reply.headers:
            self.msg[name] = value

    def readinto(self, buffer: Any) -> int:
        try:
            self._piece = self._piece or memoryview(now(self._reply.read()))
        except NoReply as none:
            raise self._error(none) from None
        size = min(len(buffer), len(self._piece))
        buffer[:size], self._piece = self._piece[:size], self._piece[size:]
        if not size:
            self.close()
        return size

    def read1(self, size: int = _PIECE) -> bytes | None:
        return self.read(size)

    def read(self, size: int | None = -1) -> bytes:
        return super().read(-1 if size is None else size) or b""

    def isclosed(self) -> bool:
        return self.closed

    def close(self) -> None:
        now(self._reply.close())
        super().close()


@contextmanager
def hook(urllib3: ModuleType) -> Iterator[None]:
    make_request = urllib3.HTTPConnectionPool._make_request
    open_tunnel = urllib3.HTTPSConnectionPool._prepare_proxy
    if "response_conn" not in inspect.signature(make_request).parameters or not hasattr(urllib3.HTTPResponse, "read1"):
        raise Misfit("urllib3 2.2 or later")

    class Response(urllib3.HTTPResponse):  # type: ignore[name-defined,misc]
        def stream(self, amt: int | None = _PIECE, decode_content: bool | None = None) -> Iterator[bytes]:
            while piece := self.read1(amt, decode_content):  # the usual one waits until it has `amt`
                yield piece

    def put_off_tunnel(pool: Any, connection: Any) -> None:
        connection.needs_tunnel = True  # a request that is mocked or refused must not reach the proxy

    def attempt(pool: Any, connection: Any, method: str, url: str, **given: Any) -> Any:
        def send_as(**given: Any) -> Any:
            with reaching_out.set(True):
                if vars(connection).pop("needs_tunnel", False):
                    open_tunnel(pool, connection)
                return make_request(pool, connection, method, url, **given)

        connection.seen_in_urllib3 = True  # so the hook in http.client, further down, leaves it alone
        transit = _Transit(urllib3, pool, connection, method, url, given)
        transit.send_as = send_as
        try:
            reply = now(dispatch(transit))
        except NoReply as none:
            connection._has_connected_to_proxy = True  # or urllib3 would blame the proxy
            raise transit.error(none) from None
        if reply is None:
            return send_as(**given)
        body = _Body(reply, transit.error)
        return Response(
            body,
            urllib3.HTTPHeaderDict(reply.headers),
            reply.status,
            version=11,
            reason=responses.get(reply.status, ""),
            preload_content=given.get("preload_content", True),
            decode_content=given.get("decode_content", True),
            original_response=body,
            pool=pool,
            connection=given.get("response_conn"),
            retries=given.get("retries"),
            request_method=method,
            request_url=url,
        )

    with (
        patched(urllib3.HTTPConnectionPool, "_make_request", attempt),
        patched(urllib3.HTTPSConnectionPool, "_prepare_proxy", put_off_tunnel),
    ):
        yield
