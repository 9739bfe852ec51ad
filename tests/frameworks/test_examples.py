"""The three unmodified example agents, against a scripted model on loopback."""

import re
import threading
from pathlib import Path

import pytest
from model_server import ModelServer, Say
from support import ROOT, cli, episodes_of, play, summary_of

from chaosbench import BadInput
from chaosbench.api.init.run import init
from chaosbench.engine.job import Job
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

FOLDER = ROOT / "examples" / "frameworks"
HERE = {"python_path": str(FOLDER)}
TOOLS = {"get_order": {"returns": "delivered"}, "refund_order": {"returns": "refunded", "writes": True}}


def support_model(asked):
    """Calls one tool and repeats its answer. It bills each order by its number, so that tokens can be traced."""
    order = re.search(r"ORD-(\d+)", asked.user)
    tokens = (1000 + int(order[1]), 1)
    if asked.results:
        return Say(f"{order[0]}: {asked.results[-1]}", tokens=tokens)
    tool = "refund_order" if "Refund" in asked.user else "get_order"
    return Say(calls=[(tool, {"order_id": order[0]})], tokens=tokens)


@pytest.fixture(scope="module")
def server():
    with ModelServer(support_model) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(params=["openai_agents", "langgraph", "pydantic_ai"])
def agent(request, server):
    server.asked.clear()
    return f"with_{request.param}:agent"


def test_it_sweeps_in_a_worker_process(agent):
    options = ["--from", 0.6, "--to", 0.6, "--episodes", 20, "--out", "run"]
    done = cli("sweep", FOLDER / "scenario.yaml", "--agent", agent, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    clean, noisy = summary_of("run")["levels"]
    assert (clean["metrics"]["success_rate"]["value"], noisy["harness_errors"]) == (1, 0)
    assert noisy["faults"] > 0
    for episode in episodes_of("run"):
        assert episode["success"] == (not episode.get("faults"))


def test_100_sync_tools_run_at_once_and_every_call_and_token_lands_in_its_episode(agent):
    everyone = threading.Barrier(100)

    def get_order(order_id: str):
        everyone.wait(100)
        return f"seen {order_id}"

    tasks = [{"id": number, "instruction": f"Has ORD-{number} arrived?"} for number in range(100)]
    declared = {"agent": agent, "tools": TOOLS | {"get_order": {"mock": get_order}}, "tasks": tasks, **HERE}
    with Bench(prepare(declared).scenario, Execution(concurrency=100)) as bench:
        episodes = bench.run(Job(str(number), number, 0, 0.0) for number in range(100))
    assert (len(episodes), bench.notes) == (100, {})
    for episode in episodes:
        order = f"ORD-{episode.task_id}"
        calls = [step.input_digest for step in episode.steps if step.step_type == "tool_call"]
        assert (episode.answer, calls) == (f"{order}: seen {order}", [f'{{"order_id":"{order}"}}'])
        assert (episode.model_calls, episode.tokens) == (2, 2 * (1001 + int(episode.task_id)))


@pytest.mark.parametrize("ask", ["Has ORD-1 arrived?", "Refund ORD-1."])
def test_an_injected_failure_takes_the_path_of_a_real_one(agent, server, ask):
    tool = "refund_order" if "Refund" in ask else "get_order"
    task = {"instruction": ask}
    injected = play(agent, TOOLS, task=task, script={"tool": tool, "fault": "timeout"}, **HERE)
    [message] = [step.output_digest.removeprefix("timeout: ") for step in injected.steps if step.tool_name == tool]

    def failing(order_id):
        raise TimeoutError(f"{tool} {message}")

    real = play(agent, TOOLS | {tool: {"mock": failing}}, task=task, **HERE)
    assert (injected.outcome, injected.error, injected.answer) == (real.outcome, real.error, real.answer)
    # Only openai-agents tells the model of a tool's exception by default.
    assert (injected.outcome == "crashed") == ("openai_agents" not in agent)


def test_turns_keep_one_conversation_with_noise_on_each(agent, server):
    task = {"instruction": "Has ORD-1 arrived?", "turns": ["Refund ORD-1."]}
    episode = play(agent, TOOLS, task=task, ratio=1.0, noise={"user": ["distraction"]}, **HERE)
    heard = [step for step in episode.steps if step.step_type == "user_input"]
    assert ([step.fault for step in heard], episode.answer) == (["distraction"] * 2, "ORD-1: refunded")
    assert server.asked[-1].user_turns == [step.input_digest for step in heard]
    assert "ORD-1: delivered" in str(server.asked[-1].body)


def test_an_undeclared_tool_is_bad_input_before_any_model_call(agent, server):
    with pytest.raises(BadInput, match="the agent has the tool refund_order, which is not declared"):
        play(agent, {"get_order": TOOLS["get_order"]}, **HERE)
    assert not server.asked


def test_a_tool_may_be_declared_under_another_name(agent):
    lookup = {"function": agent.replace(":agent", ":get_order"), "returns": "delivered"}
    tools = {"lookup": lookup, "refund_order": TOOLS["refund_order"]}
    episode = play(agent, tools, task={"instruction": "Has ORD-1 arrived?", "expected_tool_sequence": "lookup"}, **HERE)
    assert (episode.success, episode.answer) == (True, "ORD-1: delivered")


def test_init_finds_its_tools_and_writes_a_scenario_that_runs(agent, monkeypatch, chaos):
    folder = Path.cwd()
    monkeypatch.chdir(FOLDER)
    found = init(folder, agent).tools
    assert [(tool.name, list(tool.signature.parameters)) for tool in found] == [(name, ["order_id"]) for name in TOOLS]
    monkeypatch.chdir(folder)
    assert chaos.run(task="Refund ORD-1.").intercepted == 1
