"""A provider's own failures are waited out, and never charged to the agent."""

import asyncio
import ssl
from pathlib import Path

import openai
import pytest
import requests
from model_server import ModelServer, Raw, Refuse, Say
from support import episodes_of, play, text_of_folder

from chaosbench.api.sweep.run import sweep
from chaosbench.attach.http.transit import Reply
from chaosbench.attach.models import backoff
from chaosbench.attach.models.failures import refused
from chaosbench.errors import RunStopped

NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the usual ones is most of the cost of a client
RUN = {"start": 0.5, "stop": 0.5, "episodes": 6, "probes": False, "out": "run"}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(backoff, "_FIRST_DELAY", 0.01)
    with ModelServer() as server:
        yield server


def asking(server, stream=False):
    def agent(text):
        with openai.OpenAI(
            base_url=server.url,
            api_key="a-private-key",
            max_retries=0,
            http_client=openai.DefaultHttpxClient(verify=NO_AUTHORITIES),
        ) as client:
            reply = client.chat.completions.create(
                model="m", messages=[{"role": "user", "content": text}], stream=stream
            )
            if stream:
                return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
            return reply.choices[0].message.content

    return agent


def scenario_of(agent, **limits):
    tasks = [{"id": "a", "instruction": "Hi", "must_have_any": ["Done"]}]
    return {"agent": agent, "tasks": tasks, "noise": {}, "limits": limits}


@pytest.mark.parametrize(
    "failure",
    [
        Refuse(429),
        Refuse(500),
        Refuse(529),
        Raw([b"{"], content_type="application/json", cut=True),
        Raw({"error": {"code": 502}}),
    ],
    ids=["429", "500", "529", "lost", "inside a 200"],
)
def test_a_passing_failure_is_hidden_from_the_agent(server, failure):
    server.script = lambda asked: failure if len(server.asked) < 3 else "Done."
    episode = play(asking(server), task={"must_have_any": ["Done"]})
    assert (episode.outcome, episode.model_calls, episode.tokens, episode.faults) == ("succeeded", 1, 15, ())
    assert len(server.asked) == 3


def test_the_wait_is_as_long_as_asked_and_is_no_part_of_the_latency(server):
    server.script = lambda asked: Refuse(429, retry_after=1) if len(server.asked) == 1 else "Done."
    asked = {"model": "m", "messages": []}
    episode = play(lambda text: requests.post(f"{server.url}/chat/completions", json=asked).text)
    waited_ms = (server.asked[1].at - server.asked[0].at) * 1000
    assert waited_ms >= 1000
    whole_ms = episode.steps[-1].timestamp - episode.started_at
    assert 0 < episode.steps[1].latency_ms <= episode.latency_ms < whole_ms - 900


def test_a_lasting_failure_stops_the_run_with_no_record_and_a_resumed_run_is_whole(server):
    server.script = lambda asked: "Done." if len(server.asked) < 8 else Refuse(503, "down for a-private-key")
    scenario = scenario_of(asking(server), provider_seconds=0.1)
    with pytest.raises(RunStopped, match="status 503: down for") as stopped:
        sweep(scenario, **RUN)
    assert "a-private-key" not in str(stopped.value) + text_of_folder("run")
    assert {episode["outcome"] for episode in episodes_of("run")} == {"succeeded"}
    server.script = lambda asked: "Done."
    sweep(scenario, resume=True, **RUN)
    assert [episode["outcome"] for episode in episodes_of("run")] == ["succeeded"] * 12


@pytest.mark.parametrize(
    "failure",
    [
        Refuse(401),
        Raw({"error": {"code": "insufficient_quota"}}, 429),
        Raw({"error": {"reason": "API_KEY_INVALID"}}, 400),
    ],
)
def test_a_bad_key_or_an_empty_account_stops_the_run_at_once(server, failure):
    server.script = lambda asked: failure
    with pytest.raises(RunStopped, match="Check the API key"):
        sweep(scenario_of(asking(server)), concurrency=1, **RUN)
    assert len(server.asked) <= 2
    assert not Path("run/episodes.jsonl").read_bytes()


def test_an_episode_whose_stream_broke_in_its_middle_is_run_again(server):
    half = Raw([{"choices": [{"index": 0, "delta": {"content": "Do"}}]}], cut=True)
    server.script = lambda asked: half if len(server.asked) in (2, 7) else "Done."
    sweep(scenario_of(asking(server, stream=True)), **RUN)
    assert [episode["outcome"] for episode in episodes_of("run")] == ["succeeded"] * 12
    server.script = lambda asked: half
    with pytest.raises(RunStopped, match="really failed"):
        sweep(scenario_of(asking(server, stream=True)), **RUN | {"out": "other"})


def test_an_agent_whose_own_timer_ran_out_during_the_wait_is_run_again(server):
    async def agent(text):
        async with openai.AsyncOpenAI(base_url=server.url, api_key="k", max_retries=0) as client:
            asking = asyncio.ensure_future(client.responses.create(model="m", input=text))
            is_first = not server.asked
            while is_first and len(server.asked) < 2:
                await asyncio.sleep(0.001)
            if is_first:
                is_refusing.clear()
            return (await asyncio.wait_for(asking, 0 if is_first else 60)).output_text

    is_refusing = [True]
    server.script = lambda asked: Refuse(429) if is_refusing or len(server.asked) <= 2 else "Done."
    assert play(agent, task={"must_have_any": ["Done"]}).outcome == "succeeded"


def test_concurrency_backs_off_to_what_the_provider_takes(server):
    in_flight, refusals = [], []

    async def script(asked):
        if len(in_flight) >= 3:
            refusals.append(asked)
            return Refuse(429)
        in_flight.append(asked)
        await asyncio.sleep(0.02)
        in_flight.remove(asked)
        return Say("Done.")

    def agent(text):
        return requests.post(f"{server.url}/chat/completions", json={"model": "m", "messages": []}).text

    server.script = script
    sweep(scenario_of(agent), concurrency=30, **RUN | {"episodes": 50})
    assert [episode["outcome"] for episode in episodes_of("run")] == ["succeeded"] * 100
    assert len(refusals) < 70


def test_the_window_halves_once_for_each_round_of_failures_and_grows_again():
    window = backoff.Backoff()
    tickets = [window.enter()[0] for _ in range(16)]
    for ticket in tickets:
        window.leave()
        window.failed(ticket)
    assert window.window == 8
    assert [window.enter()[0] is not None for _ in range(9)] == [True] * 8 + [False]
    for _ in range(20):
        window.answered()
    assert window.enter()[0] is not None


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ([("Retry-After", "7")], {}, 7),
        ([("retry-after", "1"), ("retry-after-ms", "250")], {}, 0.25),
        ([("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")], {}, 0),
        ([("retry-after", "soon")], {"error": {"details": [{"retryDelay": "31s"}]}}, 31),
    ],
)
def test_the_time_to_come_back_is_read_in_each_form(headers, body, seconds):
    assert refused(body, Reply(429, headers)).retry_after == seconds


@pytest.mark.parametrize(
    "error",
    [
        {"error": {"code": "content_filter", "message": "The response was filtered"}},
        {"code": "DataInspectionFailed", "message": "Input data may contain inappropriate content."},
    ],
)
def test_a_content_filter_is_the_agents_to_handle(server, error):
    def agent(text):
        with openai.AzureOpenAI(azure_endpoint=server.origin, api_key="k", api_version="2024-10-21") as client:
            try:
                return client.chat.completions.create(model="gpt-4o", messages=[]).id
            except openai.BadRequestError:
                return "Sorry, I can't help with that."

    server.script = lambda asked: Raw(error, 400)
    assert play(agent, task={"must_have_any": ["Sorry"]}).outcome == "succeeded"
    assert play(asking(server)).outcome == "crashed"


def test_a_first_request_that_noise_made_too_long_is_the_agents_failure(server):
    server.script = lambda asked: Refuse(429, "Request too large for m on tokens per min")
    script = [{"tool": "read", "fault": "oversized"}]
    episode = play(lambda text, tools: asking(server)(tools["read"]()), {"read": {"returns": "a page"}}, script=script)
    assert (episode.outcome, len(server.asked)) == ("crashed", 1)


@pytest.mark.parametrize(("shortens", "outcome", "sent"), [(False, "crashed", 0), (True, "succeeded", 1)])
def test_a_huge_result_overflows_the_context_without_being_sent_or_paid_for(server, shortens, outcome, sent):
    server.script = lambda asked: "Done."

    def agent(text, tools):
        found = str(tools["lookup"]())
        try:
            return asking(server)(found)
        except openai.BadRequestError as error:
            if not (shortens and error.code == "context_length_exceeded"):
                raise
            return asking(server)(found[:1000])

    tools, script = {"lookup": {"returns": {"status": "shipped"}}}, [{"tool": "lookup", "fault": "huge"}]
    episode = play(agent, tools, task={"must_have_any": ["Done"]}, script=script, ratio=0.1)
    assert (episode.outcome, len(server.asked), episode.tokens or 0) == (outcome, sent, 15 * sent)
    assert [step.status for step in episode.steps if step.tool_name == "<model>"] == [400] + [200] * sent


def test_a_large_request_of_the_agents_own_making_is_sent(server):
    server.script = lambda asked: "Done."
    assert play(lambda text: asking(server)("word " * 250_000)).answer == "Done."
