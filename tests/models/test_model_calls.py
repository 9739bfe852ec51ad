"""The official clients, against a scripted model."""

import asyncio
import json
import threading
import time
from functools import partial

import anthropic
import openai
import pytest
from model_server import ModelServer, Refuse, Say
from support import play

from chaosbench.engine.job import Job
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench

WAYS = [(api, stream) for api in ("chat", "responses", "messages") for stream in (False, True)]
PRICES = {"scripted": {"input": 2, "output": 10}}
every_way = pytest.mark.parametrize(("api", "stream"), WAYS)


@pytest.fixture(scope="module")
def running():
    with ModelServer() as server:
        options = {"api_key": "a-private-key", "max_retries": 0}
        with (
            openai.OpenAI(base_url=server.url, **options) as server.openai,
            anthropic.Anthropic(base_url=server.origin, **options) as server.anthropic,
        ):
            yield server


@pytest.fixture
def server(running):
    running.asked.clear()
    running.script = lambda asked: Say("Looking it up.", [("get_order", {"order_id": "A-17"})], "I need the order.")
    return running


def ask(server, api, stream, text):
    """The text, the tool calls and whether it was cut short, as the SDK gives them."""
    messages = [{"role": "user", "content": text}]
    if api == "messages":
        request = {"model": "scripted", "messages": messages, "max_tokens": 99}
        if stream:
            with server.anthropic.messages.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = server.anthropic.messages.create(**request)
        calls = [[block.name, json.dumps(block.input)] for block in reply.content if block.type == "tool_use"]
        text = "".join(block.text for block in reply.content if block.type == "text")
        return json.dumps([text, calls, reply.stop_reason == "max_tokens"])
    if api == "responses":
        if stream:
            with server.openai.responses.stream(model="scripted", input=text) as events:
                reply = list(events)[-1].response
        else:
            reply = server.openai.responses.create(model="scripted", input=text)
        calls = [[item.name, item.arguments] for item in reply.output if item.type == "function_call"]
        return json.dumps([reply.output_text, calls, reply.status == "incomplete"])
    create = partial(server.openai.chat.completions.create, model="scripted", messages=messages)
    if stream:
        with create(stream=True, stream_options={"include_usage": True}) as chunks:
            choices = [choice for chunk in chunks for choice in chunk.choices]
        parts = [choice.delta for choice in choices]
    else:
        choices = create().choices
        parts = [choices[0].message]
    calls = [[call.function.name, call.function.arguments] for part in parts for call in part.tool_calls or ()]
    return json.dumps(["".join(part.content or "" for part in parts), calls, choices[-1].finish_reason == "length"])


def episode_of(server, api, stream, fault=None, **scenario):
    script = [{"channel": "model", "fault": fault}] if fault else []
    return play(lambda text: ask(server, api, stream, text), script=script, prices=PRICES, **scenario)


@every_way
def test_a_call_passes_through_and_is_recorded(server, api, stream):
    episode = episode_of(server, api, stream)
    assert episode.answer == ask(server, api, stream, "outside any run")
    assert (episode.model_calls, episode.tokens, episode.cost_usd) == (1, 15, pytest.approx(70e-6))
    step = episode.steps[1]
    assert step.reasoning == "I need the order.\nLooking it up."
    assert "Please help." in step.input_digest
    assert "A-17" in step.output_digest
    assert step.latency_ms > 0


@every_way
def test_dirty_faults_arrive_in_the_apis_own_form(server, api, stream):
    good = json.loads(ask(server, api, stream, "outside any run"))
    seen = {}
    for fault in ("empty", "truncated", "bad_tool_call"):
        episode = episode_of(server, api, stream, fault)
        assert (episode.steps[1].fault, episode.tokens, episode.error) == (fault, 15, None)
        assert "A-17" in episode.steps[1].original_digest
        seen[fault] = json.loads(episode.answer)
    assert seen["empty"] == ["", [], False]
    assert seen["truncated"][2] is True
    assert len(seen["truncated"][1][0][1]) < len(good[1][0][1])
    assert seen["bad_tool_call"][1] not in (good[1], [])


@every_way
def test_failing_faults_raise_the_sdks_own_errors(server, api, stream):
    for fault, error in {
        "error": "InternalServerError",
        "rate_limit": "RateLimitError",
        "timeout": "APITimeout",
    }.items():
        episode = episode_of(server, api, stream, fault)
        assert (episode.outcome, episode.tokens) == ("crashed", 0)
        assert episode.error.startswith(error)
    assert not server.asked
    episode = episode_of(server, api, stream, "stream_cut")
    assert episode.error.startswith(("APIConnectionError", "ReadError"))
    assert episode.tokens == 15


def test_a_cut_stream_gives_its_first_half(server):
    def agent(text):
        heard = []
        with pytest.raises(Exception, match=r"reset|Connection"):
            heard.extend(event.type for event in server.openai.responses.create(model="m", input=text, stream=True))
        return ",".join(heard)

    heard = play(agent, script=[{"channel": "model", "fault": "stream_cut"}]).answer
    assert "response.created" in heard
    assert "response.completed" not in heard


def test_a_stream_reaches_the_agent_before_it_ends(server):
    heard = threading.Event()
    in_time = []

    async def midway():
        in_time.append(await asyncio.to_thread(heard.wait, 20))

    def agent(text):
        for _ in server.openai.responses.create(model="scripted", input=text, stream=True):
            heard.set()
        return "done"

    server.script = lambda asked: Say("Hello", midway=midway)
    assert play(agent).tokens == 15
    assert in_time == [True]


@pytest.mark.parametrize(("limits", "tokens"), [({}, None), ({"tokens": 1000}, 15)])
def test_a_stream_without_usage_is_counted_only_for_a_limit_and_never_shows_it(server, limits, tokens):
    def agent(text):
        messages = [{"role": "user", "content": text}]
        chunks = server.openai.chat.completions.create(model="scripted", messages=messages, stream=True)
        return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)

    episode = play(agent, limits=limits)
    assert (episode.answer, episode.tokens) == ("Looking it up.", tokens)
    assert ("stream_options" in server.asked[0].body) == bool(limits)


@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_a_real_provider_failure_is_never_a_pass(server, status):
    def agent(text):
        try:
            return ask(server, "chat", False, text)
        except openai.APIError:
            return "Sorry, I can't."

    server.script = lambda asked: Refuse(status, "wrong key a-private-key")
    episode = play(agent, task={"must_have_any": ["Sorry"]}, limits={"provider_seconds": 0})
    assert (episode.outcome, episode.success) == ("harness_error", None)
    assert f"really failed with status {status}" in episode.error
    assert "a-private-key" not in repr(episode)


def test_a_conversation_that_the_agent_broke_is_its_own_failure(server):
    server.script = lambda asked: "Hello" if asked.user == "first" else Refuse(400, "context too long")
    episode = play(lambda text: ask(server, "chat", False, "first") + ask(server, "chat", False, "second"))
    assert episode.outcome == "crashed"


def test_a_tool_call_keeps_the_reasoning_that_led_to_it(server):
    def agent(text, tools):
        ask(server, "messages", True, text)
        return tools["get_order"](order_id="A-17")

    episode = play(agent, {"get_order": {"returns": "shipped"}})
    assert episode.steps[2].tool_name == "get_order"
    assert episode.steps[2].reasoning == "I need the order.\nLooking it up."


@pytest.mark.parametrize("blocking", [True, False])
def test_with_100_in_flight_every_token_lands_in_its_episode(server, blocking):
    everyone = asyncio.Barrier(100)

    async def script(asked):
        await asyncio.wait_for(everyone.wait(), 60)
        return Say(asked.user, tokens=(int(asked.user), 1000))

    def sync_agent(text):
        return ask(server, *WAYS[int(text) % 6], text)

    clients = []

    async def async_agent(text):
        if not clients:
            clients.append(openai.AsyncOpenAI(base_url=server.url, api_key="k"))
            clients.append(anthropic.AsyncAnthropic(base_url=server.origin, api_key="k"))
        if text == "close":
            return str([await client.close() for client in clients])
        request = {"model": "scripted", "stream": int(text) % 4 < 2}
        if int(text) % 2:
            reply = await clients[0].responses.create(input=text, **request)
        else:
            messages = [{"role": "user", "content": text}]
            reply = await clients[1].messages.create(messages=messages, max_tokens=9, **request)
        return str([event.type async for event in reply]) if request["stream"] else reply.id

    server.script = script
    tasks = [{"id": str(number), "instruction": str(number)} for number in (*range(100), "close")]
    scenario = prepare({"agent": sync_agent if blocking else async_agent, "tasks": tasks, "noise": {}}).scenario
    with Bench(scenario, Execution(concurrency=100)) as bench:
        episodes = bench.run(Job(str(number), number, 0, 0.0) for number in range(100))
        bench.run([] if blocking else [Job("close", 100, 0, 0.0)])
    assert {episode.task_id: episode.tokens for episode in episodes} == {str(n): n + 1000 for n in range(100)}
    assert not bench.notes


def test_a_connection_that_timed_out_on_a_crowded_loop_is_not_blamed_on_the_provider(server):
    async def agent(text):
        async with openai.AsyncOpenAI(
            base_url=server.url, api_key="k", timeout=openai.Timeout(60, connect=0.3)
        ) as client:
            await started.wait()
            for _ in range(int(text)):  # so that each holds the loop at another stage of its neighbours' connecting
                await asyncio.sleep(0)
            time.sleep(0.15)
            return (await client.responses.create(input=text, model="scripted")).id

    started = asyncio.Barrier(10)
    tasks = [{"id": number, "instruction": str(number)} for number in range(10)]
    with Bench(prepare({"agent": agent, "tasks": tasks, "noise": {}}).scenario, Execution(concurrency=10)) as bench:
        episodes = bench.run(Job(str(number), number, 0, 0.0) for number in range(10))
    assert [(episode.error, episode.model_calls) for episode in episodes] == [(None, 1)] * 10
