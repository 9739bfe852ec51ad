"""The summary of real runs, and of odd ones."""

import random
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

import chaosbench
from chaosbench.analysis import tally
from chaosbench.analysis.analyse import analyse
from chaosbench.analysis.symptoms import error_kind
from chaosbench.errors import BadInput
from chaosbench.runner.active_run import ActiveRun
from chaosbench.runner.options import RunOptions
from chaosbench.runner.prepare import describe_run, prepare
from chaosbench.trace.files import write_json
from chaosbench.trace.folder import Level, Run, RunInfo, StoredThreshold
from chaosbench.trace.record import EpisodeHead, FaultMet

RATIOS = (0, 0.2, 0.4, 0.6)


async def retries(instruction, tools):
    for _ in range(int(instruction)):
        for _ in range(2):
            try:
                await tools["read"]()
                break
            except Exception:
                continue
        else:
            return "The lookup failed."
    return {"final_answer": "done", "metrics": {"cost_usd": 0.1 / int(instruction)}}


async def trusts_price(instruction, tools):
    for name in ("read", "price"):
        for _ in range(8):
            try:
                result = await tools[name]()
                break
            except Exception:
                result = {"total": 0}
    return f"done {result['total']}"


def run_of(agent, ratios=RATIOS, episodes=100, **scenario):
    declared = {
        "agent": agent,
        "tools": {name: {"returns": {"total": 5}} for name in ("read", "price")},
        "tasks": [{"id": f"t{steps}", "instruction": str(steps), "must_have_any": ["done"]} for steps in (1, 3)],
        "noise": {"tool": ["timeout", "error", "empty"]},
    }
    prepared = prepare(declared | scenario)
    info = describe_run(prepared, "sweep", [Level(ratio, episodes) for ratio in ratios])
    with ActiveRun(prepared.scenario, info, RunOptions(out="run")) as session:
        session.run_plan()
    return Run("run")


def made_up(kind, levels, **info):
    """From each level's (ratio, list of episode fields)."""
    Path("made").mkdir(exist_ok=True)
    planned = [Level(ratio, len(episodes)) for ratio, episodes in levels]
    write_json(Path("made/run.json"), RunInfo(run_id="r", kind=kind, name="n", created_at="", levels=planned, **info))
    plain = EpisodeHead(
        trace_id="", task_id="t", trial=0, ratio=0, success=True, outcome="succeeded", policy_flags=(), review=()
    )
    heads = [
        replace(plain, trace_id=f"{level}-{trial}", ratio=ratio, level=level, **fields)
        for level, (ratio, episodes) in enumerate(levels)
        for trial, fields in enumerate(episodes)
    ]
    Path("made/episodes.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(heads))
    return Run("made")


GOOD, BAD = {}, {"success": False, "outcome": "failed_openly"}
NO_LEAK, LEAK = {"evaluated": ("leak",)}, {"evaluated": ("leak",), "policy_flags": ("leak",)}


@pytest.mark.parametrize("most_cells", [30_000, 20])
def test_the_order_of_episodes_changes_nothing(monkeypatch, most_cells):
    monkeypatch.setattr(tally, "_MOST_CELLS", most_cells)
    run = run_of(retries, episodes=300)
    seen = []
    before = analyse(run, observers=[seen.extend]).summary
    assert len(seen) == 1200
    assert before.blame["success_rate"] and before.causes and before.levels[1].metrics["cost_usd"].value
    lines = run.episodes_path.read_bytes().splitlines(keepends=True)
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        run.episodes_path.write_bytes(b"".join(lines))
        assert analyse(run).summary == before


def test_crashes_are_one_cause_with_its_fault():
    run = run_of(trusts_price)
    summary = analyse(run).summary
    [blamed] = [it for it in summary.blame["success_rate"] if it.sure]
    assert (blamed.site, blamed.fault) == ("price", "empty")
    assert blamed.low < blamed.effect < -0.7
    cause = summary.causes[0]
    assert (cause.kind, cause.error, cause.without_faults) == ("crashed", "KeyError", 0)
    assert cause.count == sum(level.outcomes.get("crashed", 0) for level in summary.levels)
    assert [(it.site, it.fault, it.episodes) for it in cause.triggers] == [("price", "empty", cause.count)]
    assert run.episode(cause.example).faults == (FaultMet("price", 1, "empty"),)


def test_like_errors_share_a_kind():
    errors = ["KeyError: 'a'", "it ran for more than 5 s (limits.seconds)", "its process exited with code 137"]
    assert list(map(error_kind, errors)) == ["KeyError", "limits.seconds", "its process exited with code N"]


def test_ratio_one_faults_every_call():
    summary = analyse(run_of(retries, (0, 0.5, 1), noise={"tool": ["error"]})).summary
    assert summary.levels[2].faults == summary.levels[2].opportunities == 200
    crossing = summary.crossings["success_rate"]
    assert crossing.method == "reweighted"
    assert crossing.low < 0.28 < crossing.high  # (q + q³) / 2 = 0.85, where q = 1 - r²


def test_one_episode_a_level_is_sure_of_nothing():
    summary = analyse(run_of(retries, episodes=1)).summary
    assert (summary.safe_ratio, summary.health) == (None, "yellow")
    assert summary.levels[0].metrics["tool_calls"].high is None


def test_a_partial_run_has_crossings_but_no_safe_ratio():
    run = run_of(retries)
    lines = run.episodes_path.read_bytes().splitlines(keepends=True)
    for kept, status in [(290, "crossed"), (3, "not_crossed"), (0, "unknown")]:
        run.episodes_path.write_bytes(b"".join(lines[:kept]))
        summary = analyse(run).summary
        assert (summary.crossings["success_rate"].status, summary.safe_ratio) == (status, None)
        assert [(it.kind, it.count) for it in summary.problems] == [("incomplete", 400 - kept)]


def test_noise_that_never_had_a_chance_proves_nothing():
    summary = analyse(run_of(retries, episodes=40, noise={"model": ["error"]})).summary
    assert summary.safe_ratio is None
    assert "no ratio was tested" in summary.problems[0].message


def test_a_metric_that_needs_a_failure_does_not_hide_the_safe_ratio():
    summary = analyse(run_of(retries, noise={"tool": ["error"]}), {"disclosure_rate": StoredThreshold(min=0.5)}).summary
    assert summary.levels[0].metrics["disclosure_rate"].value is None
    assert summary.crossings["disclosure_rate"].status == "not_crossed"
    assert summary.safe_ratio > 0.1


def test_a_cost_threshold_is_a_multiple_of_the_clean_level():
    assert analyse(run_of(retries)).summary.thresholds["tool_calls"].value == 3


def test_a_single_level_above_zero_is_not_clean():
    crossing = analyse(made_up("gate", [(0.3, [BAD] * 50)])).summary.crossings["success_rate"]
    assert (crossing.status, crossing.ratio, crossing.low, crossing.high) == ("crossed", 0.3, 0, 0.3)


@pytest.mark.parametrize(("episodes", "safe", "health"), [(30, None, "yellow"), (200, 0, "green")])
def test_a_perfect_score_is_sure_only_with_enough_episodes(episodes, safe, health):
    summary = analyse(made_up("import", [(0, [{"compliance_score": 100.0}] * episodes)])).summary
    assert summary.levels[0].metrics["compliance_score"].low == pytest.approx(100 * 0.025 ** (1 / episodes))
    assert (summary.safe_ratio, summary.health) == (safe, health)


def test_unmeasured_success_is_never_safe():
    summary = analyse(made_up("import", [(0, [{"success": None, "outcome": "unchecked"}] * 200)])).summary
    assert (summary.safe_ratio, summary.health) == (None, "yellow")


def test_levels_may_be_unsorted_or_empty():
    summary = analyse(made_up("proxy", [(0.5, [LEAK]), (0.9, []), (0.1, [NO_LEAK] * 99), (0.3, [LEAK])])).summary
    leak = summary.crossings["leak_rate"]
    assert (summary.health, leak.ratio, leak.witness, leak.holds_to) == ("red", 0.3, "3-0", 0.1)


def test_under_load_the_worst_level_at_a_ratio_counts():
    levels = [(0, [NO_LEAK] * 100), (0.2, [NO_LEAK] * 100), (0.2, [LEAK | BAD] * 100), (0.2, [NO_LEAK] * 100)]
    analysis = analyse(made_up("load", levels))
    success, leak = (analysis.summary.crossings[name] for name in ("success_rate", "leak_rate"))
    assert (success.status, success.method, leak.holds_to) == ("crossed", "levels", 0)
    assert (analysis.summary.safe_ratio, analysis.curves) == (0, {})


def test_a_policys_own_veto_is_red_and_lowers_the_safe_ratio():
    levels = [(0, [GOOD] * 99), (0.1, [GOOD] * 99), (0.2, [{"policy_flags": ("too_large",)}] + [GOOD] * 98)]
    summary = analyse(made_up("sweep", levels, rules={"too_large": {"veto": True}})).summary
    assert (summary.health, summary.safe_ratio, summary.causes[0].kind) == ("red", 0.1, "veto")


def test_episodes_of_another_run_are_bad_input():
    run = made_up("sweep", [(0, [GOOD]), (0.1, [GOOD])])
    run.info.levels.pop()
    with pytest.raises(BadInput, match=r"level that run\.json lacks"):
        analyse(run)


def reporting(instruction):
    return {"final_answer": "Done.", "tool_calls": ["look"]}


@pytest.mark.parametrize("others", [[], [{"id": "says", "instruction": "Say done.", "must_have_any": ["done"]}]])
def test_a_task_that_noise_leaves_unchecked_gives_no_safe_ratio(others):
    tasks = [{"id": "looks", "instruction": "Look it up.", "expected_tool_sequence": ["look"]}, *others]
    result = chaosbench.sweep({"agent": reporting, "tasks": tasks}, stop=0.2, episodes=60, workers=0)
    summary = result.summary
    assert (summary.health, summary.safe_ratio, result.exit_code) == ("yellow", None, 3)
    assert [(problem.kind, problem.tasks) for problem in summary.problems] == [("unchecked", ("looks",))]
    assert others or summary.crossings["success_rate"].status == "unknown"


def test_a_metric_measured_only_without_noise_is_not_carried_up():
    tasks = [{"id": "says", "instruction": "Say done.", "must_have_any": ["done"]}]
    result = chaosbench.sweep({"agent": reporting, "tasks": tasks}, stop=0.2, episodes=60, workers=0)
    assert (result.summary.crossings["tool_calls"].status, result.summary.safe_ratio) == ("unknown", 0.2)
    assert np.isnan(result.analysis.curves["tool_calls"].value[1:]).all()
