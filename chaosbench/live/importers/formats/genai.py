"""OpenTelemetry's GenAI conventions, recognised by `gen_ai.operation.name`, `gen_ai.request.model` or an MCP call."""

from typing import Any

from chaosbench.live.importers.messages import first_of
from chaosbench.live.importers.shapes import OWN, Dialect, Record, Role, Span, numbered, text_or_none, token_counts
from chaosbench.trace.text import as_data

_ROLES: dict[str, Role] = {
    "invoke_agent": "agent",
    "invoke_workflow": "agent",
    "execute_tool": "tool",
    "retrieval": "retrieval",
    **dict.fromkeys(("chat", "text_completion", "generate_content", "completion"), "model"),
}
_USAGE = {
    field: [f"gen_ai.usage.{name}" for name in names]
    for field, names in {
        "input": ("input_tokens", "prompt_tokens"),
        "output": ("output_tokens", "completion_tokens"),
        "cached": ("cache_read.input_tokens", "cache_read_input_tokens", "details.cache_read_tokens"),
        "cache_written": ("cache_creation.input_tokens", "cache_creation_input_tokens", "details.cache_write_tokens"),
        "reasoning": ("reasoning.output_tokens", "details.reasoning_tokens"),
    }.items()
} | {"cost_usd": [OWN + "cost_usd"]}


def _operation(values: Record) -> Any:
    if "gen_ai.operation.name" in values:
        return values["gen_ai.operation.name"]
    if values.get("mcp.method.name") == "tools/call":
        return "execute_tool"
    # The older attribute also marks embeddings and reranking.
    return values.get("llm.request.type", "chat") if "gen_ai.request.model" in values else None


def interpret(span: Span, role: Role | None = None) -> None:
    """The other dialects start from this too, since most set some of these attributes."""
    values = span.attributes
    span.role = role = role or _ROLES.get(str(_operation(values)))
    span.conversation_id = text_or_none(first_of(values, "gen_ai.conversation.id", "session.id"))
    span.version = text_or_none(first_of(values, "gen_ai.agent.version", "service.version"))
    if role == "tool":
        named = span.name.removeprefix("execute_tool ").removeprefix("tools/call ")
        span.name = text_or_none(values.get("gen_ai.tool.name")) or named
        span.call_id = text_or_none(values.get("gen_ai.tool.call.id"))
        span.input = first_of(values, "gen_ai.tool.call.arguments", "tool_arguments")  # or earlier pydantic-ai's
        span.output = first_of(values, "gen_ai.tool.call.result", "tool_response")
    elif role == "retrieval":
        span.output = values.get("gen_ai.retrieval.documents")
    elif role:
        span.input = first_of(values, OWN + "input", "gen_ai.input.messages", "gen_ai.prompt")
        span.output = first_of(values, OWN + "output", "gen_ai.output.messages", "gen_ai.completion", "final_result")
    if role == "model":
        span.model = text_or_none(first_of(values, "gen_ai.response.model", "gen_ai.request.model"))
        span.usage = token_counts(**{field: first_of(values, *keys) for field, keys in _USAGE.items()})
        span.input = span.input or _older_messages(values, "gen_ai.prompt") or None
        span.output = span.output or _older_messages(values, "gen_ai.completion")[:1] or None


def _older_messages(values: Record, prefix: str) -> list[Record]:
    """From `gen_ai.prompt.0.role` and so on."""
    messages = []
    for fields in numbered(values, prefix):
        message: Record = {key: fields[key] for key in ("role", "tool_call_id", "name", "refusal") if key in fields}
        older = {key.rpartition(".")[2]: value for key, value in fields.items() if key.startswith("function_call.")}
        calls = [{key.rpartition(".")[2]: value for key, value in it.items()} for it in numbered(fields, "tool_calls")]
        message |= {"tool_calls": calls or [older]} if calls or older else {}
        messages.append(message | {"content": _content(fields.get("content"))})
    return messages


def _content(value: Any) -> Any:
    """Content in several parts is written as JSON. Any other JSON is what was said."""
    parts = as_data(value) if isinstance(value, str) and value.startswith("[") else None
    if isinstance(parts, list) and parts and all(isinstance(part, dict) for part in parts):
        return parts if any(part.get("type") in ("text", "tool_use", "tool_result") for part in parts) else value
    return value


DIALECT = Dialect("OpenTelemetry GenAI", _operation, interpret)
