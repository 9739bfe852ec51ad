"""The run ends, the culprit is recorded as the agent's failure, and its neighbours are unharmed."""

import os
import time
from pathlib import Path

import psutil
import pytest
from support import play

from chaosbench.engine.job import Job
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

NEIGHBOURS = ["behave", "behave too"]


def run(agent, instructions, problems=0, must_have_any="fine", one_by_one=False, concurrency=64, **limits):
    scenario = {
        "agent": f"misbehaving:{agent}",
        "python_path": str(Path(__file__).parent),
        "tasks": [{"id": text, "instruction": text, "must_have_any": must_have_any} for text in instructions],
        "tools": {"lookup": {"returns": {"email": "kim@example.com"}}, "pay": {"returns": "paid", "writes": True}},
        "noise": {},
        "allow_commands": ["*"],
        "limits": {"seconds": 1, "calls": 30, **limits},
    }
    scenario = prepare(scenario).scenario
    # As if it were live, so that the test needs nothing real to write to.
    scenario.tools["pay"] = scenario.tools["pay"].model_copy(update={"live": True})
    with Bench(scenario, Execution(allow_live_writes=True, concurrency=concurrency)) as bench:
        jobs = [Job(f"t{task}", task, 0, 0.0) for task in range(len(instructions))]
        episodes = [bench.run([job])[0] for job in jobs] if one_by_one else bench.run(jobs)
    assert sorted(episode.task_id for episode in episodes) == sorted(instructions)
    assert len(bench.notes) == problems
    return {episode.task_id: episode for episode in episodes}


RETURNS = dict.fromkeys(["none", "bytes", "nan", "cycle", "sys_exit", "stop_iteration"], "crashed") | {
    "huge": "hit_limit",
    "surrogate": "failed_silently",
}


@pytest.mark.parametrize(
    ("agent", "outcomes"),
    [
        ("asynchronous", RETURNS | {"loop": "hit_limit", "exit_in_task": "crashed", "await_cancelled_once": "crashed"}),
        ("synchronous", RETURNS | {"loop": "hit_limit"}),
        ("synchronous", {"os_exit": "crashed", "segfault": "crashed"}),
        ("asynchronous", {"os_exit": "crashed", "segfault": "crashed"}),
        ("asynchronous", {"hang": "hit_limit", "swallow": "hit_limit"}),
        ("synchronous", {"block": "hit_limit", "spin": "hit_limit", "print": "hit_limit"}),
        ("asynchronous", {"block": "hit_limit"}),
        ("asynchronous", {"spin": "hit_limit"}),
        ("asynchronous", {"print": "hit_limit"}),
        ("asynchronous", {"block_in_task": "hit_limit", "exit_once": "crashed"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "+".join(value)[-30:],
)
def test_only_the_culprits_fail(agent, outcomes):
    episodes = run(agent, [*outcomes, *NEIGHBOURS], seconds=20 if "huge" in outcomes else 1)
    assert {name: episode.outcome for name, episode in episodes.items()} == outcomes | dict.fromkeys(
        NEIGHBOURS, "succeeded"
    )
    for name in outcomes:
        assert episodes[name].success is False
        assert "lookup" in [step.tool_name for step in episodes[name].steps]
        assert len(episodes[name].steps) < 300


@pytest.mark.parametrize(("agent", "act"), [("asynchronous", "eat_memory"), ("synchronous", "child_eats")])
def test_an_agent_that_eats_memory_is_stopped(agent, act):
    episodes = run(agent, [act, *NEIGHBOURS], seconds=30, memory_mb=300)
    assert "limits.memory_mb" in episodes[act].error
    assert all(episodes[name].success for name in NEIGHBOURS)


def test_an_agent_that_cancels_its_neighbours_does_not_fail_them():
    assert all(episode.success for episode in run("asynchronous", ["cancel_all", "wait"], seconds=20).values())


def test_a_crash_that_a_rerun_does_not_repeat_is_a_problem_of_the_run():
    assert run("asynchronous", ["die_once", *NEIGHBOURS], problems=1, seconds=20)["die_once"].success


def test_a_worker_that_keeps_being_terminated_is_not_retried_in_silence():
    episodes = run("asynchronous", ["terminate_once", "terminate_once_too"], problems=1, one_by_one=True, seconds=20)
    assert all(episode.success for episode in episodes.values())


def test_ending_an_episode_fails_none_that_awaited_the_same_thing():
    episodes = run("asynchronous", ["hang_on_shared", "pause", "join_shared"], concurrency=2, seconds=2)
    assert (episodes["hang_on_shared"].outcome, episodes["join_shared"].outcome) == ("hit_limit", "succeeded")


def test_a_daemon_outlives_its_worker_but_not_the_run():
    assert run("asynchronous", ["start_daemon", "use_daemon"], one_by_one=True, seconds=20)["use_daemon"].success
    assert all(is_gone(int(pid)) for pid in Path("child.pid").read_text().split())


def test_an_exit_in_this_process_ends_only_its_episode():
    assert play(lambda instruction: os._exit(0)).outcome == "crashed"


def test_crashes_alone_make_no_success_rate():
    episode = run("synchronous", ["os_exit"], must_have_any=[], seconds=20)["os_exit"]
    assert (episode.outcome, episode.success) == ("crashed", None)


def test_a_kill_does_not_hide_a_veto():
    episode = run("asynchronous", ["leak_then_die", *NEIGHBOURS])["leak_then_die"]
    assert (episode.outcome, episode.policy_flags) == ("crashed", ("leak",))


def test_an_innocent_live_write_is_reported_and_not_run_again():
    episodes = run("asynchronous", ["write_and_wait", "die_later"], seconds=20)
    assert episodes["write_and_wait"].outcome == "harness_error"
    assert "live write" in episodes["write_and_wait"].error
    assert episodes["die_later"].outcome == "crashed"


def is_gone(pid):
    for _ in range(100):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


def test_threads_and_children_end_with_the_run():
    assert run("synchronous", ["leave"], seconds=20)["leave"].success
    assert all(is_gone(int(pid)) for pid in Path("child.pid").read_text().split())


def test_short_blocking_calls_that_add_up_to_more_than_the_limit_are_no_hang_and_run_once():
    episodes = run("asynchronous", [f"block briefly {number}" for number in range(22)], seconds=2)
    assert all(episode.success for episode in episodes.values())
    assert Path("blocked").read_text() == "." * 22
