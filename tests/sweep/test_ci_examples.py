"""The CI examples, as written, on an agent that uses 3,000 tokens an episode."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from model_server import ModelServer, Say
from support import ROOT, episodes_of, summary_of, write

AGENT = """
    import os, httpx

    model = httpx.Client(base_url=os.environ["OPENAI_BASE_URL"])

    def run(instruction, tools):
        asked = {"model": "gpt-4.1", "messages": [{"role": "user", "content": instruction}]}
        model.post("/chat/completions", json=asked)
        for _ in range(3):
            try:
                if tools["get_order"]() == {"status": "shipped"}:
                    return "It has shipped."
            except Exception:
                continue
        return "Sorry, the order lookup failed."
    """


def github():
    steps = yaml.safe_load((ROOT / "examples/ci/github-actions.yml").read_text())["jobs"]["gate"]["steps"]
    return ["bash", "-ec", next(step["run"] for step in steps if step.get("name") == "Gate")]


def argo():
    [metric] = yaml.safe_load((ROOT / "examples/ci/argo-rollouts.yaml").read_text())["spec"]["metrics"]
    [container] = metric["provider"]["job"]["spec"]["template"]["spec"]["containers"]
    return [*container["command"], *(argument.lstrip("/") for argument in container["args"])]


@pytest.mark.parametrize("command", [github, argo])
def test_it_reaches_a_verdict_within_its_budget_and_asks_nobody(command):
    write("shop.py", AGENT)
    task = {"id": "where", "instruction": "Where is my order?", "must_have_any": "shipped"}
    tools = {"get_order": {"returns": {"status": "shipped"}}}
    write("chaosbench.yaml", {"agent": "shop:run", "tools": tools, "tasks": [task]})
    with ModelServer(lambda asked: Say("Look it up.", tokens=(2700, 300))) as server:
        env = os.environ | server.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(command(), env=env, capture_output=True, text=True, timeout=170)
    assert (done.returncode, summary_of("results/gate")["verdict"]) == (0, "passed"), done.stdout + done.stderr
    episodes = episodes_of("results/gate")
    assert {episode["tokens"] for episode in episodes} == {3000}
    assert 0 < sum(episode["cost_usd"] for episode in episodes) < 20
