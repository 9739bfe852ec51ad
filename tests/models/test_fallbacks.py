"""Models that the scenario names: their own faults, their service under load, and mocks for them."""

import asyncio

import httpx
import openai
import pytest
from model_server import ModelServer
from support import episodes_of, play, summary_of

import chaosbench
from chaosbench.errors import BadInput

TASKS = [{"id": "a", "instruction": "Where is my order?", "must_have_any": ["shipped"]}]
MOCKED = {"main": {"returns": "It has shipped.", "fallback": "spare"}, "spare": {"returns": "It shipped."}}


@pytest.fixture
def server():
    with ModelServer(lambda asked: "It has shipped.") as server:
        yield server


def asker(server):
    client = httpx.AsyncClient(base_url=server.url, headers={"connection": "close"})

    async def ask(model, text):
        reply = await client.post(
            "/chat/completions", json={"model": model, "messages": [{"role": "user", "content": text}]}
        )
        return reply.raise_for_status().json()["choices"][0]["message"]["content"]

    return ask


def load(agent, models, out):
    scenario = {"agent": agent, "tasks": TASKS, "noise": {}, "models": models}
    chaosbench.load(scenario, concurrency=[10], duration=0.5, gate=True, out=out)
    [level] = summary_of(out)["levels"]
    return level


def test_a_429_that_sends_everyone_to_the_fallback_at_once_is_caught(server):
    ask, two_at_once = asker(server), asyncio.Semaphore(2)

    async def stampeding(text):
        try:
            return await ask("main", text)
        except httpx.HTTPStatusError:
            return await ask("spare", text)

    async def orderly(text):
        try:
            return await ask("main", text)
        except httpx.HTTPStatusError:
            async with two_at_once:
                return await ask("spare", text)

    models = {name: model | {"latency_ms": 50, "capacity": {"concurrent": 3}} for name, model in MOCKED.items()}
    buggy, fixed = load(stampeding, models, "buggy"), load(orderly, models, "fixed")
    assert summary_of("buggy")["verdict"] in ("failed", "inconclusive")  # a busy machine runs too few to be sure
    assert buggy["tools"]["<model:spare>"]["refusals"] > 0 == fixed["tools"]["<model:spare>"]["refusals"]
    assert buggy["metrics"]["success_rate"]["value"] < 0.8
    assert fixed["metrics"]["success_rate"]["value"] == 1
    assert fixed["fallbacks"]["<model:main>"]["share"] > 0
    assert not server.asked


def test_a_fallback_that_never_fires_after_timeouts_and_then_429s_is_caught(server):
    def agent_that_falls_back_on(*errors):
        def agent(text):
            with openai.OpenAI(base_url=server.url, api_key="k", max_retries=0) as client:
                for _ in range(4):
                    try:
                        return client.responses.create(model="main", input=text).output_text
                    except openai.APIError as error:
                        last = error
                if isinstance(last, errors):  # the bug: only the last failure is looked at
                    return client.responses.create(model="spare", input=text).output_text
                raise last

        return agent

    def outcome(agent, last_fault):
        script = [
            {"model": "main", "fault": "timeout", "calls": [1, 2]},
            {"model": "main", "fault": last_fault, "calls": [3, 4]},
        ]
        return play(agent, task=TASKS[0], models=MOCKED, script=script).outcome

    buggy, fixed = agent_that_falls_back_on(openai.APITimeoutError), agent_that_falls_back_on(openai.APIError)
    assert [outcome(buggy, "timeout"), outcome(buggy, "rate_limit")] == ["succeeded", "crashed"]
    assert outcome(fixed, "rate_limit") == "succeeded"
    assert not server.asked


def test_noise_can_name_a_model(server):
    ask = asker(server)

    async def agent(text):
        return await ask("main", text) or await ask("spare", text)

    episode = play(
        agent, ratio=1, models={"main": {"noise": ["empty"]}, "spare": {"noise": []}}, noise={"model": ["error"]}
    )
    assert (episode.answer, episode.draws, episode.tokens) == ("It has shipped.", {"<model:main>": 1}, 30)


def test_a_load_test_with_reused_replies_pays_only_in_its_rehearsal(server):
    ask = asker(server)
    level = load(lambda text: ask("main", text), {"main": {"reuse": True, "latency_ms": 20}}, "run")
    assert len(server.asked) <= 8 < level["episodes"]
    assert {episode["outcome"] for episode in episodes_of("run")} == {"succeeded"}


def test_a_mock_gets_the_request_and_fixed_replies_come_in_turn(server):
    ask = asker(server)

    async def agent(text):
        return "|".join([await ask("main", text) for _ in range(3)])

    assert play(agent, models={"main": {"returns": ["one", "two"]}}).answer == "one|two|two"
    assert play(agent, models={"main": {"mock": lambda request: request["model"]}}).answer == "main|main|main"
    assert "the mock of the model main broke" in play(agent, models={"main": {"mock": lambda: 1 / 0}}).error


@pytest.mark.parametrize(
    ("scenario", "problem"),
    [
        ({"models": MOCKED, "script": {"model": "mian", "fault": "error"}}, "Did you mean 'main'"),
        ({"models": MOCKED, "script": {"channel": "model", "fault": "error"}}, "say which"),
        ({"models": {"main": {"fallback": "spare"}}}, "'spare' is not under models"),
        ({"models": {"main": {"noise": ["missing_field"]}}}, "missing_field"),
        ({"models": {"main": {"returns": "Hi", "reuse": True}}}, "Keep one"),
    ],
)
def test_a_mistake_in_naming_a_model_is_bad_input(scenario, problem):
    with pytest.raises(BadInput, match=problem):
        play(lambda text: text, **scenario)
