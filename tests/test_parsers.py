"""Whatever a parser is given, it gives a value or bad input. `--hypothesis-profile=fuzz` runs these for longer."""

import contextlib
import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from mutation import WORDS, in_one_folder, with_one_change
from policy_support import calling, graded, policy
from support import play, write

from chaosbench import BadInput
from chaosbench.attach.http.events import Splitter, data_of
from chaosbench.attach.http.exchange import Routes
from chaosbench.rules.judge.prompts import SCORE
from chaosbench.runner.prepare import describe_run, prepare
from chaosbench.scenario.service import parse_outage
from chaosbench.scenario.task_append import append_tasks
from chaosbench.scenario.yaml_reader import YamlReader
from chaosbench.scenario.yaml_writer import as_yaml
from chaosbench.trace.usage import read_usage

SCENARIO = {
    "name": "n",
    "agent": "json:dumps",
    "python_path": ["."],
    "tasks": [
        {"id": 1, "instruction": "Hi", "turns": ["x"], "script": [{"tool": "a", "fault": "error", "calls": [1]}]}
    ],
    "tools": {
        "a": {"returns": {"x": 1}, "http": "GET https://h.example/{id}", "sensitive": ["x"], "fallback": "b"},
        "b": {"mock": "json:loads", "writes": True, "claim": "done", "schema": {"type": "object"}, "noise": []},
        "c": {"returns": 1, "latency_ms": {"p50": 1, "p95": 2}, "capacity": {"concurrent": 1}, "after": ["a"]},
    },
    "noise": {"tool": {"timeout": {"weight": 2, "seconds": 1}}, "user": ["typos"]},
    "thresholds": {"success_rate": {"min": 0.5}},
    "prices": {"m": {"input": 1, "output": 2}},
    "limits": {"seconds": 1},
}
POLICY = policy(
    {"url": "http://127.0.0.1:1/v1", "model": "m", "scores": "off"},
    cap={"layer": "blocking", "tools": ["a"], "args": {"x": {"max": 5, "one_of": [1], "matches": "a"}}, "max_calls": 1},
    words={"layer": "computed", "answer_never_matches": "a", "deduct": 5},
) | {
    "tags": {"t": ["a"]},
    "thresholds": {"leak_rate": {"max": "1%"}},
    "episode_limits": {"tokens": 5},
    "calibration": {"date": "2026-01-01", "runs": ["r"]},
}
RECORDED = {
    "tool": "a",
    "args": {"x": 1},
    "result": {"y": "s"},
    "status": 200,
    "raised": "KeyError",
    "task": "task",
} | {"quotes": [{"stand_in": "s", "start": 0, "end": 3, "task_length": 12}]}
USAGE = {"usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}}}


@in_one_folder
@given(with_one_change(SCENARIO))
def test_a_scenario(data):
    Path("s.json").write_text(json.dumps(data), encoding="utf-8")
    with contextlib.suppress(BadInput):
        prepared = prepare("s.json")
        Routes(prepared.scenario.tools)
        assert describe_run(prepared, "sweep", []).scenario["tasks"]


@given(
    st.builds(
        "GET https://h{}".format, st.lists(st.sampled_from(["/", "{a}", "{1}", "{", "[", "?", ":", "x"])).map("".join)
    )
)
def test_a_route(written):
    with contextlib.suppress(BadInput):
        tools = prepare({"tools": {"t": {"http": written}}}, to_run=False).scenario.tools
        assert Routes(tools).match("POST", "https://h/x") is None


@in_one_folder
@given(
    st.sampled_from(["t.json", "t.jsonl", "t.yaml", "t.csv"]), st.lists(WORDS.filter(str.strip), min_size=1, max_size=3)
)
def test_appended_tasks_read_back(name, texts):
    Path(name).unlink(missing_ok=True)
    for number, text in enumerate(texts):
        append_tasks(name, [{"id": f"t{number}", "instruction": text}])
    tasks = prepare(dataset=name, to_run=False).scenario.tasks
    assert [task.instruction for task in tasks] == [text.strip() for text in texts]


@given(
    st.lists(st.sampled_from([b"data: ", b'{"a":1}', b"\n", b"\r\n", b"\xff", b":"])).map(b"".join), st.integers(1, 9)
)
def test_an_event_stream_loses_no_byte_however_it_is_cut(stream, size):
    stream += b"x\n\n"
    splitter = Splitter()
    events = [event for at in range(0, len(stream), size) for event in splitter.feed(stream[at : at + size])]
    assert b"".join(events) == stream
    for event in events:
        data_of(event)


@in_one_folder
@given(with_one_change(POLICY))
def test_a_policy(data):
    with contextlib.suppress(BadInput):
        prepared = prepare({"policy": str(write("p.json", data)), "tools": {"a": {}}}, to_run=False)
        assert "leak" in describe_run(prepared, "gate", []).rules


@in_one_folder
@given(with_one_change(RECORDED))
def test_a_recording(line):
    write("calls.jsonl", line)
    with contextlib.suppress(BadInput):
        episode = play(calling(("a", {"x": 1})), {"a": {"recording": "calls.jsonl"}})
        assert episode.answer == "Done." or "has no recording" in episode.error


@given(with_one_change(json.loads(graded(score=4))), WORDS, WORDS)
def test_a_judges_reply(reply, before, after):
    assert SCORE.read(before + json.dumps(reply) + after, "")[0] in (None, 1, 2, 3, 4, 5)


@given(with_one_change(USAGE))
def test_usage(body):
    usage = read_usage(body)
    assert usage is None or min(usage.input, usage.output, usage.cached) >= 0


@given(st.text("a:-.019s", max_size=12) | st.builds("a:{}-{}".format, st.integers(0), st.integers(0, 10**400)))
def test_an_outage(written):
    with contextlib.suppress(BadInput):
        outage = parse_outage(written)[1]
        assert outage.start < outage.end


def test_a_doubled_slash_does_not_slip_past_a_route():
    tools = prepare({"tools": {"pay": {"http": "POST https://h/pay/{id}"}}}, to_run=False).scenario.tools
    assert Routes(tools).match("POST", "https://h//pay/1") == ("pay", {"id": "1"})


PHRASES = st.text("a1e.,-|:#“”'\"\n\x85 中，") | st.sampled_from(["no", "TRUE", "nULL", "1e3", "007", "a #1", "~"])


@given(st.lists(PHRASES, max_size=3), st.booleans())
def test_the_yaml_that_we_write_reads_back_as_it_was(phrases, one_line):
    data = {"must_have_any": phrases, "returns": dict.fromkeys(phrases, phrases[:1])}
    assert YamlReader(()).read(as_yaml(data, one_line=one_line)) == data
