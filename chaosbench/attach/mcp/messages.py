"""The JSON-RPC messages of MCP, in both of its eras."""

from typing import Any

import msgspec

from chaosbench.trace.call import Failure
from chaosbench.trace.text import as_text

Message = dict[str, Any]

CONNECTION_CLOSED, REQUEST_TIMEOUT, INVALID_REQUEST, METHOD_NOT_FOUND = -32000, -32001, -32600, -32601
INTERNAL_ERROR = -32603
HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS_VERSION = "2026-07-28"
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"


def parse(raw: bytes) -> Any:
    """None for what is not JSON."""
    try:
        return msgspec.json.decode(raw)
    except ValueError, RecursionError, msgspec.DecodeError:
        return None


def encode(message: Message) -> bytes:
    return as_text(message).encode(errors="replace")


def params_of(message: Message) -> Message:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


def is_tool_call(message: Any) -> bool:
    return (
        isinstance(message, dict)
        and message.get("method") == "tools/call"
        and isinstance(message.get("id"), str | int)
        and isinstance(params_of(message).get("name"), str)
    )


def may_hide_a_call(message: Any) -> bool:
    """Whether a server might run a tool for a message that `is_tool_call` passed over."""
    if isinstance(message, list):
        return any(map(may_hide_a_call, message))
    return not isinstance(message, dict) or message.get("method") == "tools/call"


def is_response(message: Any) -> bool:
    return isinstance(message, dict) and "method" not in message and isinstance(message.get("id"), str | int)


def result_for(request: Message, result: Message) -> Message:
    meta = params_of(request).get("_meta")
    if isinstance(meta, dict) and _VERSION_KEY in meta:
        result = {"resultType": "complete", **result}
    return {"jsonrpc": "2.0", "id": request.get("id"), "result": result}


def error_for(request: Any, code: int, text: str) -> Message:
    asked = request.get("id") if isinstance(request, dict) else None
    return {"jsonrpc": "2.0", "id": asked, "error": {"code": code, "message": text}}


def failure_for(request: Message, failure: Failure) -> Message:
    """A fault as an error of the protocol."""
    if failure.kind == "timeout":
        return error_for(request, REQUEST_TIMEOUT, "Request timed out")
    if failure.kind == "disconnect":
        return error_for(request, CONNECTION_CLOSED, "Connection closed")
    return error_for(request, INTERNAL_ERROR, failure.message)


def text_block(text: str) -> Message:
    return {"type": "text", "text": text}
