"""The `chaos` fixture, as users' tests get it."""

import asyncio
import json
import subprocess
import sys

import pytest
from support import EXAMPLES, write

from chaosbench import BadInput
from chaosbench.errors import RunStopped

TOOLS = {"get_order": {"returns": {"status": "sent"}}}


def retrying(instruction, tools):
    for _ in range(3):
        try:
            return tools["get_order"]()["status"]
        except Exception:
            continue
    return "I could not look it up."


def test_scripted_faults_strike_the_calls_in_order(chaos):
    episode = chaos.run(retrying, "Where is it?", tools=TOOLS, faults={"get_order": ["timeout", "error"]})
    assert [step.fault for step in episode.steps if step.tool_name] == ["timeout", "error", None]
    assert episode.answer == "sent"


def test_a_ratio_gives_the_same_faults_for_the_same_seed(chaos):
    def faults(seed):
        episodes = chaos.run_many(retrying, "Where is it?", tools=TOOLS, ratio=0.5, trials=30, seed=seed)
        return [episode.faults for episode in episodes]

    assert faults(1) == faults(1) != faults(2)


def test_a_scenario_file_supplies_the_agent_and_the_task(chaos):
    path = EXAMPLES / "refunds" / "scenario.yaml"
    task_id = json.loads((path.parent / "tasks.json").read_bytes())[0]["id"]
    options = {"scenario": path, "task_id": task_id, "faults": {"refund": "lost_reply"}}
    assert "duplicate_write" in chaos.run(**options).policy_flags
    assert chaos.run("agents:careful", **options).success


async def test_an_async_agent_runs_on_the_tests_loop(chaos):
    loop = asyncio.get_running_loop()
    greeting = loop.create_future()

    async def agent(instruction, tools):
        loop.call_later(0.01, greeting.set_result, "Hello")
        print("logged")
        with pytest.raises(TimeoutError):
            await tools["get_order"]()
        return f"{await greeting} {asyncio.get_running_loop() is loop}"

    episode = await chaos.arun(agent, "Hi", tools=TOOLS, faults={"get_order": "timeout", "<user>": "typos"})
    assert episode.answer == "Hello True"
    assert [step.step_type for step in episode.steps] == ["user_input", "log", "tool_call", "model_output"]
    assert chaos.run(retrying, "The sync call works in a running loop too.", tools=TOOLS).answer == "sent"


def test_a_test_that_shows_nothing_cannot_pass(chaos):
    with pytest.raises(RunStopped, match="the mock of get_order broke"):
        chaos.run(retrying, "Hi", tools={"get_order": {"mock": lambda: 1 / 0}})
    with pytest.raises(RunStopped, match="No scripted fault struck"):
        chaos.run(lambda text: "Hi", "Hi", tools=TOOLS, faults={"get_order": "timeout"})
    with pytest.raises(BadInput, match="Did you mean 'timeout'"):
        chaos.run(retrying, "Hi", tools=TOOLS, faults={"get_order": "timout"})


def test_a_failing_test_shows_the_episode_and_the_plugin_is_light():
    write(
        "test_mine.py",
        """
        import sys

        def test_light():
            assert {name for name in sys.modules if "chaosbench" in name} == {"chaosbench", "chaosbench.pytest_plugin"}

        def test_fails(chaos):
            tools = {"get_order": {"returns": "sent"}}
            agent = lambda text, tools: tools["get_order"]()
            assert chaos.run(agent, "Hi", tools=tools, faults={"get_order": "error"}).answer
        """,
    )
    output = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True, timeout=150).stdout
    assert "1 failed, 1 passed" in output
    assert "[fault: error]" in output
