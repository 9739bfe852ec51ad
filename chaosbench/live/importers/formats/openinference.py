"""OpenInference, which Phoenix and Arize use. A span is recognised by `openinference.span.kind`."""

from chaosbench.live.importers.formats import genai
from chaosbench.live.importers.formats.langsmith import tool_result
from chaosbench.live.importers.messages import first_of
from chaosbench.live.importers.shapes import Dialect, Record, Role, Span, numbered, text_or_none, token_counts

_KIND = "openinference.span.kind"
_ROLES: dict[str, Role] = {"AGENT": "agent", "CHAIN": "chain", "LLM": "model", "TOOL": "tool", "RETRIEVER": "retrieval"}
_COUNTS = {
    "input": "prompt",
    "output": "completion",
    "cached": "prompt_details.cache_read",
    "cache_written": "prompt_details.cache_write",
    "reasoning": "completion_details.reasoning",
}


def _interpret(span: Span) -> None:
    def shown(key: str) -> object:
        return None if (value := values.get(key)) == "__REDACTED__" else value  # what its hide_* settings leave

    values = span.attributes
    if not (role := _ROLES.get(str(values[_KIND]).upper())):
        return
    genai.interpret(span, role)
    span.input, span.output = shown("input.value") or span.input, shown("output.value") or span.output
    if role == "tool":
        span.name = text_or_none(values.get("tool.name")) or span.name
        span.call_id = text_or_none(first_of(values, "tool.id", "tool_call.id")) or span.call_id
        span.role = None if span.name.startswith("(merged") else role  # Google ADK's summary of parallel calls
        tool_result(span)
    elif role == "retrieval":
        span.output = [it.get("document.content") for it in numbered(values, "retrieval.documents")] or span.output
    elif role == "model":
        span.model = text_or_none(values.get("llm.model_name")) or span.model
        counts = {field: values.get(f"llm.token_count.{name}") for field, name in _COUNTS.items()}
        span.usage = token_counts(**counts, cost_usd=values.get("llm.cost.total")) or span.usage
        span.input = _messages(values, "llm.input_messages") or span.input
        span.output = _messages(values, "llm.output_messages") or span.output


def _messages(values: Record, prefix: str) -> list[Record]:
    messages = []
    for fields in numbered(values, prefix):
        texts = [part.get("message_content.text") for part in numbered(fields, "message.contents")]
        content = fields.get("message.content", "\n".join(filter(None, texts)) or None)
        calls = [
            {key.rpartition(".")[2]: value for key, value in call.items() if value != "__REDACTED__"}
            for call in numbered(fields, "message.tool_calls")
        ]
        if name := fields.get("message.function_call_name"):
            calls.append({"name": name, "arguments": fields.get("message.function_call_arguments_json")})
        call_id = fields.get("message.tool_call_id")
        message = {
            "role": "tool" if call_id and not calls else fields.get("message.role"),  # Anthropic's are the user's
            "content": None if content == "__REDACTED__" else content,
            "name": fields.get("message.name"),
            "tool_call_id": call_id,
            "tool_calls": calls or None,
        }
        messages.append({key: value for key, value in message.items() if value is not None})
    return messages


DIALECT = Dialect("OpenInference", lambda values: values.get(_KIND, "UNKNOWN") != "UNKNOWN", _interpret)
