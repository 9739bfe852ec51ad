"""Google ADK's spans, recognised by their `gcp.vertex.agent.*` attributes."""

from typing import Any

from chaosbench.live.importers.formats import genai
from chaosbench.live.importers.shapes import Dialect, Span
from chaosbench.trace.text import as_data

_ADK = "gcp.vertex.agent."
# With content capture off ADK writes {}, so that is not known to be a call's real arguments or result.
_PLACEHOLDERS = (None, "{}", "N/A", "<not specified>", "<not serializable>", '{"result": "<not specified>"}')


def _interpret(span: Span) -> None:
    def content(name: str) -> Any:
        value = span.attributes.get(_ADK + name)
        return None if value in _PLACEHOLDERS else value

    genai.interpret(span, "tool" if _ADK + "tool_call_args" in span.attributes else None)
    if span.role == "tool" and span.name.startswith("(merged"):  # each of the parallel calls has its own span too
        span.role = None
    elif span.role == "tool":
        result = content("tool_response")
        # Arguments beside a captured result were captured too, even if there are none.
        span.input = span.input or content("tool_call_args") or (result and span.attributes[_ADK + "tool_call_args"])
        span.output = span.output or _unwrapped(result)
        span.call_id = None if span.call_id in _PLACEHOLDERS else span.call_id
    elif span.role == "model":
        request = as_data(content("llm_request") or "")
        if isinstance(request, dict):
            span.input = request | {"system": (request.get("config") or {}).get("system_instruction")}
        span.output = content("llm_response") or span.output


def _unwrapped(result: Any) -> Any:
    """ADK puts a result that is no mapping under `result`."""
    data = as_data(result) if isinstance(result, str) else result
    return (
        data["result"]
        if isinstance(data, dict) and data.keys() == {"result"} and data["result"] is not None
        else result
    )


DIALECT = Dialect(
    "Google ADK", lambda values: _ADK + "llm_request" in values or _ADK + "tool_call_args" in values, _interpret
)
