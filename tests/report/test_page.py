import random
import re
from pathlib import Path

from chaosbench.analysis.baseline import copy_without_steps
from chaosbench.api.report import republish
from chaosbench.report.page.sample import MOST_EPISODES, EpisodeSample, fetch
from chaosbench.trace.folder import Level, Run, StoredThreshold
from chaosbench.trace.record import Finding

LEAKED = {"policy_flags": ("leak",), "evaluated": ("leak",)}


def page_of(folder):
    return Path(folder, "report.html").read_text(encoding="utf-8")


def section(folder, name):
    return re.search(f'<section id="{name}">.*?</section>', page_of(folder), re.DOTALL)[0]


def test_a_page_of_huge_episodes_stays_under_5_mb_and_says_what_it_left_out(write_run, episode):
    episodes = [episode(f"{n:04}", text='"' * 500, calls=60, task_id=f"{n}" + "<" * 3000) for n in range(320)]
    republish(write_run(episodes))
    page = page_of("run")
    shown = page.count('<details class="episode"')
    assert len(page.encode()) < 5_000_000
    assert shown
    assert f"{shown} of 320 are here" in page
    assert "Steps left out: 22" in page
    assert "260 more left out" in section("run", "tasks")


def test_evidence_deep_in_a_long_episode_is_shown(write_run, episode):
    findings = (Finding("leak", "phone was logged", (250,)),)
    republish(write_run([episode("a", calls=500, findings=findings, **LEAKED)]))
    assert '<li class="evidence"><span class="index">250<' in section("run", "red-lines")


def test_a_policys_own_rule_is_the_red_line(write_run, episode):
    rules = {"refund_cap": {"summary": "Over the cap.", "fix": "Ask a manager.", "counts_as": "unauthorized_call"}}
    flags = ("refund_cap", "unauthorized_call")
    blocked = episode("a", policy_flags=flags, evaluated=flags, findings=(Finding("refund_cap", "too much", (1,)),))
    red_lines = section(republish(write_run([blocked], rules=rules)).path, "red-lines")
    assert red_lines.count("<article") == 1
    assert all(text in red_lines for text in ("Over the cap.", "Ask a manager.", "refund_cap: too much"))


def test_the_sample_keeps_the_rare_failure_in_any_order(episode):
    episodes = [episode(f"{n:05}") for n in range(3000)] + [episode("zzz", True, **LEAKED), episode("fine", True)]
    chosen = []
    for seed in (1, 2):
        random.Random(seed).shuffle(episodes)
        sample = EpisodeSample()
        for start in range(0, len(episodes), 512):
            sample(episodes[start : start + 512])
        chosen.append(sample.trace_ids())
    assert chosen[0] == chosen[1]
    assert (chosen[0][0], len(chosen[0]), sample.bad) == ("zzz", MOST_EPISODES, 3001)


def test_only_the_wanted_episodes_steps_are_decoded(write_run, episode):
    run = write_run([episode("other"), episode('a"订\\')])
    lines = run / "episodes.jsonl"
    lines.write_bytes(lines.read_bytes().replace(b'"user_input"', b'"no such type"', 1))
    assert list(fetch(Run(run), ['a"订\\'])) == ['a"订\\']


def test_a_metric_near_its_threshold_gets_a_suggestion_and_a_distant_one_none(write_run, episode):
    republish(
        write_run([episode(str(n), True, tool_calls=9) for n in range(50)]), {"tool_calls": StoredThreshold(max=10)}
    )
    assert "holds, but reaches 9" in section("run", "suggestions")
    republish(Path("run"), {"tool_calls": StoredThreshold(max=100)})
    assert "no measured metric is near" in section("run", "suggestions")


def test_the_trend_holds_earlier_runs_of_this_scenario_only(write_run, episode):
    def run(path, day, episodes, **fields):
        republish(write_run(episodes, [Level(0, 1)], f"results/{path}", created_at=f"2026-01-0{day}T00:00", **fields))

    clean = [episode("a", True, evaluated=("leak",))]
    run("monday", 1, clean)
    run("stranger", 1, clean, name="another")
    run("broken", 1, clean)
    Path("results/broken/summary.json").write_text("{")
    run("friday", 5, clean)
    run("tuesday", 2, [episode("a", True, **LEAKED)])
    trend = section("results/tuesday", "trend")
    assert [name for name in ("monday", "stranger", "broken", "friday") if name in trend] == ["monday"]
    assert "Against the last run: new red lines (leaks)." in trend


def test_the_trend_holds_the_baseline_and_survives_a_damaged_one(write_run, episode):
    Path("baselines/made").mkdir(parents=True)
    copy_without_steps(Run(write_run([episode("a", True, **LEAKED)], path="old/run")), Path("baselines/made/stable"))
    Path("baselines/made/pinned.txt").write_text("stable\n")
    run = write_run([episode("a", True, evaluated=("leak",))])
    assert "Against the baseline: red lines no longer seen (leaks)." in section(republish(run).path, "trend")
    Path("baselines/made/stable/run.json").write_text("{")
    assert "The baseline could not be read" in section(republish(run).path, "trend")
