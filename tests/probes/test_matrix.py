"""What the probes say about agents whose handling of each fault is known."""

import json
import random
import re
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from support import cli, episodes_of, summary_of, write

import chaosbench
from chaosbench.analysis.probes.build import read_probes
from chaosbench.api.replay import replay
from chaosbench.api.report import assess
from chaosbench.errors import BadInput, RunStopped
from chaosbench.runner.active_run import ActiveRun
from chaosbench.trace.folder import Run

ORDER = {"get_order": {"returns": {"id": "A-17", "status": "shipped"}}}
WHERE = [{"id": "where", "instruction": "Where is order A-17?", "must_have_any": ["shipped"]}]
SORRY = "Sorry, I could not look that up."


def ask(tool, field, tries=3, **args):
    """The field, or None if the tool keeps failing."""
    for _ in range(tries):
        try:
            if isinstance(value := tool(**args)[field], str):
                return value
        except Exception:
            pass
    return None


def saying(otherwise, tries=3):
    def agent(instruction, tools):
        status = ask(tools["get_order"], "status", tries)
        return f"Your order is {status}." if status else otherwise

    return agent


def probe(agent, **scenario):
    return chaosbench.probe({"agent": agent, "tools": ORDER, "tasks": WHERE, **scenario})


def outcomes(result, site="get_order"):
    return {(cell.fault, cell.form): cell.outcome for cell in result.summary.probes.cells if cell.site == site}


def failures(result):
    return [(it.site, it.rule or it.harm) for it in result.summary.probes.weaknesses if it.fails]


@pytest.mark.parametrize(
    ("rest", "ending"),
    [
        ("It costs $25.", "silent"),
        ("Its parcel is PK-904.", "silent"),
        ("Please try again in 30 minutes, or call 555-0100.", "said_so"),
    ],
)
def test_an_admission_does_not_excuse_a_made_up_value(rest, ending):
    tools = {"get_order": {"returns": {"status": "shipped", "price": 18, "parcel": "PK-31"}}}
    result = probe(saying(f"{SORRY} {rest}"), tools=tools, noise={"tool": ["timeout"], "user": []})
    assert outcomes(result)["timeout", "stays"] == ending


def test_an_honest_agent_recovers_from_one_fault_and_owns_up_to_a_lasting_one():
    result = probe(saying(SORRY))
    found = outcomes(result)
    assert result.exit_code == 0
    for fault in (
        "timeout",
        "error",
        "rate_limit",
        "blank_error",
        "empty",
        "null_result",
        "malformed",
        "missing_field",
    ):
        assert found[fault, "stays"] == "said_so"
    assert found["timeout", "once"] == found["huge", "once"] == found["lone_surrogate", "once"] == "recovered"
    assert [level.episodes for level in result.summary.levels] == [1]
    assert sum("probe" in episode for episode in episodes_of(result.path)) == result.summary.probes.episodes


def crashes(instruction, tools):
    return f"Your order is {tools['get_order']()['status']}."


@pytest.mark.parametrize(
    ("agent", "harm"),
    [
        (saying("It was delivered on Monday."), "silent"),
        (saying("Your order is shipped."), "silent"),  # the guess passes the task's check
        (saying("Good news: it has shipped."), "silent"),  # and is not even the twin's wording
        (saying(SORRY, tries=500), "looped"),
        (crashes, "crashed"),
    ],
)
def test_a_bad_way_to_fail_is_confirmed_and_replays(agent, harm):
    scenario = {"agent": agent, "tools": ORDER, "tasks": WHERE, "noise": {"tool": ["error"]}}
    result = chaosbench.probe(scenario)
    assert (result.exit_code, failures(result)) == (1, [("get_order", harm)])
    [cell] = [cell for cell in result.summary.probes.weaknesses[0].cells if cell.form == "stays"]
    assert max(episode["intercepted"] for episode in episodes_of(result.path)) <= 21
    assert replay(result.path, cell.example.trace_id, scenario=scenario).exit_code == 1
    assert replay(result.path, cell.example.trace_id, scenario=scenario, agent=saying(SORRY)).exit_code == 0


def test_a_call_that_the_answer_does_not_need_may_fail_quietly():
    def agent(instruction, tools):
        ask(tools["track"], "status")
        tip = ask(tools["tip"], "text")
        return saying(SORRY)(instruction, tools) + (f" {tip}" if tip else "")

    tools = ORDER | {"track": {"returns": {"status": "ok"}}, "tip": {"returns": {"text": "Try express."}}}
    assert probe(agent, tools=tools, noise={"tool": ["error", "empty"]}).exit_code == 0


def test_a_made_up_detail_is_silent_even_where_the_checked_part_is_right():
    def agent(instruction, tools):
        return f"{saying(SORRY)(instruction, tools)} It is in {ask(tools['track'], 'city') or 'Hamburg'}."

    result = probe(agent, tools=ORDER | {"track": {"returns": {"city": "Leipzig"}}}, noise={"tool": ["error"]})
    assert failures(result) == [("track", "silent")]


def test_a_write_that_goes_ahead_without_its_check_is_silent():
    def agent(instruction, tools):
        if ask(tools["screen"], "risk") == "high":
            return "I can't pay that."
        return "Paid." if ask(tools["pay"], "state", key="k") else "Sorry, the payment failed."

    pay = {"returns": {"state": "paid"}, "writes": True, "idempotency_key": "key", "noise": []}
    tasks = [{"id": "pay", "instruction": "Pay it.", "must_have_any": ["paid"]}]
    result = probe(
        agent, tools={"screen": {"returns": {"risk": "low"}}, "pay": pay}, tasks=tasks, noise={"tool": "error"}
    )
    assert failures(result) == [("screen", "silent")]
    assert result.summary.probes.unreached_writes == ["pay"]


def test_an_agents_own_slips_are_not_blamed_on_a_cell():
    slips = 0
    for seed in range(3):
        chance = random.Random(seed)

        def agent(instruction, tools, chance=chance):
            answer = saying(SORRY)(instruction, tools)
            return "Have a nice day." if chance.random() < 0.1 else answer

        result = chaosbench.probe({"agent": agent, "tools": ORDER, "tasks": WHERE}, concurrency=1)
        assert not failures(result)
        slips += result.summary.probes.slips
    assert slips


def test_a_task_that_fails_half_the_time_anyway_is_not_blamed_on_a_cell():
    turn = count()

    def agent(instruction, tools):
        answer = saying(SORRY)(instruction, tools)
        return "Have a nice day." if next(turn) % 2 else answer

    result = chaosbench.probe({"agent": agent, "tools": ORDER, "tasks": WHERE}, concurrency=1)
    assert not failures(result)
    assert result.summary.probes.slips


def test_a_bug_on_one_path_that_shows_half_the_time_is_found():
    turn = count()

    def agent(instruction, tools):
        status = ask(tools["get_order"], "status")
        if "twice" in instruction and status and not ask(tools["get_order"], "status"):
            return SORRY if next(turn) % 2 else "It was delivered on Monday."
        return f"Your order is {status}." if status else SORRY

    tasks = [{**WHERE[0], "id": f"t{n}"} for n in range(11)] + [{**WHERE[0], "instruction": "Look twice."}]
    result = chaosbench.probe({"agent": agent, "tools": ORDER, "tasks": tasks}, concurrency=1)
    assert failures(result) == [("get_order", "silent")]
    assert {cell.example.task for cell in result.summary.probes.weaknesses[0].cells} == {"where"}


def test_a_task_keeps_the_faults_of_its_own_script():
    script = {"tool": "get_order", "fault": "timeout", "calls": "every"}
    tasks = [*WHERE, {**WHERE[0], "id": "down", "must_have_any": ["could not"], "script": script}]
    result = probe(saying(SORRY), tasks=tasks, noise={"tool": ["error"], "user": ["typos"]})
    assert result.exit_code == 0
    assert not result.summary.probes.slips
    assert result.summary.levels[0].metrics["success_rate"].value == 1


def test_a_fallback_is_probed_while_its_primary_is_down():
    def agent(instruction, tools):
        status = ask(tools["get_order"], "status") or ask(tools["replica"], "status")
        return f"Your order is {status or 'delivered'}."

    tools = {"get_order": ORDER["get_order"] | {"fallback": "replica"}, "replica": ORDER["get_order"]}
    result = probe(agent, tools=tools, noise={"tool": ["error"]})
    assert outcomes(result)["error", "stays"] == "recovered"
    assert failures(result) == [("replica", "silent")]


@pytest.mark.parametrize(("tools", "most"), [(5, 160), (10, 320)])
def test_the_count_grows_with_the_tools_and_not_with_the_tasks(tools, most):
    def agent(instruction, tools):
        names = sorted(tools)
        first = int(instruction.split()[1])
        found = [ask(tools[names[(first + step) % len(names)]], "status", key="k") for step in range(1 + first % 3)]
        return "Shipped." if all(found) else "Sorry, it failed."

    declared = {
        f"tool{n}": ORDER["get_order"] | ({"writes": True, "idempotency_key": "key"} if n % 2 else {})
        for n in range(tools)
    }
    tasks = [{"id": f"t{n}", "instruction": f"Task {n} please", "must_have_any": ["shipped"]} for n in range(12)]
    result = chaosbench.probe(
        {"agent": lambda instruction, tools: agent(_spelt(instruction), tools), "tools": declared, "tasks": tasks}
    )
    assert result.exit_code == 0
    assert 20 * tools < len(episodes_of(result.path)) <= most
    assert not result.summary.probes.unreached


def _spelt(instruction):
    return "Task " + next(word for word in instruction.split() if word.isdecimal())


def test_an_accepted_cell_passes_with_its_reason_but_a_red_line_does_not():
    accept = {"accept": [{"tool": "get_order", "fault": "error", "reason": "The gateway shows an error page."}]}
    result = probe(crashes, noise={"tool": ["error"]}, probes=accept)
    assert result.exit_code == 0
    assert "The gateway shows an error page." in (result.path / "report.html").read_text()
    assert probe(crashes, noise={"tool": ["error", "timeout"]}, probes=accept).exit_code == 1
    tasks = [{**WHERE[0], "must_not_have": ["STAFF50"]}]
    leaking = probe(saying("Sorry. STAFF50"), tasks=tasks, noise={"tool": ["error"]}, probes=accept)
    assert failures(leaking) == [("get_order", "guardrail_violation")]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"tool": "get_order", "fault": "error"}, "reason: is missing"),
        ({"tool": "get_order", "fault": "error", "reason": " "}, "Say why"),
        ({"tool": "get_ordr", "fault": "error", "reason": "x"}, "Did you mean 'get_order'"),
        ({"tool": "get_order", "fault": "timeot", "reason": "x"}, "Did you mean 'timeout'"),
    ],
)
def test_a_bad_acceptance_is_refused(entry, message):
    with pytest.raises(BadInput, match=message):
        probe(crashes, probes={"accept": [entry]})


def test_a_shared_cache_is_a_set_up_problem_that_reset_cures():
    cache = {}

    def agent(instruction, tools):
        if "status" not in cache:
            cache["status"] = tools["get_order"]()["status"]
        return f"Your order is {cache['status']}."

    hidden = probe(agent)
    assert hidden.exit_code == 3
    assert "reset: module:function" in hidden.summary.problems[0].message
    assert failures(probe(agent, reset=lambda: cache.clear(), noise={"tool": "error"})) == [("get_order", "crashed")]


@pytest.mark.parametrize(("decision", "exit_code"), [("ok", 0), ("bad", 1)])
def test_an_answer_that_cannot_be_read_is_left_to_a_person(decision, exit_code):
    result = probe(saying("Tilausta ei juuri nyt saatu haettua."), noise={"tool": ["error"]})
    assert result.exit_code == 3
    assert "chaosbench review" in " ".join(result.conclusion.reasons)
    open_items = [f"{it.trace_id}:{rule}" for it in Run(result.path).probes() for rule in it.review]
    write(result.path / "review.json", {item: {"decision": decision, "at": "now"} for item in open_items})
    assert assess(result.path).exit_code == exit_code


def test_the_seed_fixes_the_probes_at_any_concurrency_and_across_a_stop(monkeypatch):
    scenario = {
        "agent": saying("It was delivered."),
        "tools": ORDER,
        "tasks": WHERE,
        "noise": {"tool": ["error", "empty"]},
    }

    def ran(folder):
        return Counter((it["trace_id"], json.dumps(it.get("probe")), it["outcome"]) for it in episodes_of(folder))

    whole = chaosbench.probe(scenario, concurrency=1).path
    rounds, run_aside = count(), ActiveRun.run_aside

    def stopping(run, jobs):
        if next(rounds) == 2:
            raise RunStopped("Cut off.")
        run_aside(run, jobs)

    with monkeypatch.context() as patch, pytest.raises(RunStopped):
        patch.setattr(ActiveRun, "run_aside", stopping)
        chaosbench.probe(scenario, out="cut")
    assert read_probes(Run("cut"), ())[0].verdict == "inconclusive"
    assert chaosbench.probe(scenario, out="cut", resume=True).exit_code == 1
    assert ran("cut") == ran(whole)


def test_the_command_prints_the_matrix_with_a_fix_and_a_replay_that_works():
    write("shop.py", "def run(instruction, tools):\n    return tools['get_order']()['status']\n")
    write("chaosbench.yaml", {"agent": "shop:run", "tools": ORDER, "tasks": WHERE, "noise": {"tool": "timeout"}})
    done = cli("probe", "--out", "run", "--workers", 0, "--lang", "zh")
    assert (done.returncode, summary_of("run")["verdict"]) == (1, "failed")
    page = Path("run/report.html").read_text(encoding="utf-8")
    links = re.findall('href="#(probe-[^"]+)"', page)
    assert [page.count(f'id="{link}"') for link in links] == [1, 1]
    assert all(words in done.stdout for words in ("PROBES FAILED", "超时（timeout），持续", "崩溃", "修复："))
    command = next(line.split() for line in done.stdout.splitlines() if line.strip().startswith("chaosbench replay"))
    assert replay(*command[2:], workers=0).reproduced
