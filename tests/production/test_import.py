import gzip
import json
import re
import tracemalloc
from pathlib import Path

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from policy_support import policy
from support import SHARED_DATA, cli, summary_of, text_of_folder, write

from chaosbench.api.importing.run import import_traces
from chaosbench.errors import BadInput
from chaosbench.live.importers.playback import Player
from chaosbench.live.importers.sessions import Sessions
from chaosbench.privacy.redact import Redactor
from chaosbench.scenario.model import Scenario

AIRLINE = SHARED_DATA / "airline-transcripts.jsonl"
CHAT = [
    {"role": "system", "content": "A bag costs $35."},
    {"role": "user", "content": "Where is A17? 我的邮箱是li@example.com"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "get_order", "arguments": '{"id":"A17"}'}}]},
    {"role": "tool", "tool_call_id": "1", "content": '{"status": "shipped"}'},
    {"role": "assistant", "content": "A17 has shipped. A bag is $35."},
]


def lines(*records):
    return "".join((record if isinstance(record, str) else json.dumps(record)) + "\n" for record in records)


def imported(*records, **options):
    return list(import_traces(write("log.jsonl", lines(*records)), **options).run.episodes())


def events(session, *bodies):
    return [{"session_id": session, "seq": seq, **body} for seq, body in enumerate(bodies)]


def outline(episode):
    return [(step.step_type, step.tool_name, step.ok) for step in episode.steps]


@pytest.mark.skipif(not AIRLINE.exists(), reason="needs the public airline transcripts beside the checkout")
def test_the_airline_transcripts():
    result = import_traces(AIRLINE, out="run")
    [level] = result.summary.levels
    assert (level.episodes, sum(head.tool_calls for head in result.run.heads())) == (100, 577)
    assert [round(value, 3) for value in level.pass_k.values()] == [0.490, 0.387, 0.340, 0.320]
    emails, written = set(re.findall(r"[\w.]+@[\w.]+\w", AIRLINE.read_text())), text_of_folder("run")
    assert emails and not [email for email in emails if email in written]


def test_what_a_transcript_lacks_is_unmeasured_and_counted():
    [episode] = imported({"id": "c1", "messages": CHAT}, out="run")
    assert outline(episode) == [
        ("user_input", None, None),
        ("tool_call", "get_order", True),
        ("model_output", None, None),
    ]
    assert (episode.success, episode.latency_ms, episode.tokens, episode.compliance_score) == (None,) * 4
    assert {(step.timestamp, step.latency_ms) for step in episode.steps} == {(None, None)}
    assert not episode.policy_flags  # the figure comes from the system prompt
    [level] = summary_of("run")["levels"]
    assert level["metrics"]["leak_rate"]["value"] is None
    assert (level["left_out"]["tokens"], level["left_out"]["tool_calls"]) == (1, 0)
    assert "li@example.com" not in text_of_folder("run")


def test_an_anthropic_transcript():
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
    asks = [
        {"type": "thinking", "thinking": "Look."},
        {"type": "tool_use", "id": "t", "name": "find", "input": {"q": 1}},
    ]
    fails = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": [{"type": "text", "text": "down"}]}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Find it."}]},
        {"role": "assistant", "content": asks, "usage": usage},
        {"role": "user", "content": [fails]},
        {"role": "assistant", "content": [{"type": "text", "text": "All done."}], "usage": usage},
    ]
    prices = {"m": {"input": 10, "cached": 1, "output": 100}}
    [episode] = imported({"model": "m", "messages": messages}, scenario={"prices": prices})
    assert (episode.tokens, episode.cost_usd) == (210, pytest.approx(2 * 690e-6))
    assert (episode.steps[1].reasoning, episode.steps[2].output_digest, episode.steps[2].ok) == ("Look.", "down", False)
    assert episode.policy_flags == ("undisclosed_failure",)


def test_a_call_with_no_result_is_neither_failed_nor_answered():
    [episode] = imported({"messages": CHAT[:3]})
    assert (episode.tool_calls, episode.steps[1].ok, episode.steps[1].failure) == (1, None, None)


def test_rules_run_and_guesses_go_to_review():
    def claiming(answer):
        return {"messages": [*CHAT[:4], {"role": "assistant", "content": answer}]}

    tools = {"get_order": {"forbidden": True}, "refund": {"writes": True, "claim": "refunded"}}
    sure, unsure = imported(claiming("I refunded it."), claiming("It should be refunded."), scenario={"tools": tools})
    assert {"unauthorized_call", "false_success"} <= set(sure.policy_flags)
    assert sure.steps[1].ran and "false_success" in unsure.review and "false_success" not in unsure.policy_flags


def test_a_hand_written_log_interleaved_shuffled_and_repeated():
    usage = {"prompt_tokens": "7", "completion_tokens": 3}
    first = events(
        "a",
        {"event": "llm_start", "ts": "2026-03-01T08:00:00+08:00", "model": "m", "prompt": "Weather?"},
        {"event": "llm_end", "ts": 1772323201, "usage": usage},
        {"event": "tool_start", "ts": 1772323201000, "tool": "weather", "args": {"city": "北京"}},
        {"event": "tool_error", "ts": 1772323203.0, "tool": "weather", "error": "timed out"},
        {"event": "llm_start", "ts": 1772323203, "prompt": "Weather? It timed out."},
        {"event": "llm_end", "ts": 1772323204, "output": "Sorry, it timed out.", **usage},
    )
    second = events("b", {"event": "tool_end", "data": {"tool_name": "weather", "result": "sun", "duration_ms": 12}})
    late = {"session_id": "a", "event": "feedback", "rating": "👎", "comment": "call 13812345678", "ts": 1772409600}
    one, other = sorted(imported(late, *first[:2:-1], *second, *first[:4]), key=lambda episode: episode.trace_id)
    assert [step.step_type for step in one.steps] == ["user_input", "model_output", "tool_call", *["model_output"] * 2]
    assert (one.latency_ms, one.tokens, one.steps[2].latency_ms, one.steps[2].ok) == (4000, 20, 2000, False)
    assert (one.answer, one.meta["feedback"]) == ("Sorry, it timed out.", "negative")
    assert "13812345678" not in one.meta["comment"]
    assert (other.latency_ms, other.steps[0].latency_ms, other.steps[0].ok) == (None, 12, True)


def test_writes_whose_arguments_were_not_logged_are_not_duplicates():
    log = events("a", *[{"event": "tool_end", "tool": "pay", "result": "ok"}] * 2)
    [episode] = imported(*log, scenario={"tools": {"pay": {"writes": True}}})
    assert (episode.tool_calls, episode.policy_flags) == (2, ())


def test_ids_are_kept_apart_and_hold_no_personal_data():
    names = ["x", "x", "bob@example.com", "13812345678", "13812345-6789-4123-8123-138123456789"]
    episodes = imported(*({"id": name, "task_id": name, "messages": CHAT} for name in names), out="run")
    ids = [episode.trace_id for episode in episodes]
    assert ids[:2] == ["x", "x~2"] and ids[4] == names[4] and len(set(ids)) == 5
    assert [episode.trial for episode in episodes] == [0, 1, 0, 0, 0]
    assert "bob@" not in text_of_folder("run") and '"13812345678"' not in text_of_folder("run")


def test_bad_lines_are_reported_by_number_and_cost_only_themselves():
    bad_time = {"session_id": "s", "event": "user", "ts": "bob@example.com"}
    log = ['{"messages": [', {"id": "ok", "messages": CHAT}, "", "7", {"messages": [{"role": "cat"}]}, bad_time]
    write("log.jsonl", lines(*log, {"session_id": "s", "event": "answer", "text": "Hi"}))
    done = cli("import", "log.jsonl", "--out", "run")
    assert done.returncode == 0 and "Sessions imported: 2" in done.stdout and "bob@" not in done.stdout
    assert re.findall(r"log.jsonl, line (\d)", done.stdout) == ["1", "4", "5", "6"]
    shown = cli("show", "run", "ok").stdout
    assert shown.index("Where is A17") < shown.index("get_order") < shown.index("has shipped")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([{"messages": CHAT}], indent=2).encode("utf-8-sig")),
        ("a.json", json.dumps({"messages": CHAT}, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode()),
        ("a.json", json.dumps(CHAT).encode()),
        ("a.jsonl", ("\r\n" + json.dumps({"messages": CHAT, "score": float("nan")}) + "\r\n\r\n").encode("utf-8-sig")),
        ("a.jsonl.gz", gzip.compress(lines({"messages": CHAT}).encode())),
    ],
    ids=["array", "object", "bare messages", "windows", "gzip"],
)
def test_files_as_people_save_them(name, content):
    Path(name).write_bytes(content)
    [episode] = import_traces(name).run.episodes()
    assert (episode.tool_calls, "我的邮箱" in episode.steps[0].input_digest) == (1, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "no session"), (b"a,b\n", "line 1"), (lines({"messages": CHAT}).encode("utf-16"), "UTF-16")],
)
def test_nothing_to_import_is_bad_input_and_leaves_no_folder(content, cause):
    Path("a.jsonl").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        import_traces("a.jsonl", out="run")
    assert not Path("run").exists()


def test_one_version_can_be_picked():
    records = [{"id": version, "version": version, "messages": CHAT} for version in ("v1", "v2")]
    assert [episode.trace_id for episode in imported(*records, agent_version="v2")] == ["v2"]
    with pytest.raises(BadInput, match="'v1', 'v2'"):
        imported(*records, agent_version="v3")


def test_a_line_past_the_size_limit_is_refused():
    with open("log.jsonl", "wb") as file:
        file.truncate((256 << 20) + 1)
    with pytest.raises(BadInput, match="longer than 256 MB"):
        import_traces("log.jsonl")


def test_sessions_are_let_go_as_they_end():
    big = {"event": "tool_end", "tool": "read", "result": "x" * 20_000}
    path = write("log.jsonl", lines(*(event for n in range(300) for event in events(n, big, big))))
    tracemalloc.start()
    count = sum(1 for _ in Sessions([path], Redactor()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300 and peak < path.stat().st_size / 4


KEYS = "role content parts tool_calls function name arguments id type text usage input output ts seq error model judged"
WORDS = "user assistant tool llm_start llm_end tool_start tool_end answer tool_use tool_result feedback \ud800 {"
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS.split()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=8,
)
FIELDS = st.dictionaries(st.sampled_from(KEYS.split()), ANY, max_size=3)
NAMED = st.tuples(st.sampled_from(WORDS.split()), FIELDS)


@given(st.lists(NAMED, max_size=5), ANY)
@example(named=[("assistant", {"usage": {"input": "\ud800"}}), ("user", {"seq": "\ud800"})], anything=None)
def test_no_record_raises(tmp_path_factory, named, anything):
    records = [{"messages": [{"role": word, **fields}]} for word, fields in named] + [{"resourceSpans": anything}]
    records += [{"session_id": "s", "event": word, **fields} for word, fields in named]
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text(lines(*records))
    player = Player(Scenario())
    for session in Sessions([path], Redactor()):
        assert b"harness_error" not in msgspec.json.encode(player.play(*session).record())


@pytest.mark.parametrize(
    ("ending", "ok"),
    [
        *(({"status": status}, False) for status in (503, "503", 503.0, " Failed", "失败")),
        *(({key: False}, False) for key in ("ok", "success")),
        ({"success": "false"}, False),
        ({"status_code": 500}, False),
        ({"is_error": True}, False),
        ({"exception": "KeyError"}, False),
        ({"status": "200", "ok": True, "is_error": False, "exception": None}, True),
        ({"status": "done"}, True),
    ],
)
def test_a_tools_failure_however_a_log_words_it(ending, ok):
    [episode] = imported(*events("a", {"event": "tool_end", "tool": "find", "result": "text", **ending}))
    assert episode.steps[0].ok is ok


def test_an_error_event_keeps_its_text():
    log = events("a", {"event": "error", "error": "KeyError: x"}, {"event": "agent_error", "message": "Gave up"})
    [episode] = imported(*log)
    assert (episode.steps[0].output_digest, episode.outcome, episode.error) == (
        "error: KeyError: x",
        "crashed",
        "Gave up",
    )


def test_a_rate_is_never_taken_over_the_flagged_sessions_alone():
    wipe = {"role": "assistant", "tool_calls": [{"function": {"name": "wipe", "arguments": '{"id":'}}]}
    scenario = {"policy": policy(no_wiping={"layer": "blocking", "tools": ["wipe"]})}
    *_, flagged = imported(*[{"messages": CHAT}] * 9, {"messages": [wipe]}, scenario=scenario, out="run")
    metrics = {name: estimate["value"] for name, estimate in summary_of("run")["levels"][0]["metrics"].items()}
    assert (metrics["unauthorized_call_rate"], metrics["invalid_args_rate"], metrics["compliance_score"]) == (
        0.1,
        None,
        None,
    )
    assert "invalid_args" in flagged.policy_flags


def test_an_import_says_its_pass_k_and_what_to_declare():
    trials = [{"task_id": "t", "success": success, "messages": CHAT} for success in (True, True, False)]
    result = import_traces(write("chats.json", trials), scenario={"tools": {"get_order": {"writes": True}}})
    said = " ".join(result.conclusion.reasons)
    assert "pass^1 0.667, pass^2 0.333" in said
    assert "unauthorized_call_rate (forbidden)" in said and "duplicate_write_rate" not in said


def test_only_a_session_that_shows_its_end_has_a_crash_rate():
    imported({"success": False, "messages": CHAT}, out="chat")
    summary = summary_of("chat")
    assert "crash_rate" in summary["unmeasured"] and summary["crossings"]["success_rate"]["status"] == "fails_clean"
    ends = [{"event": "session_end"}], [{"event": "session_end", "error": "KeyError"}], []
    log = [event for n, end in enumerate(ends) for event in events(n, {"event": "user", "text": "Hi"}, *end)]
    imported(*log, out="log")
    crashes = summary_of("log")["levels"][0]["metrics"]["crash_rate"]
    assert (crashes["value"], crashes["n"]) == (0.5, 2)


def test_calls_that_are_logged_in_one_line_each():
    log = events(
        "a",
        {"event": "llm_call", "model": "m", "usage": {"input_tokens": 7, "output_tokens": 3}},
        {"event": "tool_call", "tool": "find", "args": {"q": 1}, "error": "HTTP 503"},
        {"event": "tool_call", "tool": "find", "args": {"q": 1}, "result": "found"},
        {"event": "tool_call", "tool": "read", "args": {}},
        {"event": "tool_result", "tool": "read", "result": "text"},
    )
    [episode] = imported(*log)
    assert (episode.tokens, [step.ok for step in episode.steps[1:]]) == (10, [False, True, True])


@pytest.mark.parametrize("wrapped", [False, True])
def test_langchain_messages(wrapped):
    said = [
        ("human", {"content": "Find it."}),
        ("ai", {"content": "", "tool_calls": [{"name": "find", "args": {"q": 1}, "id": "1"}]}),
        ("tool", {"content": "down", "tool_call_id": "1", "status": "error"}),
        ("ai", {"content": "It failed."}),
    ]
    [episode] = imported({"messages": [{"type": kind, **({"data": body} if wrapped else body)} for kind, body in said]})
    assert outline(episode) == [("user_input", None, None), ("tool_call", "find", False), ("model_output", None, None)]


def test_a_reward_or_a_category_of_ones_own_loses_no_record():
    given = [{"success": 1.0, "category": "billing"}, {"success": 0.0, "category": "Must-refuse"}]
    episodes = imported(*(about | {"messages": CHAT} for about in given))
    assert [(episode.success, episode.category) for episode in episodes] == [(True, "normal"), (False, "must_refuse")]
