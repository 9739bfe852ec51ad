"""What differs between model APIs. Faults and records see only a `Said`."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypedDict

from chaosbench.trace.text import as_text

Json = dict[str, Any]

_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str  # JSON text, valid or not


def tool_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """Some servers send a number for the id, or an object for the arguments."""
    return ToolCall(id=as_text(call_id or ""), name=as_text(name or ""), arguments=as_text(arguments))


class OfferedTool(NamedTuple):
    """A tool that a request lets the model call."""

    name: str
    description: str = ""
    schema: Json | None = None  # of its arguments
    hosted: bool = False  # the provider runs it, so no call of it passes through the agent
    kind: str = "function"  # or the API's own word, such as "custom", "shell", "web_search" or "mcp"
    declared: Json | None = None  # as the request has it, with such settings as an MCP server's address


def offered_tool(declared: Json, kind: str = "function", *, hosted: bool = False) -> OfferedTool:
    """Read a declaration in any API's spelling. A built-in tool with no name goes by its kind."""
    name = declared.get("name") or declared.get("server_label") or kind
    schemas = (declared.get(key) for key in _SCHEMA_KEYS)
    schema = next((schema for schema in schemas if isinstance(schema, dict)), None)
    return OfferedTool(as_text(name), as_text(declared.get("description") or ""), schema, hosted, kind, declared)


def objects(listed: object) -> list[Json]:
    """The objects in what should be a list of them. The provider, not the harness, objects to anything else."""
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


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

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        raise NotImplementedError

    def has_call(self, event: Json) -> bool:
        """Whether a stream's event begins or carries a tool call."""
        raise NotImplementedError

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
