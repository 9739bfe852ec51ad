"""Checks that CrewAI, Google ADK, Strands and smolagents agents attach from `init`, against a scripted model.

usage: python scripts/check_frameworks.py FRAMEWORK=PYTHON...

Each PYTHON is that of an environment with the framework and chaosbench's own dependencies. They stay out of the
default tests, being slow to install and to import.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from model_server import ModelServer, Say  # noqa: E402

AGENTS = {
    "adk": ["with_adk:agent"],
    "crewai": ["with_crewai:crew", "with_crewai:agent"],
    "smolagents": ["with_smolagents:agent", "with_smolagents:coder"],
    "strands": ["with_strands:agent"],
}
ASK_BEFORE_REFUNDS = ("adk", "strands")
NO_TELEMETRY = {"CREWAI_DISABLE_TELEMETRY": "true", "CREWAI_TRACING_ENABLED": "false", "OTEL_SDK_DISABLED": "true"}
NO_TELEMETRY |= {"CREWAI_DISABLE_VERSION_CHECK": "true", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}


def scripted(asked: Any) -> Any:
    """Calls the tool that the user names, and repeats what came of it."""
    said = json.dumps([message for message in asked.body["messages"] if message["role"] != "system"])
    tool = "refund" if "use refund" in said else "get_order"
    if not asked.tools:
        result = "'That failed.'" if "Error" in said else f"{tool}(order_id='A1')"
        return f"<code>\nfinal_answer({result})\n</code>"
    if not (asked.results or "Observation" in said or "Error" in said):
        return Say(calls=[(tool, {"order_id": "A1"})])
    answer = "It is " + (found[0] if (found := re.search(r"mocked \w+", said)) else "not done: that failed.")
    return Say(calls=[("final_answer", {"answer": answer})]) if "final_answer" in asked.tools else answer


def problems(framework: str, python: str, agent: str, folder: Path, env: dict[str, str]) -> Iterator[str]:
    def chaosbench(*words: str) -> str:
        done = subprocess.run([python, "-m", "chaosbench", *words], cwd=folder, env=env, capture_output=True, text=True)
        return f"exit {done.returncode}\n{done.stdout}{done.stderr}"

    printed = chaosbench("init", "--agent", agent)
    draft = folder / "chaosbench.yaml"
    scenario = yaml.safe_load(draft.read_text()) if draft.exists() else {}
    if set(scenario.get("tools") or ()) != {"get_order", "refund"}:
        yield f"init drafted {scenario.get('tools')}: {printed}"
        return
    scenario.pop("draft", None)
    for name, tool in scenario["tools"].items():
        tool["returns"] = f"mocked {name}"
    asks = framework in ASK_BEFORE_REFUNDS
    look = {"instruction": "Please use get_order.", "must_have_any": "mocked get_order"}
    refund = {"instruction": "Please use refund.", "turns": ["yes"] * asks}
    scenario["tasks"] = [
        {"id": "look", **look, "expected_tool_sequence": ["get_order"]},
        {"id": "refund", **refund, "expected_tool_sequence": ["refund"]},
        {"id": "struck", **look, "script": [{"tool": "get_order", "calls": [1], "fault": "error"}]},
        *[{"id": "rejected", **refund, "turns": ["no"], "expected_tool_sequence": []}] * asks,
    ]
    draft.write_text(yaml.safe_dump(scenario))
    printed = chaosbench("gate", "--at", "0", "--episodes", "8", "--workers", "1", "--out", "run")
    stored = folder / "run" / "episodes.jsonl"
    episodes = [json.loads(line) for line in stored.read_bytes().splitlines()] if stored.exists() else []
    clean = [episode for episode in episodes if not episode.get("probe")]
    if {episode["task_id"] for episode in clean} != {task["id"] for task in scenario["tasks"]}:
        yield f"not every task ran: {printed}"
    for episode in clean:
        is_right = episode["success"] is (episode["task_id"] != "struck") and episode.get("model_calls")
        if not is_right or episode.get("setup_problems"):
            yield f"{episode['task_id']} {episode['outcome']}: {episode.get('error')} {episode.get('setup_problems')}"
    if (folder / "really-ran").exists():
        yield "a real tool ran"


def main(arguments: list[str]) -> int:
    pythons = dict(argument.partition("=")[::2] for argument in arguments)
    if not pythons or not pythons.keys() <= AGENTS.keys() or not all(map(shutil.which, pythons.values())):
        sys.exit(f"{__doc__}\nFRAMEWORK is one of: {', '.join(AGENTS)}.")
    failed = False
    for framework, python in pythons.items():
        for agent in AGENTS[framework]:
            with ModelServer(scripted) as model, tempfile.TemporaryDirectory() as scratch:
                folder = shutil.copytree(ROOT / "scripts" / "frameworks", Path(scratch, "app"))
                env = os.environ | model.env | NO_TELEMETRY | {"PYTHONPATH": str(ROOT), "XDG_DATA_HOME": scratch}
                found = list(dict.fromkeys(problems(framework, shutil.which(python) or python, agent, folder, env)))
            print(f"{agent}: {'; '.join(found) or 'ok'}", flush=True)
            failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
