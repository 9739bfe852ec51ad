"""Takes a model call along the call path. Unlike a tool call it may outlast the driver: it ends with its stream."""

from chaosbench.attach.http.events import Splitter, encoded
from chaosbench.attach.http.exchange import error_response
from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.attach.models.ledger import Ledger
from chaosbench.attach.models.recognition import ModelRequest
from chaosbench.attach.models.streams import ReadAlong, Replayed
from chaosbench.engine.call_path import ABANDONED, begin
from chaosbench.engine.drivers import bounded_wait, take_turn
from chaosbench.engine.episode import LiveEpisode
from chaosbench.trace.text import as_data, as_text


async def call_model(
    episode: LiveEpisode, request: ModelRequest, transit: Transit, *, under_test: bool = True
) -> Reply:
    """What the agent is to get. It, and reading the reply, raise NoReply or what the transit raised.

    A provider's own failure makes the episode a harness error, unless it is not `under_test`.
    """
    ledger = Ledger(episode, request, under_test and not episode.harness.watch_only)
    ledger.check_tools([])
    call = ledger.call
    gatekeeper = begin(episode, call).gatekeeper
    reply = None
    try:
        if call.runs and gatekeeper:
            await take_turn(gatekeeper, episode, call, transit.waiter)
        if call.runs:
            reply = await _fetch(ledger, transit)
            if reply.rest:
                return reply
        if call.wait:
            await transit.waiter.sleep(episode, bounded_wait(call))
    except BaseException:
        call.failure = None if call.errored else ABANDONED
        ledger.close()
        raise
    ledger.close()
    if call.failure or reply is None:
        return _failed(ledger, reply)
    ledger.check_reply()
    return _changed(ledger, reply) if call.changed else reply


async def _fetch(ledger: Ledger, transit: Transit) -> Reply:
    """The provider's reply: still arriving if it is a stream that no fault will touch, and otherwise whole."""
    call, request = ledger.call, ledger.request
    counted = request.api.asking_for_usage(request.fields) if _must_count(ledger.episode) else None
    call.ran = True
    try:
        reply = await transit.send(as_text(counted).encode() if counted else None)
        call.status = reply.status
        if reply.status < 300 and _is_stream(reply):
            stream = ReadAlong(reply, ledger, hide_usage=counted is not None)
            stream.closes_call = call.fault is None
            reply = Reply(reply.status, reply.headers, rest=stream)
            if counted:
                reply.drop_framing()
            if call.fault:
                await reply.gather()
            return reply
        await reply.gather()
    except Exception as error:
        ledger.failed(error)
        raise
    body = as_data(reply.body.decode(errors="replace"))
    if reply.status < 300:
        ledger.answered(body)
    elif reply.status in (307, 308):  # the client will ask again, elsewhere
        call.result, call.errored, call.fault, call.failure = "redirected", True, None, None
    else:
        ledger.failed(body)
    return reply


def _must_count(episode: LiveEpisode) -> bool:
    limits = episode.harness.scenario.limits
    return bool(limits.spend_usd or limits.tokens) and not episode.harness.watch_only


def _is_stream(reply: Reply) -> bool:
    return reply.header("content-type").startswith("text/event-stream")


def _failed(ledger: Ledger, real: Reply | None) -> Reply:
    failure = ledger.call.failure or ABANDONED
    if failure.kind == "timeout":
        raise NoReply("timeout", failure.message)
    if failure.kind != "disconnect":
        body = ledger.request.api.error(failure.status, failure.message)
        return Reply.made(error_response(failure.status, body, failure.retry_after))
    cut = NoReply("disconnect", failure.message)
    if real is None or not _is_stream(real):
        raise cut
    frames = Splitter().feed(real.body)
    real.drop_framing()
    return Reply(real.status, real.headers, rest=Replayed(frames[: len(frames) // 2], cut))


def _changed(ledger: Ledger, real: Reply) -> Reply:
    said, api = ledger.call.seen, ledger.request.api
    real.drop_framing()
    if ledger.body is None or not (isinstance(said, dict) and said.keys() >= {"text", "tool_calls", "stop"}):
        return Reply(real.status, real.headers, ledger.call.seen_text.encode(errors="replace"))
    body = api.write(ledger.body, ledger.call.seen)
    if not _is_stream(real):
        return Reply(real.status, real.headers, as_text(body).encode(errors="replace"))
    if api.asking_for_usage(ledger.request.fields):  # the agent did not ask for it
        body.pop("usage", None)
    return Reply(real.status, real.headers, rest=Replayed(encoded(api.events(body))))
