"""any-agent's spans, recognised by the operation `call_llm`, `gen_ai.tool.args` or `gen_ai.output`."""

from chaosbench.live.importers.formats import genai
from chaosbench.live.importers.shapes import Dialect, Record, Span
from chaosbench.trace.text import as_data


def _calls_a_model(values: Record) -> bool:
    return values.get("gen_ai.operation.name") == "call_llm"


def _recognises(values: Record) -> bool:
    return "gen_ai.output" in values or "gen_ai.tool.args" in values or _calls_a_model(values)


def _interpret(span: Span) -> None:
    values = span.attributes
    genai.interpret(span, "model" if _calls_a_model(values) else None)
    span.input, span.output = values.get("gen_ai.tool.args", span.input), values.get("gen_ai.output", span.output)
    asked = as_data(span.output) if span.role == "model" and isinstance(span.output, str) else None
    if isinstance(asked, list) and asked and all(isinstance(call, dict) and "tool.name" in call for call in asked):
        calls = [{"name": call["tool.name"], "arguments": call.get("tool.args")} for call in asked]
        span.output = {"role": "assistant", "tool_calls": calls}
    if span.role == "tool" and isinstance(span.output, str) and "Error calling tool:" in span.output:
        span.failed, span.message = True, span.output


DIALECT = Dialect("any-agent", _recognises, _interpret)
