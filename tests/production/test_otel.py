import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.test import TestModel as ScriptedModel
from support import EXAMPLES, cli, write

import chaosbench
from chaosbench.api.export.run import export_spans
from chaosbench.api.export.spans import otlp_json
from chaosbench.api.importing.run import import_traces
from chaosbench.errors import BadInput

TRANSCRIPT = [
    {"role": "user", "content": "你好"},
    {"role": "assistant", "content": "Looking.", "tool_calls": [{"function": {"name": "a", "arguments": "{}"}}]},
    {"role": "tool", "content": "Error: down"},
    {"role": "assistant", "tool_calls": [{"function": {"name": "b", "arguments": "{}"}}]},
]


async def framework_spans(include_content=True):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    settings = InstrumentationSettings(tracer_provider=provider, include_content=include_content)
    agent = Agent(ScriptedModel(custom_output_text="It has shipped."), capabilities=[Instrumentation(settings)])
    outages = [ModelRetry("the service is down")]

    @agent.tool_plain
    async def get_order(order_id: str) -> dict:
        if outages:
            raise outages.pop()
        return {"status": "shipped", "email": "bob@example.com"}

    first = await agent.run("Where is my order?")
    await agent.run("And now?", message_history=first.all_messages())
    with provider.get_tracer("web").start_as_current_span("GET /health"):
        pass
    # One span a line, the last first: traces are split over lines and out of order in a collector's files too.
    Path("spans.jsonl").write_bytes(b"".join(otlp_json([span]) for span in reversed(exporter.get_finished_spans())))
    return first


async def test_spans_of_an_instrumented_framework_agent():
    result = await framework_spans()
    run = import_traces("spans.jsonl").run
    first, second = sorted(run.episodes(), key=lambda episode: episode.started_at)
    assert [(step.tool_name, step.ok) for step in first.steps] == [
        (None, None), ("<model>", True), ("get_order", False), ("<model>", True), ("get_order", True),
        ("<model>", True), (None, None),
    ]  # fmt: skip
    assert (first.steps[0].input_digest, first.answer) == ("Where is my order?", "It has shipped.")
    assert first.tokens == result.usage.total_tokens and first.latency_ms > 0
    assert [step.input_digest for step in second.steps if step.step_type == "user_input"] == ["And now?"]
    assert first.meta["conversation_id"] == second.meta["conversation_id"]
    assert run.info.settings["counts"]["other_traces"] == 1 and "bob@" not in run.episodes_path.read_text()


async def test_spans_without_content_still_give_calls_and_tokens():
    await framework_spans(include_content=False)
    first = min(import_traces("spans.jsonl").run.episodes(), key=lambda episode: episode.started_at)
    assert (first.tool_calls, first.model_calls, first.answer, first.policy_flags) == (2, 3, None, ())
    assert first.tokens and first.explainability_score is None


def essence(run):
    fields = ("task_id", "success", "outcome", "tool_calls", "tokens", "cost_usd", "compliance_score", "meta")
    return {
        episode.trace_id: (
            [getattr(episode, field) for field in fields],
            set(episode.policy_flags),
            None if episode.latency_ms is None else "timed",
            [
                (step.step_type, step.tool_name, step.input_digest, step.output_digest, step.ok)
                for step in episode.steps
            ],
        )
        for episode in run.episodes()
    }


def swept():
    scenario = EXAMPLES / "refunds" / "scenario.yaml"
    return chaosbench.sweep(scenario, start=0.5, stop=0.5, episodes=30, workers=0).run


def recorded():
    with (
        chaosbench.Recorder("log.jsonl", version="v2") as recorder,
        recorder.session("Hi", conversation_id="c") as session,
    ):
        session.model_call("gpt-4o", {"input_tokens": 9, "cache_read_input_tokens": 4, "output_tokens": 2})
        session.answer("Hello")
        session.feedback("negative", "Curt")
    return import_traces("log.jsonl").run


def untimed():
    return import_traces(write("chat.json", {"id": "c", "success": False, "messages": TRANSCRIPT})).run


@pytest.mark.parametrize("make", [swept, recorded, untimed])
def test_an_export_imports_back(make):
    run = make()
    _, file = export_spans(run.path)
    assert essence(import_traces(file).run) == essence(run)


def test_the_file_follows_otlp_and_the_conventions():
    assert cli("export", recorded().path, "--out", "out.json").returncode == 0
    chat, agent = json.loads(Path("out.json").read_bytes())["resourceSpans"][0]["scopeSpans"][0]["spans"]
    values = {item["key"]: next(iter(item["value"].values())) for item in chat["attributes"]}
    assert (chat["name"], chat["kind"], chat["parentSpanId"]) == ("chat gpt-4o", 3, agent["spanId"])
    assert len(bytes.fromhex(chat["traceId"])) == 16 and agent["name"].startswith("invoke_agent ")
    assert (values["gen_ai.usage.input_tokens"], values["gen_ai.usage.cache_read.input_tokens"]) == ("13", "4")
    with pytest.raises(BadInput, match="already exists"):
        export_spans(untimed().path, out="out.json")


def test_a_collector_receives_the_spans():
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, ExportTraceServiceRequest.FromString(body)))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        count, _ = export_spans(untimed().path, endpoint=f"http://127.0.0.1:{server.server_port}")
    [(path, request)] = received
    assert (path, count, len(request.resource_spans[0].scope_spans[0].spans)) == ("/v1/traces", 3, 3)


@pytest.mark.parametrize(
    "endpoint", ["u:hunter2@localhost", "ftp://u:a@hunter2@localhost", "http://u:hunter2/a@localhost"]
)
def test_a_mistyped_endpoint_keeps_its_password_to_itself(endpoint):
    with pytest.raises(BadInput, match="@localhost: not a URL") as refused:
        export_spans(untimed().path, endpoint=endpoint)
    assert "hunter2" not in str(refused.value)


def older_span(trace, number, **sides):
    values = {"gen_ai.request.model": "m", "llm.request.type": sides.pop("kind", "chat")}
    for side, messages in sides.items():
        values |= {f"gen_ai.{side}.{n}.{key}": text for n, said in enumerate(messages) for key, text in said.items()}
    attributes = [{"key": key, "value": {"stringValue": values[key]}} for key in sorted(values)]
    times = {"startTimeUnixNano": (1_800_000_000 + 2 * number) * 10**9}
    times["endTimeUnixNano"] = times["startTimeUnixNano"] + 10**9
    return {"traceId": trace, "spanId": f"{number:016x}", "attributes": attributes, **times}


def test_the_older_content_attributes():
    earlier = [{"role": role, "content": f"Earlier {n}"} for n in range(5) for role in ("user", "assistant")]
    asked = [*earlier, {"role": "user", "content": json.dumps([{"type": "text", "text": "Weather in 北京?"}])}]
    call = {"role": "assistant", "tool_calls.0.id": "c", "tool_calls.0.name": "weather"}
    call["tool_calls.0.arguments"] = '{"city": "北京"}'
    result = {"role": "tool", "tool_call_id": "c", "content": "Error: down"}
    answers = [{"role": "assistant", "content": text} for text in ("It failed, sorry.", "Another choice.")]
    spans = [
        older_span("a" * 32, 0, kind="embedding", prompt=[{"content": "A search"}]),
        older_span("a" * 32, 1, prompt=asked, completion=[call]),
        older_span("a" * 32, 2, prompt=[*asked, call, result], completion=answers),
        older_span("b" * 32, 3, prompt=asked, completion=answers),
    ]
    file = write("spans.json", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    calling, talking = import_traces(file).run.episodes()
    asks, weather = (step for step in calling.steps if step.step_type != "model_output")
    assert (asks.input_digest, calling.answer, calling.model_calls) == ("Weather in 北京?", "It failed, sorry.", 2)
    assert (weather.tool_name, json.loads(weather.input_digest), weather.ok) == ("weather", {"city": "北京"}, False)
    assert talking.tool_calls == 0
