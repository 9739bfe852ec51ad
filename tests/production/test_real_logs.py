"""Logs as applications write them give the same flags as clean ones, or say what is wrong."""

import json

import pytest
from support import text_of_folder, write

from chaosbench import Recorder
from chaosbench.api.importing.run import import_traces

SCENARIO = {"tools": {"pay": {"writes": True, "claim": "paid"}}}
EMAIL = "kim@example.com"


def imported(call):
    said = json.dumps({"session_id": "s", "event": "answer", "text": "It is paid."})
    call = call if isinstance(call, str) else json.dumps({"session_id": "s", "event": "tool_end", **call})
    seen = json.dumps({"session_id": "s", "event": "tool_end", "tool": "find"})
    result = import_traces(write("log.jsonl", f"{seen}\n{call}\n{said}\n"), scenario=SCENARIO)
    [episode] = result.run.episodes()
    return episode, result.conclusion.reasons


@pytest.mark.parametrize(
    ("call", "failed"),
    [
        ({"tool": "pay", "Error": "HTTP 503"}, True),
        ({"tool": "pay", "status": "503 Service Unavailable"}, True),
        ({"toolName": "pay", "isError": True}, True),
        ({"toolName": "pay"}, False),
        ({"tool": "pay", "error": "None"}, False),
        ({"tool": "pay", "error": "false", "status": "200 OK"}, False),
    ],
)
def test_other_spellings(call, failed):
    assert ("false_success" in imported(call)[0].policy_flags) == failed


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"tool": "pay", "ts": "03/01/2026"}, "the time"),
        ('{"session_id": "s", "event": "tool_end", "tool": "pay", "tool": "find"}', "'tool' appears twice"),
        ('{"session_id": "s", "event": "tool_end", "tool": "pa', "not valid JSON"),
    ],
)
def test_an_unreadable_record_is_named_and_vetoes_nobody(call, cause):
    episode, reasons = imported(call)
    assert any("line 2" in reason and cause in reason for reason in reasons)
    assert (episode.policy_flags, episode.evaluated, "false_success" in episode.review) == ((), (), True)


def test_names_hold_no_personal_data():
    with Recorder("out/events.jsonl", version=f"by {EMAIL}") as recorder, recorder.session("Hi") as session:
        session.tool_call(f"GET /users/{EMAIL}", {}, "ok")
        session.model_call(f"tuned for {EMAIL}", {"prompt_tokens": 1, "completion_tokens": 1})
    model = {"event": "llm_end", "model": f"tuned for {EMAIL}", "usage": {"input": 1, "output": 1}}
    lines = [{"session_id": "a", "version": f"by {EMAIL}", **model}, {"session_id": "b", "version": "1.2.3.4", **model}]
    result = import_traces(
        write("log.jsonl", "\n".join(map(json.dumps, lines))), scenario={"name": EMAIL}, out="out/run"
    )
    assert EMAIL not in text_of_folder("out")
    assert list(result.run.episodes())[1].meta["version"] == "1.2.3.4"
