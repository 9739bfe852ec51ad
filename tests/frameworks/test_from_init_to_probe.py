"""Agents in the style of three public examples get a probe matrix with edits to the scenario and its mocks only."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from model_server import ModelServer, Say
from support import write

import chaosbench
from chaosbench.api.init.run import init

ARGUMENTS = {"move_seat": {"seat": "4A"}, "get_rule": {"topic": "bags"}, "search": {"query": "tides"}}
MOCKS = """
from types import SimpleNamespace

from bank import Caller


def context(task):
    async def holder(account):
        return "Ada"

    return Caller(7, SimpleNamespace(holder=holder))
"""
EDITS = {
    "airline": {"agent_context": {"traveller": "Ada"}},
    "bank": {"agent_context": "mocks:context"},
    "react": {"agent_context": {"audience": "Ada"}},
}
DRAFTED = {"airline": 'agent_context:\n  traveller: "example"', "bank": "# agent_context: mocks:context", "react": ""}


def script(asked):
    wanted = next((name for name in (*ARGUMENTS, "get_balance") if name in asked.user), "")
    results = [result for result in asked.results if not result.startswith('{"assistant"')]
    if results or not wanted:
        answer = "Done." if results == ["ok"] or '"ok"' in str(results) else "Sorry, I could not do that."
        return (
            Say(calls=[("final_result", {"advice": answer, "freeze": False})])
            if "final_result" in asked.tools
            else answer
        )
    desk = "transfer_to_seats" if wanted == "move_seat" else "transfer_to_rules"
    return Say(calls=[(wanted, ARGUMENTS.get(wanted, {})) if wanted in asked.tools else (desk, {})])


@pytest.mark.parametrize(
    ("style", "tools"), [("airline", {"get_rule", "move_seat"}), ("bank", {"get_balance"}), ("react", {"search"})]
)
def test_from_init_to_a_probe_matrix(style, tools, monkeypatch):
    shutil.copy(Path(__file__).with_name("styles") / f"{style}.py", ".")
    with ModelServer(script) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        init(agent=f"{style}:agent")
        drafted = Path("chaosbench.yaml").read_text("utf-8")
        assert DRAFTED[style] in drafted
        scenario = yaml.safe_load(drafted) | EDITS[style] | {"draft": False, "noise": {"tool": {"error": 1}}}
        if style == "bank":
            write("mocks.py", MOCKS)
            scenario["tasks"][0]["answer_fields"] = {"freeze": False, "advice": "Done."}
        write("chaosbench.yaml", yaml.safe_dump(scenario))
        summary = chaosbench.probe(workers=0).summary
    assert (summary.problems, summary.levels[0].metrics["success_rate"].value) == ([], 1)
    assert {cell.site for cell in summary.probes.cells if cell.fault == "error"} == tools
    assert any("You serve Ada" in json.dumps(asked.body) for asked in model.asked)
