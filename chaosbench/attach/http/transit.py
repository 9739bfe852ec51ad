"""A request on its way out, and what comes back, in no client's terms.

All that handles them is written once, as coroutines. For a blocking client these never suspend, and `now` runs them.
"""

from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from chaosbench.attach.http.exchange import Request, Response
from chaosbench.engine.drivers import BLOCKING, ON_LOOP, Waiter, drive
from chaosbench.engine.episode import LiveEpisode
from chaosbench.scenario.addresses import default_port
from chaosbench.trace.call import Call

Headers = list[tuple[str, str]]

_FRAMING = ("content-length", "content-encoding", "transfer-encoding")


class Stream(Protocol):
    async def read(self) -> bytes:
        """The next piece as soon as there is one, or nothing at the end."""

    async def close(self) -> None: ...


@dataclass(slots=True)
class Reply:
    """Its body is `body` and then all of `rest`, with no content encoding. Whoever takes it closes `rest`."""

    status: int
    headers: Headers
    body: bytes = b""
    rest: Stream | None = None
    data: object = None  # what a reader has decoded of the whole body

    @classmethod
    def made(cls, response: Response) -> Reply:
        headers = [*response.headers.items(), ("content-length", str(len(response.body)))]
        return cls(response.status, headers, response.body)

    @classmethod
    def arriving(cls, status: int, headers: Iterable[tuple[str, str]], decoded: Stream) -> Reply:
        reply = cls(status, list(headers), rest=decoded)
        if reply.header("content-encoding"):
            reply.drop_framing()
        return reply

    def header(self, name: str) -> str:
        for key, value in self.headers:
            if key.lower() == name:
                return value
        return ""

    def drop_framing(self) -> None:
        """For a body that is no longer the bytes that the server sent."""
        self.headers = [pair for pair in self.headers if pair[0].lower() not in _FRAMING]

    async def read(self) -> bytes:
        """Take the next piece of the body, or nothing at its end."""
        piece, self.body = self.body, b""
        return piece or (await self.rest.read() if self.rest else b"")

    async def gather(self, most: float = float("inf")) -> None:
        """Move the rest into `body`, until it ends or `body` is longer than `most`."""
        pieces, size = [self.body], len(self.body)
        try:
            while self.rest and size <= most:
                pieces.append(piece := await self.rest.read())
                size += len(piece)
                if not piece:
                    await self.close()
        except BaseException:
            await self.close()
            raise
        self.body = b"".join(pieces)

    async def close(self) -> None:
        rest, self.rest = self.rest, None
        if rest:
            await rest.close()


class NoReply(Exception):
    """No answer comes, or no more of it. Each adapter makes of this what its caller would meet in life."""

    def __init__(self, kind: Literal["timeout", "disconnect", "refused"], message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Transit:
    """One request in a client's hands. `url` has no credentials, fragment or default port."""

    method: str
    url: str
    blocking = False
    leaves_process = True
    answerable = True  # whether its client can be handed a reply

    async def request(self) -> Request:
        """With its whole body, which `send` can still send afterwards."""
        raise NotImplementedError

    async def send(self, body: bytes | None = None) -> Reply:
        """Really send it, with another body if one is given. Failures are the client's own exceptions."""
        raise NotImplementedError

    def drive(
        self, episode: LiveEpisode, call: Call, run: Callable[[], Coroutine[Any, Any, Any]] | None
    ) -> Awaitable[None]:
        return drive(episode, call, (lambda: now(run())) if run and self.blocking else run, self.waiter)

    @property
    def waiter(self) -> Waiter:
        return BLOCKING if self.blocking else ON_LOOP


def url_of(scheme: str, host: str, port: int | None, target: str) -> str:
    """From a connection and its request line, which has the whole URL if the connection is to a proxy."""
    if not target.startswith("/") and "://" in target:
        return target
    shown_host = f"[{host}]" if ":" in host else host
    shown_port = "" if port in (None, default_port(scheme)) else f":{port}"
    return f"{scheme}://{shown_host.lower()}{shown_port}{target if target.startswith('/') else '/'}"


def now[Result](work: Awaitable[Result]) -> Result:
    """The result of a coroutine that never suspends."""
    try:
        next(work.__await__())
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    raise RuntimeError("a blocking request tried to wait on an event loop")
