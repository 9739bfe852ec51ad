"""OpenAI Chat Completions, and the many servers that speak it."""

from collections.abc import Iterator

from chaosbench.attach.models.api import Json, ModelApi, OfferedTool, Said, ToolCall, objects, offered_tool, tool_call
from chaosbench.trace.text import as_text

_THINKING = ("reasoning_content", "reasoning")


class Chat(ModelApi):
    path = "/chat/completions"

    def recognises(self, request: Json) -> bool:
        return isinstance(request.get("messages"), list)

    def asking_for_usage(self, request: Json) -> Json | None:
        options = request.get("stream_options") or {}
        if request.get("stream") and isinstance(options, dict) and not options.get("include_usage"):
            return request | {"stream_options": options | {"include_usage": True}}
        return None

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for tool in objects(request.get("tools")):
            kind = as_text(tool.get("type") or "function")
            declared = tool[kind] if isinstance(tool.get(kind), dict) else tool
            yield offered_tool(declared, kind, hosted=kind not in ("function", "custom"))
        yield from map(offered_tool, objects(request.get("functions")))
        if request.get("web_search_options") is not None or request.get("enable_search"):
            yield offered_tool({}, "web_search", hosted=True)

    def has_call(self, event: Json) -> bool:
        deltas = objects([choice.get("delta") for choice in objects(event.get("choices"))])
        return any(delta.get("tool_calls") or delta.get("function_call") for delta in deltas)

    def is_last(self, event: Json) -> bool:
        return False  # usage may follow the finish reason, so only [DONE] ends it

    def assemble(self, events: list[Json]) -> Json | None:
        body: Json = {}
        texts: dict[str, list[str]] = {}
        calls: dict[object, Json] = {}
        finish_reason = None
        for event in events:
            body |= {key: value for key, value in event.items() if value}
            for choice in event.get("choices") or ():
                if choice.get("index"):
                    continue
                finish_reason = choice.get("finish_reason") or finish_reason
                delta = choice.get("delta") or {}
                for key in ("content", "refusal", *_THINKING):
                    if delta.get(key):
                        texts.setdefault(key, []).append(_text(delta[key]))
                for part in delta.get("tool_calls") or ():
                    call = calls.setdefault(part.get("index", part.get("id")), {"function": {}})
                    call |= {key: value for key, value in part.items() if value and key not in ("index", "function")}
                    for key, piece in (part.get("function") or {}).items():
                        call["function"][key] = call["function"].get(key, "") + as_text(piece or "")
        if finish_reason is None and not body.get("usage"):
            return None
        message = {"role": "assistant", **{key: "".join(pieces) for key, pieces in texts.items()}}
        choice = {"index": 0, "message": message | {"tool_calls": list(calls.values())}, "finish_reason": finish_reason}
        return body | {"object": "chat.completion", "choices": [choice]}

    def events(self, body: Json) -> Iterator[Json | str]:
        head = {key: value for key, value in body.items() if key != "usage"} | {"object": "chat.completion.chunk"}
        choice = body["choices"][0]
        message = choice["message"]
        deltas: list[Json] = [{"role": "assistant"}]
        deltas += [{key: message[key]} for key in (*_THINKING, "content") if message.get(key)]
        deltas += [{"tool_calls": [{"index": at, **call}]} for at, call in enumerate(message.get("tool_calls") or ())]
        for delta in deltas:
            yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if body.get("usage"):
            yield head | {"choices": [], "usage": body["usage"]}
        yield "[DONE]"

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
        old = body["choices"][0]["message"]
        message = {key: value for key, value in old.items() if key not in ("tool_calls", "refusal")}
        message["content"] = said["text"] or (None if said["tool_calls"] else "")
        extras = {_tool_call(call)["id"]: call for call in old.get("tool_calls") or ()}  # such as a thought signature
        if said["tool_calls"]:
            message["tool_calls"] = [
                extras.get(call["id"], {})
                | {"id": call["id"], "type": "function"}
                | {"function": {"name": call["name"], "arguments": call["arguments"]}}
                for call in said["tool_calls"]
            ]
        reason = "length" if said["stop"] == "length" else "tool_calls" if said["tool_calls"] else "stop"
        return body | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}


def _tool_call(call: Json) -> ToolCall:
    named = call.get("function") or call.get("custom") or {}
    arguments = named.get("arguments", named.get("input", ""))
    return tool_call(call.get("id"), named.get("name"), arguments)


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
