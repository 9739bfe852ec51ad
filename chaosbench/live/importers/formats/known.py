"""The formats and dialects, each list in the order in which it is tried."""

from chaosbench.live.importers.formats import (
    adk,
    any_agent,
    chat,
    genai,
    jaeger,
    langfuse,
    langsmith,
    openinference,
    otlp,
    pydantic_ai,
    sdk_spans,
    tau_bench,
)
from chaosbench.live.importers.shapes import Span, Spans, Transcripts

FORMATS: tuple[Spans | Transcripts, ...] = (
    otlp.FORMAT,
    jaeger.FORMAT,
    sdk_spans.FORMAT,
    langsmith.FORMAT,
    langfuse.FORMAT,
    tau_bench.FIRST,
    tau_bench.SECOND,
    pydantic_ai.FORMAT,
    chat.FORMAT,
)
DIALECTS = (adk.DIALECT, openinference.DIALECT, langsmith.DIALECT, langfuse.DIALECT, any_agent.DIALECT, genai.DIALECT)
# An API's page of records, or any-agent's trace, holds them under one of these keys.
ENVELOPES = ("data", "runs", "spans", "traces")


def interpreted(span: Span) -> Span:
    """The span, with what its attributes say in the first dialect that they are in."""
    for dialect in DIALECTS if span.attributes else ():
        if dialect.recognises(span.attributes):
            dialect.interpret(span)
            span.dialect = dialect.name if span.role else None
            break
    return span
