"""Cost, harvest and the noise profile."""

import csv
import io
import json
import re
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from rich.console import Console
from support import cli, write

import chaosbench
from chaosbench.api.cost.result import costs_of
from chaosbench.api.cost.run import cost
from chaosbench.api.cost.spreadsheet import costs_as_csv
from chaosbench.api.cost.words import print_costs
from chaosbench.api.harvest.run import accept, harvest
from chaosbench.api.harvest.words import print_cases
from chaosbench.api.importing.run import import_traces
from chaosbench.api.profile.run import profile
from chaosbench.api.profile.words import print_profile
from chaosbench.errors import BadInput
from chaosbench.runner.prepare import prepare

MIDNIGHT = 1772323200  # 2026-03-01 UTC
SCENARIO = """
    # Keep this comment.
    agent: shop:agent
    tools:
      look: {returns: {id: 1}}
      calm: {returns: 1}
    tasks:
      - {id: known, instruction: "Please refund order A-17.", must_have_any: [done]}
"""


def session(name, asks=None, at=0, seconds=1, model="m", tokens=100, result='{"id":1}', error=None, **about):
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 50}}
    bodies = [
        {"event": "user", "text": asks or f"Tell me about {name.translate(str.maketrans('0123456789', 'abcdefghij'))}"},
        {"event": "llm_end", "model": model, "usage": usage if tokens else None},
        {"event": "tool_end", "tool": "look", "args": {}, "result": result, "error": error},
        {"event": "tool_end", "tool": "calm", "args": {}, "result": "[]"},
        {"event": "answer", "text": "Sorry, it failed." if error else "Done.", "ts": MIDNIGHT + at + seconds},
    ]
    return "".join(json.dumps({"session_id": name, "ts": MIDNIGHT + at, **about, **body}) + "\n" for body in bodies)


def run_of(*sessions):
    prices = {"m": {"input": 2, "cached": 1, "output": 10}}
    return import_traces(write("log.jsonl", "".join(sessions)), out="run", scenario={"prices": prices}).run


@pytest.fixture
def scenario():
    write("app/shop.py", "def agent(instruction, tools):\n    tools['calm']()\n    return f\"done {tools['look']()}\"")
    return write("app/shop.yaml", SCENARIO)


def test_cost_by_every_grouping():
    run = run_of(
        session("a", version="v1"),
        session("b", version="v2", at=20 * 3600),
        session("c", version="v2", model="home-made"),
        session("d", version="=1+1", tokens=None),
    )
    costs = costs_of(run, ["session", "day", "model", "version"], zone=ZoneInfo("Asia/Shanghai"))
    each = pytest.approx((50 * 2 + 50 * 1 + 10 * 10) / 1e6)
    assert (costs.groups["session"]["a"].cost_usd, costs.groups["day"]["2026-03-02"].cost_usd) == (each, each)
    assert (costs.groups["version"]["v2"].cost_usd, costs.groups["version"]["v2"].priced_usd) == (None, each)
    assert (costs.groups["model"]["m"].tokens.cached, costs.unpriced_models) == (100, {"home-made"})

    done = cli("cost", "run", "--csv", "cost.csv")
    assert "Unpriced: home-made" in done.stdout
    rows = {row["name"]: row for row in csv.DictReader(Path("cost.csv").read_text("utf-8-sig").splitlines())}
    assert (rows["a"]["cost_usd"], rows["home-made"]["cost_usd"], rows["d"]["input_tokens"]) == ("0.00025000", "", "")
    assert "=1+1" not in rows
    prices = prepare({"prices": {"home-*": {"input": 1, "output": 1}}}, to_run=False).scenario.prices
    assert costs_of(run, ["version"], prices).groups["version"]["v2"].cost_usd == pytest.approx(360e-6)


def test_cases_come_by_priority_without_those_covered(scenario):
    run_of(
        *(session(f"fine{n}") for n in range(400)),
        session("slow", seconds=60),
        session("wordy", tokens=300),
        session("broken1", "退款 B1", error="timed out"),
        session("broken2", "请退款 B2", error="timed out"),
        session("disliked", feedback="negative"),
        session("covered", "refund order Z-99", feedback="negative"),
        session("opposite", "Do not refund order Z-99", error="HTTP 404"),
    )
    found = harvest("run", scenario=scenario)
    assert [(case.trace_id, case.alike) for case in found.cases[:5]] == [
        ("disliked", 1), ("broken1", 2), ("slow", 1), ("wordy", 1), ("opposite", 1),
    ]  # fmt: skip
    assert {case.priority for case in found.cases[5:]} == {"sample"} and 10 <= len(found.cases[5:]) <= 32
    assert found.covered == 1


def test_an_accepted_case_is_appended_once_and_nothing_else_moves(scenario):
    run_of(session("bad-one", "Track it for bob@example.com", error="429 too many requests"))
    before = scenario.read_text()
    with pytest.raises(BadInput, match="not under tools"):
        accept("run", ["bad"], scenario=scenario, checks={"expected_tool_sequence": ["lok"]})
    accept("run", ["bad"], scenario=scenario, checks={"must_have_any": ["later"]})
    assert scenario.read_text().startswith(before) and "bob@" not in scenario.read_text()
    task = prepare(scenario).scenario.tasks[-1]
    assert (task.id, task.must_have_any, task.script[0].fault) == ("prod-bad-one", ["later"], "rate_limit")
    assert "tool failure: look (rate_limit)" in task.notes
    assert not harvest("run", scenario=scenario).cases
    with pytest.raises(BadInput, match="already has"):
        accept("run", ["bad-one"], scenario=scenario)


def test_a_profile_becomes_the_noise_of_a_sweep_and_is_marked_on_its_plot(scenario):
    troubles = [{"error": "ReadTimeout"}] * 4 + [{"error": "HTTP 503"}] * 3 + [{"result": "{}"}, {"result": '{"id'}]
    troubles += [{"error": "Error: order not found"}] * 5 + [{}] * 86
    run_of(*(session(f"s{n}", **trouble) for n, trouble in enumerate(troubles)))
    found = profile("run", scenario=scenario, out="production.yaml")
    assert (found.ratio, found.tools["look"].declined) == (0.09, 5)
    result = chaosbench.sweep("production.yaml", start=0.2, stop=0.2, episodes=20, workers=0)
    shares = {"timeout": 4 / 9, "error": 3 / 9, "empty": 1 / 9, "malformed": 1 / 9}
    assert result.run.info.shares == {"look": pytest.approx(shares)}
    assert "production" in (result.path / "crossings.svg").read_text().lower().replace("production.yaml", "")
    with pytest.raises(BadInput, match="already exists"):
        profile("run", scenario=scenario, out=scenario)


def test_chinese_leaves_only_names_in_english():
    run_of(session("1", "退款", error="HTTP 503", feedback="negative"), session("2", "查询", model="x", success=False))
    console = Console(file=io.StringIO(), width=200)
    print_costs(console, cost("run"), lang="zh")
    print_cases(console, harvest("run"), 1, "zh")
    print_profile(console, profile("run"), lang="zh")
    names = {"look", "calm", "error", "token", "prices", "scenario", "top"}
    assert set(re.findall("[A-Za-z]{2,}", console.file.getvalue())) == names


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", 'a",=1+1,"'])
def test_formulas_stay_text_in_the_cost_table(formula):
    line = {"session_id": formula, "version": formula, "model": formula, "event": "llm_end"}
    run = import_traces(write("log.jsonl", line | {"usage": {"input_tokens": 1, "output_tokens": 1}})).run
    table = costs_as_csv(costs_of(run, ["session", "model", "version"])).decode("utf-8-sig")
    _, *rows = csv.reader(table.splitlines())
    assert [row[1].strip() for row in rows] == [formula.strip()] * 3
    assert not [cell for row in rows for cell in row if cell.lstrip(" ").startswith(tuple("=+-@"))]
