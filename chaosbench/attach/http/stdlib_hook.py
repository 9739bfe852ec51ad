"""http.client, and urllib.request above it. Their requests can be refused, but not answered."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from chaosbench.attach.http.dispatch import dispatch
from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.transit import NoReply, Transit, now, url_of
from chaosbench.engine.mocks import reaching_out
from chaosbench.engine.patches import patched


class _Transit(Transit):
    blocking = True
    answerable = False

    def __init__(self, connection: Any, body: Any) -> None:
        self.method, target, _ = connection._buffer[0].decode().split(" ")
        scheme = "https" if connection.default_port == 443 else "http"
        host, port = connection._tunnel_host or connection.host, connection._tunnel_port or connection.port
        self.url = url_of(scheme, host, port, target)
        self._body = body if isinstance(body, bytes) else b""

    async def request(self) -> Request:
        return Request(self.method, self.url, {}, self._body)


@contextmanager
def hook(client: ModuleType) -> Iterator[None]:
    end_headers = client.HTTPConnection.endheaders

    def end_headers_if_allowed(connection: Any, message_body: Any = None, **options: Any) -> None:
        if connection._buffer and not hasattr(connection, "seen_in_urllib3"):
            try:
                now(dispatch(_Transit(connection, message_body)))
            except NoReply as none:
                connection._buffer.clear()
                connection.close()
                raise ConnectionRefusedError(str(none)) from None
        with reaching_out.set(True):
            end_headers(connection, message_body, **options)

    with patched(client.HTTPConnection, "endheaders", end_headers_if_allowed):
        yield
