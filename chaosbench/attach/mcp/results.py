"""A tool's result in MCP's form: what rules and faults see of it, and how one is made from what the agent is to see."""

from typing import Any

from chaosbench.attach.mcp.messages import Message, text_block
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, as_text, well_formed


def _blocks(result: Message) -> list[Message]:
    content = result.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _resource_text(block: Message) -> str | None:
    resource = block.get("resource") if block.get("type") == "resource" else None
    text = resource.get("text") if isinstance(resource, dict) else None
    return text if isinstance(text, str) else None


class RealResult:
    """A server's result. Faults damage its `value`: an embedded file, else the structured content, else the text."""

    def __init__(self, result: Message) -> None:
        self._result = result
        blocks = self._blocks = _blocks(result)
        texts = [str(block.get("text", "")) for block in blocks if block.get("type") == "text"]
        files = [block for block in blocks if _resource_text(block) is not None]
        self._file = max(files, key=lambda block: len(block["resource"]["text"]), default=None)
        structured = result.get("structuredContent")
        # Servers put a value that is not an object under `result`, and leave it bare in the text.
        self._is_wrapped = (
            isinstance(structured, dict) and list(structured) == ["result"] and as_data("\n".join(texts)) != structured
        )
        structured = result["structuredContent"]["result"] if self._is_wrapped else structured
        self._is_structured = self._is_wrapped or structured is not None
        self.value: Any
        # What else a client can read in it.
        self.rest = [block["resource"]["text"] for block in files if block is not self._file]
        if self._file:
            self.value = self._file["resource"]["text"]
            self.rest += [*texts, as_text(structured)] if self._is_structured else texts
        elif self._is_structured:
            self.value = structured
            self.rest += [text for text in texts if not _repeats(text, structured)]
        else:
            self.value = "\n".join(texts) or ", ".join(f"<{block.get('type')}>" for block in blocks)

    def with_rest(self, text: str) -> str:
        """A value's text together with the rest, for the record and the last rules. An object stays one."""
        if isinstance(data := as_data(text), dict):
            return as_text({**data, "(also)": list(map(as_data, self.rest))})
        return "\n".join((text, *self.rest))

    def damaged(self, call: Call) -> Message:
        kept = {key: self._result[key] for key in ("isError", "_meta") if key in self._result}
        if self._file is None:
            others = [block for block in self._blocks if block.get("type") != "text" and call.damage != "total"]
            made = made_up(call, self._is_wrapped if self._is_structured else None)
            return made | kept | {"content": made["content"] + others}
        file = self._file | {"resource": self._file["resource"] | {"text": well_formed(call.seen_text)}}
        return self._result | {"content": [file if block is self._file else block for block in self._blocks]}


def _repeats(text: str, structured: Any) -> bool:
    """Whether a text block only spells out the structured content, or one item of it."""
    items = [structured, *structured] if isinstance(structured, list) else [structured]
    return as_data(text) in items or any(text == as_text(item) for item in items if not isinstance(item, dict | list))


def json_value(value: Any, text: str) -> Any:
    """A value as plain JSON data, given its text."""
    return (
        well_formed(text)
        if isinstance(value, str)
        else value
        if isinstance(value, int | float | None)
        else as_data(text)
    )


def made_up(call: Call, is_wrapped: bool | None) -> Message:
    """What the agent sees, as text and, unless `is_wrapped` is None, as structured content too."""
    result: Message = {"content": [text_block(well_formed(call.seen_text))], "isError": False}
    seen = json_value(call.seen, call.seen_text)
    if isinstance(seen, str) and not isinstance(call.seen, str):  # it holds half a character, which no client can take
        seen = as_data(call.result_text)
    if is_wrapped:
        result["structuredContent"] = {"result": seen}
    elif is_wrapped is not None and not isinstance(seen := as_data(seen) if isinstance(seen, str) else seen, str):
        result["structuredContent"] = seen
    return result
