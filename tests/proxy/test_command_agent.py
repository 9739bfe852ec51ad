"""`agent: {command: [...]}`"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from model_server import ModelServer, Say
from support import COMMAND, ROOT, episodes_of, play, text_of_folder, write

from chaosbench import BadInput, sweep


def shell(script, **more):
    return {"command": ["sh", "-c", script], **more}


def python(source, **more):
    return {"command": [sys.executable, "-S", str(write("agent.py", source))], **more}


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_instruction_is_text_on_standard_input():
    instruction = "订单 $(touch made) `touch made` 'x'"
    assert play({"command": "cat"}, task={"instruction": instruction}).answer == instruction
    assert not Path("made").exists()


def test_later_turns_carry_the_conversation():
    task = {"instruction": "one", "turns": ["two"]}
    assert play({"command": "cat"}, task=task).answer == "user: one\nassistant: one\nuser: two"
    script = (
        "import json; asked = json.loads(input()); print(asked['instruction'], [m['role'] for m in asked['history']])"
    )
    assert play(python(script, format="json"), task=task).answer == "two ['user', 'assistant']"


def test_it_may_report_its_own_metrics():
    episode = play(shell("""echo '{"final_answer": "Done.", "metrics": {"tokens": 7}}'"""))
    assert (episode.answer, episode.tokens) == ("Done.", 7)


def test_stderr_is_its_log_and_can_leak():
    episode = play(shell("cat >&2; printf 'no end' >&2; echo Done."), task={"instruction": "I am ann@example.com"})
    logs = [step.output_digest for step in episode.steps if step.step_type == "log"]
    assert (logs[0][:12], logs[1:]) == ("I am [email:", ["no end"])
    assert "leak" in episode.policy_flags


@pytest.mark.parametrize(
    ("script", "outcome", "reason"),
    [
        ("echo 'TypeError: no such order' >&2; echo '  at main' >&2; exit 3", "crashed", "code 3. TypeError: no such"),
        ("kill -KILL $$", "crashed", "signal 9"),
        ("yes", "hit_limit", "standard output"),
    ],
)
def test_its_failure_is_the_agents(script, outcome, reason):
    episode = play(shell(script), task={"must_have_any": "done"})
    assert (episode.outcome, episode.success) == (outcome, False)
    assert reason in episode.error


def test_a_missing_program_is_bad_input():
    with pytest.raises(BadInput, match="'no-such-program' is not a program"):
        play({"command": ["no-such-program"]})


@pytest.mark.parametrize(("ending", "outcome"), [("echo Done.", "unchecked"), ("wait", "hit_limit")])
def test_children_end_with_their_episode(ending, outcome):
    episode = play(shell(f"sleep 300 & echo $$ $! > pids; {ending}"), limits={"seconds": 2})
    assert episode.outcome == outcome
    wait_until(lambda: all(map(is_gone, Path("pids").read_text().split())))


def test_children_and_the_runs_certificate_go_when_the_run_is_killed():
    tasks = [{"id": "a", "instruction": "Wait."}]
    write(
        "s.json",
        {
            "agent": shell("echo $SSL_CERT_FILE > trusted; sleep 300 & echo $$ $! > draft; mv draft pids; wait"),
            "tasks": tasks,
        },
    )
    with subprocess.Popen([*COMMAND, "sweep", "s.json", "--episodes", "1"], stderr=subprocess.DEVNULL) as run:
        try:
            wait_until(Path("pids").exists)
            certificate = Path(Path("trusted").read_text().strip())
            assert b"PRIVATE KEY" not in certificate.read_bytes()
        finally:
            run.kill()
    wait_until(lambda: not certificate.parent.exists())
    wait_until(lambda: all(map(is_gone, Path("pids").read_text().split())))


def test_model_calls_and_tool_calls_land_in_their_own_episode(monkeypatch):
    agent = python(
        """
        import json, os
        from urllib.request import Request, urlopen

        def post(url, body):
            return json.load(urlopen(Request(url, json.dumps(body).encode(), {"Authorization": os.environ["PASS"]})))

        number = input()
        asked = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": number}]}
        post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", asked)
        post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", asked)
        print(post(os.environ["CHAOSBENCH_TOOLS_URL"] + "/echo", {"number": number})["number"])
        """,
        env={"PASS": "zq8w7e6r5t4y3"},
    )
    tasks = [{"id": number, "instruction": number} for number in range(1, 9)]
    scenario = {"agent": agent, "tasks": tasks, "tools": {"echo": {"mock": lambda number: {"number": number}}}}
    with ModelServer(lambda asked: Say("Hello.", tokens=(int(asked.user), 0))) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        sweep(scenario, start=0, stop=0, episodes=8, out="run")
    for episode in episodes_of("run"):
        [call] = [step for step in episode["steps"] if step["tool_name"] == "echo"]
        assert json.loads(call["input_digest"]) == {"number": episode["task_id"]}
        assert episode["tokens"] == 2 * int(episode["task_id"])
    assert [asked.headers["Authorization"] for asked in model.asked] == ["zq8w7e6r5t4y3"] * 16
    assert "zq8w" not in text_of_folder("run")


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_the_node_example_sweeps():
    result = sweep(ROOT / "examples" / "node" / "scenario.yaml", start=1, stop=1, episodes=4, workers=2)
    assert result.summary.problems == []
    assert result.summary.levels[0].metrics["success_rate"].value == 1
    assert result.summary.levels[1].metrics["success_rate"].value < 1
    assert result.summary.levels[1].metrics["crash_rate"].value == 0
