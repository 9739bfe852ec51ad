"""What differs between model APIs. Faults and records see only a `Said`."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

from chaosbench.attach.http.events import Splitter, data_of, encoded
from chaosbench.attach.http.exchange import Request, Response, error_response
from chaosbench.trace.text import as_data, as_text

Json = dict[str, Any]

WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError)  # what reading a body in no known form raises
_OVERFLOW_CODE = "context_length_exceeded"
# It holds each phrase by which frameworks know this error.
OVERFLOW = (
    f"This model's maximum context length was exceeded: the prompt is too long ({_OVERFLOW_CODE}). "
    "Reduce the length of the messages."
)
_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str  # JSON text, valid or not, or a custom tool's free text


class Said(TypedDict):
    text: str
    tool_calls: list[ToolCall]
    stop: Literal["end", "length"]


class OfferedTool(NamedTuple):
    """A tool that a request lets the model call."""

    name: str
    description: str = ""
    schema: Json | None = None  # of its arguments
    hosted: bool = False  # the provider runs it, so no call of it passes through the agent
    kind: str = "function"  # or the API's own word, such as "custom", "shell", "web_search" or "mcp"
    declared: Json | None = None  # as the request has it, with such settings as an MCP server's address
    forced: bool = False  # the request tells the model to call this one


class FrameSplitter(Protocol):
    def feed(self, piece: bytes) -> list[bytes]:
        """The frames that this piece completes, byte for byte. An empty piece ends the stream."""


class ModelApi:
    """A `request` is a request's decoded body, and a `body` is a response as it comes when not streamed."""

    path: str  # how its path ends
    provider: str  # whose API it is, as the price table names them
    stream_type = "text/event-stream"

    def fits(self, path: str) -> bool:
        return path.endswith(self.path)

    def recognises(self, request: Json) -> bool:
        """Whether a request to a path that fits has this API's shape, since other services have such paths too."""
        raise NotImplementedError

    def set_up_for(self, request: Json) -> ModelApi:
        """The API as it behaves under this request's settings."""
        return self

    def model_of(self, path: str, request: Json) -> object:
        return request.get("model")

    def conversation(self, request: Json) -> object:
        return request.get("messages")

    def is_streamed(self, http: Request, request: Json) -> bool:
        return bool(request.get("stream"))

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        raise NotImplementedError

    def forced(self, request: Json) -> object:
        """The name of the tool that the model must call, if there is one."""
        return at(request, "tool_choice", "name") or at(request, "tool_choice", "function", "name")

    def asking_for_usage(self, request: Json) -> Json | None:
        """The request changed so that the response will count tokens, if it otherwise would not."""
        return None

    def blank(self, reply_id: str, model: str | None, sent: int, received: int) -> Json:
        """A body with these token counts that says nothing yet, for `write`."""
        raise NotImplementedError

    def read(self, body: Json) -> Said:
        raise NotImplementedError

    def thinking(self, body: Json) -> str:
        raise NotImplementedError

    def write(self, body: Json, said: Said) -> Json:
        """A copy of the body that says this instead, keeping its ids, usage, thinking and unknown fields."""
        raise NotImplementedError

    def error(self, status: int, message: str) -> Json:
        kind = "rate_limit_exceeded" if status == 429 else "server_error" if status >= 500 else "invalid_request_error"
        code = _OVERFLOW_CODE if message == OVERFLOW else kind
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def refusal(self, status: int, message: str, retry_after: float | None = None) -> Response:
        return error_response(status, self.error(status, message), retry_after)

    def is_error(self, body: Json) -> bool:
        """Whether a body or an event that came with status 200 reports a failure."""
        return bool(body.get("error")) or body.get("type") == "error"

    def has_call(self, event: Json) -> bool:
        """Whether a stream's event begins or carries a tool call."""
        raise NotImplementedError

    def is_last(self, event: Json) -> bool:
        """Whether clients stop reading at this event."""
        return False

    def assemble(self, events: list[Json]) -> Json | None:
        """The body that a stream adds up to, or None if it stopped short."""
        raise NotImplementedError

    def events(self, body: Json) -> Iterator[Json | str]:
        """The stream that adds up to the body."""
        raise NotImplementedError

    def splitter(self) -> FrameSplitter:
        return Splitter()

    def event_in(self, frame: bytes) -> object:
        return data_of(frame)

    def frames(self, events: Iterable[Json | str]) -> list[bytes]:
        return encoded(events)


def tool_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """Some servers send a number for the id, or an object for the arguments."""
    return ToolCall(id=as_text(call_id or ""), name=as_text(name or ""), arguments=as_text(arguments))


def offered_tool(declared: Json, kind: str = "function", *, hosted: bool = False) -> OfferedTool:
    """Read a declaration in any API's spelling. A built-in tool with no name goes by its kind."""
    name = declared.get("name") or declared.get("server_label") or kind
    schemas = (declared.get(key) for key in _SCHEMA_KEYS)
    schema = next((schema for schema in schemas if isinstance(schema, dict)), None)
    return OfferedTool(as_text(name), as_text(declared.get("description") or ""), schema, hosted, kind, declared)


def objects(listed: object) -> list[Json]:
    """The objects in what should be a list of them. The provider, not the harness, objects to anything else."""
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def at(value: object, *keys: str) -> Any:
    """What lies under these keys in turn, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}


def as_object(arguments: str) -> Json:
    """For an API that gives a tool's input as an object, where arguments that are cut or broken arrive as none."""
    value = as_data(arguments)
    return value if isinstance(value, dict) else {}


def add_delta(whole: Json, delta: Json, joined: Iterable[str] = ()) -> None:
    """Add a stream's piece to what it is a piece of. Lists and `joined` texts grow, and other fields are replaced."""
    for key, value in delta.items():
        before: Any = whole.get(key)
        if type(before) is type(value) and (isinstance(value, list) or (isinstance(value, str) and key in joined)):
            whole[key] = before + value
        elif isinstance(value, dict) and isinstance(before, dict | None):
            add_delta(inner := dict(before or {}), value, joined)
            whole[key] = inner
        elif value or (value is not None and key not in whole):
            whole[key] = value
