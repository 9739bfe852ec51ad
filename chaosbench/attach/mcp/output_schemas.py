"""Fits a mock's answer to the output schema that the real server lists for the tool, since clients check it."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

lazy import jsonschema
lazy from referencing import Registry

from chaosbench.attach.mcp.messages import Message, params_of
from chaosbench.attach.mcp.results import json_value
from chaosbench.engine.harness import Harness
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data

# Sends a request of our own to the real server, and gives its response.
type Ask = Callable[[Message], Awaitable[Message]]

_LISTING_SECONDS = 10
_MOST_PAGES = 50
_validators: WeakKeyDictionary[Harness, dict[str, Any]] = WeakKeyDictionary()


class Misfit(Exception):
    """A mock's answer does not fit its tool's output schema."""


async def validator_for(harness: Harness, request: Message, ask: Ask) -> Any:
    """For the tool that the request calls, or None if it has no schema. The server is asked once for each tool."""
    known, name = _validators.setdefault(harness, {}), params_of(request)["name"]
    if name not in known:
        with suppress(Exception):  # a server that can't list its tools gives the client no schema either
            async with asyncio.timeout(_LISTING_SECONDS):
                schema = await _listed_schema(name, params_of(request).get("_meta"), ask)
            kind = schema and jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
            known[name] = kind(schema, registry=Registry()) if kind else None  # an empty registry fetches no $ref
    return known.get(name)


async def _listed_schema(name: str, meta: Any, ask: Ask) -> Any:
    # A stateless server needs to be told the protocol's version with every request.
    envelope = {key: item for key, item in meta.items() if key != "progressToken"} if isinstance(meta, dict) else {}
    params: Message = {"_meta": envelope} if envelope else {}
    for _ in range(_MOST_PAGES):
        request = {
            "jsonrpc": "2.0",
            "id": f"chaosbench-{secrets.token_hex(4)}",
            "method": "tools/list",
            "params": params,
        }
        page = (await ask(request)).get("result") or {}
        for tool in page.get("tools", ()):
            if tool["name"] == name:
                return tool.get("outputSchema")
        if not page.get("nextCursor"):
            break
        params = params | {"cursor": page["nextCursor"]}
    return None


def is_wrapped(call: Call, validator: Any) -> bool:
    """Whether the mock's answer goes under `result` in the structured content. Raises Misfit."""
    value = json_value(call.result, call.result_text)
    if validator is None:
        return not isinstance(value, dict)
    bare = as_data(value) if isinstance(value, str) else value
    try:
        if validator.is_valid(bare) or validator.is_valid({"result": value}):
            return not validator.is_valid(bare)
        wraps = list(validator.schema.get("properties", ())) == ["result"]
        error = jsonschema.exceptions.best_match(validator.iter_errors({"result": value} if wraps else bare))
    except Exception:  # the schema is broken, which is not the mock's fault
        return not isinstance(value, dict)
    raise Misfit(error.message)
