"""OpenAI Responses."""

from collections.abc import Iterator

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
)
from chaosbench.trace.text import as_text

_RUN_BY_THE_AGENT = ("function", "custom", "local_shell", "shell", "apply_patch", "computer", "computer_use_preview")
# The items that ask the agent to run something, and where each has its arguments.
_TEXT_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
_BUILT_IN_CALLS = {
    "local_shell_call": "action",
    "shell_call": "action",
    "computer_call": "action",
    "apply_patch_call": "operation",
}


class Responses(ModelApi):
    path = "/responses"
    provider = "openai"

    def recognises(self, request: Json) -> bool:
        if "model" in request:
            return any(key in request for key in ("input", "prompt", "previous_response_id", "conversation"))
        return str(at(request, "prompt", "id")).startswith("pmpt_")

    def conversation(self, request: Json) -> object:
        return request.get("input")

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for tool in objects(request.get("tools")):
            kind = as_text(tool.get("type") or "function")
            if kind == "namespace":
                yield from self.offered(tool)
                continue
            in_container = at(tool, "environment", "type") not in (None, "local")
            is_local = (kind in _RUN_BY_THE_AGENT and not in_container) or tool.get("execution") == "client"
            yield offered_tool(tool, kind.removesuffix("_use_preview"), hosted=not is_local)

    def blank(self, reply_id: str, model: str | None, sent: int, received: int) -> Json:
        usage: Json = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
        usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        head = {"id": f"resp_{reply_id}", "object": "response", "created_at": 1, "model": model}
        return head | {"output": [], "usage": usage, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}

    def read(self, body: Json) -> Said:
        parts = [part for item in _items(body, "message") for part in item["content"]]
        return Said(
            text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
            tool_calls=[_tool_call(item) for item in open_calls(body)],
            stop="length" if body.get("status") == "incomplete" else "end",
        )

    def thinking(self, body: Json) -> str:
        parts = [
            part for item in _items(body, "reasoning") for part in item.get("summary") or item.get("content") or ()
        ]
        return "\n".join(part.get("text") or "" for part in parts)

    def write(self, body: Json, said: Said) -> Json:
        status = "incomplete" if said["stop"] == "length" else "completed"
        originals = {as_text(item["call_id"]): item for item in open_calls(body)}
        output = [item for item in body["output"] if item["type"] != "message" and item not in originals.values()]
        if said["text"] or not said["tool_calls"]:
            original = next(iter(_items(body, "message")), {"type": "message", "id": f"msg_{body.get('id')}"})
            content = [{"type": "output_text", "text": said["text"], "annotations": []}]
            output.append(original | {"role": "assistant", "status": status, "content": content})
        output += [_written(call, originals.get(call["id"], {})) | {"status": status} for call in said["tool_calls"]]
        details = {"reason": "max_output_tokens"} if status == "incomplete" else None
        return body | {"output": output, "status": status, "incomplete_details": details}

    def has_call(self, event: Json) -> bool:
        return at(event, "item", "call_id") is not None

    def is_last(self, event: Json) -> bool:
        return event.get("type") in ("response.completed", "response.incomplete", "response.failed")

    def assemble(self, events: list[Json]) -> Json | None:
        if not events or not self.is_last(events[-1]):
            return None
        body: Json = events[-1]["response"]
        items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
        return body | {"output": body.get("output") or items}

    def events(self, body: Json) -> Iterator[Json | str]:
        begun: Json = body | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        events: list[Json] = [{"type": f"response.{kind}", "response": begun} for kind in ("created", "in_progress")]
        for index, item in enumerate(body["output"]):
            events += [event | {"output_index": index} for event in _item_events(item)]
        events.append({"type": f"response.{body['status']}", "response": body})
        return (event | {"sequence_number": number} for number, event in enumerate(events))


def is_pending(body: object) -> bool:
    """Whether a response is still being made in the background."""
    return at(body, "status") in ("queued", "in_progress")


def open_calls(body: Json) -> list[Json]:
    """The calls that the agent is to run. One that the provider ran has its output beside it."""
    answered = [item.get("call_id") for item in body["output"] if item["type"].endswith("_output")]
    calls = (item for item in body["output"] if item["type"] in _TEXT_CALLS or item["type"] in _BUILT_IN_CALLS)
    return [item for item in calls if item["call_id"] not in answered]


def _tool_call(item: Json) -> ToolCall:
    if key := _TEXT_CALLS.get(item["type"]):
        return tool_call(item["call_id"], item["name"], item[key])
    arguments = item.get(_BUILT_IN_CALLS[item["type"]]) or {"actions": item.get("actions")}
    return tool_call(item["call_id"], item["type"].removesuffix("_call"), arguments)


def _written(call: ToolCall, original: Json) -> Json:
    """A call stays of its kind, unless a built-in tool's is renamed, which only a function's can be."""
    kind = original.get("type")
    if kind in _BUILT_IN_CALLS and call["name"] == kind.removesuffix("_call"):
        return (
            original
            if call == _tool_call(original)
            else original | {_BUILT_IN_CALLS[kind]: as_object(call["arguments"])}
        )
    if kind not in _TEXT_CALLS:
        original = {"type": "function_call", "id": f"fc_{call['id']}"}
    return original | {"call_id": call["id"], "name": call["name"], _TEXT_CALLS[original["type"]]: call["arguments"]}


def _items(body: Json, kind: str) -> list[Json]:
    return [item for item in body["output"] if item["type"] == kind]


def _item_events(item: Json) -> Iterator[Json]:
    its = {"item_id": item.get("id")}
    if item["type"] == "message":
        yield {"type": "response.output_item.added", "item": item | {"content": [], "status": "in_progress"}}
        for index, part in enumerate(item["content"]):
            here = its | {"content_index": index}
            yield here | {"type": "response.content_part.added", "part": part | {"text": ""}}
            yield here | {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []}
            yield here | {"type": "response.output_text.done", "text": part["text"], "logprobs": []}
            yield here | {"type": "response.content_part.done", "part": part}
    elif key := _TEXT_CALLS.get(item["type"]):
        yield {"type": "response.output_item.added", "item": item | {key: "", "status": "in_progress"}}
        yield its | {"type": f"response.{item['type']}_{key}.delta", "delta": item[key]}
        yield its | {"type": f"response.{item['type']}_{key}.done", key: item[key], "name": item["name"]}
    else:
        yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_item.done", "item": item}
