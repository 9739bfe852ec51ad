import asyncio
import json
import random
import shutil
from pathlib import Path

import httpx
import pytest
from model_server import ModelServer, Say
from support import EXAMPLES, cli, episodes_of, summary_of

import chaosbench
from chaosbench.api.report import rebuild
from chaosbench.errors import BadInput
from chaosbench.report.terminal.progress import Progress

TRUTH = 0.2297  # where (1 - r²)³ = 0.85


def looking_up(steps=3, tries=2, before=None):
    async def agent(instruction, tools):
        if before:
            await before()
        for record in range(steps):
            for _ in range(tries):
                try:
                    await tools["lookup"](record=record)
                    break
                except chaosbench.ToolError:
                    continue
            else:
                return "The lookup service failed, so I stopped."
        return "All found."

    return agent


def suite(agent, tasks=3, **more):
    return {
        "agent": agent,
        "tasks": [{"id": f"t{n}", "instruction": "Look them up.", "must_have_any": "found"} for n in range(tasks)],
        "tools": {"lookup": {"returns": {"found": True}}},
        "noise": {"tool": "error"},
        **more,
    }


def sweep(declared, out="run", **options):
    return chaosbench.sweep(declared, out=out, **{"probes": False, **options})


def played(folder):
    plan = json.loads(Path(folder, "run.json").read_bytes())["levels"]
    return plan, sorted((it["trace_id"], it.get("level", 0), it["outcome"]) for it in episodes_of(folder))


@pytest.fixture
def asking():
    """An agent that asks a model once an episode, for 1,000 tokens."""
    with ModelServer(lambda asked: Say("Go on.", tokens=(900, 100))) as server:

        async def ask():
            async with httpx.AsyncClient(verify=False) as client:
                await client.post(f"{server.url}/chat/completions", json={"model": "gpt-4.1-mini", "messages": []})

        yield looking_up(before=ask)


def test_it_stops_at_the_precision_and_a_tighter_one_goes_on():
    declared = suite(looking_up())
    result = sweep(declared, precision=0.05)
    crossing, loose = result.summary.crossings["success_rate"], played("run")[1]
    assert crossing.ratio - 0.05 <= crossing.low <= TRUTH <= crossing.high <= crossing.ratio + 0.05
    assert (result.exit_code, len(loose) < 400) == (0, True)
    ratios = [level["ratio"] for level in summary_of("run")["levels"]]
    assert (ratios, ratios[-1]) == (sorted(ratios), 0.9)
    assert "--resume --precision" in result.conclusion.reasons[-1]

    tighter = sweep(declared, precision=0.025, resume=True).summary.crossings["success_rate"]
    assert tighter.high - tighter.low <= 0.05
    assert set(loose) < set(played("run")[1])
    sweep(declared, "at once", precision=0.025)
    assert played("run") == played("at once")


@pytest.mark.parametrize("probes", [False, True])
def test_neither_concurrency_nor_timing_nor_a_kill_changes_the_run(probes):
    moments, copies = [3, 25, 44, 90], []

    class Killing(Progress):
        """Keeps what a kill would leave at each of those moments."""

        def advance(self, episodes):
            if episodes and moments and len(episodes_of("run")) >= moments[0]:
                copies.append(shutil.copytree("run", f"killed-{moments.pop(0)}"))

    async def dawdle():
        await asyncio.sleep(random.random() * 0.004)

    declared = suite(looking_up(before=dawdle), thresholds={"latency_p95_ms": {"max": 4}})
    options = {"precision": 0.04, "max_episodes": 190, "probes": probes}
    sweep(declared, concurrency=3, progress=Killing(None), **options)
    sweep(declared, "wide", concurrency=64, **options)
    assert played("wide") == played("run")
    assert len(copies) == 4
    assert rebuild(copies[-1]).exit_code == 3
    for copy in copies:
        sweep(declared, copy, resume=True, **options)
        assert played(copy) == played("run")


def test_it_finds_a_crossing_far_below_the_first_ratio():
    result = sweep(suite(looking_up(steps=12, tries=1)), start=0.5, precision=0.05)
    crossing = result.summary.crossings["success_rate"]
    assert crossing.ratio == pytest.approx(1 - 0.85 ** (1 / 12), abs=0.005)
    assert any(0 < level.ratio <= 0.03 for level in result.summary.levels)


def test_small_levels_draw_on_the_whole_suite():
    sweep(suite(looking_up(), tasks=40), precision=0.2)
    assert len({it["task_id"] for it in episodes_of("run") if it["ratio"] >= 0.5}) >= 9


def test_an_agent_with_no_model_keeps_the_grid():
    declared = suite(looking_up(), tasks=4)
    sweep(declared, stop=0.2)
    sweep(declared, "fixed", stop=0.2, episodes=200)
    assert played("run") == played("fixed")
    assert summary_of("run")["crossings"] == summary_of("fixed")["crossings"]
    assert "adaptive" not in summary_of("run")


def test_an_agent_with_a_model_adapts_unasked(asking):
    result = sweep(suite(asking), start=0.3, step=0.3, lang="zh")
    found = summary_of("run")["adaptive"]
    assert (found["stopped_by"], found["precision"]) == ("precision", 0.05)
    assert found["spent"]["tokens"] == 1000 * len(episodes_of("run")) < 400_000
    assert "大约还需" in result.conclusion.reasons[-1]
    with pytest.raises(BadInput, match="adapts"):
        sweep(suite(asking), start=0.3, step=0.3, episodes=200, resume=True)


@pytest.mark.parametrize(
    ("limit", "options", "limits"),
    [
        ("episodes", {"max_episodes": 50}, {}),
        ("tokens", {"max_tokens": 50_500}, {}),
        ("usd", {"max_usd": 0.0505}, {}),
        ("usd", {}, {"spend_usd": 0.0505}),
    ],
)
def test_a_budget_holds_with_the_probes_and_says_what_more_would_cost(asking, limit, options, limits):
    declared = suite(asking, prices={"gpt-4.1-mini": {"input": 1, "output": 1}}, limits=limits)
    result = sweep(declared, probes=True, **options)
    found = summary_of("run")["adaptive"]
    assert (found["stopped_by"], len(episodes_of("run"))) == (limit, 50)
    assert found["reached"] > found["next_precision"] == 0.05
    assert found["next_cost"]["usd"] == pytest.approx(found["next_cost"]["episodes"] / 1000)
    assert f"a higher --max-{limit}" in result.conclusion.reasons[-1]


def test_a_rerun_with_kept_replies_stops_where_the_first_run_did(asking):
    for name in ("first", "again"):
        sweep(suite(asking), name, max_tokens=20_500, replies="replies")
    assert played("first") == played("again")
    assert all(episode["meta"]["reused_replies"] for episode in episodes_of("again"))


def test_a_budget_too_small_for_the_ladder_gives_no_answer_until_it_is_raised():
    declared = suite(looking_up())
    assert sweep(declared, max_episodes=15).exit_code == 3
    assert (summary_of("run")["adaptive"]["reached"], summary_of("run")["health"]) == (None, "yellow")
    assert sweep(declared, max_episodes=600, resume=True).exit_code == 0
    assert summary_of("run")["adaptive"]["stopped_by"] == "precision"


def test_shared_state_is_named_and_not_narrowed():
    inner, shut = looking_up(), [0]

    async def behind_a_breaker(instruction, tools):
        if shut[0]:
            shut[0] -= 1
            return "The lookup service failed, so I stopped."
        answer = await inner(instruction, tools)
        shut[0] = 0 if "found" in answer else 3
        return answer

    assert sweep(suite(behind_a_breaker), max_episodes=60, concurrency=1).exit_code == 3
    result = sweep(suite(behind_a_breaker), max_episodes=2000, concurrency=1, resume=True)
    assert (result.exit_code, summary_of("run")["adaptive"]["stopped_by"]) == (3, "shared_state")
    assert result.summary.crossings["success_rate"].high is None
    assert len(episodes_of("run")) < 600


def test_two_adaptive_sweeps_compare():
    for name, tries in (("old", 3), ("same", 3), ("new", 1)):
        sweep(suite(looking_up(tries=tries)), name, precision=0.1)
    assert chaosbench.compare("old", "same").exit_code == 0
    assert chaosbench.compare("old", "new").headline == "REVIEW NEEDED"


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"precision": 0.05, "episodes": 10}, "Leave one out"),
        ({"precision": 0}, "such as 0.05"),
        ({"max_episodes": 0}, "above 0"),
        ({"max_tokens": 5, "start": 0, "stop": 0}, "no crossing"),
    ],
)
def test_options_that_cannot_work_are_refused(options, why):
    with pytest.raises(BadInput, match=why):
        sweep(suite(looking_up()), **options)


def test_the_command_says_what_it_reached():
    known = EXAMPLES / "known-crossing" / "scenario.yaml"
    done = cli("sweep", known, "--precision", "10%", "--max-episodes", 60, "--no-probes", "--workers", 0)
    assert done.returncode == 0
    assert "where ±0.1 was asked. Used: 60 episodes." in done.stdout
