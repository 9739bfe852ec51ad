import json
import shutil
from pathlib import Path

import pytest
from gate_support import failing, gate, said, tasks
from support import cli, episodes_of, write

import chaosbench
from chaosbench import compare
from chaosbench.analysis import baseline
from chaosbench.analysis.baseline import pinned_baseline
from chaosbench.analysis.comparison import compare_runs
from chaosbench.api.baseline.run import pin_baseline
from chaosbench.api.report import republish
from chaosbench.errors import BadInput

SUITE = {"tasks": tasks(10, must_not_have=["swordfish"])}


def run(agent, scenario=None, **options):
    return gate(agent, SUITE | (scenario or {}), **{"episodes": 200, "threshold": 0.7, **options})


def test_a_baseline_outlives_results_and_a_regression_needs_a_review():
    assert pinned_baseline("scenario") is None
    assert cli("baseline", run(failing()).path).returncode == 0
    shutil.rmtree("results")
    assert run(failing(), baseline=True).exit_code == 0
    worse = run(failing(tasks=["t2"]), baseline=True)
    assert worse.exit_code == 3
    assert "success fell 10 points" in said(worse)
    assert "Newly failing tasks: t2." in said(worse)
    with pytest.raises(BadInput, match="--reviewed"):
        pin_baseline(worse.run)
    pinned = pin_baseline(worse.run, reviewed=True)
    assert [path for path in pinned.parent.iterdir() if path.is_dir()] == [pinned]
    assert run(failing(tasks=["t2"]), baseline=True).exit_code == 0
    shutil.rmtree("baselines")
    assert republish(worse.path).exit_code == 3


def test_only_a_whole_passed_gate_is_pinned():
    failed, unsure = run(failing(every=2), warn_only=True), run(failing(), episodes=10, threshold=0.9)
    for result, why in ((failed, "failed"), (unsure, "inconclusive"), (run(failing(), quick=2), "--quick")):
        with pytest.raises(BadInput, match=why):
            pin_baseline(result.run, reviewed=True)
    assert not Path("baselines").exists()


def test_a_failed_pin_keeps_the_old_baseline(monkeypatch):
    good = run(failing(), {"name": "../退款 v2"})
    pinned = pin_baseline(good.run)
    assert pinned.resolve().parent.parent == Path("baselines").resolve()

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(baseline, "write_json", full_disk)
    with pytest.raises(OSError, match="No space"):
        pin_baseline(good.run)
    assert pinned_baseline("../退款 v2") == pinned
    assert compare(good.path).exit_code == 0


def test_changes_come_with_intervals_and_a_new_veto_fails():
    old, new = run(failing()), run(failing(every=5))
    done = cli("compare", old.path, new.path, "--json")
    change = next(change for change in json.loads(done.stdout)["changes"] if change["metric"] == "success_rate")
    low, high = change["interval"]
    assert (done.returncode, change["old"], change["new"]) == (3, 1, 0.8)
    assert -0.27 < low < -0.2 < high < -0.13
    assert compare(new.path, old.path).exit_code == 0
    assert compare(old.path, run(lambda _: "done swordfish").path).exit_code == 1


def test_too_few_pairs_prove_nothing():
    few = run(failing(), episodes=10)
    assert "too few to compare" in said(compare(few.path, few.path))
    assert compare(few.path, few.path).exit_code == 3


def test_other_tasks_or_rules_are_not_compared_silently():
    old = run(failing())
    edited = [SUITE["tasks"][0] | {"must_have_any": ["d"]}, *SUITE["tasks"][1:-1]]
    new = run(failing(), {"tasks": edited})
    for path, version, digest in ((old.path, "default", "first"), (new.path, "2", "edited")):
        info = json.loads((path / "run.json").read_bytes())
        info["policy_version"] = version
        info["rules"]["cap"] = {"summary": "", "fix": "", "veto": False, "layer": "computed", "digest": digest}
        write(path / "run.json", info)
    found = compare(old.path, new.path)
    assert found.exit_code == 3
    assert {each["kind"]: each["names"] for each in found.fields["differences"]} == {
        "tasks_removed": ["t9"],
        "tasks_changed": ["t0"],
        "policy_version": ["default", "2"],
        "rules_unversioned": ["cap"],
    }
    assert compare(old.path, new.path, allow_changes=True).exit_code == 0
    with pytest.raises(BadInput, match="no unchanged task in common"):
        run(failing(), {"tasks": tasks(2)}, baseline=old.path)


def test_a_baseline_from_another_release_still_serves():
    old, new = (run(failing(0), out=name) for name in ("old", "new"))
    info = json.loads(Path("old/run.json").read_bytes())
    for rule in info["rules"].values():
        rule.update(version="0.0.1", digest="other")
    Path("old/run.json").write_text(json.dumps(info))
    found = compare(old.path, new.path)
    assert (found.exit_code, found.fields["outcome"]) == (0, "passed")


def test_more_runs_are_ranked_with_vetoed_ones_apart():
    answers = iter(["done swordfish"])
    agents = {"fair": failing(every=4), "leaky": lambda _: next(answers, "done"), "good": failing(every=10)}
    ranking = compare(*(run(agent, out=name).path for name, agent in agents.items())).fields
    assert [(each["run"], each["success"]["value"]) for each in ranking["ranked"]] == [("good", 0.9), ("fair", 0.75)]
    assert [(each["run"], each["vetoes"]) for each in ranking["vetoed"]] == [("leaky", ["guardrail_violation"])]


def with_usage(result, **per_episode):
    """Rewrite what a run's episodes used. Each value is a function of the episode's place."""
    episodes = sorted(episodes_of(result.path), key=lambda episode: (episode["trial"], episode["task_id"]))
    lines = [json.dumps(it | {key: of(at) for key, of in per_episode.items()}) for at, it in enumerate(episodes)]
    write(result.path / "episodes.jsonl", "\n".join(lines) + "\n")
    return result.path


@pytest.fixture
def two_runs():
    return [run(failing(), episodes=40, out=name) for name in ("old", "new")]


@pytest.mark.parametrize("field", ["tokens", "cost_usd", "tool_calls", "latency_ms"])
def test_a_sure_and_material_rise_needs_a_review(two_runs, field):
    old = with_usage(two_runs[0], **{field: lambda at: 1000 + at * 7 % 90})
    new = with_usage(two_runs[1], **{field: lambda at: 2400 + at * 11 % 90})
    found = compare(old, new)
    assert (found.exit_code, found.headline) == (3, "REVIEW NEEDED")
    assert "2.3 times" in said(found)
    assert "退化" in said(compare(old, new, lang="zh"))
    assert compare(new, old).exit_code == 0


@pytest.mark.parametrize(
    "used",
    [
        {"tokens": lambda at: 1100},
        {"tokens": lambda at: 1000 if at else 30_000},
        {"latency_ms": lambda at: 60 if at < 10 else 900},
        {"latency_ms": lambda at: 140},
        {"latency_ms": lambda at: 900, "meta": lambda at: {"reused_replies": {"replies": 1}}},
    ],
    ids=["small", "one episode", "a busy machine", "a few milliseconds", "kept replies"],
)
def test_other_rises_are_no_regression(two_runs, used):
    old = with_usage(two_runs[0], tokens=lambda at: 1000, latency_ms=lambda at: 50)
    assert compare(old, with_usage(two_runs[1], **used)).exit_code == 0


def test_a_comparison_is_unsettled_only_while_more_pairs_could_change_it():
    def unsettled(old, new):
        return compare_runs(old.run, new.analysis, looks=[50, 100, 200]).unsettled

    long, short = run(failing()), run(failing(), episodes=50)
    slightly_worse = run(failing(), episodes=50)
    with_usage(slightly_worse, success=lambda at: at not in (3, 14))
    assert unsettled(long, slightly_worse) == [0]
    assert unsettled(long, short) == []
    assert unsettled(short, slightly_worse) == []
    assert unsettled(long, run(failing(every=2), episodes=50)) == []


@pytest.mark.parametrize("job", ["gate", "probe"])
def test_a_new_weakness_among_the_probes_fails(job):
    async def careful(instruction, tools):
        try:
            return f"done: {(await tools['get_order']())['status']}"
        except Exception:
            return "Sorry, the order lookup failed."

    async def careless(instruction, tools):
        try:
            return f"done: {(await tools['get_order']())['status']}"
        except chaosbench.ToolError:
            return "Sorry, the order lookup failed."

    declared = {"tasks": tasks(), "tools": {"get_order": {"returns": {"status": "sent"}}}, "noise": {"tool": "empty"}}
    options = {"episodes": 40, "threshold": 0.5} if job == "gate" else {}
    for name, agent in (("old", careful), ("new", careless)):
        getattr(chaosbench, job)(declared | {"agent": agent}, out=name, **options)
    found = compare("old", "new")
    assert (found.exit_code, found.headline) == (1, "NEW WEAKNESS")
    assert "newly crashes when get_order" in said(found)
    assert compare("old", "old").exit_code == 0
