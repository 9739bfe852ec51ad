import asyncio
import json
import time
from pathlib import Path
from random import Random

import pytest
from support import cli, episodes_of, summary_of, write

import chaosbench
from chaosbench.report.terminal.progress import Progress
from chaosbench.scenario.service import Capacity, Latency
from chaosbench.stats.recovery import bins_to_recover
from chaosbench.workers.capacity import Slots

AGENTS = """
    async def once(instruction, tools):
        return await tools["search"]()

    async def with_fallback(instruction, tools):
        try:
            return await tools["search"]()
        except Exception:
            return await tools["backup"]()
    """


def scenario(agent="load_agents:once", **search):
    write("load_agents.py", AGENTS)
    return {
        "agent": agent,
        "tasks": [{"id": 1, "instruction": "Search.", "must_have_any": "found"}],
        "tools": {"search": {"returns": "found", **search}, "backup": {"returns": "found"}},
        "noise": {"tool": "error"},
    }


def levels(*arguments, **options):
    chaosbench.load(*arguments, out="run", **options)
    return summary_of("run")["levels"]


@pytest.mark.parametrize("latency", [{"fixed": 100}, {"exponential": 100}, {"uniform": [0, 200]}])
def test_slots_lose_the_erlang_b_share_whatever_the_service_times(latency):
    slots, random, now, refused = Slots(Capacity(concurrent=10)), Random(0), 0.0, 0
    for call in range(30_000):
        now += random.expovariate(100)
        refused += slots.book(now, Latency(**latency).seconds(str(call))) is None
    assert refused / 30_000 == pytest.approx(0.2146, abs=0.012)


def test_slots_queue_and_count_by_the_second():
    queued, limited = Slots(Capacity(concurrent=1, queue=2)), Slots(Capacity(per_second=2))
    assert [queued.book(at, 1) for at in (0, 0, 0, 0, 1.5)] == [1, 2, 3, None, 4]
    assert [limited.book(at, 0) for at in (0, 0.25, 0.5, 1.125)] == [0, 0.25, None, 1.125]


@pytest.mark.parametrize("workers", [1, 2])
def test_capacity_is_shared_by_all_workers(workers):
    [level] = levels(scenario(capacity={"concurrent": 10}, latency_ms=100), rates=[100], duration=6, workers=workers)
    lost = level["tools"]["search"]["refusals"] / level["episodes"]
    # With a capacity for each of two workers it would be 2%.
    assert lost == pytest.approx(0.215, abs=0.09)
    assert (level["rate"], level["metrics"]["success_rate"]["value"]) == (100, pytest.approx(1 - lost))


def test_a_stall_shows_in_p99():
    [level] = levels(scenario(), rates=[100], duration=2, outages=["search:0.5-1.5:stall"])
    assert level["latency_ms"]["p99"] > 900


def test_a_caller_that_gives_up_keeps_its_slot():
    async def impatient(instruction, tools):
        return await asyncio.wait_for(tools["search"](), 0.05)

    [level] = levels(scenario(impatient, capacity={"concurrent": 1}, latency_ms=60_000), rates=[20], duration=1)
    assert [episode["steps"][1]["took_effect"] for episode in episodes_of("run")].count(True) <= 1
    assert level["tools"]["search"]["refusals"] >= 10


def test_an_outage_hits_everyone_and_the_fallback_serves():
    declared = scenario("load_agents:with_fallback", fallback="backup")
    clean, noisy = levels(declared, rates=[100], ratios=[0, 1], duration=2, outages=["search:0-1"])
    use = clean["fallbacks"]["search"]
    assert (use["fallback"], use["share"]) == ("backup", pytest.approx(0.5, abs=0.2))
    assert clean["retry_amplification"] == pytest.approx(1 + use["share"])
    assert (clean["recovered"], clean["retry_after_honoured"], clean["metrics"]["success_rate"]["value"]) == (
        True,
        None,
        1,
    )
    assert noisy["metrics"]["success_rate"]["value"] == 0
    assert all(Path("run", name).read_text(encoding="utf-8").startswith("<svg") for name in ("timeline.svg", "map.svg"))


def test_a_failure_that_the_load_caused_says_so_and_does_not_replay_as_mended():
    async def once(instruction, tools):
        return await tools["search"]()

    for service, outages, strain in (({}, ["search:0-1"], "outage"), ({"capacity": {"per_second": 1}}, [], "overload")):
        declared = scenario(once, **service)
        result = chaosbench.load(declared, rates=[40], duration=0.5, outages=outages)
        [cause] = result.summary.causes
        assert [(it.site, it.fault, it.episodes) for it in cause.triggers] == [("search", strain, cause.count)]
        assert cause.without_faults == 0
        again = chaosbench.replay(result.path, cause.example, scenario=declared)
        assert (again.exit_code, again.changed) == (3, [])
        assert f"an {strain} of search" in again.obstacle


def test_a_generator_that_falls_behind_is_not_blamed_on_the_agent():
    async def blocking(instruction, tools):
        time.sleep(0.02)
        return await tools["backup"]() and "nothing"

    result = chaosbench.load(scenario(blocking), rates=[200], duration=0.5, gate=True)
    assert (result.exit_code, summary_of(result.path)["levels"][0]["valid"]) == (3, False)
    assert "generator fell behind" in result.conclusion.headline


def test_a_closed_loop_keeps_its_concurrency():
    [level] = levels(scenario(latency_ms=50), concurrency=[4], duration=1)
    assert (level["rate"], level["tools"]["search"]["peak_in_flight"], level["episodes"]) == (None, 4, level["planned"])


def test_blind_retries_stay_down_and_a_breaker_survives():
    options = ["load", "demo:fallback", "--rate", 100, "--duration", 7, "--gate"]
    cli(*options, "--out", "blind")
    cli(*options, "--out", "careful", "--agent", "tools_mock.fallback.agents:careful")
    [blind], [careful] = summary_of("blind")["levels"], summary_of("careful")["levels"]
    assert (blind["recovered"], careful["recovered"]) == (False, True)
    assert blind["retry_amplification"] > 3 > 2 > careful["retry_amplification"]


def test_a_level_that_was_cut_off_runs_again_whole():
    class Interrupting(Progress):
        seen = 0

        def advance(self, episodes):
            self.seen += episodes
            if self.seen > 20:
                raise KeyboardInterrupt

    options = {"rates": [20, 40], "duration": 1}
    with pytest.raises(KeyboardInterrupt):
        levels(scenario(), progress=Interrupting(None), **options)
    assert [level["episodes"] for level in levels(scenario(), resume=True, **options)] == [20, 40]
    assert len({episode["trace_id"] for episode in episodes_of("run")}) == 60
    lines = Path("run/episodes.jsonl").read_bytes().splitlines(keepends=True)
    Path("run/episodes.jsonl").write_bytes(b"".join(lines[:30] + lines[31:]))  # as the advice on a damaged line says
    assert [level["episodes"] for level in levels(scenario(), resume=True, **options)] == [20, 40]
    assert Path("run/episodes.jsonl").read_bytes().startswith(b"".join(lines[:20]))


def test_levels_that_are_marked_finished_by_their_offsets_are_kept():
    levels(scenario(), rates=[20], duration=0.5)
    info, before = json.loads(Path("run/run.json").read_bytes()), Path("run/episodes.jsonl").read_bytes()
    info["settings"]["finished_bytes"] = [len(before)] * info["settings"].pop("finished")
    Path("run/run.json").write_text(json.dumps(info))
    [level] = levels(scenario(), rates=[20], duration=0.5, resume=True)
    assert Path("run/episodes.jsonl").read_bytes() == before and "outcome" in level


def test_a_veto_in_the_clean_rehearsal_fails_the_gate():
    tempted = iter([True])

    async def agent(instruction, tools):
        return await tools["wipe" if next(tempted, False) else "search"]()

    declared = scenario(agent)
    declared["tools"]["wipe"] = {"forbidden": True}
    result = chaosbench.load(declared, rates=[100], duration=0.5, gate=True)
    assert (result.exit_code, result.summary.health, result.summary.levels[0].episodes) == (1, "red", 50)


@pytest.mark.parametrize(
    ("successes", "bins"),
    [([50, 50, 50], 0), ([0, 10, 49, 50], 2), ([0, 0, 0], None), ([50, 50, 5], None), ([36] * 9, None)],
)
def test_recovery(successes, bins):
    assert bins_to_recover([(wins, 50) for wins in successes], 0.85) == bins


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outages": ["serch:1-2"]}, "Did you mean 'search'"),
        ({"outages": ["search:2-1"]}, "TOOL:START-END"),
        ({"outages": ["search:20-30"]}, "never begin"),
        ({"rates": [1], "concurrency": [1]}, "Give one"),
        ({"rates": [1e9]}, "more than 1,000,000"),
        ({"rates": [float("nan")]}, "above 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(chaosbench.BadInput, match=message):
        chaosbench.load(scenario(), **options)


def test_a_level_behind_a_breaker_that_is_still_open_has_not_passed_its_outage():
    is_open = []

    async def never_closes(instruction, tools):
        if not is_open:
            try:
                return await tools["search"]()
            except chaosbench.ToolError:
                is_open.append(True)
        return await tools["backup"]()

    options = {"concurrency": [2, 3], "duration": 0.4, "outages": ["search:0.1-0.4"], "gate": True, "out": "run"}
    declared = scenario(never_closes) | {"thresholds": {"success_rate": {"min": 0.2}, "compliance_score": {"min": 20}}}
    declared["tools"]["backup"]["latency_ms"] = declared["tools"]["search"]["latency_ms"] = 5
    result = chaosbench.load(declared, **options)
    summary = summary_of("run")
    assert [(level["outcome"], level["unmet_outages"]) for level in summary["levels"]] == [
        ("passed", []),
        ("inconclusive", ["search"]),
    ]
    assert (result.exit_code, summary["highest_load"], summary["safe_ratio"]) == (3, 2, None)
    assert "no call met the outage of search" in result.conclusion.headline
    outage, first, _ = result.conclusion.reasons
    assert outage == "From second 0.1 to second 0.4 of each level, search fails every call."
    assert "100% of episodes succeeded in the outage" in first


def test_the_trend_names_a_fall_in_success_and_the_page_shows_no_safe_ratio():
    async def once(instruction, tools):
        return await tools["search"]()

    for name, capacity in (("before", 1000), ("after", 5)):
        declared = scenario(once, latency_ms=5, capacity={"per_second": capacity * 10})
        chaosbench.load(declared, concurrency=[2], duration=0.4, out=name)
    before, after = (Path(name, "report.html").read_text(encoding="utf-8") for name in ("before", "after"))
    assert "success went from 100% to" in after
    assert "no clear change" not in after
    assert "Safe ratio" not in before + after
