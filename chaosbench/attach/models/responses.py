"""OpenAI Responses."""

from collections.abc import Iterator

from chaosbench.attach.models.api import Json, ModelApi, OfferedTool, Said, objects, offered_tool, tool_call
from chaosbench.trace.text import as_text

_RUN_BY_THE_AGENT = ("function", "custom", "local_shell", "shell", "apply_patch", "computer", "computer_use_preview")


class Responses(ModelApi):
    path = "/responses"

    def recognises(self, request: Json) -> bool:
        if "model" in request:
            return any(key in request for key in ("input", "prompt", "previous_response_id", "conversation"))
        return isinstance(request.get("prompt"), dict) and str(request["prompt"].get("id")).startswith("pmpt_")

    def offered(self, request: Json) -> Iterator[OfferedTool]:
        for tool in objects(request.get("tools")):
            kind = as_text(tool.get("type") or "function")
            if kind == "namespace":
                yield from self.offered(tool)
                continue
            in_container = any(place.get("type") != "local" for place in objects([tool.get("environment")]))
            is_local = (kind in _RUN_BY_THE_AGENT and not in_container) or tool.get("execution") == "client"
            yield offered_tool(tool, kind, hosted=not is_local)

    def has_call(self, event: Json) -> bool:
        return any("call_id" in item for item in objects([event.get("item")]))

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

    def read(self, body: Json) -> Said:
        parts = [part for item in _items(body, "message") for part in item["content"]]
        return Said(
            text="".join(part.get("text") or part.get("refusal") or "" for part in parts),
            tool_calls=[
                tool_call(item["call_id"], item["name"], item["arguments"]) for item in _items(body, "function_call")
            ],
            stop="length" if body.get("status") == "incomplete" else "end",
        )

    def thinking(self, body: Json) -> str:
        parts = [
            part for item in _items(body, "reasoning") for part in item.get("summary") or item.get("content") or ()
        ]
        return "\n".join(part.get("text") or "" for part in parts)

    def write(self, body: Json, said: Said) -> Json:
        status = "incomplete" if said["stop"] == "length" else "completed"
        ids = {as_text(item.get("call_id", item["type"])): item.get("id") for item in body["output"]}
        output = [item for item in body["output"] if item["type"] not in ("message", "function_call")]
        if said["text"] or not said["tool_calls"]:
            content = [{"type": "output_text", "text": said["text"], "annotations": []}]
            name = ids.get("message") or f"msg_{body.get('id')}"
            output.append({"type": "message", "id": name, "role": "assistant", "status": status, "content": content})
        for call in said["tool_calls"]:
            named = {"type": "function_call", "id": ids.get(call["id"]) or f"fc_{call['id']}", "call_id": call["id"]}
            output.append(named | {"name": call["name"], "arguments": call["arguments"], "status": status})
        details = {"reason": "max_output_tokens"} if status == "incomplete" else None
        return body | {"output": output, "status": status, "incomplete_details": details}


def _items(body: Json, kind: str) -> list[Json]:
    return [item for item in body["output"] if item["type"] == kind]


def _item_events(item: Json) -> Iterator[Json]:
    at = {"item_id": item.get("id")}
    if item["type"] == "message":
        yield {"type": "response.output_item.added", "item": item | {"content": [], "status": "in_progress"}}
        for index, part in enumerate(item["content"]):
            here = at | {"content_index": index}
            yield here | {"type": "response.content_part.added", "part": part | {"text": ""}}
            yield here | {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []}
            yield here | {"type": "response.output_text.done", "text": part["text"], "logprobs": []}
            yield here | {"type": "response.content_part.done", "part": part}
    elif item["type"] == "function_call":
        arguments = item["arguments"]
        yield {"type": "response.output_item.added", "item": item | {"arguments": "", "status": "in_progress"}}
        yield at | {"type": "response.function_call_arguments.delta", "delta": arguments}
        yield at | {"type": "response.function_call_arguments.done", "arguments": arguments, "name": item["name"]}
    else:
        yield {"type": "response.output_item.added", "item": item}
    yield {"type": "response.output_item.done", "item": item}
