"""`agent: {url: ...}`"""

import asyncio
import json

import aiohttp
import pytest
from aiohttp import web
from model_server import ModelServer
from support import episodes_of, play, text_of_folder
from wire_support import free_port, in_background, service

from chaosbench import BadInput, sweep

ECHO = {"echo": {"http": "GET https://shop.example/echo", "returns": {"fine": True}}}
EPISODE = "X-Chaosbench-Episode"


def answering(reply, asked=None, status=200):
    async def handle(request):
        if asked is not None:
            asked.append((request.headers, await request.json()))
        return web.Response(text=reply if isinstance(reply, str) else json.dumps(reply), status=status)

    return in_background(service(handle))


def calling(port, passed_on, together=1):
    """A service that was set up with one proxy address. It waits until `together` turns are in flight."""
    barrier = asyncio.Barrier(together)

    async def handle(request):
        number = (await request.json())["instruction"]
        if number != "0":  # a run's first episode goes alone
            await barrier.wait()
        headers = {name: request.headers[name] for name in passed_on}
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/echo?number={number}", headers=headers) as reply:
            return web.Response(text=str(reply.status))

    return in_background(service(handle))


@pytest.mark.parametrize(
    ("reply", "more"),
    [
        ("你好", {}),
        ('"你好"', {}),
        ({"final_answer": "你好"}, {}),
        ({"id": 1, "output": "你好"}, {}),
        ({"data": [{"said": "你好"}]}, {"answer": "data.0.said"}),
    ],
)
def test_the_answer_is_found_in_the_reply(reply, more):
    with answering(reply) as url:
        assert play({"url": url, **more}).answer == "你好"


def test_a_body_and_headers_of_its_own(monkeypatch):
    monkeypatch.setenv("SHOP_PASS", "zq8w7e6r5t4y3")
    asked = []
    agent = {"body": {"inputs": {"q": "Q: {instruction}"}, "past": "{history}"}, "headers": {"X-Pass": "${SHOP_PASS}"}}
    with answering("Fine.", asked) as url:
        play({"url": url, **agent}, task={"instruction": 'say "{history}"', "turns": ["again"]})
    (headers, first), (later_headers, second) = asked
    assert first == {"inputs": {"q": 'Q: say "{history}"'}, "past": []}
    assert second["past"][1] == {"role": "assistant", "content": "Fine."}
    assert (headers["X-Pass"], headers[EPISODE]) == ("zq8w7e6r5t4y3", later_headers[EPISODE])


def test_an_openai_compatible_service_keeps_one_conversation():
    with ModelServer(lambda asked: " ".join(asked.user_turns)) as server:
        episode = play({"url": f"{server.url}/chat/completions"}, task={"instruction": "one", "turns": ["two"]})
    assert (episode.answer, episode.tokens, episode.model_calls) == ("one two", 30, 0)


@pytest.mark.parametrize(
    ("reply", "status", "set_up"), [("boom", 500, False), ("who?", 401, True), ({"a": 1}, 200, True)]
)
def test_a_failure_is_a_crash_and_a_wrong_address_is_also_a_set_up_problem(reply, status, set_up):
    with answering(reply, status=status) as url:
        episode = play({"url": url})
    assert (episode.outcome, bool(episode.setup_problems)) == ("crashed", set_up)


def test_a_credential_that_the_service_says_back_is_masked():
    with answering("planted-1 is not valid", status=401) as url:
        episode = play({"url": url, "headers": {"Authorization": "Bearer planted-1"}})
    assert "is not valid" in episode.error and "planted" not in str(episode)


def test_a_service_that_is_down_is_bad_input():
    with pytest.raises(BadInput, match="nothing answers at"):
        play({"url": f"http://127.0.0.1:{free_port()}"})


def swept(port, url, tasks, **options):
    agent = {"url": url, "proxy_port": port, "headers": {"X-Pass": "zq8w7e6r5t4y3"}}
    numbered = [{"id": number, "instruction": number, "must_have_any": 200} for number in range(tasks)]
    return sweep(
        {"agent": agent, "tools": ECHO, "tasks": numbered}, start=0, stop=0, episodes=tasks, out="run", **options
    )


@pytest.mark.parametrize("header", [EPISODE, "traceparent"])
def test_one_fixed_address_serves_every_episode_whatever_the_workers(header):
    with calling(port := free_port(), [header], together=4) as url:
        result = swept(port, url, 101, workers=2, concurrency=100)
    assert result.summary.problems == []
    for episode in episodes_of("run"):
        assert json.loads(episode["steps"][1]["input_digest"]) == {"number": episode["task_id"]}
    assert "zq8w" not in text_of_folder("run")


def test_a_service_that_passes_nothing_on_works_one_episode_at_a_time():
    with calling(port := free_port(), []) as url:
        result = swept(port, url, 3, concurrency=1, workers=0)
    assert (result.summary.problems, result.summary.levels[0].metrics["success_rate"].value) == ([], 1)


def test_calls_that_name_no_episode_are_counted_and_never_guessed():
    with calling(port := free_port(), [], together=4) as url:
        result = swept(port, url, 5, workers=0)
    assert [problem.count for problem in result.summary.problems if "named no episode" in problem.message] == [4]
    assert result.exit_code == 3
