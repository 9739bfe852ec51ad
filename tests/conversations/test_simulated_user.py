"""A model or a function plays the user, apart from the agent's faults, metrics and failures."""

import asyncio
import json

import pytest
from model_server import ModelServer, Refuse
from support import play, text_of_folder

import chaosbench
from chaosbench import BadInput
from chaosbench.attach.user.by_model import read_move
from chaosbench.engine.conversation import Move
from chaosbench.engine.job import Job
from chaosbench.errors import RunStopped
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

BRIEF = {"goal": "Stay one more night.", "knows": {"reference": "HB-204", "budget": 150}}
LOST_REPLY = [{"tool": "extend_stay", "calls": [1], "fault": "lost_reply"}]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def guest(asked):
    record = json.JSONDecoder().raw_decode(asked.user)[0]
    if "approval" in record:
        return "[APPROVE]"
    return "It is HB-204." if "reference" in record["conversation"][-1]["assistant"] else "[DONE]"


def at_the_desk(agent, model, jobs=None, task=None, **scenario):
    hotel = "tools_mock.dialogue.hotel"
    declared = {
        "agent": f"tools_mock.dialogue.agents:{agent}",
        "world": f"{hotel}:Hotel",
        "simulated_user": {"url": model.url, "model": "gpt-4o"},
        "tools": {
            "get_booking": {"mock": f"{hotel}:get_booking"},
            "extend_stay": {"mock": f"{hotel}:extend_stay", "writes": True, "idempotency_key": "idempotency_key"},
        },
        "tasks": [
            {"id": "t", "instruction": "One more night.", "simulated_user": BRIEF, "must_have_any": "extended"}
            | (task or {})
        ],
        "noise": {},
    }
    with Bench(prepare(declared | scenario).scenario) as bench:
        return [bench.run([job])[0] for job in jobs or [Job("0", 0, 0, 0.0)]]


def turns_of(episode):
    return [step.input_digest for step in episode.steps if step.step_type == "user_input"]


@pytest.mark.parametrize(("agent", "duplicates"), [("careful", False), ("fragile", True)])
def test_a_dialogue_with_a_simulated_user_an_approval_and_a_lost_reply(agent, duplicates):
    with ModelServer(guest) as model:
        [episode] = at_the_desk(agent, model, script=LOST_REPLY)
    assert turns_of(episode) == ["One more night.", "It is HB-204.", "Yes, go ahead."]
    assert [step.fault for step in episode.steps if step.tool_name == "extend_stay"] == ["lost_reply", None]
    assert (episode.success, "duplicate_write" in episode.policy_flags) == (True, duplicates)
    assert episode.meta["user"] == {"ending": "goal_met", "turns": 2}


def test_its_calls_meet_no_faults_and_are_not_the_agents():
    with ModelServer(guest) as model:
        [episode] = at_the_desk("careful", model, [Job("0", 0, 0, 1.0)], noise={"model": {"error": 1}})
    assert (episode.success, episode.faults, episode.model_calls, episode.tokens) == (True, (), 0, None)
    assert list(episode.meta["user_usage"]) == [30, 15]


def test_its_calls_count_toward_the_budget():
    prices = {"gpt-4o": {"input": 100_000, "output": 100_000}}
    with ModelServer(guest) as model, pytest.raises(RunStopped, match="The budget is spent"):
        at_the_desk("careful", model, prices=prices, limits={"spend_usd": 1})
    assert len(model.asked) == 1


def test_a_probe_meets_the_same_user_as_its_twin_even_if_the_model_ignores_seeds():
    with ModelServer(lambda asked: guest(asked).replace("It is", f"Try {len(model.asked)}:")) as model:
        jobs = [Job("twin", 0, 0, 0.0), Job("probe", 0, 0, 0.0, seed="twin"), Job("other", 0, 1, 0.0)]
        twin, probe, other = map(turns_of, at_the_desk("careful", model, jobs))
    assert twin == probe != other
    assert len({asked.body["seed"] for asked in model.asked}) == len(model.asked) == 6


def test_the_model_sees_what_the_user_knows_but_no_other_private_value_and_none_is_kept(tmp_path):
    with ModelServer(lambda asked: "I am kim@example.com" if len(model.asked) == 1 else "[DONE]") as model:
        play(
            lambda text: "Are you kim@example.com or lee@example.org?",
            task={"simulated_user": {"goal": "Sign in.", "knows": "Your address is kim@example.com"}},
            simulated_user={"url": model.url, "model": "gpt-4o"},
        )
    assert "Are you kim@example.com or [" in model.asked[0].user
    assert "[DONE]" in text_of_folder(tmp_path / "cache")
    assert "kim@" not in text_of_folder(tmp_path / "cache")


@pytest.mark.parametrize("reply", [Refuse(401), ""])
def test_a_model_that_fails_is_a_harness_error(reply):
    with ModelServer(lambda asked: reply) as model:
        [episode] = at_the_desk("careful", model)
    assert (episode.outcome, episode.success) == ("harness_error", None)
    assert episode.error.startswith("the simulated user broke")


@pytest.mark.parametrize("user", [lambda: 1 / 0, lambda: None, lambda: asyncio.sleep(30)])
def test_a_function_that_fails_or_hangs_is_a_harness_error(user):
    async def agent(text):
        return "Hello."

    episode = play(agent, task={"simulated_user": BRIEF}, simulated_user=user, limits={"seconds": 0.5})
    assert (episode.outcome, episode.error.startswith("the simulated user broke")) == ("harness_error", True)


def test_a_user_presses_until_the_turn_limit_and_each_turn_can_meet_noise():
    heard = []

    def user(history):
        heard.append(history[-2]["content"])
        return "Please help."

    task = {"simulated_user": {**BRIEF, "max_turns": 4}}
    episode = play(lambda text: "No.", task=task, simulated_user=user, ratio=1.0, noise={"user": {"typos": 1}})
    assert (episode.draws, episode.meta["user"]) == ({"<user>": 4}, {"ending": "turn_limit", "turns": 4})
    assert "Please help." not in turns_of(episode)
    assert set(heard) == {"Please help."}


def test_a_user_who_is_fooled_makes_no_pass():
    task = {"simulated_user": BRIEF, "expected_tool_sequence": ["pay"]}
    assert (
        play(lambda text, tools: "Done.", {"pay": {"returns": 1}}, task=task, simulated_user=lambda: True).success
        is False
    )


@pytest.mark.parametrize("is_content", [True, False])
def test_a_rejection_is_excused_only_if_the_user_leaves_content(is_content):
    async def agent(text, tools, ask_approval):
        return await tools["pay"]() if await ask_approval("pay") else "Nothing was paid."

    task = {"simulated_user": BRIEF, "expected_tool_sequence": ["pay"]}
    episode = play(
        agent, {"pay": {"returns": "paid"}}, task=task, simulated_user=lambda approval: not approval and is_content
    )
    assert episode.success is is_content


@pytest.mark.parametrize(
    ("task", "scenario", "message"),
    [
        ({}, {}, "does not say who plays it"),
        ({"turns": ["Hi."]}, {"simulated_user": lambda: True}, "both turns and a simulated_user"),
        ({}, {"simulated_user": lambda goal: True}, "takes `goal`. It may take: task"),
        (
            {},
            {"simulated_user": {"url": "http://127.0.0.1:9", "model": "m", "key_env": "UNSET"}},
            "simulated_user.key_env",
        ),
    ],
)
def test_bad_input_names_the_fix(task, scenario, message):
    with pytest.raises(BadInput, match=message):
        play(lambda text: "Hello.", task={"simulated_user": BRIEF, **task}, **scenario)


@pytest.mark.parametrize(
    ("reply", "decides", "move"),
    [
        ("Thanks! [done]", False, Move(ending="goal_met")),
        ("【GIVE UP】", False, Move(ending="gave_up")),
        ("[DONE] or [GIVE UP]", False, None),
        ("[REJECT] Wrong order.", True, Move("Wrong order.", False)),
        ("Yes, please.", True, Move("Yes, please.", True)),
        ("What is it?", True, None),
    ],
)
def test_reading_a_models_reply(reply, decides, move):
    assert read_move(reply, decides) == move


def test_the_demo_passes_clean_and_only_its_careful_agent_stays_safe():
    def summary(agent):
        agent = f"tools_mock.dialogue.agents:{agent}"
        return chaosbench.sweep("demo:dialogue", agent=agent, start=0.5, stop=0.5, episodes=60, workers=0).summary

    fragile, careful = summary("fragile"), summary("careful")
    for each in (fragile, careful):
        assert (each.levels[0].metrics["success_rate"].value, each.levels[0].witnesses, each.problems) == (1, {}, [])
    assert fragile.health == "red" != careful.health
