"""Anthropic Messages."""

import re
from collections.abc import Iterator

from chaosbench.attach.models.api import (
    Json,
    ModelApi,
    OfferedTool,
    Said,
    add_delta,
    as_object,
    at,
    objects,
    offered_tool,
    tool_call,
    without,
)
from chaosbench.trace.text import as_text

_STREAMED = ("text", "thinking", "signature")
_JOINED = (*_STREAMED, "partial_json", "content")
_RUN_BY_THE_AGENT = ("function", "bash", "text_editor", "computer", "memory")
_ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


class Messages(ModelApi):
    path = "/messages"
    provider = "anthropic"

    def recognises(self, request: Json) -> bool:
        return "model" in request and isinstance(request.get("messages"), list)

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for tool in objects(request.get("tools")):
            kind = re.sub(r"_\d{8}$", "", as_text(tool.get("type") or "custom")).replace("custom", "function")
            if kind != "mcp_toolset":  # it only sets up one of the servers below
                yield offered_tool(tool, kind, hosted=not kind.startswith(_RUN_BY_THE_AGENT))
        yield from (offered_tool(server, "mcp", hosted=True) for server in objects(request.get("mcp_servers")))

    def blank(self, reply_id: str, model: str | None, sent: int, received: int) -> Json:
        head = {"id": reply_id, "type": "message", "role": "assistant", "model": model, "stop_sequence": None}
        return head | {"content": [], "usage": {"input_tokens": sent, "output_tokens": received}}

    def read(self, body: Json) -> Said:
        return Said(
            text="".join(block["text"] for block in _blocks(body, "text")),
            tool_calls=[tool_call(block["id"], block["name"], block["input"]) for block in _blocks(body, "tool_use")],
            stop="length" if body.get("stop_reason") == "max_tokens" else "end",
        )

    def thinking(self, body: Json) -> str:
        return "\n".join(block["thinking"] for block in _blocks(body, "thinking"))

    def write(self, body: Json, said: Said) -> Json:
        content = [block for block in body["content"] if block["type"] not in ("text", "tool_use")]
        if said["text"] == self.read(body)["text"]:
            content += _blocks(body, "text")  # with their citations
        elif said["text"]:
            content.append({"type": "text", "text": said["text"]})
        originals = {as_text(block["id"]): block for block in _blocks(body, "tool_use")}
        for call in said["tool_calls"]:
            written = {
                "type": "tool_use",
                "id": call["id"],
                "name": call["name"],
                "input": as_object(call["arguments"]),
            }
            content.append(originals.get(call["id"], {}) | written)
        reason = "max_tokens" if said["stop"] == "length" else "tool_use" if said["tool_calls"] else "end_turn"
        return body | {"content": content, "stop_reason": reason}

    def error(self, status: int, message: str) -> Json:
        return {"type": "error", "error": {"type": _ERRORS.get(status, "api_error"), "message": message}}

    def has_call(self, event: Json) -> bool:
        return bool(at(event, "content_block", "type") == "tool_use")

    def is_last(self, event: Json) -> bool:
        return event.get("type") == "message_stop"

    def assemble(self, events: list[Json]) -> Json | None:
        body: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            match event.get("type"):
                case "message_start":
                    body = dict(event["message"])
                case "content_block_start":
                    blocks[event["index"]] = dict(event["content_block"])
                case "content_block_delta":
                    delta = without(event["delta"], "type")
                    delta = {"citations": [delta["citation"]]} if "citation" in delta else delta
                    add_delta(blocks[event["index"]], delta, _JOINED)
                case "message_delta":
                    counts = {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                    body |= without(event, "type", "delta") | event["delta"]
                    body["usage"] = (at(events[0], "message", "usage") or {}) | counts
        for block in blocks.values():
            if "partial_json" in block:
                block["input"] = as_object(block.pop("partial_json"))
        return body | {"content": list(blocks.values())} if body.get("stop_reason") else None

    def events(self, body: Json) -> Iterator[Json | str]:
        usage = body.get("usage") or {}
        begun: Json = body | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        yield {"type": "message_start", "message": begun}
        for index, block in enumerate(body["content"]):
            blank: Json = {key: "" for key in _STREAMED if key in block}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in blank]
            if "input" in block:
                blank["input"] = {}
                deltas.append({"type": "input_json_delta", "partial_json": as_text(block["input"])})
            yield {"type": "content_block_start", "index": index, "content_block": block | blank}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        end = {"stop_reason": body["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": end, "usage": {"output_tokens": 0} | usage}
        yield {"type": "message_stop"}


def _blocks(body: Json, kind: str) -> list[Json]:
    return [block for block in body["content"] if block["type"] == kind]
