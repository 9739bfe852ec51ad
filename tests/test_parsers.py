"""Whatever a parser is given, it gives a value or bad input. `--hypothesis-profile=fuzz` runs these for longer."""

import contextlib
import copy
import json
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chaosbench import BadInput
from chaosbench.api.prepare import describe_run, prepare
from chaosbench.attach.http.events import Splitter, data_of
from chaosbench.attach.http.exchange import Routes
from chaosbench.faults.values import slots
from chaosbench.scenario.service import parse_outage
from chaosbench.scenario.task_append import append_tasks
from chaosbench.trace.usage import read_usage

in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
WORDS = st.text("a1 :%{}[]()/*-.|,\"'\n中", max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 10**20) | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)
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
USAGE = {"usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}}}


def with_one_change(original):
    def changed(place, value):
        data = copy.deepcopy(original)
        nest, key = slots(data)[place]
        nest[key] = value
        return data

    return st.builds(changed, st.integers(0, len(slots(original)) - 1), VALUES)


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
