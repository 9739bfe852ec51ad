"""A model's stream on its way to the agent."""

from collections.abc import Callable
from contextlib import suppress

from chaosbench.attach.http.transit import NoReply, Reply
from chaosbench.attach.models.api import WRONG_SHAPE, Json
from chaosbench.attach.models.failures import lost
from chaosbench.attach.models.ledger import Ledger


class ReadAlong:
    """Passes each event on as it comes, and reads along.

    `hide_usage` drops the event that only we asked for. `on_end` gets the stream's bytes once the ledger has its end.
    With `objection`, tool calls are held back until the end, when it may give a reason to break the stream instead.
    """

    def __init__(
        self,
        source: Reply,
        ledger: Ledger,
        hide_usage: bool,
        on_end: Callable[[bytes], None],
        objection: Callable[[], str | None] | None = None,
    ) -> None:
        self._source, self._ledger, self._api = source, ledger, ledger.request.api
        self._hide_usage, self._on_end, self._objection = hide_usage, on_end, objection
        self._splitter = self._api.splitter()
        self._frames: list[bytes] = []
        self._events: list[Json] = []
        self._unsent: list[bytes] = []
        self._holds_from: int | None = None  # a place in `_unsent`
        self._ended = False

    async def read(self) -> bytes:
        while True:
            try:
                piece = await self._source.read()
            except Exception as error:
                self._end(error)
                raise
            for frame in self._splitter.feed(piece):
                self._see(frame)
            if not piece:
                self._end()
            if self._ended and self._holds_from is not None and self._objection:
                if reason := self._objection():
                    raise NoReply("refused", reason)
                self._holds_from = None
            shown = b"".join(self._unsent[: self._holds_from])
            del self._unsent[: self._holds_from]
            self._holds_from = None if self._holds_from is None else 0
            if shown or not piece:
                return shown

    async def close(self) -> None:
        with suppress(*WRONG_SHAPE):
            if not self._ended and self._api.assemble(self._events):  # the agent left once it had the whole answer
                self._end()
        self._ended = True  # if it had not, what the call used is unknown
        self._close_call()
        await self._source.close()

    def _see(self, frame: bytes) -> None:
        self._frames.append(frame)
        event = self._api.event_in(frame)
        if not isinstance(event, dict):
            self._unsent.append(frame)
            if event == "[DONE]":
                self._end()
            return
        self._events.append(event)
        if self._objection and self._holds_from is None and self._api.has_call(event):
            self._holds_from = len(self._unsent)
        if not (self._hide_usage and event.get("usage") and event.get("choices") == []):
            self._unsent.append(frame)
        # Clients stop reading at these, so the call must be recorded before they get one.
        if self._api.is_last(event) or self._api.is_error(event):
            self._end()

    def _end(self, error: Exception | None = None) -> None:
        if self._ended:
            return
        self._ended = True
        if error:
            self._ledger.failed(lost(error), noticed=True)
        else:
            self._ledger.streamed(self._events)
            self._on_end(b"".join(self._frames))
        self._close_call()

    def _close_call(self) -> None:
        if self._ledger.call.streaming:  # otherwise the driver still has the call, and ends it
            self._ledger.close()


class Replayed:
    """Gives events one at a time, and then ends, or breaks with `cut`."""

    def __init__(self, frames: list[bytes], cut: NoReply | None = None) -> None:
        self._frames, self._cut = iter(frames), cut

    async def read(self) -> bytes:
        frame = next(self._frames, b"")
        if not frame and self._cut:
            raise self._cut
        return frame

    async def close(self) -> None:
        pass
