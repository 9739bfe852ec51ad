"""What a trace does not say is unknown, and what it says twice counts once."""

import json
from pathlib import Path

import msgspec
import pytest
from importers.trace_support import ARGS, ASKED, CALL, FAILED, LIE, SHOP, imported, otlp, span, tool_span
from support import write

from chaosbench import Recorder
from chaosbench.api.export.run import export_spans
from chaosbench.api.importing.run import import_traces
from chaosbench.live.events import own_events, read_event
from chaosbench.live.failures import failing_fault

SERVER = {"mcp.method.name": "tools/call"}


def agent(answer=LIE, **options):
    values = {"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": ASKED, "gen_ai.output.messages": answer}
    return span(1, values, lasts=20, **options)


def chat(at, sent, reply, **options):
    content = {"gen_ai.input.messages": json.dumps(sent), "gen_ai.output.messages": json.dumps([reply])}
    return span(at, {"gen_ai.operation.name": "chat"} | content, **options)


def calls_of(episode):
    return [step for step in episode.steps if step.step_type == "tool_call"]


@pytest.mark.parametrize(("args", "result"), [(None, None), (ARGS, None), (None, "ok")])
def test_calls_with_no_content_pass_no_rule_that_needs_it(args, result):
    [episode] = imported(otlp(agent("Refunded 59.90."), tool_span(2, args, result), tool_span(4, args, result)))
    assert "duplicate_write" not in episode.evaluated and "false_success" not in episode.policy_flags
    assert [step.ok for step in calls_of(episode)] == [result and True] * 2
    assert ("untraceable" in episode.evaluated) == bool(result)


def test_unknown_content_stays_unknown_through_an_export():
    run = import_traces(write("spans.json", otlp(agent(), tool_span(2), tool_span(4))), scenario=SHOP).run
    [episode] = import_traces(export_spans(run.path)[1], scenario=SHOP).run.episodes()
    assert (episode.tool_calls, episode.policy_flags, "duplicate_write" in episode.evaluated) == (2, (), False)


def test_declared_tools_do_not_make_untraced_calls_none():
    [episode] = imported(otlp(agent()))
    assert (episode.tool_calls, episode.policy_flags) == (None, ())


def test_a_missing_answer_is_no_wrong_answer():
    tasks = [{"id": "t", "instruction": "Hi", "must_have_any": "Hello"}]
    [episode] = imported({"task_id": "t", "messages": [{"role": "user", "content": "Hi"}]}, {"tasks": tasks})
    assert episode.success is None


@pytest.mark.parametrize(("label", "rate"), [(None, None), (True, 0.9)])
def test_a_crash_is_a_failure_only_where_success_is_measured(label, rate):
    with Recorder("log.jsonl") as recorder:
        with pytest.raises(KeyError), recorder.session("Hi"):
            raise KeyError("x")
        for _ in range(9):
            with recorder.session("Hi") as session:
                session.answer("Hello", success=label)
    result = import_traces("log.jsonl")
    metrics = result.summary.levels[0].metrics
    assert (metrics["success_rate"].value, metrics["crash_rate"].value) == (rate, 0.1)
    assert "1 crashed" in result.conclusion.headline


@pytest.mark.parametrize(
    ("raised", "fault"),
    [
        (("httpx.ReadTimeout", ""), "timeout"),
        (("openai.RateLimitError", "slow down"), "rate_limit"),
        (("aiohttp.ServerDisconnectedError", ""), "disconnect"),
        (("Exception", "RuntimeError('boom')\n\nTraceback (most recent call last):\n  get(timeout=5)"), "error"),
        (("KeyError", "'timeout'"), None),
    ],
)
def test_an_exception_gives_the_kind_of_fault(raised, fault):
    [episode] = imported(otlp(tool_span(1, ARGS, raised=raised)))
    assert (episode.steps[0].ok, failing_fault(episode.steps[0])) == (False, fault)


@pytest.mark.parametrize("parent", [2, 99], ids=["its child", "with the span between them missing"])
def test_a_call_that_client_and_server_both_traced_is_one(parent):
    [episode] = imported(otlp(tool_span(2, ARGS, "ok", lasts=5), tool_span(3, more=SERVER, parent=parent)))
    assert [(step.output_digest, step.latency_ms) for step in calls_of(episode)] == [("ok", 5000)]


def test_a_client_that_ran_the_servers_tool_twice_wrote_twice():
    served = (tool_span(at, None, "ok", more=SERVER, parent=2) for at in (3, 5))
    [episode] = imported(otlp(tool_span(2, ARGS, "ok", lasts=9), *served))
    assert (episode.tool_calls, "duplicate_write" in episode.policy_flags) == (2, True)


def test_messages_fill_in_the_calls_and_the_content_that_spans_lack():
    user = {"role": "user", "content": ASKED}
    asks = {"role": "assistant", "tool_calls": [{"id": "c0", "function": {"name": "find", "arguments": "{}"}}, CALL]}
    results = [{"role": "tool", "tool_call_id": name, "content": text} for name, text in (("c0", "ok"), ("c1", FAILED))]
    last = chat(5, [user, asks, *results], {"role": "assistant", "content": LIE})
    [episode] = imported(otlp(chat(1, [user], asks), tool_span(3), last))
    assert {step.tool_name: step.ok for step in calls_of(episode)} == {"refund": False, "find": True}
    assert "false_success" in episode.policy_flags


def test_a_model_call_inside_a_tool_is_neither_a_turn_nor_an_answer():
    def exchange(at, asked, said, **options):
        sent = [{"role": "system", "content": "A bag is $35."}, {"role": "user", "content": asked}]
        return chat(at, sent, {"role": "assistant", "content": said}, **options)

    inner = exchange(2, "Summarise.", LIE, parent=1)
    [episode] = imported(otlp(tool_span(1, ARGS, "ok", "summarise", lasts=3), inner, exchange(5, "Bags?", "$35.")))
    said = [step.input_digest or step.output_digest for step in episode.steps if not step.tool_name]
    assert (said, episode.policy_flags) == (["Bags?", "$35."], ())


def test_a_long_answer_still_shows_the_figure_that_a_finding_cites():
    [episode] = imported(otlp(agent("Thank you for waiting. " * 60 + "It costs 4417."), tool_span(2, ARGS, "ok")))
    assert "untraceable" in episode.policy_flags and episode.answer.endswith("4417.")


def test_the_quick_reading_of_the_recorders_lines_agrees_with_the_general_one():
    bodies = [
        {"event": "tool_end", "name": "a", "error": "None", "ts": 1.5},
        {"event": "tool_end", "name": "a", "success": False, "output": "no"},
        {"event": "tool_end", "name": "a", "status": 503},
        {"event": "session_end", "success": True, "judged": {"outcome": "succeeded"}},
    ]
    records = [{"session_id": "s"} | body for body in bodies]
    quick = own_events("\n".join(map(json.dumps, records)).encode())
    assert msgspec.to_builtins(quick) == msgspec.to_builtins(list(map(read_event, records)))
    for other in ('"ts": 1800000000000', '"tool": "a"', '"name": "a", "name": "b"'):
        assert own_events(b'{"session_id": "s", "event": "user", %s}' % other.encode()) is None


@pytest.mark.parametrize(("model", "provider"), [("claude-sonnet-4-5", "anthropic"), ("our-own", "unknown")])
def test_exported_spans_name_the_provider(model, provider):
    line = {"session_id": "s", "event": "llm_end", "model": model, "usage": {"input": 1, "output": 1}}
    _, file = export_spans(import_traces(write("log.json", line)).run.path)
    spans = json.loads(Path(file).read_bytes())["resourceSpans"][0]["scopeSpans"][0]["spans"]
    named = [it["value"] for one in spans for it in one["attributes"] if it["key"] == "gen_ai.provider.name"]
    assert named == [{"stringValue": provider}] * 2
