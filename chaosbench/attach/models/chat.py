"""OpenAI Chat Completions, and the many servers that speak it."""

from collections.abc import Iterator

from chaosbench.attach.models.api import (
    Json,
    ModelApi,
    OfferedTool,
    Said,
    ToolCall,
    add_delta,
    at,
    objects,
    offered_tool,
    tool_call,
    without,
)
from chaosbench.trace.text import as_text

_THINKING = ("reasoning_content", "reasoning")
_JOINED = ("content", "refusal", "name", "arguments", "input", *_THINKING)
_ARGUMENTS = {"function": "arguments", "custom": "input"}  # by the kind of call


class Chat(ModelApi):
    path = "/chat/completions"
    provider = "openai"

    def recognises(self, request: Json) -> bool:
        return isinstance(request.get("messages"), list)

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for tool in objects(request.get("tools")):
            kind = as_text(tool.get("type") or "function")
            declared = tool[kind] if isinstance(tool.get(kind), dict) else tool
            yield offered_tool(declared, kind, hosted=kind not in _ARGUMENTS)
        yield from map(offered_tool, objects(request.get("functions")))
        if request.get("web_search_options") is not None or request.get("enable_search"):
            yield offered_tool({}, "web_search", hosted=True)

    def asking_for_usage(self, request: Json) -> Json | None:
        options = request.get("stream_options") or {}
        if request.get("stream") and isinstance(options, dict) and not options.get("include_usage"):
            return request | {"stream_options": options | {"include_usage": True}}
        return None

    def blank(self, reply_id: str, model: str | None, sent: int, received: int) -> Json:
        usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
        choices = [{"index": 0, "message": {"role": "assistant"}}]
        head = {"id": reply_id, "object": "chat.completion", "created": 1, "model": model}
        return head | {"choices": choices, "usage": usage}

    def read(self, body: Json) -> Said:
        choice = body["choices"][0]
        message = choice["message"]
        return Said(
            text=_text(message.get("content") or message.get("refusal") or ""),
            tool_calls=[_tool_call(call) for call in message.get("tool_calls") or ()],
            stop="length" if choice.get("finish_reason") == "length" else "end",
        )

    def thinking(self, body: Json) -> str:
        message = body["choices"][0]["message"]
        return next((_text(message[key]) for key in _THINKING if message.get(key)), "")

    def write(self, body: Json, said: Said) -> Json:
        first, *others = body["choices"]
        message = without(first["message"], "tool_calls", "refusal")
        message["content"] = said["text"] or (None if said["tool_calls"] else "")
        originals = {_tool_call(call)["id"]: call for call in first["message"].get("tool_calls") or ()}
        if said["tool_calls"]:
            message["tool_calls"] = [_written(call, originals.get(call["id"], {})) for call in said["tool_calls"]]
        reason = "length" if said["stop"] == "length" else "tool_calls" if said["tool_calls"] else "stop"
        return body | {"choices": [first | {"index": 0, "message": message, "finish_reason": reason}, *others]}

    def has_call(self, event: Json) -> bool:
        return any(at(choice, "delta", "tool_calls") for choice in objects(event.get("choices")))

    def assemble(self, events: list[Json]) -> Json | None:
        body: Json = {}
        whole: Json = {"index": 0, "finish_reason": None, "message": {"role": "assistant"}}
        calls: dict[object, Json] = {}
        for event in events:
            body |= {key: value for key, value in event.items() if value}
            for choice in event.get("choices") or ():
                if choice.get("index"):
                    continue
                delta = dict(choice.get("delta") or {})
                delta |= {"content": _text(delta["content"])} if delta.get("content") else {}
                add_delta(whole, without(choice, "delta") | {"message": without(delta, "tool_calls")}, _JOINED)
                for part in delta.get("tool_calls") or ():
                    add_delta(calls.setdefault(part.get("index", part.get("id")), {}), without(part, "index"), _JOINED)
        if whole["finish_reason"] is None and not body.get("usage"):
            return None
        whole["message"]["tool_calls"] = list(calls.values())
        return body | {"object": "chat.completion", "choices": [whole]}

    def events(self, body: Json) -> Iterator[Json | str]:
        head = without(body, "usage") | {"object": "chat.completion.chunk"}
        choice = body["choices"][0]
        message = choice["message"]
        deltas: list[Json] = [{"role": "assistant"}]
        deltas += [{key: value} for key, value in without(message, "role", "content", "tool_calls").items() if value]
        deltas += [{"content": message["content"]}] if message.get("content") else []
        deltas += [{"tool_calls": [{"index": n, **call}]} for n, call in enumerate(message.get("tool_calls") or ())]
        for delta in deltas:
            yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield head | {"choices": [without(choice, "message") | {"delta": {}}]}
        if body.get("usage"):
            yield head | {"choices": [], "usage": body["usage"]}
        yield "[DONE]"


def _kind(call: Json) -> str:
    return "custom" if call.get("custom") else "function"


def _tool_call(call: Json) -> ToolCall:
    named = call.get(kind := _kind(call)) or {}
    return tool_call(call.get("id"), named.get("name"), named.get(_ARGUMENTS[kind], ""))


def _written(call: ToolCall, original: Json) -> Json:
    """The original's other fields stay, such as a thought signature."""
    kind = _kind(original)
    return original | {
        "id": call["id"],
        "type": kind,
        kind: {"name": call["name"], _ARGUMENTS[kind]: call["arguments"]},
    }


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
