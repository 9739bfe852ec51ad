"""Amazon Bedrock's Converse. Its requests are signed, so they are always sent as the agent made them."""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from chaosbench.attach.http.exchange import Request, Response
from chaosbench.attach.models.api import (
    FrameSplitter,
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
from chaosbench.attach.models.aws_events import AwsSplitter, framed, opened
from chaosbench.trace.text import as_data, as_text

_JOINED = ("text", "input", "signature")
_STOP_FIELDS = ("stopReason", "additionalModelResponseFields")
_ERRORS = {400: "Validation", 403: "AccessDenied", 408: "ModelTimeout", 429: "Throttling", 503: "ServiceUnavailable"}


class Converse(ModelApi):
    """An event is its payload under its name, as the SDKs give it."""

    path = "/converse"
    provider = "aws"
    stream_type = "application/vnd.amazon.eventstream"

    def fits(self, path: str) -> bool:
        return path.endswith((self.path, "/converse-stream")) and "/model/" in path

    def recognises(self, request: Json) -> bool:
        return isinstance(request.get("messages"), list) or "promptVariables" in request

    def model_of(self, path: str, request: Json) -> object:
        return unquote(path.rpartition("/")[0]).rpartition("/")[2]  # of an ARN too, the last part

    def is_streamed(self, http: Request, request: Json) -> bool:
        return "/converse-stream" in http.url

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for tool in objects(at(request, "toolConfig", "tools")):
            if isinstance(declared := tool.get("toolSpec"), dict):
                yield offered_tool(declared | {"parameters": at(declared, "inputSchema", "json")})
            elif isinstance(declared := tool.get("systemTool"), dict):
                yield offered_tool(declared, "system_tool", hosted=True)

    def forced(self, request: Json) -> object:
        return at(request, "toolConfig", "toolChoice", "tool", "name")

    def blank(self, reply_id: str, model: str | None, sent: int, received: int) -> Json:
        usage = {"inputTokens": sent, "outputTokens": received, "totalTokens": sent + received}
        return _with_content({"usage": usage, "metrics": {"latencyMs": 0}}, [])

    def read(self, body: Json) -> Said:
        uses = [block["toolUse"] for block in _content(body) if _is_call(block)]
        return Said(
            text="".join(block.get("text") or "" for block in _content(body)),
            tool_calls=[tool_call(use["toolUseId"], use["name"], use.get("input") or {}) for use in uses],
            stop="length" if body.get("stopReason") == "max_tokens" else "end",
        )

    def thinking(self, body: Json) -> str:
        thoughts = (at(block, "reasoningContent", "reasoningText", "text") for block in _content(body))
        return "\n".join(filter(None, thoughts))

    def write(self, body: Json, said: Said) -> Json:
        content = [block for block in _content(body) if not ("text" in block or _is_call(block))]
        content += [{"text": said["text"]}] if said["text"] else []
        content += [
            {"toolUse": {"toolUseId": call["id"], "name": call["name"], "input": as_object(call["arguments"])}}
            for call in said["tool_calls"]
        ]
        reason = "max_tokens" if said["stop"] == "length" else "tool_use" if said["tool_calls"] else "end_turn"
        return _with_content(body, content) | {"stopReason": reason}

    def error(self, status: int, message: str) -> Json:
        return {"message": message}

    def refusal(self, status: int, message: str, retry_after: float | None = None) -> Response:
        response = super().refusal(status, message, retry_after)
        response.headers["x-amzn-errortype"] = f"{_ERRORS.get(status, 'InternalServer')}Exception"
        return response

    def has_call(self, event: Json) -> bool:
        return at(event, "contentBlockStart", "start", "toolUse") is not None

    def is_last(self, event: Json) -> bool:
        return "metadata" in event

    def assemble(self, events: list[Json]) -> Json | None:
        body: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            if piece := event.get("contentBlockStart") or event.get("contentBlockDelta"):
                block = blocks.setdefault(piece["contentBlockIndex"], {})
                add_delta(block, piece.get("start") or piece.get("delta") or {}, _JOINED)
            body |= without(event.get("messageStop") or event.get("metadata") or {}, "p")  # which is padding
        for block in blocks.values():
            if use := block.get("toolUse"):
                use["input"] = as_object(use.get("input") or "")
            if (thought := block.get("reasoningContent")) and "redactedContent" not in thought:
                block["reasoningContent"] = {"reasoningText": thought}
        return _with_content(body, list(blocks.values())) if body.get("stopReason") else None

    def events(self, body: Json) -> Iterator[Json | str]:
        yield {"messageStart": {"role": "assistant"}}
        for index, block in enumerate(_content(body)):
            here = {"contentBlockIndex": index}
            if use := block.get("toolUse"):
                yield {"contentBlockStart": here | {"start": {"toolUse": without(use, "input")}}}
                deltas = [{"toolUse": {"input": as_text(use["input"])}}]
            elif thought := at(block, "reasoningContent", "reasoningText"):
                deltas = [{"reasoningContent": {key: value}} for key, value in thought.items()]
            else:
                deltas = [{key: value} for key, value in block.items()]
            yield from ({"contentBlockDelta": here | {"delta": delta}} for delta in deltas)
            yield {"contentBlockStop": here}
        yield {"messageStop": {key: body[key] for key in _STOP_FIELDS if key in body}}
        yield {"metadata": without(body, "output", *_STOP_FIELDS)}

    def splitter(self) -> FrameSplitter:
        return AwsSplitter()

    def event_in(self, frame: bytes) -> object:
        if not (parts := opened(frame)):
            return None
        headers, payload = parts[0], as_data(parts[1].decode(errors="replace"))
        if name := headers.get(":event-type"):
            return {name: payload}
        kind = headers.get(":exception-type") or headers.get(":error-code")
        return {"error": {"type": kind, "message": at(payload, "message") or headers.get(":error-message")}}

    def frames(self, events: Iterable[Json | str]) -> list[bytes]:
        kind = {":content-type": "application/json", ":message-type": "event"}
        named = (pair for event in objects(list(events)) for pair in event.items())
        return [framed({":event-type": name} | kind, as_text(payload).encode()) for name, payload in named]


def _content(body: Json) -> list[Json]:
    return list(body["output"]["message"]["content"])


def _with_content(body: Json, content: list[Json]) -> Json:
    return body | {"output": {"message": {"role": "assistant", "content": content}}}


def _is_call(block: Json) -> bool:
    return "toolUse" in block and block["toolUse"].get("type") != "server_tool_use"
