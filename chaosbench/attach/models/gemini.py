"""Google's generateContent, on the Gemini API and on Vertex AI."""

from collections.abc import Iterator
from urllib.parse import unquote

from pydantic.alias_generators import to_snake

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.models.api import (
    Json,
    ModelApi,
    OfferedTool,
    Said,
    ToolCall,
    as_object,
    at,
    objects,
    offered_tool,
    tool_call,
    without,
)

_STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
# Gemini refuses a call in the history that has no signature, and takes this one for a call that it did not make.
_NO_SIGNATURE = "skip_thought_signature_validator"


class Gemini(ModelApi):
    path = ":generateContent"
    provider = "google"

    def fits(self, path: str) -> bool:
        return path.replace("%3A", ":").endswith((self.path, ":streamGenerateContent"))

    def recognises(self, request: Json) -> bool:
        return "contents" in request

    def model_of(self, path: str, request: Json) -> object:
        return unquote(path).rpartition("/")[2].rpartition(":")[0]

    def conversation(self, request: Json) -> object:
        return request["contents"]

    def is_streamed(self, http: Request, request: Json) -> bool:
        return "streamGenerateContent" in http.url

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for tool in objects(request.get("tools")):
            for key, declared in tool.items():
                if (kind := to_snake(key)) == "function_declarations":
                    yield from map(offered_tool, objects(declared))
                elif kind == "mcp_servers":
                    yield from (offered_tool(server, "mcp", hosted=True) for server in objects(declared))
                elif isinstance(declared, dict):
                    yield offered_tool(declared, kind, hosted=kind != "computer_use")

    def forced(self, request: Json) -> object:
        match at(request, "toolConfig", "functionCallingConfig"):
            case {"mode": "ANY", "allowedFunctionNames": [name]}:
                return name
        return None

    def blank(self, reply_id: str, model: str | None, sent: int, received: int) -> Json:
        usage = {"promptTokenCount": sent, "candidatesTokenCount": received, "totalTokenCount": sent + received}
        return {"responseId": reply_id, "modelVersion": model, "candidates": [{"index": 0}], "usageMetadata": usage}

    def read(self, body: Json) -> Said:
        return Said(
            text="".join(part["text"] for part in _parts(body) if _is_answer(part)),
            tool_calls=[call for call, _ in _calls(body)],
            stop="length" if _candidate(body).get("finishReason") == "MAX_TOKENS" else "end",
        )

    def thinking(self, body: Json) -> str:
        return "".join(part.get("text") or "" for part in _parts(body) if part.get("thought"))

    def write(self, body: Json, said: Said) -> Json:
        parts = [part for part in _parts(body) if not (_is_answer(part) or "functionCall" in part)]
        if said["text"] or not said["tool_calls"]:
            signed = (part for part in _parts(body) if _is_answer(part) and "thoughtSignature" in part)
            parts.append(next(signed, {}) | {"text": said["text"]})
        originals = {call["id"]: part for call, part in _calls(body)}
        for call in said["tool_calls"]:
            part = originals.get(call["id"], {"functionCall": {"id": call["id"]}, "thoughtSignature": _NO_SIGNATURE})
            written = {"name": call["name"], "args": as_object(call["arguments"])}
            parts.append(part | {"functionCall": part["functionCall"] | written})
        return _with_parts(body, parts, finishReason="MAX_TOKENS" if said["stop"] == "length" else "STOP")

    def error(self, status: int, message: str) -> Json:
        return {"error": {"code": status, "message": message, "status": _STATUSES.get(status, "INTERNAL")}}

    def has_call(self, event: Json) -> bool:
        parts = (part for one in objects(event.get("candidates")) for part in objects(at(one, "content", "parts")))
        return any("functionCall" in part for part in parts)

    def assemble(self, events: list[Json]) -> Json | None:
        body: Json = {}
        candidate: Json = {}
        parts: list[Json] = []
        for event in events:
            body |= event
            for piece in event.get("candidates") or ():
                if not piece.get("index"):
                    candidate |= piece
                    parts += at(piece, "content", "parts") or ()
        if not (candidate.get("finishReason") or at(body, "promptFeedback", "blockReason")):
            return None
        return _with_parts(body | {"candidates": [candidate]}, parts)

    def events(self, body: Json) -> Iterator[Json | str]:
        parts = _parts(body)
        for part in parts[:-1]:
            yield _with_parts(without(body, "usageMetadata") | {"candidates": [{"index": 0}]}, [part])
        yield _with_parts(body, parts[-1:])


def _candidate(body: Json) -> Json:
    """A prompt that was blocked has none."""
    return {} if "promptFeedback" in body and not body.get("candidates") else dict(body["candidates"][0])


def _parts(body: Json) -> list[Json]:
    return at(_candidate(body), "content", "parts") or []


def _with_parts(body: Json, parts: list[Json], **more: str) -> Json:
    return body | {"candidates": [_candidate(body) | {"content": {"role": "model", "parts": parts}} | more]}


def _is_answer(part: Json) -> bool:
    return "text" in part and not part.get("thought")


def _calls(body: Json) -> Iterator[tuple[ToolCall, Json]]:
    """Each call with its part. One that has no id goes by its place."""
    for place, part in enumerate(part for part in _parts(body) if "functionCall" in part):
        call = part["functionCall"]
        yield tool_call(call.get("id") or f"call_{place}", call.get("name"), call.get("args") or {}), part
