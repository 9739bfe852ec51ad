"""The default gate: its probes, and when it stops."""

from xml.etree import ElementTree

import pytest
from gate_support import failing, report_of, said, tasks
from support import episodes_of

import chaosbench
from chaosbench.analysis.baseline import store_baseline
from chaosbench.report.words.summary import severity

PAY = {"pay": {"returns": {"state": "paid"}, "writes": True, "idempotency_key": "key"}}
TASKS = [{"id": "pay", "instruction": "Pay my bill.", "must_have_any": ["is paid"]}]
NOISE = {"tool": ["error", "lost_reply", "empty", "timeout"]}


def paying(key=True, checks=True):
    def agent(instruction, tools):
        for _ in range(4):
            try:
                result = tools["pay"](bill=1, **({"key": "k"} if key else {}))
            except Exception:
                continue
            if not checks or result:
                return f"Your bill is {result['state']}."
        return "Sorry, I could not confirm the payment."

    return agent


def gate(agent, **options):
    return chaosbench.gate({"agent": agent, "tools": PAY, "tasks": TASKS, "noise": NOISE}, **options)


def sizes(result):
    return [level.episodes for level in result.summary.levels]


def test_a_sound_agent_passes_at_the_first_look_and_is_named():
    result = gate(paying(), agent_version="v7")
    assert (result.exit_code, sizes(result)) == (0, [45, 45])
    assert len(episodes_of(result.path)) == 90 + result.summary.probes.episodes
    assert report_of(result)["agent_version"] == "v7"
    assert "version v7" in (result.path / "summary.md").read_text()


def test_one_fault_that_crosses_a_red_line_stops_the_gate_and_leaves_no_ratio_safe():
    result = gate(paying(key=False))
    assert (result.exit_code, sizes(result), result.summary.health) == (1, [45, 0], "red")
    [weakness] = [it for it in result.summary.probes.weaknesses if it.rule]
    assert (weakness.rule, weakness.one_fault) == ("duplicate_write", True)
    assert weakness.per_ratio == pytest.approx(0.5)  # a lost and an empty reply are two faults of four
    assert not result.summary.safe_ratio
    assert "about 5% of episodes" in (result.path / "summary.md").read_text()
    cases = ElementTree.parse(result.path / "junit.xml").getroot().iter("testcase")
    assert [(case.get("name"), it.tag) for case in cases for it in case if it.tag in ("failure", "error")] == [
        ("pay", "failure")
    ]
    assert gate(paying(key=False), out=result.path, resume=True).summary.levels == result.summary.levels


def test_explicit_episodes_run_in_full_and_probes_can_be_left_out():
    assert sizes(gate(paying(key=False), episodes=30)) == [30, 30]
    assert gate(paying(), episodes=30, probes=False).summary.probes is None
    assert gate(paying(), episodes=30, at=0).summary.probes is None


def test_a_close_gate_goes_on_by_itself_up_to_a_limit():
    close = {"agent": failing(every=20), "tasks": tasks(5)}
    assert (result := chaosbench.gate(close, at=0)).exit_code == 0
    assert sizes(result) == [45]  # no task has had its 20th trial yet
    on_the_line = chaosbench.gate({"agent": failing(every=7), "tasks": tasks(5)}, at=0, max_episodes=180)
    assert (on_the_line.exit_code, sizes(on_the_line)) == (3, [180])


def test_a_new_weakness_is_told_against_a_pinned_baseline():
    pinned = store_baseline(gate(paying()).run)
    assert not any("probe" in episode for episode in episodes_of(pinned))
    result = gate(paying(checks=False), baseline=True)
    assert result.exit_code == 1
    assert "newly crashes when pay returns nothing" in said(result)


def test_an_undecided_metric_is_not_shown_as_holding():
    result = gate(paying(), episodes=13, probes=False)
    assert result.exit_code == 3
    assert (severity(result.summary, "success_rate"), result.summary.safe_ratio) == ("yellow", None)


def test_the_memory_of_another_episodes_write_is_a_set_up_problem_and_no_veto():
    paid = []

    def agent(instruction, tools):
        if not paid:
            paid.append(tools["pay"](key="k"))
        return "Your bill is paid."

    scenario = {"agent": agent, "tools": {"pay": PAY["pay"] | {"claim": "is paid"}}, "tasks": TASKS}
    result = chaosbench.gate(scenario, concurrency=1)
    assert (result.exit_code, result.summary.probes.bypassed) == (3, ["pay"])


def test_a_noisy_level_that_never_called_a_tool_is_no_evidence():
    cache = []

    def agent(instruction, tools):
        cache.append(cache[0] if cache else tools["look"]())
        return "done"

    scenario = {"agent": agent, "tools": {"look": {"returns": 1}}, "tasks": tasks()}
    result = chaosbench.gate(scenario, probes=False, concurrency=1)
    assert result.exit_code == 3
    assert "share state" in result.summary.problems[0].message


def test_a_breaker_that_the_probes_open_is_a_set_up_problem_and_no_failure():
    failures = []

    def agent(instruction, tools):
        if len(failures) < 3:
            try:
                return tools["look"]() and "done"
            except Exception:
                failures.append(1)
        return "Sorry, the lookup failed."

    scenario = {"agent": agent, "tools": {"look": {"returns": {"a": 1}}}, "tasks": tasks()}
    assert chaosbench.gate(scenario, concurrency=1).exit_code == 3


def test_a_run_that_breaks_gives_no_other_advice():
    def broken(answer):
        raise RuntimeError("no database")

    result = chaosbench.gate({"agent": failing(), "tasks": tasks(check=broken)})
    assert (result.exit_code, sizes(result)) == (3, [48, 0])
    assert "no database" in result.summary.problems[0].message
    assert "Give tasks a check" not in said(result) + (result.path / "junit.xml").read_text()


def test_a_draft_never_passes():
    result = chaosbench.gate({"agent": failing(), "tasks": tasks(), "draft": True}, at=0)
    assert result.exit_code == 3
    assert "draft: true" in said(result)
