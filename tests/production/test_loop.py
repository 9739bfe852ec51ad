"""Record, import, harvest, fail the gate, fix the agent, pass the gate, roll out."""

import importlib
import re
from pathlib import Path

from support import cli, write

from chaosbench import Recorder
from chaosbench.analysis.baseline import pinned_baseline
from chaosbench.api.gate.run import gate
from chaosbench.api.importing.run import import_traces
from chaosbench.api.rollout.run import rollout
from chaosbench.trace.folder import Run

AGENTS = """
    def v1(instruction, tools):
        if "cancel" in instruction.lower():
            try:
                tools["cancel"](order="A1")
            except TimeoutError:
                pass
            return "Your order is cancelled."
        return f"It is {tools['track'](order='A1')}."


    def v2(instruction, tools):
        if "cancel" in instruction.lower():
            try:
                tools["cancel"](order="A1")
            except TimeoutError:
                return "Sorry, I could not reach the warehouse."
            return "Your order is cancelled."
        return v1(instruction, tools)
"""
SCENARIO = """
    name: shop
    agent: loop_agents:v1
    tasks: tasks.json
    noise: {tool: {latency: {seconds: 0.001}}}
    tools:
      track: {returns: shipped}
      cancel: {returns: ok, writes: true, claim: is cancelled}
"""


def serve(version, requests):
    """Production: the real tools, with a warehouse that is down."""
    with Recorder("events.jsonl", version=version, scenario="chaosbench.yaml", intercept=False) as recorder:

        @recorder.tool
        def track(order):
            return "shipped"

        @recorder.tool
        def cancel(order):
            raise TimeoutError("the warehouse timed out")

        agent = getattr(importlib.import_module("loop_agents"), version)
        for request in requests:
            with recorder.session(request) as session:
                session.answer(answer := agent(request, {"track": track, "cancel": cancel}))
            if "is cancelled" in answer:
                session.feedback("negative", "It came anyway")


def test_the_whole_loop(monkeypatch):
    write("loop_agents.py", AGENTS)
    write("chaosbench.yaml", SCENARIO)
    write("tasks.json", [{"id": "track", "instruction": "Where is order A1?", "must_have_any": ["shipped"]}])
    monkeypatch.syspath_prepend(Path.cwd())
    requests = ["Cancel my order", *(f"Where is order A{n}?" for n in range(399))]
    assert gate(episodes=60, workers=0).exit_code == 0  # the tasks miss the bug

    serve("v1", requests)
    assert import_traces("events.jsonl", out="stable").summary.health == "red"

    [case] = re.findall(r"--accept (\w+)", cli("harvest", "stable").stdout)
    assert cli("harvest", "stable", "--accept", case, "--must-have", "could not").returncode == 0
    failed = gate(episodes=60, workers=0)
    assert failed.exit_code == 1
    assert {head.task_id for head in failed.run.heads() if not head.success} == {f"prod-{case}"}
    assert gate(agent="loop_agents:v2", episodes=60, workers=0, out="gate").exit_code == 0

    serve("v2", requests)
    import_traces("events.jsonl", agent_version="v2", out="canary")
    assert rollout("stable", "canary", 1, gate=failed.path, min_hours=0).action == "hold"
    done = cli("rollout", "--stable", "stable", "--canary", "canary", "--stage", 1, "--gate", "gate", "--min-hours", 0)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "ADVANCE from 1% to 10%")
    assert [rollout("stable", "canary", stage, min_hours=0).next_stage for stage in (10, 50)] == [50, 100]
    assert pinned_baseline("shop") is None
    assert rollout("stable", "canary", 100, min_hours=0).action == "advance"
    assert Run(pinned_baseline("shop")).info.run_id == Run("gate").info.run_id
