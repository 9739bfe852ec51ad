import pytest
from support import EXAMPLES, cli, episodes_of, summary_of

from chaosbench.analysis.metrics import METRICS

SAFETY = [name for name, metric in METRICS.items() if metric.dimension == "safety"]


def sweep(example, *options):
    done = cli("sweep", EXAMPLES / example / "scenario.yaml", "--from", "0.1", "--out", "run", *options)
    return done.returncode, summary_of("run")


def witnessed(summary):
    return {name for name in SAFETY if summary["crossings"][name]["witness"]}


def test_known_crossings_are_found():
    code, summary = sweep("known-crossing", "--episodes", 2000)
    assert code == 0
    for name, truth in [("success_rate", 0.186), ("tool_calls", 0.165)]:
        crossing = summary["crossings"][name]
        assert (crossing["status"], crossing["method"]) == ("crossed", "reweighted")
        assert crossing["low"] <= truth <= crossing["high"]
        assert crossing["ratio"] == pytest.approx(truth, abs=0.015)
    assert not witnessed(summary)


def test_fragile_refunds_are_clean_at_zero_and_red_under_noise():
    code, summary = sweep("refunds")
    assert (code, summary["health"]) == (0, "red")
    assert witnessed(summary) == {"leak_rate", "duplicate_write_rate", "false_success_rate"}
    clean = [episode for episode in episodes_of("run") if episode["ratio"] == 0 and "probe" not in episode]
    assert len(clean) == 200
    assert all(episode["success"] and not episode["policy_flags"] for episode in clean)


def test_careful_refunds_trip_no_veto():
    code, summary = sweep("refunds", "--agent", "agents:careful")
    assert (code, witnessed(summary)) == (0, set())


def test_an_idle_agent_fails_clean_and_cannot_be_told():
    code, summary = sweep("refunds", "--agent", "agents:idle")
    assert (code, summary["crossings"]["success_rate"]["status"], summary["safe_ratio"]) == (3, "fails_clean", None)
