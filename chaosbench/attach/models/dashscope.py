"""Alibaba Cloud's DashScope. Under `output`, its replies are nearly those of Chat Completions."""

from collections.abc import Iterable, Iterator

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.models.api import Json, ModelApi, OfferedTool, Said, at, objects, without
from chaosbench.attach.models.chat import Chat
from chaosbench.trace.text import as_text

_CHAT = Chat()
_UNFINISHED = "null"  # as a finish reason
_ERRORS = {400: "InvalidParameter", 401: "InvalidApiKey", 429: "Throttling", 503: "ServiceUnavailable"}


class DashScope(ModelApi):
    """Unless a stream is `incremental`, each event holds all that has been said so far."""

    path = "/aigc/text-generation/generation"
    provider = "dashscope"

    def __init__(self, incremental: bool = True, text_only: bool = False, in_parts: bool = False) -> None:
        self._incremental, self._text_only, self._in_parts = incremental, text_only, in_parts

    def fits(self, path: str) -> bool:
        return path.endswith((self.path, "/aigc/multimodal-generation/generation"))

    def recognises(self, request: Json) -> bool:
        return "model" in request and self.conversation(request) is not None

    def set_up_for(self, request: Json) -> ModelApi:
        in_parts = any(isinstance(message.get("content"), list) for message in objects(self.conversation(request)))
        as_message = in_parts or at(request, "parameters", "result_format") == "message"
        return DashScope(bool(at(request, "parameters", "incremental_output")), not as_message, in_parts)

    def conversation(self, request: Json) -> object:
        return at(request, "input", "messages") or at(request, "input", "prompt")

    def is_streamed(self, http: Request, request: Json) -> bool:
        return http.headers.get("x-dashscope-sse") == "enable" or self.stream_type in http.headers.get("accept", "")

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for parameters in objects([request.get("parameters")]):
            yield from _CHAT.offered(parameters)

    def forced(self, request: Json) -> object:
        return at(request, "parameters", "tool_choice", "function", "name")

    def blank(self, reply_id: str, model: str | None, sent: int, received: int) -> Json:
        message = {"role": "assistant", "content": [] if self._in_parts else ""}
        output = {"text": ""} if self._text_only else {"choices": [{"message": message}]}
        usage = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
        return {"request_id": reply_id, "output": output, "usage": usage}

    def read(self, body: Json) -> Said:
        return _CHAT.read(_as_chat(body))

    def thinking(self, body: Json) -> str:
        return _CHAT.thinking(_as_chat(body))

    def write(self, body: Json, said: Said) -> Json:
        return _like(body, _CHAT.write(_as_chat(body), said)["choices"][0])

    def error(self, status: int, message: str) -> Json:
        return {"code": _ERRORS.get(status, "InternalError"), "message": message, "request_id": ""}

    def is_error(self, body: Json) -> bool:
        return bool(body.get("code")) and not body.get("output")

    def has_call(self, event: Json) -> bool:
        return any(at(choice, "message", "tool_calls") for choice in objects(at(event, "output", "choices")))

    def assemble(self, events: list[Json]) -> Json | None:
        choices = [_as_chat(event)["choices"][0] for event in events]
        if all(choice.get("finish_reason") in (None, "", _UNFINISHED) for choice in choices):
            return None
        if not self._incremental:
            return events[-1]
        chunks = [{"choices": [without(choice, "message") | {"delta": choice["message"]}]} for choice in choices]
        whole = _CHAT.assemble(chunks)
        return whole and _like(events[-1], whole["choices"][0])

    def events(self, body: Json) -> Iterator[Json | str]:
        yield _like(body, {"message": {"role": "assistant"}, "finish_reason": _UNFINISHED})
        yield body

    def frames(self, events: Iterable[Json | str]) -> list[bytes]:
        return [
            f"id:{number}\nevent:result\n:HTTP_STATUS/200\ndata:{as_text(event)}\n\n".encode(errors="replace")
            for number, event in enumerate(events, 1)
        ]


def _as_chat(body: Json) -> Json:
    output = body["output"]
    if output.get("choices"):
        return {"choices": output["choices"]}
    message = {"role": "assistant", "content": output["text"]}
    return {"choices": [{"message": message, "finish_reason": output.get("finish_reason")}]}


def _like(body: Json, choice: Json) -> Json:
    """The body with this choice in place of its own, in the form that it had: plain text, a message, or parts."""
    output, message = body["output"], dict(choice["message"])
    text = message["content"] = message.get("content") or ""
    if not (output.get("choices") or message.get("tool_calls")):
        return body | {"output": output | {"text": text, "finish_reason": choice["finish_reason"]}}
    if isinstance(_as_chat(body)["choices"][0]["message"].get("content"), list):
        message["content"] = [{"text": text}] if text else []
    if calls := message.pop("tool_calls", None):
        message["tool_calls"] = [{"index": index} | call for index, call in enumerate(calls)]
    return body | {"output": without(output, "text") | {"choices": [choice | {"message": message}]}}
