"""Takes a request that a real server is to answer along the call path. Without a fault, no byte of it changes."""

from chaosbench.attach.http.credentials import credentials_in, learn_credentials, without
from chaosbench.attach.http.exchange import ENDLESS, MOST_BODY, Request, call_of, response_of
from chaosbench.attach.proxy.bodies import decoded, read_start, text_of
from chaosbench.attach.proxy.connections import BROKEN, RealResponse
from chaosbench.attach.proxy.response_writer import ResponseWriter
from chaosbench.attach.proxy.upstream import Outbound
from chaosbench.engine.drivers import drive
from chaosbench.engine.episode import LiveEpisode
from chaosbench.errors import ToolError
from chaosbench.trace.call import Call

_ENDLESS_SECONDS = 1.0  # how long a stream is read for a fault to work on


async def pass_on(outbound: Outbound, writer: ResponseWriter) -> None:
    """For a request that is no call: no fault, no rule and no record."""
    try:
        async with await outbound.send() as real:
            writer.open_like(real)
            await stream(real, writer)
    except BROKEN as error:
        await fail_like(unreachable(error), writer)


async def stream(real: RealResponse, writer: ResponseWriter, start: bytes = b"") -> bytes:
    """Send `start` and then the rest of the body, each piece as it comes. Gives a bounded copy."""
    body = real.content
    copy = start or body.read_nowait()
    await writer.write(copy)
    if not body.at_eof():
        gathered = bytearray(copy)
        while piece := await body.readany():
            await writer.write(piece)
            if len(gathered) < MOST_BODY:
                gathered += piece
        copy = bytes(gathered)
    await writer.close()
    return copy


def unreachable(error: Exception) -> ToolError:
    # The error's own text can hold the URL, and so a credential.
    return ToolError(f"the upstream gave no whole answer ({type(error).__name__}).", 502)


async def fail_like(error: ToolError, writer: ResponseWriter) -> None:
    """Pass on an upstream's real failure."""
    if writer.opened:
        writer.cut()
    else:
        await writer.refuse(error.status, str(error))


async def no_reply(kind: str, writer: ResponseWriter) -> None:
    """End a call that gets no answer. Any stall has been waited out by now."""
    if kind == "timeout" and not writer.opened:
        await writer.send_json(504, {"error": {"message": "timed out", "code": 504}})
    else:
        writer.reset()


async def relay(
    episode: LiveEpisode, name: str, path_values: dict[str, str], outbound: Outbound, writer: ResponseWriter
) -> None:
    harness, request = episode.harness, outbound.request
    body = outbound.start and text_of(decoded(outbound.start, request.headers)).encode()
    call = call_of(harness, name, Request(request.method, outbound.url, request.headers, body), path_values)
    credentials = learn_credentials(episode, outbound.url, request.headers, call.args)
    real: RealResponse | None = None
    start = b""

    async def fetch() -> str:
        nonlocal real, start
        if credentials:
            call.args_text = without(credentials, call.args_text, harness.redactor)
        try:
            real = await outbound.send(plain=call.fault is not None)
            call.status = real.status
            if call.fault or call.wait:
                start = await read_start(real.content, _ENDLESS_SECONDS if real.content_type in ENDLESS else None)
            else:
                writer.open_like(real)
                start = await stream(real, writer)
        except BROKEN as error:
            raise unreachable(error) from None
        secrets = credentials + credentials_in(real.headers) if "Set-Cookie" in real.headers else credentials
        return without(secrets, text_of(decoded(start, real.headers)), harness.redactor)

    try:
        await drive(episode, call, fetch)
        if not writer.opened or call.error:
            await _deliver(call, real, start, writer)
    except BROKEN:
        writer.cut()
    finally:
        if credentials and not call.ran:
            call.args_text = without(credentials, call.args_text, harness.redactor)
        if real:
            real.release()


async def _deliver(call: Call, real: RealResponse | None, start: bytes, writer: ResponseWriter) -> None:
    if call.failure and call.failure.kind in ("timeout", "disconnect"):
        if real and len(start) > 1 and call.failure.kind == "disconnect":
            writer.open_like(real)
            await writer.write(start[: len(start) // 2])
        await no_reply(call.failure.kind, writer)
    elif call.error and not call.failure:
        await fail_like(call.error if isinstance(call.error, ToolError) else unreachable(call.error), writer)
    elif real and not call.failure and not call.changed:
        writer.open_like(real)
        await stream(real, writer, start)
    elif real and not call.failure and real.status not in (204, 304):
        damaged = call.seen_text.encode(errors="replace")
        writer.open_like(real, len(damaged), same_body=False)
        await writer.write(damaged)
    elif response := response_of(call):
        if response.status in (204, 304):  # these can't carry the damaged body
            response.status = 200
        await writer.send(response)
