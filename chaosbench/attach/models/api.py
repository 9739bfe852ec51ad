"""What differs between model APIs. Faults and records see only a `Said`."""

from collections.abc import Iterator
from typing import Any, Literal, TypedDict

from chaosbench.trace.text import as_text

Json = dict[str, Any]


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str  # JSON text, valid or not


def tool_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """Some servers send a number for the id, or an object for the arguments."""
    return ToolCall(id=as_text(call_id or ""), name=as_text(name or ""), arguments=as_text(arguments))


class Said(TypedDict):
    text: str
    tool_calls: list[ToolCall]
    stop: Literal["end", "length"]


class ModelApi:
    """A `body` is a response as it comes when not streamed."""

    path: str

    def recognises(self, request: Json) -> bool:
        """Whether a request to `path` has this API's shape, since other services have such paths too."""
        raise NotImplementedError

    def asking_for_usage(self, request: Json) -> Json | None:
        """The request changed so that the response will count tokens, if it otherwise would not."""
        return None

    def is_last(self, event: Json) -> bool:
        raise NotImplementedError

    def assemble(self, events: list[Json]) -> Json | None:
        """The body that a stream adds up to, or None if it stopped short."""
        raise NotImplementedError

    def events(self, body: Json) -> Iterator[Json | str]:
        """The stream that adds up to the body."""
        raise NotImplementedError

    def read(self, body: Json) -> Said:
        raise NotImplementedError

    def thinking(self, body: Json) -> str:
        raise NotImplementedError

    def write(self, body: Json, said: Said) -> Json:
        """A copy of the body that says this instead, keeping its ids, usage and thinking."""
        raise NotImplementedError

    def error(self, status: int, message: str) -> Json:
        kind = "rate_limit_exceeded" if status == 429 else "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": kind}}
