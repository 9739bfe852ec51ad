"""Takes a model call along the call path. Unlike a tool call it may outlast the driver: it ends with its stream."""

from collections.abc import Sequence
from functools import partial

from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.attach.models.api import ToolCall, at, objects, without
from chaosbench.attach.models.failures import lost
from chaosbench.attach.models.ledger import Ledger
from chaosbench.attach.models.offered import offered_in, tool_checks
from chaosbench.attach.models.recognition import RESPONSES, ModelRequest, reply_data
from chaosbench.attach.models.responses import is_pending
from chaosbench.attach.models.source import Source
from chaosbench.attach.models.stored_responses import remember_fault
from chaosbench.attach.models.streams import ReadAlong, Replayed
from chaosbench.engine.episode import LiveEpisode
from chaosbench.trace.call import Failure
from chaosbench.trace.text import as_text

_BACKGROUND = "background_responses"  # in an episode's state: by response id, the calls that a poll is to end


async def call_model(
    episode: LiveEpisode, request: ModelRequest, transit: Transit, *, under_test: bool = True
) -> Reply:
    """What the agent is to get. It, and reading the reply, raise NoReply or what the transit raised.

    A provider's own failure is waited out, unless it is not `under_test`.
    """
    ledger = Ledger(episode, request, under_test and not episode.harness.watch_only)
    if request.is_side:
        return await _pass_on(ledger, transit)
    return await _ModelCall(ledger, transit, checks_tools=under_test).run()


class _ModelCall:
    def __init__(self, ledger: Ledger, transit: Transit, checks_tools: bool) -> None:
        self.ledger, self._transit = ledger, transit
        self._call, self._api = ledger.call, ledger.request.api
        self._source = Source(ledger, transit)
        self._check = tool_checks.get(ledger.episode.harness) if checks_tools else None
        self._offered = offered_in(ledger.request) if self._check else []
        self._real: Reply | None = None

    async def run(self) -> Reply:
        call = self._call
        if self._offered and (reason := self._objection(())):
            return Reply.made(self._api.refusal(400, reason))
        try:
            await self._transit.drive(self.ledger.episode, call, self._fetch)
        finally:
            if not call.streaming:
                self.ledger.close()
        if call.error:
            raise call.error
        if call.streaming and self._real:
            return self._real
        return self.outcome(self._real)

    def outcome(self, real: Reply | None) -> Reply:
        """What the agent gets for a call that has ended."""
        if self._call.failure or real is None:
            return self._failed(self._call.failure or Failure("timeout", "timed out"), real)
        if reason := self._objection_to_calls():
            return Reply.made(self._api.refusal(400, reason))
        return self._changed(real) if self._call.changed else real

    async def _fetch(self) -> object:
        """Get the reply: still arriving if it is a stream that nothing will touch, and otherwise whole."""
        call, ledger = self._call, self.ledger
        call.ran = True
        try:
            reply = self._real = await self._source.ask()
            call.status = reply.status
            if reply.status < 300 and self._is_stream(reply):
                await self._read_along(reply)
                return call.result
            await reply.gather()
        except Exception as error:
            if not call.errored:
                ledger.failed(lost(error))
            raise
        body = reply_data(reply)
        if reply.status in (307, 308):  # the client will ask again, elsewhere
            call.result, call.errored, call.fault, call.failure = "redirected", True, None, None
        elif is_pending(body) and self._api is RESPONSES and not call.failure:
            call.streaming, call.wait = True, 0.0
            ledger.episode.state.setdefault(_BACKGROUND, {})[str(at(body, "id"))] = self
            if ledger.providers and ledger.sending:  # the agent may never come back for it
                ledger.providers.spending.release(ledger.sending.lease)
        elif isinstance(body, list) and reply.status < 300:  # a stream of Gemini's, as one JSON array
            ledger.streamed(objects(body))
        else:
            ledger.answered(body, reply)
        self._source.keep(reply, reply.body)
        return call.result

    async def _read_along(self, reply: Reply) -> None:
        call, source = self._call, self._source
        call.streaming = not (call.fault or call.wait)
        objection = self._objection_to_calls if self._check and call.streaming else None
        stream = ReadAlong(reply, self.ledger, source.added_usage, partial(source.keep, reply), objection)
        self._real = Reply(reply.status, reply.headers, rest=stream)
        if source.added_usage:
            self._real.drop_framing()
        if not call.streaming:
            await self._real.gather()

    def _objection(self, calls: Sequence[ToolCall]) -> str | None:
        return self._check(self.ledger.episode, self._offered, calls) if self._check else None

    def _objection_to_calls(self) -> str | None:
        calls = self._call.result["tool_calls"] if self.ledger.body else ()
        return self._objection(calls) if calls else None

    def _is_stream(self, reply: Reply) -> bool:
        return reply.header("content-type").startswith(self._api.stream_type)

    def _failed(self, failure: Failure, real: Reply | None) -> Reply:
        self._remember([])
        if failure.kind == "timeout":
            raise NoReply("timeout", failure.message)
        if failure.kind != "disconnect":
            return Reply.made(self._api.refusal(failure.status, failure.message, failure.retry_after))
        cut = NoReply("disconnect", failure.message)
        if real is None or not self._is_stream(real) or self._objection_to_calls():
            raise cut
        frames = self._api.splitter().feed(real.body)
        real.drop_framing()
        return Reply(real.status, real.headers, rest=Replayed(frames[: len(frames) // 2], cut))

    def _changed(self, real: Reply) -> Reply:
        ledger, api, said = self.ledger, self._api, self._call.seen
        real.drop_framing()
        if ledger.body is None or not (isinstance(said, dict) and said.keys() >= {"text", "tool_calls", "stop"}):
            return Reply(real.status, real.headers, self._call.seen_text.encode(errors="replace"))
        body = api.write(ledger.body, self._call.seen)
        self._remember(body.get("output"))
        if not self._is_stream(real):
            whole = [body] if real.body.startswith(b"[") else body
            return Reply(real.status, real.headers, as_text(whole).encode(errors="replace"))
        if api.asking_for_usage(ledger.request.fields):  # the agent did not ask for it
            body = without(body, "usage")
        return Reply(real.status, real.headers, rest=Replayed(api.frames(api.events(body))))

    def _remember(self, shown: object) -> None:
        if self._api is RESPONSES and self.ledger.body:
            remember_fault(self.ledger.episode, self.ledger.sent, self.ledger.body, objects(shown))


async def _pass_on(ledger: Ledger, transit: Transit) -> Reply:
    """Send a request that asks no model, and so is no step. One that brings a background response ends that call."""
    source, episode = Source(ledger, transit), ledger.episode
    try:
        reply = await source.ask()
        waiting: dict[str, _ModelCall] = episode.state.get(_BACKGROUND, {})
        name = ledger.request.http.url.partition("?")[0].removesuffix("/cancel").rpartition("/")[2]
        if reply.header("content-type").startswith(RESPONSES.stream_type):
            if name not in waiting:
                return reply
            stream = ReadAlong(reply, waiting.pop(name).ledger, False, lambda _: None)
            return Reply(reply.status, reply.headers, rest=stream)
        await reply.gather()
    except Exception as error:
        ledger.failed(lost(error))
        raise
    body = reply_data(reply)
    if reply.status in (401, 429) or reply.status >= 500:
        ledger.answered(body, reply)
    source.keep(reply, reply.body)
    if name not in waiting or reply.status >= 300 or is_pending(body):
        return reply
    begun = waiting.pop(name)
    begun.ledger.answered(body)
    begun.ledger.close()
    return begun.outcome(reply)
