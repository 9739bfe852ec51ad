"""LangSmith's runs, recognised by `run_type`, and its OpenTelemetry spans, recognised by `langsmith.span.kind`."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from chaosbench.live.importers.formats import genai
from chaosbench.live.importers.messages import first_of, messages_in, said_in
from chaosbench.live.importers.shapes import Dialect, Record, Role, Span, Spans, seconds, text_or_none, token_counts
from chaosbench.trace.text import as_data, as_text

_ROLES: dict[str, Role] = {"chain": "chain", "llm": "model", "tool": "tool", "retriever": "retrieval"}
# Its own `session_id` is the project. A conversation is named in the metadata.
_THREAD = ("thread_id", "session_id", "conversation_id")
_SPEAKER = re.compile(r"^(System|Human|AI|Tool): ", re.MULTILINE)
_LONGEST_LITERAL = 100_000


def _read(run: Record, root: str | None = None, parent: str = "") -> Iterator[Span]:
    metadata = _data(run.get("extra") or {}).get("metadata") or {}
    span = Span(
        trace_id=str(run.get("trace_id") or root or run["id"]),
        span_id=str(run["id"]),
        parent_id=str(run.get("parent_run_id") or parent),
        name=run.get("name") or "",
        start=seconds(run.get("start_time")),
        end=seconds(run.get("end_time")),
        failed=bool(run.get("error")) or run.get("status") == "error",
        message=as_text(run.get("error") or ""),
        role=_ROLES.get(run["run_type"]),
        input=run.get("inputs") or None,  # hidden inputs and outputs are written as {}
        output=run.get("outputs") or None,
        model=text_or_none(metadata.get("ls_model_name")),
        conversation_id=text_or_none(first_of(metadata, *_THREAD)),
        version=text_or_none(metadata.get("revision_id")),
    )
    if span.role == "model":
        cached = (run.get("prompt_token_details") or {}).get("cache_read")
        counts = {"input": run.get("prompt_tokens"), "output": run.get("completion_tokens"), "cached": cached}
        span.usage = token_counts(**counts, cost_usd=run.get("total_cost") or None)
    _unwrap(span)
    yield span
    for child in run.get("child_runs") or ():
        yield from _read(child, span.trace_id, span.span_id)


def _interpret(span: Span) -> None:
    values = span.attributes
    if role := _ROLES.get(str(values["langsmith.span.kind"]).lower()):
        genai.interpret(span, role)
        span.input = _data(values.get("gen_ai.prompt", span.input)) or None
        span.output = _data(values.get("gen_ai.completion", span.output)) or None
        thread = first_of(values, *(f"langsmith.metadata.{name}" for name in _THREAD))
        span.conversation_id = text_or_none(thread) or span.conversation_id
        _unwrap(span)


def _data(value: Any) -> Any:
    return as_data(value) if isinstance(value, str) else value


def _unwrap(span: Span) -> None:
    """A run's inputs and outputs are mappings, so anything else stands under `input` or `output`."""
    output = span.output = _data(span.output)
    if span.role == "model" and isinstance(span.input, dict) and span.input.get("prompts"):
        span.input = _spoken(span.input["prompts"][0]) or span.input
    if span.role == "tool":
        given = span.input = _data(span.input)
        if isinstance(given, dict) and given.keys() == {"input"}:
            span.input = _literal(given["input"])
        if isinstance(output, dict) and output.keys() == {"output"}:
            span.output = "null" if output["output"] is None else output["output"]
        tool_result(span)
    elif span.role == "model" and isinstance(output, dict):
        message: Any = next(iter(messages_in(output) or ()), {})
        message = message.get("kwargs", message) if isinstance(message, dict) else {}
        about = (message.get("response_metadata") or {}) | (output.get("llm_output") or {}) | output
        used = message.get("usage_metadata") or output.get("usage_metadata") or {}
        cached = (used.get("input_token_details") or {}).get("cache_read")
        counts = token_counts(input=used.get("input_tokens"), output=used.get("output_tokens"), cached=cached)
        usages = [it for it in (counts, span.usage) if it]
        span.usage = usages[0] | usages[-1] if usages else first_of(about, "token_usage", "usage")
        span.model = text_or_none(first_of(about, "model_name", "model")) or span.model


def _spoken(prompt: str) -> list[Record]:
    """The messages of a chat that was traced as one text. A tool's line names no call, so it is only context."""
    before, *pieces = _SPEAKER.split(prompt)
    pairs = () if before else zip(pieces[::2], pieces[1::2], strict=True)
    return [{"role": "system" if role == "Tool" else role.lower(), "content": text.strip()} for role, text in pairs]


def tool_result(span: Span) -> None:
    """LangChain's tools answer with a message, whose content is the result. Other backends keep it that way too."""
    output = _data(span.output)
    said = said_in([output], "tool") if isinstance(output, dict) and "tool_call_id" in as_text(output) else ()
    if len(said) == 1 and said[0].call_id:
        span.output, span.call_id = said[0].output, said[0].call_id
        if said[0].error:
            span.failed, span.message = True, said[0].error
    if isinstance(span.input, str):
        span.input = _literal(span.input)


def _literal(value: Any) -> Any:
    """LangChain writes a tool's arguments as Python prints them."""
    if not isinstance(value, str) or not value.startswith("{'") or len(value) > _LONGEST_LITERAL:
        return value
    try:
        return ast.literal_eval(value)
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return {"input": value}  # it holds an object, but is no less valid for that


FORMAT = Spans("LangSmith", lambda record: "run_type" in record and "id" in record, _read)
DIALECT = Dialect("LangSmith", lambda values: "langsmith.span.kind" in values, _interpret)
