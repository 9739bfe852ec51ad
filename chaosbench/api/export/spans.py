"""Episodes as OpenTelemetry spans, made by the official SDK and named by the GenAI conventions."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import msgspec
from genai_prices import Usage as Counts
from genai_prices import calc_price
from google.protobuf.json_format import MessageToDict
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context

import chaosbench
from chaosbench.analysis.metrics import ENDING
from chaosbench.live.as_events import judged, message_event
from chaosbench.live.importers.shapes import OWN
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode, Step, Usage
from chaosbench.trace.text import as_text

_BATCH = 512
# The conventions' names for providers, where they differ from the price table's.
_PROVIDERS = {
    "aws": "aws.bedrock",
    "google": "gcp.gen_ai",
    "azure": "azure.ai.openai",
    "x-ai": "x_ai",
    "mistral": "mistral_ai",
}


class _Ids(IdGenerator):
    """From the run and the episode, so that exporting again gives the same spans rather than more of them."""

    def start(self, name: str) -> None:
        self._name, self._spans = name.encode(), 0

    def generate_trace_id(self) -> int:
        return int.from_bytes(blake2b(self._name, digest_size=16).digest())

    def generate_span_id(self) -> int:
        self._spans += 1
        return int.from_bytes(blake2b(b"%s|%d" % (self._name, self._spans), digest_size=8).digest())


class _Collected(SpanProcessor):
    def __init__(self) -> None:
        self.spans: list[ReadableSpan] = []

    def on_end(self, span: ReadableSpan) -> None:
        self.spans.append(span)


def span_batches(run: Run) -> Iterator[list[ReadableSpan]]:
    """Each episode is a trace: an invoke_agent span over its chat and execute_tool spans."""
    ids, collected = _Ids(), _Collected()
    unlimited = SpanLimits(**dict.fromkeys(("max_events", "max_span_attributes"), SpanLimits.UNSET))
    resource = Resource({"service.name": run.info.name, OWN + "run_id": run.info.run_id})
    provider = TracerProvider(ALWAYS_ON, resource, False, id_generator=ids, span_limits=unlimited)
    provider.add_span_processor(collected)
    tracer = provider.get_tracer("chaosbench", chaosbench.__version__)
    created_ms = datetime.fromisoformat(run.info.created_at).timestamp() * 1000
    for episode in run.episodes():
        ids.start(f"{run.info.run_id}|{episode.trace_id}")
        began = episode.started_at or created_ms  # a span must have a time
        about = _present(_agent_attributes(episode, run.info.name))
        root = tracer.start_span(f"invoke_agent {run.info.name}", Context(), attributes=about, start_time=_ns(began))
        for step in episode.steps:
            at = step.timestamp or began
            own = {OWN + "step_index": step.step_index, OWN + "fault": step.fault}
            if step.tool_name is None:
                said = message_event(step)
                root.add_event(OWN + said.event, _present(own | {OWN + "text": said.text}), _ns(at))
                continue
            name, kind, attributes = _call(step)
            parent = set_span_in_context(root)
            span = tracer.start_span(name, parent, kind, _present(own | attributes), start_time=_ns(at))
            if step.ok is False:
                span.set_status(StatusCode.ERROR, step.output_digest)
            span.end(_ns(at + (step.latency_ms or 0 if episode.started_at else 0)))
        if episode.error:
            root.set_status(StatusCode.ERROR, episode.error)
        root.end(_ns(began + (episode.latency_ms or 0)))
        if len(collected.spans) >= _BATCH:
            yield collected.spans
            collected.spans = []
    if collected.spans:
        yield collected.spans


def otlp_json(spans: Sequence[ReadableSpan]) -> bytes:
    """One line of an OTLP file. It differs from protobuf's own JSON in having hex ids and numbers for enums."""
    request = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for group in request["resourceSpans"]:
        for span in (span for scope in group["scopeSpans"] for span in scope["spans"]):
            for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[key] = base64.b64decode(span[key]).hex()
    return msgspec.json.encode(request) + b"\n"


def _agent_attributes(episode: Episode, name: str) -> dict[str, Any]:
    asked = (step.input_digest for step in episode.steps if step.step_type == "user_input")
    own = {
        "trace_id": episode.trace_id,
        "task_id": episode.task_id,
        "category": episode.category,
        "ratio": episode.ratio,
        "success": episode.success,
        "timed": episode.latency_ms is not None,
        "policy_flags": episode.policy_flags or None,
        "judged": as_text(judged(episode)),
        ENDING: episode.meta.get(ENDING),
        "feedback": episode.meta.get("feedback"),
        "comment": episode.meta.get("comment"),
    }
    return {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": _provider(next((step.usage for step in episode.steps if step.usage), None)),
        "gen_ai.agent.name": name,
        "gen_ai.agent.version": episode.meta.get("version"),
        "gen_ai.conversation.id": episode.meta.get("conversation_id"),
        "gen_ai.input.messages": _messages("user", asked),
        "gen_ai.output.messages": _messages("assistant", [episode.answer], finish_reason="stop"),
        "error.type": episode.outcome if episode.error else None,
        **{OWN + key: value for key, value in own.items()},
    }


def _call(step: Step) -> tuple[str, SpanKind, dict[str, Any]]:
    ending: dict[str, Any] = {
        "error.type": step.failure or "error" if step.ok is False else None,
        "http.response.status_code": step.status,
        OWN + "answered": False if step.ok is None else None,
    }
    if step.step_type == "tool_call":
        return f"execute_tool {step.tool_name}", SpanKind.INTERNAL, ending | {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": step.tool_name,
            "gen_ai.tool.call.arguments": step.input_digest,
            "gen_ai.tool.call.result": step.output_digest if step.ok else None,
        }  # fmt: skip
    # A digest is cut, so it is not the JSON that gen_ai.input.messages must be.
    attributes = ending | {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _provider(step.usage),
        OWN + "input": step.input_digest,
        OWN + "output": step.output_digest,
    }
    if usage := step.usage:
        attributes |= {
            "gen_ai.response.model": usage.model,
            "gen_ai.usage.input_tokens": usage.input,
            "gen_ai.usage.output_tokens": usage.output,
            "gen_ai.usage.cache_read.input_tokens": usage.cached or None,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_written or None,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning or None,
            OWN + "cost_usd": usage.cost_usd,
        }
    return f"chat {usage.model}" if usage and usage.model else "chat", SpanKind.CLIENT, attributes


def _provider(usage: Usage | None) -> str:
    """The conventions require one, and a run may not know it."""
    name = usage and (usage.provider or (usage.model and _maker(usage.model)))
    return _PROVIDERS.get(name, name) if name else "unknown"


@lru_cache(maxsize=1024)
def _maker(model: str) -> str | None:
    try:
        return calc_price(Counts(), model).provider.id
    except LookupError:
        return None


def _messages(role: str, texts: Iterable[str | None], **fields: str) -> str | None:
    messages = [{"role": role, "parts": [{"type": "text", "content": text}], **fields} for text in texts if text]
    return as_text(messages) if messages else None


def _present(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if value is not None}


def _ns(milliseconds: float) -> int:
    return round(milliseconds * 1000) * 1000
