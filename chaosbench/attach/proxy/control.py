"""The proxy alone, whose ratio can be read and changed while it runs."""

import ipaddress
from collections.abc import Callable
from typing import Any

from aiohttp import web

from chaosbench.attach.mcp.messages import parse
from chaosbench.attach.proxy.response_writer import ResponseWriter
from chaosbench.attach.proxy.server import Proxy
from chaosbench.attach.proxy.traffic import Traffic
from chaosbench.engine.harness import Harness

# A web page, or a gateway on this machine, would make a request from afar look local.
_FROM_AFAR = ("Origin", "Forwarded", "X-Forwarded-For", "X-Real-Ip")


class AdjustableProxy(Proxy):
    def __init__(self, harness: Harness, traffic: Traffic, set_ratio: Callable[[float], None], **options: Any) -> None:
        super().__init__(harness, traffic, **options)
        self._traffic = traffic
        self._set_ratio = set_ratio

    async def control(self, request: web.BaseRequest, body: bytes, writer: ResponseWriter) -> None:
        if not _is_loopback(request.remote) or any(name in request.headers for name in _FROM_AFAR):
            return await writer.refuse(403, "the ratio can be reached only from this machine.")
        if request.method in ("PUT", "POST"):
            given = parse(body)
            ratio: Any = given.get("ratio") if isinstance(given, dict) else given
            try:
                if type(ratio) not in (int, float) or not 0 <= ratio <= 1:
                    raise ValueError('send a number from 0 to 1, as 0.3 or {"ratio": 0.3}.')
                self._set_ratio(abs(float(ratio)))
            except ValueError as problem:
                return await writer.refuse(400, str(problem))
        return await writer.send_json(200, {"ratio": self._traffic.ratio})


def _is_loopback(remote: str | None) -> bool:
    return remote is not None and ipaddress.ip_address(remote.removeprefix("::ffff:")).is_loopback
