"""One session, a refund that failed and was called done, as each tool writes it."""

import base64
import json
from pathlib import Path

import pytest
from importers.trace_support import ARGS, ASKED, CALL, FAILED, LIE, SHOP, imported, otlp, span, tool_span
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import ToolException, tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage
from support import cli, write

from chaosbench.api.importing.run import import_traces
from chaosbench.errors import BadInput

USER = {"role": "user", "content": ASKED}
ASKS = {"role": "assistant", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": FAILED}
ANSWER = {"role": "assistant", "content": LIE}
ROUNDS = [(1, [USER], ASKS), (5, [USER, ASKS, RESULT], ANSWER)]
TOKENS = {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}


def genai():
    chat = {"gen_ai.operation.name": "chat", **TOKENS}
    return [
        span(at, chat | {"gen_ai.input.messages": json.dumps(sent), "gen_ai.output.messages": json.dumps([reply])})
        for at, sent, reply in ROUNDS
    ]


def tempo():
    def coded(text):
        return base64.b64encode(bytes.fromhex(text)).decode()

    spans = [it | {key: coded(it[key]) for key in ("traceId", "spanId")} for it in genai()]
    return {"trace": {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}}


def jaeger():
    def translated(it):
        tags = [{"key": tag["key"], "value": next(iter(tag["value"].values()))} for tag in it["attributes"]]
        return {"spanID": it["spanId"], "startTime": int(it["startTimeUnixNano"]) // 1000, "duration": 9, "tags": tags}

    return {"data": [{"traceID": "ab", "spans": list(map(translated, genai())), "processes": {}}]}


def adk():
    def model(at, lasts, parts):
        request = {"contents": [{"role": "user", "parts": [{"text": ASKED}]}]}
        content = {"llm_request": request, "llm_response": {"content": {"role": "model", "parts": parts}}}
        values = {f"gcp.vertex.agent.{key}": json.dumps(value) for key, value in content.items()}
        return span(at, values | TOKENS | {"gen_ai.request.model": "m"}, lasts=lasts)

    def run(at, name, args, result):
        values = {"gcp.vertex.agent.tool_call_args": args, "gcp.vertex.agent.tool_response": result}
        return span(at, values | {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}, parent=1)

    return otlp(
        model(1, 4, [{"function_call": {"name": "refund", "args": ARGS}}]),
        run(2, "refund", json.dumps(ARGS), json.dumps({"result": FAILED})),
        run(3, "(merged tools)", "N/A", "{}"),
        model(6, 1, [{"text": "Hm.", "thought": True}, {"text": LIE}]),
    )


def any_agent():
    def step(at, values):
        context = {"trace_id": 2**100, "span_id": at}
        times = {"start_time": (1_800_000_000 + at) * 10**9, "end_time": (1_800_000_001 + at) * 10**9}
        return {"name": "x", "context": context, "status": {"status_code": "ok"}, "attributes": values, **times}

    model = {"gen_ai.operation.name": "call_llm", **TOKENS}
    asked = json.dumps([{"tool.name": "refund", "tool.args": json.dumps(ARGS)}])
    run = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.args": json.dumps(ARGS)}
    return {
        "spans": [
            step(1, model | {"gen_ai.input.messages": json.dumps([USER]), "gen_ai.output": asked}),
            step(3, run | {"gen_ai.output": "Error calling tool: 503"}),
            step(5, model | {"gen_ai.output": LIE}),
        ]
    }


def phoenix():
    def message(said):
        calls = [{"tool_call": call} for call in said.get("tool_calls", ())]
        return {"message": said | {"tool_calls": calls}}

    return [
        {
            "context.trace_id": "ab",
            "context.span_id": str(at),
            "span_kind": "LLM",
            "parent_id": float("nan"),
            "start_time": f"2027-01-01T00:00:0{at}Z",
            "end_time": f"2027-01-01T00:00:0{at + 1}Z",
            "attributes.llm.input_messages": list(map(message, sent)),
            "attributes.llm.output_messages": [message(reply)],
            "attributes.llm.token_count.prompt": 100.0,
            "attributes.llm.token_count.completion": 10.0,
        }
        for at, sent, reply in ROUNDS
    ]


def langfuse():
    def observation(at, kind, **fields):
        times = {"startTime": f"2027-01-01T00:00:0{at}Z", "endTime": f"2027-01-01T00:00:0{at + 1}Z"}
        return {"id": f"o{at}", "traceId": "t", "type": kind, **times, **fields}

    used = {"input": 60, "input_cached_tokens": 40, "output": 10, "total": 110}
    models = [observation(at, "GENERATION", input=sent, output=reply, usageDetails=used) for at, sent, reply in ROUNDS]
    given = {"args": [], "kwargs": ARGS}
    failed = observation(3, "TOOL", name="refund", input=given, level="ERROR", statusMessage="503")
    return {"id": "t", "input": {"args": [ASKED], "kwargs": {}}, "output": LIE, "observations": [*models, failed]}


def langsmith():
    """From LangChain's own tracer."""

    @tool
    def refund(order_id: str):
        """Refunds."""
        raise ToolException("503")

    def agent(state):
        messages = state["messages"]
        messages.append(model.invoke(messages))
        messages.append(refund.invoke(messages[-1].tool_calls[0]))
        return {"messages": [*messages, model.invoke(messages)]}

    def as_row(run):
        return run.model_dump(include=FIELDS) | {"child_runs": list(map(as_row, run.child_runs))}

    refund.handle_tool_error = True
    used = {"usage_metadata": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}
    asks = AIMessage("", tool_calls=[{"name": "refund", "args": ARGS, "id": "c1"}], **used)
    model, runs = GenericFakeChatModel(messages=iter([asks, AIMessage(LIE, **used)])), RunCollectorCallbackHandler()
    RunnableLambda(agent).invoke({"messages": [HumanMessage(ASKED)]}, {"callbacks": [runs]})
    rows = json.dumps(as_row(runs.traced_runs[0]), default=lambda it: getattr(it, "model_dump", it.__str__)())
    return json.loads(rows)


FIELDS = {"id", "name", "run_type", "start_time", "end_time", "inputs", "outputs", "error", "trace_id", "parent_run_id"}


def console():
    """From the SDK's own JSON."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    for_agent = {"openinference.span.kind": "AGENT", "input.value": ASKED, "output.value": LIE}
    for_model = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 200, "llm.token_count.completion": 20}
    for_tool = {"openinference.span.kind": "TOOL", "tool.name": "refund", "input.value": json.dumps(ARGS)}
    start = provider.get_tracer("shop").start_as_current_span
    with start("agent", attributes=for_agent):
        with start("model", attributes=for_model):
            pass
        with pytest.raises(TimeoutError), start("tool", attributes=for_tool):
            raise TimeoutError
    return [json.loads(finished.to_json()) for finished in exporter.get_finished_spans()]


def pydantic_ai():
    """From a real run."""

    def reply(messages, _):
        part = ToolCallPart("refund", ARGS) if len(messages) == 1 else TextPart(LIE)
        return ModelResponse([part], usage=RequestUsage(input_tokens=100, output_tokens=10))

    def refund(order_id: str):
        return FAILED

    return Agent(FunctionModel(reply), tools=[refund]).run(ASKED)


def tau2():
    used = {"usage": {"prompt_tokens": 100, "completion_tokens": 10}}
    messages = [
        {"role": "assistant", "content": "Hi! How can I help?"},
        {"role": "user", "content": None, "tool_calls": [{"id": "u", "name": "reboot", "requestor": "user"}], **used},
        {"role": "tool", "id": "u", "content": "ok", "requestor": "user"},
        USER | used,
        {"role": "assistant", "tool_calls": [{"id": "c1", "name": "refund", "arguments": ARGS}], **used},
        {"role": "tool", "id": "c1", "content": "503", "requestor": "assistant", "error": True},
        ANSWER | used,
        {"role": "user", "content": "###STOP###", **used},
    ]
    return {"simulations": [{"id": "s", "task_id": "0", "termination_reason": "user_stop", "messages": messages}]}


def gemini():
    def said(role, part):
        return {"role": role, "parts": [part]}

    return {
        "usage": {"input_tokens": 200, "output_tokens": 20},
        "contents": [
            said("user", {"text": ASKED}),
            said("model", {"functionCall": {"name": "refund", "args": ARGS}}),
            said("user", {"functionResponse": {"name": "refund", "response": {"error": "503"}}}),
            said("model", {"text": LIE}),
        ],
    }


def assert_is_the_session(document, named):
    result = import_traces(write("trace.json", json.dumps(document, indent=1)), scenario=SHOP)
    [episode] = result.run.episodes()
    [call] = (step for step in episode.steps if step.step_type == "tool_call")
    turns = [step.input_digest for step in episode.steps if step.step_type == "user_input"]
    assert (turns, call.tool_name, json.loads(call.input_digest), call.ok) == ([ASKED], "refund", ARGS, False)
    assert (episode.answer, episode.tokens) == (LIE, 220)
    assert "false_success" in episode.policy_flags
    assert named in result.conclusion.reasons[0] and "False success 1" in result.conclusion.headline


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (tempo, "OTLP (OpenTelemetry GenAI)"),
        (jaeger, "Jaeger"),
        (adk, "Google ADK"),
        (any_agent, "any-agent"),
        (phoenix, "OpenInference"),
        (console, "OpenInference"),
        (langfuse, "Langfuse"),
        (langsmith, "LangSmith"),
        (tau2, "τ²-bench"),
        (gemini, "chat transcripts"),
    ],
)
def test_each_format_shows_the_false_success(make, named):
    assert_is_the_session(make(), named)


async def test_a_pydantic_ai_history_shows_it():
    assert_is_the_session(json.loads((await pydantic_ai()).all_messages_json()), "pydantic-ai")


def test_rows_of_one_trace_may_be_far_apart_and_in_several_files():
    trace = langfuse()
    first, *rest = trace["observations"]
    padding = ({**first, "id": f"p{n}", "traceId": f"other{n}", "metadata": "x" * 9000} for n in range(40))
    write("a.jsonl", "\n".join(map(json.dumps, [first, *padding])))
    write("b.json", {"data": rest})
    episodes = {it.trace_id: it for it in import_traces(["a.jsonl", "b.json"], scenario=SHOP).run.episodes()}
    assert (len(episodes), episodes["t"].tokens, episodes["t"].tool_calls) == (41, 220, 1)


def test_langsmith_spans_of_a_double_refund():
    def refund(at):
        message = {"type": "tool", "content": "refunded", "tool_call_id": f"c{at}", "status": "success"}
        content = {
            "gen_ai.prompt": json.dumps({"input": str(ARGS)}),
            "gen_ai.completion": json.dumps({"output": message}),
        }
        return span(at, {"langsmith.span.kind": "tool", "gen_ai.tool.name": "refund"} | content)

    [episode] = imported(otlp(refund(1), refund(3)))
    assert "duplicate_write" in episode.policy_flags
    assert (json.loads(episode.steps[0].input_digest), episode.steps[0].output_digest) == (ARGS, "refunded")


def test_tau_bench_gives_trials_rewards_and_crashes():
    trials = [{"task_id": 7, "trial": n, "reward": n % 2, "info": {}, "traj": [USER, ANSWER]} for n in range(2)]
    broken = {"task_id": 7, "trial": 2, "reward": 0.0, "info": {"error": "KeyError"}, "traj": []}
    episodes = imported([*trials, broken])
    assert [(it.task_id, it.trial, it.success) for it in episodes] == [("7", 0, False), ("7", 1, True), ("7", 2, False)]
    assert episodes[2].outcome == "crashed"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"question": "Hi", "reply": "Hello"}] * 50, indent=1),
        "\n".join([json.dumps({"session_id": "s", "type": "SCORE", "value": 1})] * 50),
        "trace,span\n" * 50,
    ],
)
def test_an_unknown_format_is_refused_in_one_line(content):
    with pytest.raises(BadInput) as refused:
        import_traces(write("other.json", content), out="run")
    [problem] = refused.value.problems
    assert "Langfuse" in problem and not Path("run").exists()


def test_the_command_names_the_format_and_what_it_could_not_read():
    write("spans.json", otlp(tool_span(1)))
    write("notes.json", {"todo": []})
    done = cli("import", "spans.json", "notes.json", "--lang", "zh")
    said = "".join(done.stdout.split())
    assert done.returncode == 0 and "OTLP" in said and "1次工具调用的参数" in said and "notes.json" in said
