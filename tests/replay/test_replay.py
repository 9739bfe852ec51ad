import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from support import EXAMPLES, cli, write

from chaosbench.api.replay import replay
from chaosbench.engine.job import Job
from chaosbench.errors import BadInput
from chaosbench.runner.active_run import ActiveRun
from chaosbench.runner.options import Execution, RunOptions
from chaosbench.runner.prepare import describe_run, prepare
from chaosbench.runner.workers import Bench
from chaosbench.trace.folder import Level, Run
from chaosbench.trace.record import FaultMet


def record(scenario, episodes):
    prepared = prepare(scenario)
    info = describe_run(prepared, "sweep", [Level(0.7, episodes)])
    with ActiveRun(prepared.scenario, info, RunOptions(workers=0, out="run")) as session:
        session.run_plan()
    return sorted(Run("run").episodes(), key=lambda episode: (-len(episode.faults), episode.trace_id))


@pytest.fixture
def episodes():
    shutil.copytree(EXAMPLES / "refunds", "project")
    return record("project/scenario.yaml", 100)


@pytest.fixture
def duplicates(episodes):
    return [episode for episode in episodes if "duplicate_write" in episode.policy_flags]


def again(episode, run="run", **options):
    return replay(run, episode.trace_id, workers=0, **options)


def story(episode):
    return [(step.tool_name, step.input_digest, step.output_digest, step.fault) for step in episode.steps]


def test_a_replay_meets_the_same_faults_in_the_same_world(episodes):
    for episode in episodes[::12]:
        result = again(episode)
        assert story(result.episode) == story(episode)
        assert (result.exit_code, result.changed) == (int(not episode.success or bool(episode.policy_flags)), [])


def test_a_duplicate_refund_shrinks_to_one_lost_reply(duplicates):
    assert len(duplicates[0].faults) >= 3
    for episode in duplicates:
        result = again(episode, shrink=True)
        assert result.faults == (FaultMet("refund", 1, "lost_reply"),)
        assert len(result.episode.faults) == 1


def test_the_command_shrinks_saves_and_then_passes_a_fix(duplicates):
    trace_id = duplicates[0].trace_id
    done = cli("replay", "run", trace_id[:8], "--save", "--shrink")
    assert done.returncode == 1
    assert "Reproduced: leak, duplicate_write" in done.stdout and "lost_reply on refund, call 1" in done.stdout
    assert trace_id in Path("regressions.yaml").read_text(encoding="utf-8")
    fixed = cli("replay", "run", trace_id, "--agent", "agents:careful")
    assert fixed.returncode == 0
    assert "did not reproduce" in fixed.stdout and "Changed" not in fixed.stdout


@pytest.mark.parametrize("name", ["saved.yaml", "saved.csv", "project/tasks.json"])
def test_a_saved_task_fails_the_same_way_at_ratio_zero(duplicates, name):
    episode = duplicates[0]
    assert again(episode, save=name).saved.is_new
    assert not again(episode, save=name).saved.is_new
    scenario = prepare("project/scenario.yaml", dataset=name).scenario
    with Bench(scenario, Execution(workers=0)) as bench:
        [rerun] = bench.run([Job("another", len(scenario.tasks) - 1, 0, 0.0)])
    assert (story(rerun), rerun.policy_flags) == (story(episode), episode.policy_flags)
    assert again(episode, save=name, shrink=True).saved.task_id.endswith("-2")


def test_it_works_from_another_folder_with_an_agent_from_there(duplicates):
    write("elsewhere/mended.py", "from agents import careful")
    with chdir("elsewhere"):
        assert again(duplicates[0], "../run", save="here.json").reproduced
        assert Path("here.json").exists()
        assert again(duplicates[0], "../run", agent="mended:careful").exit_code == 0


def test_a_partial_fix_still_fails_unless_one_failure_is_named(duplicates):
    source = Path("project/agents.py").read_text()
    write("project/quiet.py", source.replace('log.warning("refund failed for %s", order)', "pass"))
    result = again(duplicates[0], agent="quiet:fragile")
    assert [symptom.name for symptom in result.came_back] == ["duplicate_write"]
    assert again(duplicates[0], agent="quiet:fragile", failure="leak").exit_code == 0
    with pytest.raises(BadInput, match="Did you mean 'duplicate_write'"):
        again(duplicates[0], failure="duplicate")


def test_an_agent_that_meets_no_tool_proves_nothing(duplicates):
    assert again(duplicates[0], agent="agents:idle").exit_code == 3


def test_it_says_what_has_changed_or_gone(duplicates):
    with Path("project/shop.py").open("a") as file:
        file.write("# edited\n")
    assert again(duplicates[0]).changed == ["the code of shop"]
    write("project/tasks.json", [{"id": "other", "instruction": "Hello."}])
    with pytest.raises(BadInput, match="no longer in the scenario"):
        again(duplicates[0])
    Path("project/scenario.yaml").unlink()
    with pytest.raises(BadInput, match="`scenario`"):
        again(duplicates[0])


def test_an_imported_run_has_no_agent(duplicates):
    write("run/run.json", json.loads(Path("run/run.json").read_bytes()) | {"kind": "import"})
    with pytest.raises(BadInput, match="no agent to rerun"):
        again(duplicates[0])


def test_an_agent_that_varies_gets_more_tries_and_a_graver_failure_is_no_fix():
    answers = iter(["wrong", "right", "right", "wrong", "right", None])
    task = {"id": "t", "instruction": "Go.", "must_have_any": ["right"]}
    scenario = {"agent": lambda instruction: next(answers), "tasks": [task], "noise": {}}
    [episode] = record(scenario, 1)
    result = again(episode, scenario=scenario)
    assert (result.reproduced, result.tries) == (True, 3)
    assert not again(episode, scenario=scenario, tries=1).reproduced
    result = again(episode, scenario=scenario)
    assert (result.reproduced, result.episode.outcome) == (True, "crashed")
