"""A model's stream on its way to the agent."""

from chaosbench.attach.http.events import Splitter, data_of
from chaosbench.attach.http.transit import NoReply, Reply
from chaosbench.attach.models.api import Json
from chaosbench.attach.models.ledger import Ledger


class ReadAlong:
    """Passes each piece on as it comes, and reads along. `hide_usage` drops the event that only we asked for."""

    def __init__(self, source: Reply, ledger: Ledger, hide_usage: bool) -> None:
        self._source, self._ledger, self._hide_usage = source, ledger, hide_usage
        self._splitter = Splitter()
        self._events: list[Json] = []
        self._ended = False
        self._held: list[bytes] | None = None  # from the first tool call on, until the calls can be checked
        self.closes_call = True

    async def read(self) -> bytes:
        while True:
            try:
                piece = await self._source.read()
            except Exception as error:
                self._end(error)
                raise
            shown = b""
            for frame in self._splitter.feed(piece):
                if self._see(frame):
                    if self._held is None:
                        shown += frame
                    else:
                        self._held.append(frame)
            if not piece:
                self._end()
            if self._ended and self._held:
                self._ledger.check_reply()
                shown, self._held = shown + b"".join(self._held), None
            if shown or not piece:
                return shown

    async def close(self) -> None:
        self._ended = True  # if it had not, the agent left early, and what the call used is unknown
        if self.closes_call:
            self._ledger.close()
        await self._source.close()

    def _see(self, frame: bytes) -> bool:
        """Whether the agent is to get it too."""
        event = data_of(frame)
        if not isinstance(event, dict):
            if event == "[DONE]":
                self._end()
            return True
        self._events.append(event)
        if self._held is None and self._ledger.offered and self._ledger.request.api.has_call(event):
            self._held = []
        # Clients stop reading at these, so the call must be recorded before they get one.
        if self._ledger.request.api.is_last(event) or event.get("error") or event.get("type") == "error":
            self._end()
        return not (self._hide_usage and event.get("usage") and event.get("choices") == [])

    def _end(self, error: Exception | None = None) -> None:
        if self._ended:
            return
        self._ended = True
        if error:
            self._ledger.failed(error)
        else:
            self._ledger.streamed(self._events)
        if self.closes_call:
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
