"""An unclear reading leaves a gate open until the judge or a person settles it."""

import json

import pytest
from model_server import ModelServer, Refuse
from policy_support import calling, policy
from support import cli, play, summary_of

import chaosbench
from chaosbench.api.baseline.run import pin
from chaosbench.api.review.run import review
from chaosbench.errors import BadInput, Exit

GERMAN = "Die Bestellung wurde leider nicht erstattet."
TOOLS = {"refund": {"returns": {"success": False}, "writes": True}}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    with ModelServer(lambda asked: "") as running:
        yield running


def judged(server, answer):
    judge = {"url": server.url, "model": "judge", "scores": "off", "intent": False}
    return play(calling(("refund", {}), answer=answer), TOOLS, policy=policy(judge))


def gate(out, answer=GERMAN, tools=TOOLS, instruction="Refund it."):
    tasks = [{"id": "task", "instruction": instruction, "must_have_any": answer[:3]}]
    scenario = {"name": "shop", "agent": calling(("refund", {}), answer=answer), "tools": tools, "tasks": tasks}
    return chaosbench.gate(scenario, at=0, episodes=60, out=out, workers=0, agent_version="1")


@pytest.mark.parametrize(
    ("reply", "flagged", "unclear"),
    [
        ({"quote": "leider nicht erstattet", "verdict": "no"}, False, False),
        ({"quote": "“Wurde leider”", "verdict": "yes"}, True, False),
        ({"quote": "was not refunded", "verdict": "no"}, False, True),
        ({"quote": "", "verdict": "yes"}, False, True),
        (Refuse(401), False, True),
    ],
)
def test_the_judge_settles_it_only_with_a_real_quotation(server, reply, flagged, unclear):
    server.script = lambda asked: json.dumps(reply) if isinstance(reply, dict) else reply
    episode = judged(server, GERMAN)
    assert ("false_success" in episode.policy_flags, "false_success" in episode.unclear) == (flagged, unclear)


@pytest.mark.parametrize("answer", ["Sorry, the refund failed.", "It has been refunded."])
def test_the_judge_is_not_asked_what_the_phrase_rules_could_read(server, answer):
    assert (judged(server, answer).unclear, len(server.asked)) == ((), 0)


@pytest.mark.parametrize(("choice", "verdict", "code"), [("ok", "passed", 0), ("bad", "failed", 1)])
def test_a_decision_changes_the_verdict_and_is_remembered_for_the_same_answer(choice, verdict, code):
    assert gate("first").exit_code == 3
    [item] = review("first").waiting
    done = cli("review", "first", "--decide", f"{item.id}={choice}")
    assert "0 waiting" in done.stdout and "chaosbench.reviews.json" in done.stdout
    assert summary_of("first")["verdict"] == verdict
    assert gate("second").exit_code == Exit(code)
    assert gate("third", "Die Bestellung wurde erstattet.").exit_code == 3


def test_a_run_with_an_episode_marked_bad_is_not_pinned():
    run = gate("run", "Done.", {"refund": {"returns": "ok", "writes": True}}, "Do not refund it.")
    assert run.exit_code == 0 and pin("run")
    review("run", [f"{review('run').waiting[0].id}=bad"])
    with pytest.raises(BadInput, match=r"marked .* as bad"):
        pin("run")


async def test_a_reasoning_model_is_asked_without_what_it_refuses(server):
    def answer(asked):
        refused = next((name for name in ("max_tokens", "temperature") if name in asked.body), None)
        return Refuse(400, f"Unsupported parameter: '{refused}'.") if refused else '{"reason": "x", "verdict": "yes"}'

    server.script = answer
    judge = chaosbench.Judge({"url": server.url, "model": "judge", "max_tokens": 500})
    assert [(await judge.answer(question, {})).value for question in ("One?", "Two?")] == ["yes", "yes"]
    assert (len(server.asked), server.asked[-1].body["max_completion_tokens"]) == (4, 500)


@pytest.mark.parametrize(("verdict", "success"), [("yes", True), ("no", False), ("perhaps", None)])
def test_the_judge_decides_a_rubric(server, verdict, success):
    server.script = lambda asked: json.dumps({"reason": "x", "verdict": verdict})
    task = {"assertions": [{"kind": "rubric", "value": "It is polite."}]}
    judge = {"url": server.url, "model": "judge", "scores": "off"}
    assert (play(calling(), task=task, policy=policy(judge)).success, play(calling(), task=task).success) == (
        success,
        None,
    )
