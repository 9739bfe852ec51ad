"""HTTP in no client's terms. Every HTTP adapter, in process or on the wire, translates through here."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from chaosbench.engine.harness import Harness
from chaosbench.errors import ToolError
from chaosbench.scenario.addresses import usual_host
from chaosbench.scenario.code import resolve
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, as_text

MOST_BODY = 4 << 20  # rules and dirty faults see no more of a body than this
ENDLESS = ("text/event-stream", "application/x-ndjson")  # types of body that may never end

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(slots=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str]  # looked up in lower case
    body: bytes = b""  # at most MOST_BODY of it
    deadline: float | None = None


@dataclass(slots=True)
class Response:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


class Routes:
    """Which declared tool a request is for. The most literal pattern wins."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        declared = [(name, *tool.http.split(" ", 1)) for name, tool in tools.items() if tool.http]
        declared.sort(key=lambda route: (route[2].count("{"), -len(route[2])))
        self._routes = [(name, method, *_compile(url)) for name, method, url in declared]

    def match(self, method: str, url: str) -> tuple[str, dict[str, str]] | None:
        """The tool's name, and the values in the path."""
        address, _, query = url.partition("?")
        for name, wanted, pattern, fixed in self._routes:
            found = pattern.fullmatch(address) if wanted in (method, "*") else None
            if found and (not fixed or fixed <= set(parse_qsl(query))):
                values = found.groupdict()
                return name, {key: unquote(value) for key, value in values.items()} if "%" in address else values
        return None


def _compile(url: str) -> tuple[re.Pattern[str], set[tuple[str, str]]]:
    parts = urlsplit(url)
    host = usual_host(parts)
    pieces = _PLACEHOLDER.split(f"{parts.scheme}://{host}{quote(parts.path.rstrip('/'), safe='/{}%:@,=+$')}")
    pattern = "".join(
        f"(?P<{piece}>[^/]+?)" if index % 2 else re.escape(piece).replace("/", "/+")
        for index, piece in enumerate(pieces)
    )
    return re.compile(f"{pattern}/?"), {pair for pair in parse_qsl(parts.query) if "{" not in pair[1]}


def call_of(harness: Harness, name: str, request: Request, path_values: Mapping[str, str]) -> Call:
    """The request as a Call. Its arguments are the query, the body's fields and the path's values."""
    binding = harness.binding(name)
    query = request.url.partition("?")[2]
    args: dict[str, Any] = _fields(query) if query else {}
    if request.body:
        body = value_of(request.body)
        if isinstance(body, str) and "x-www-form-urlencoded" in request.headers.get("content-type", ""):
            body = _fields(body)
        args |= body if isinstance(body, dict) else {"body": body}
    args |= path_values
    key = binding.tool.idempotency_key
    if key and key not in args:
        sent = request.headers.get(key.lower().replace("_", "-")) or request.headers.get("idempotency-key")
        args |= {key: sent} if sent else {}
    headers = "\n".join(request.headers.values()) if binding.tool.external else ""
    if is_router(binding.tool):  # it has no signature to hold the arguments to
        return Call(
            name, args, request.deadline, binding.mock.objection(args) if binding.tool.args_schema else None, headers
        )
    args = binding.mock.from_text(args)
    return Call(name, args, request.deadline, binding.mock.objection(args), headers)


def is_router(tool: Tool) -> bool:
    """Whether a respx router answers the tool."""
    return (
        tool.mock is not None and "respx" in sys.modules and isinstance(resolve(tool.mock), sys.modules["respx"].Router)
    )


def _fields(encoded: str) -> dict[str, Any]:
    grouped: dict[str, list[str]] = {}
    for name, value in parse_qsl(encoded, keep_blank_values=True):
        grouped.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in grouped.items()}


def value_of(body: bytes) -> Any:
    """A body as rules and faults see it: decoded JSON, or text."""
    return as_data(body[:MOST_BODY].decode(errors="replace"))


def response_of(call: Call) -> Response | None:
    """The response to make up for a finished call. None: none comes, by `call.failure` or else `call.error`.

    A real response that the call path left alone (`ran`, with no `failure`, not `changed`) is the adapter's to
    pass on untouched.
    """
    if failure := call.failure:
        if failure.kind in ("timeout", "disconnect"):
            return None
        if not failure.message:
            return Response(failure.status, b"")
        return _error(failure.status, failure.message, failure.retry_after)
    if (error := call.error) is None:
        is_text = isinstance(call.result, str) and isinstance(as_data(call.result), str)
        content_type = "text/plain; charset=utf-8" if is_text else "application/json"
        return Response(call.status or 200, call.seen_text.encode("utf-8", "replace"), {"content-type": content_type})
    if isinstance(error, ToolError):
        return _error(error.status, str(error), error.retry_after)
    if isinstance(error, TimeoutError | ConnectionError):
        return None
    status = 422 if call.invalid else 404 if isinstance(error, LookupError) else 400
    return _error(status if call.invalid or isinstance(error, LookupError | ValueError) else 500, str(error), None)


def _error(status: int, message: str, retry_after: float | None) -> Response:
    return error_response(status, {"error": {"message": message, "code": status}}, retry_after)


def error_response(status: int, body: Any, retry_after: float | None) -> Response:
    headers = {"content-type": "application/json"}
    if retry_after is not None:
        headers["retry-after"] = str(ceil(retry_after))  # RFC 9110 has no fractions, and urllib3 raises on one
        if retry_after % 1:
            headers["retry-after-ms"] = f"{retry_after * 1000:.10g}"
    return Response(status, as_text(body).encode(errors="replace"), headers)
