"""A request at the proxy as a Transit, so that mocks, recordings and model calls work as they do in process."""

from collections.abc import Awaitable

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.attach.proxy.bodies import decoded, read_start
from chaosbench.attach.proxy.connections import BROKEN, RealResponse
from chaosbench.attach.proxy.relay import fail_like, no_reply, unreachable
from chaosbench.attach.proxy.response_writer import HOP_BY_HOP, ResponseWriter
from chaosbench.attach.proxy.upstream import Outbound

_MOST_REQUEST = 64 << 20  # a model's request may hold images


class _Arriving:
    def __init__(self, real: RealResponse) -> None:
        self._real = real

    async def read(self) -> bytes:
        return await self._real.content.readany()

    async def close(self) -> None:
        self._real.release()


class WireTransit(Transit):
    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self.method, self.url = outbound.request.method, outbound.url

    async def request(self) -> Request:
        outbound, request = self._outbound, self._outbound.request
        while len(outbound.start) < _MOST_REQUEST and not request.content.at_eof():
            outbound.start += await read_start(request.content)
        body = decoded(outbound.start, request.headers) if "Content-Encoding" in request.headers else outbound.start
        return Request(self.method, self.url, request.headers, body)

    async def send(self, body: bytes | None = None) -> Reply:
        real = await self._outbound.send(plain=True, body=body)
        headers = [(name, value) for name, value in real.headers.items() if name.lower() not in HOP_BY_HOP]
        return Reply(real.status, headers, rest=_Arriving(real))


async def deliver(coming: Awaitable[Reply | None], writer: ResponseWriter) -> bool:
    """Put on the wire a reply, or the lack of one. False if `coming` gave None, which leaves it to the caller."""
    reply = None
    try:
        if (reply := await coming) is None:
            return False
        length = reply.header("content-length")
        headers = [pair for pair in reply.headers if pair[0].lower() != "content-length"]
        writer.open(reply.status, headers, int(length) if length.isdecimal() else None)
        while piece := await reply.read():
            await writer.write(piece)
        await writer.close()
    except NoReply as lack:
        if lack.kind == "refused":
            await writer.refuse(403, str(lack))
        elif writer.opened:
            writer.cut()  # a reset could discard what was sent before it
        else:
            await no_reply(lack.kind, writer)
    except BROKEN as error:
        await fail_like(unreachable(error), writer)
    finally:
        if reply:
            await reply.close()
    return True
