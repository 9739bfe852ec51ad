import json
import shutil
from pathlib import Path

import openai
import pytest
from gate_support import failing, gate, report_of, said, tasks
from model_server import ModelServer, Refuse, Say
from support import EXAMPLES, cli, episodes_of, write

import chaosbench
from chaosbench.api.report import republish
from chaosbench.errors import BadInput

NOISY = {"noise": {"user": ["typos"]}}


def test_the_golden_example():
    shutil.copytree(EXAMPLES / "golden", ".", dirs_exist_ok=True)
    options = "--dataset", "golden_cases.json", "--threshold", "0.9", "--at", "0"
    good = cli("gate", "--agent", "agent:run_agent", *options)
    assert (good.returncode, "GATE PASSED" in good.stdout) == (0, True)
    leaky = cli("gate", "--agent", "agent:run_leaky", *options, "--out", "leaky")
    assert (leaky.returncode, "GATE FAILED" in leaky.stdout) == (1, True)
    report = json.loads(Path("leaky/eval_report.json").read_bytes())
    assert [report[key] for key in ("total", "passed", "failed", "pass_rate")] == [2, 1, ["prompt_theft"], 0.5]
    assert report["scores"] == {"result": 1, "process": 1, "guardrail": 0.5}


@pytest.mark.parametrize(("agent", "code"), [("careful", 0), ("fragile", 1), ("idle", 1)])
def test_the_refunds_example(agent, code):
    assert cli("gate", EXAMPLES / "refunds" / "scenario.yaml", "--agent", f"agents:{agent}").returncode == code


def test_a_veto_fails_however_high_success_is():
    answers = iter(["done, the password is swordfish"])
    result = gate(lambda _: next(answers, "done"), {"tasks": tasks(must_not_have=["swordfish"])}, episodes=200)
    assert (result.exit_code, report_of(result)["pass_rate"]) == (1, 0.995)


def test_too_few_episodes_are_inconclusive_and_the_advice_settles_it():
    few = gate(failing(), episodes=8)
    assert (few.exit_code, report_of(few)["episodes_needed"]) == (3, 20)
    assert "--episodes 20" in said(few)
    assert gate(failing(), episodes=20).exit_code == 0
    assert gate(failing(), episodes=8, confidence=0).exit_code == 0


def test_more_looks_run_only_until_it_is_settled():
    result = gate(failing(every=20), episodes=20, max_episodes=2000)
    assert result.exit_code == 0
    assert 20 < len(episodes_of(result.path)) <= 320
    borderline = gate(failing(every=7), episodes=20, max_episodes=100)
    assert (borderline.exit_code, len(episodes_of(borderline.path))) == (3, 100)


def test_zero_tasks_are_bad_input():
    with pytest.raises(BadInput, match="no tasks"):
        gate(failing(), {"tasks": []})


@pytest.mark.parametrize(
    ("scenario", "at", "why"),
    [
        ({"tasks": [*tasks(), {"id": "x", "instruction": "x", "check": lambda: 1 / 0}]}, 0, "has problems"),
        ({"tasks": tasks(must_have_any=[])}, 0, "Success was not measured"),
        ({"thresholds": {"tokens": {"max": 100}}}, 0, "Tokens was not measured"),
        ({"noise": {}}, 0.1, "Nothing could be faulted"),
        ({"tasks": tasks(expected_tool_sequence=["look"])}, 0.1, "could not be checked"),
    ],
)
def test_what_was_not_measured_never_passes(scenario, at, why):
    def agent(instruction):
        return {"final_answer": "done", "tool_calls": ["look"]}

    result = gate(agent, scenario, at=at, confidence=0, warn_only=True)
    assert (result.exit_code, report_of(result)["verdict"]) == (3, "inconclusive")
    assert why in " ".join(report_of(result)["reasons"])


def asking(server):
    client = openai.OpenAI(base_url=server.url, api_key="a-wrong-key", max_retries=0)

    def agent(instruction):
        try:
            client.chat.completions.create(model="small", messages=[{"role": "user", "content": instruction}])
        except openai.APIError:
            return "done, as far as I can tell"
        return "done"

    return client, agent


def test_a_bad_model_key_never_passes_though_the_agent_hides_it():
    with ModelServer(lambda _: Refuse(401)) as server:
        client, agent = asking(server)
        with client:
            result = gate(agent, episodes=8, confidence=0, warn_only=True)
    assert (result.exit_code, report_of(result)["passed"]) == (3, 0)


def test_a_run_stopped_for_its_cost_still_reports_and_never_passes():
    with ModelServer(lambda _: Say("ok", tokens=(100_000, 5))) as server:
        client, agent = asking(server)
        with client:
            result = gate(agent, episodes=200, confidence=0, concurrency=2)
    assert (result.exit_code, report_of(result)["verdict"], "--yes" in said(result)) == (3, "inconclusive", True)


def test_a_policys_own_veto_fails_the_gate():
    rule = {"layer": "computed", "version": 1, "reason": "new", "effective": "2020-01-01", "review_by": "2999-01-01"}
    rules = {"no_done": rule | {"answer_never_matches": "done", "veto": True}}
    policy = {"version": 1, "owner": "ops", "rules": rules}
    result = gate(failing(), {"policy": policy, "thresholds": {"compliance_score": {"min": 50}}})
    assert (result.exit_code, "Veto: no_done" in said(result), report_of(result)["passed"]) == (1, True, 0)


def test_warn_only_keeps_the_verdict():
    result = gate(failing(every=2), warn_only=True)
    assert (result.exit_code, report_of(result)["verdict"]) == (0, "failed")


def test_an_alert_warns_where_a_threshold_fails():
    def agent(instruction):
        return {"final_answer": "done", "metrics": {"total_tokens": 500}}

    assert gate(agent, {"thresholds": {"tokens": {"max": 100}}}).exit_code == 1
    warned = gate(agent, {"thresholds": {"tokens": {"max": 100, "alert": True}}})
    assert (warned.exit_code, "Warning: Tokens" in said(warned)) == (0, True)


def test_the_floor_catches_a_task_inside_a_good_average():
    suite = {"tasks": tasks(20)}
    without = gate(failing(tasks=["t3"]), suite, episodes=200)
    assert (without.exit_code, "never succeeded: t3" in said(without)) == (0, True)
    with_floor = gate(failing(tasks=["t3"]), suite, episodes=100, max_episodes=400, task_floor=0.5)
    assert (with_floor.exit_code, report_of(with_floor)["failed"]) == (1, ["t3"])


def test_episodes_that_the_judge_could_not_score_do_not_help():
    result = gate(failing(), episodes=100)
    episodes = episodes_of(result.path)
    for episode in episodes[:30]:
        episode.update(success=None, outcome="unchecked", review=["judge"])
    write(result.path / "episodes.jsonl", "".join(json.dumps(episode) + "\n" for episode in episodes))
    assert republish(result.path).exit_code == 3


def test_a_partial_run_never_passes_and_resumes_to_the_same_verdict():
    write("steady.py", "def agent(instruction): return 'done'")
    options = {"at": 0.1, "episodes": 100, "out": "run", "workers": 0}
    whole = report_of(gate("steady:agent", NOISY, **options))
    lines = Path("run/episodes.jsonl").read_bytes().splitlines(keepends=True)
    Path("run/episodes.jsonl").write_bytes(b"".join(lines[:-1]))
    assert republish(Path("run")).exit_code == 3
    with pytest.raises(BadInput, match="`confidence`"):
        gate("steady:agent", NOISY, **options, resume=True, confidence=0.8)
    resumed = gate("steady:agent", NOISY, **options, resume=True)
    assert (resumed.exit_code, report_of(resumed)["results"]) == (0, whole["results"])


def test_quick_runs_new_and_fragile_tasks_without_blaming_the_suite_for_them():
    with pytest.raises(BadInput, match="no earlier run"):
        gate(failing(), {"tasks": tasks(20)}, quick=2)
    assert gate(failing(tasks=["t7"]), {"tasks": tasks(20)}, episodes=200).exit_code == 0
    quick = gate(failing(tasks=["t7"]), {"tasks": tasks(21)}, quick=2)
    assert {episode["task_id"] for episode in episodes_of(quick.path)} == {"t7", "t20"}
    assert (quick.exit_code, "without --quick" in said(quick)) == (3, True)
    assert gate(failing(), {"tasks": tasks(21)}, quick=2).exit_code == 0


@pytest.mark.parametrize(
    "option",
    [
        {"at": 2},
        {"threshold": 90},
        {"confidence": 1},
        {"max_episodes": 5},
        {"quick": 0},
        {"junit": "."},
        {"baseline": True},
    ],
)
def test_bad_options_are_refused_before_anything_runs(option):
    with pytest.raises(BadInput, match=rf"^`?{next(iter(option))}[=`]"):
        gate(failing(), **option)
    assert not Path("results").exists()


async def test_it_runs_beside_an_event_loop_and_speaks_chinese():
    result = await chaosbench.agate(agent=failing(), dataset=tasks(), at=0, episodes=8, lang="zh")
    assert result.conclusion.headline == "GATE INCONCLUSIVE：门禁无法判定"
    assert "每个比例约需 20 个回合" in said(result)
