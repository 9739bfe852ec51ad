"""`chaosbench check`."""

import re

import pytest
from support import EXAMPLES, cli, write

from chaosbench import BadInput
from chaosbench.api.check.run import clean_episode
from chaosbench.api.check.words import problems, verdict
from chaosbench.report.words.wording import Wording
from chaosbench.runner.prepare import prepare

SHOP = """
    def ping():
        return "pong"

    def run(instruction, tools):
        return f"{tools['get_order']()} {ping()}"
    """


def rehearsal_of(agent, tool=None, task_id=None, **keys):
    tasks = [{"id": "a", "instruction": "Hello", "must_have_any": "sent"}]
    scenario = prepare({"agent": agent, "tools": {"get_order": tool or {"returns": "sent"}}, "tasks": tasks, **keys})
    return clean_episode(scenario.scenario, task_id)


def test_it_shows_which_tools_were_reached_mocked_and_live():
    write("shop.py", SHOP)
    write("prompts.txt", "Where is my order, please, which I placed last week?")
    tools = {"get_order": {"returns": "sent"}, "ping": {"function": "shop:ping", "live": True}, "spare": {"returns": 1}}
    tasks = [{"id": "a", "instruction": "Where is my order, please, which I placed last week?"}]
    write("chaosbench.yaml", {"agent": "shop:run", "tools": tools, "tasks": tasks})
    done = cli("check", "--against", "prompts.txt")
    assert done.returncode == 0
    assert re.search(r"get_order +mocked by a fixed value +the `tools` argument +yes, 1×", done.stdout)
    assert re.search(r"ping +LIVE +shop:ping +yes, 1×", done.stdout)
    assert re.search(r"spare .* no *\n", done.stdout)
    assert "10 levels of 200" in done.stdout
    assert "checklist" in done.stdout.lower()


def test_no_run_runs_nothing():
    done = cli("check", EXAMPLES / "refunds" / "scenario.yaml", "--no-run", "--agent", "os:abort", "--lang", "zh")
    assert (done.returncode, "未运行任何回合" in done.stdout) == (0, True)
    assert re.search(r"任务未在别处出现 +未知 +请用 --against", done.stdout)


def test_the_episode_is_clean_even_under_a_script():
    rehearsal = rehearsal_of(lambda text, tools: tools["get_order"](), script={"tool": "get_order", "fault": "timeout"})
    assert (rehearsal.exit_code, rehearsal.episode.faults, rehearsal.episode.success) == (0, (), True)


@pytest.mark.parametrize(
    ("agent", "tool", "code", "words"),
    [
        (lambda text, tools: tools["get_order"](), {"returns": "lost"}, 0, "failed this task"),
        (lambda text, tools: 1 / 0, None, 1, "breaks with no noise"),
        (lambda text: "sent", None, 3, "No tool call was intercepted"),
        (lambda text, tools: tools["get_order"](), {"mock": lambda: 1 / 0}, 3, "has a problem"),
    ],
)
def test_the_exit_code_says_what_is_wrong(agent, tool, code, words):
    rehearsal = rehearsal_of(agent, tool)
    assert (
        rehearsal.exit_code,
        words in " ".join([verdict(rehearsal, Wording()), *problems(rehearsal, Wording())]),
    ) == (code, True)


def test_it_needs_leave_for_live_writes_and_a_known_task():
    with pytest.raises(BadInput, match="would really write"):
        rehearsal_of(lambda text: "", {"live": True, "writes": True})
    with pytest.raises(BadInput, match="No task has the id 'b'"):
        rehearsal_of(lambda text: "", task_id="b")
