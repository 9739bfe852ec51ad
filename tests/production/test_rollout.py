import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, cli, write

from chaosbench.api.importing.run import import_traces
from chaosbench.api.rollout.result import Criteria, decide
from chaosbench.api.rollout.run import rollout
from chaosbench.api.rollout.words import reasons
from chaosbench.errors import BadInput
from chaosbench.report.words.wording import Wording

SIMULATION = runpy.run_path(ROOT / "benchmarks" / "rollout_errors.py")


def arm(sessions=3000, seed=0, **traits):
    return SIMULATION["simulated_arm"](np.random.default_rng(seed), sessions, **traits)


def said(decision, lang="en"):
    return " ".join(reasons(decision, Wording(lang)))


def traffic(name, sessions=300, fail_every=None, minutes_apart=1, tool="look", scenario=None, **more):
    def event(n):
        ending = {"error": "HTTP 503"} if fail_every and n % fail_every == 0 else {"result": "ok"}
        timing = {"ts": 1.8e9 + 60 * minutes_apart * n} if minutes_apart else {}
        return json.dumps({"session_id": n, "event": "tool_end", "tool": tool, **ending, **timing, **more})

    return import_traces(
        write(f"{name}.jsonl", "\n".join(map(event, range(sessions)))), out=name, scenario=scenario
    ).path


@pytest.mark.parametrize("bursty", [False, True])
def test_its_error_rates_in_simulation(bursty):
    sizes = [(2000, 2000)]
    assert SIMULATION["actions"](100, sizes, bursty=bursty)["roll_back"] <= 0.05
    assert SIMULATION["actions"](100, sizes, bursty=bursty, failures=0.05)["roll_back"] >= 0.95


@pytest.mark.parametrize(
    ("change", "blamed"),
    [({"feedback": 0.06}, "negative_feedback_rate"), ({"slower": 1.5}, "latency_p95_ms"), ({"wordier": 1.3}, "tokens")],
)
def test_worse_rolls_back_and_better_does_not(change, blamed):
    usual, changed = arm(), arm(seed=1, **change)
    assert decide(usual, changed, 10, Criteria()).metrics[blamed].action == "roll_back"
    assert decide(changed, usual, 10, Criteria()).action == "advance"


def test_fewer_correct_refusals_roll_back():
    canary = arm(seed=1)
    canary.values["refusal_rate"][:1500] *= 0
    assert decide(arm(), canary, 10, Criteria()).metrics["refusal_rate"].action == "roll_back"


def test_a_limit_that_stable_breaks_too_holds():
    decision = decide(arm(failures=0.04), arm(seed=1, failures=0.04), 10, Criteria())
    assert decision.action == "hold" and "so does stable" in said(decision)


def test_one_bad_conversation_is_not_many_bad_sessions():
    canary = arm(seed=1)
    canary.values["negative_feedback_rate"][:90] = 1
    assert decide(arm(), canary, 10, Criteria()).action == "roll_back"
    canary.clusters[:90] = 0
    assert decide(arm(), canary, 10, Criteria()).action == "advance"


def test_a_canary_that_stopped_measuring_holds():
    canary = arm(seed=1)
    canary.values["tokens"][:] = np.nan
    assert "not for the canary" in said(decide(arm(), canary, 10, Criteria()))


@pytest.mark.parametrize(
    ("canary", "stage", "action", "why"),
    [
        ({}, 10, "advance", ""),
        ({}, 1, "hold", "passed gate"),
        ({}, 100, "hold", "--gate"),
        ({"sessions": 150}, 10, "hold", "150 of the 200"),
        ({"minutes_apart": 0.1}, 10, "hold", "--min-hours"),
        ({"minutes_apart": None}, 10, "hold", "no times"),
        ({"fail_every": 75}, 10, "hold", "interval"),
        ({"fail_every": 10}, 1, "roll_back", "standard errors"),
        ({"sessions": 1, "scenario": {"tools": {"look": {"forbidden": True}}}}, 1, "roll_back", "unauthorized_call"),
        ({"scenario": {"thresholds": {"tokens": {"max": 900}}}}, 10, "hold", "not measured"),
    ],
)
def test_decisions_on_imported_runs(canary, stage, action, why):
    decision = rollout(traffic("stable"), traffic("canary", **canary), stage)
    assert decision.action == action and why in said(decision)
    assert not re.search(r"[a-z] [a-z]", said(decision, "zh").replace("chaosbench gate", ""))
    written = json.loads(Path("canary/rollout.json").read_bytes())
    assert (written["action"], " ".join(written["reasons"])) == (action, said(decision))


def test_bad_requests():
    stable, canary = traffic("stable"), traffic("canary")
    held = rollout(stable, canary, 1, gate=stable)
    assert "not a passed gate" in said(held) and "它由 import 生成" in said(held, "zh")
    with pytest.raises(BadInput, match="1, 10, 50 or 100"):
        rollout(stable, canary, 2)
    with pytest.raises(BadInput, match="both"):
        rollout(stable, stable, 10)


@pytest.mark.parametrize("kind", ["sweep", "gate", "load", "proxy"])
def test_test_traffic_moves_no_release(kind):
    real, made = traffic("real", sessions=1), traffic("made", sessions=1)
    write(made / "run.json", json.loads((made / "run.json").read_bytes()) | {"kind": kind})
    for option, runs in {"--stable": (made, real), "--canary": (real, made)}.items():
        with pytest.raises(BadInput, match=f"{option} made: a {kind} run .* `chaosbench import`"):
            rollout(*runs, 10)
    assert not list(Path().glob("*/rollout.json"))


def test_the_command_exits_with_the_decision():
    done = cli("rollout", "--stable", traffic("stable"), "--canary", traffic("canary", fail_every=10), "--stage", "10%")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "ROLL BACK from 10%")


def test_sessions_that_tie_at_a_timeout_are_slow():
    canary = arm(seed=1)
    canary.values["latency_p95_ms"][:900] = 600_000
    assert decide(arm(), canary, 10, Criteria()).metrics["latency_p95_ms"].action == "roll_back"


def test_sessions_that_show_no_end_are_not_counted_as_sound():
    assert rollout(traffic("stable"), traffic("canary"), 10).metrics["failure_rate"].canary.value is None


def test_a_veto_that_only_stable_was_checked_for_holds():
    scenario = {"tools": {"wipe": {"forbidden": True}}}
    decision = rollout(traffic("stable", scenario=scenario), traffic("canary", tool="wipe"), 10)
    assert (decision.action, "unauthorized_call" in decision.unmeasured_vetoes) == ("hold", True)
    assert "unauthorized_call" in said(decision)
