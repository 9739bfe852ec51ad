"""The scenario's mocked tools as an MCP server, for all but their calls."""

from typing import Any

import chaosbench
from chaosbench.attach.mcp.messages import (
    HANDSHAKE_VERSIONS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    STATELESS_VERSION,
    Message,
    error_for,
    params_of,
    result_for,
)
from chaosbench.attach.proxy.plain_tools import offered, parameters_schema
from chaosbench.engine.harness import Binding, Harness

_CAPABILITIES: Message = {"tools": {}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}


def respond(harness: Harness, message: Any) -> Message | None:
    """None for a message that takes no response."""
    if not isinstance(message, dict):
        return error_for(message, INVALID_REQUEST, "Send one JSON-RPC message at a time.")
    if "id" not in message or "method" not in message:
        return None
    match message["method"]:
        case "initialize":
            asked = params_of(message).get("protocolVersion")
            result = {
                "protocolVersion": asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[0],
                "capabilities": _CAPABILITIES,
                "serverInfo": {"name": "chaosbench", "version": chaosbench.__version__},
            }
        case "server/discover":
            result = {"supportedVersions": [STATELESS_VERSION], "capabilities": _CAPABILITIES, **_UNCACHED}
        case "tools/list":
            result = {"tools": [_described(binding) for binding in offered(harness).values()], **_UNCACHED}
        case "ping":
            result = {}
        case _:
            return error_for(message, METHOD_NOT_FOUND, "Method not found")
    return result_for(message, result)


def _described(binding: Binding) -> Message:
    name = (binding.tool.mcp and binding.tool.mcp.name) or binding.name
    return {"name": name, "description": binding.mock.doc or "", "inputSchema": parameters_schema(binding)}
