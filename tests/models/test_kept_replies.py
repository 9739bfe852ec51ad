"""Replies that are kept in a folder, and reused."""

from itertools import count
from pathlib import Path

import openai
import pytest
from model_server import ModelServer, Refuse, Say
from support import episodes_of, summary_of, text_of_folder

from chaosbench.api.cost.run import cost
from chaosbench.api.cost.words import gaps
from chaosbench.api.sweep.run import sweep
from chaosbench.attach.models.judge_budget import meter_for
from chaosbench.engine.episode import current
from chaosbench.report.words.wording import Wording
from chaosbench.scenario.user import USER_USAGE
from chaosbench.trace.folder import Run
from chaosbench.trace.usage import reuse_in


@pytest.fixture
def server():
    numbers = count()
    with (
        ModelServer(lambda asked: Say(f"Reply {next(numbers)}")) as server,
        openai.OpenAI(base_url=server.url, api_key="a-private-key", max_retries=0) as server.openai,
    ):
        yield server


def run(server, out, last="Thanks", stream=False, limits=None, **options):
    def ask(text):
        try:
            reply = server.openai.chat.completions.create(
                model="gpt-4o", messages=[{"role": "user", "content": text}], stream=stream
            )
        except openai.BadRequestError:
            return "refused"
        return (
            "".join(chunk.choices[0].delta.content or "" for chunk in reply)
            if stream
            else reply.choices[0].message.content
        )

    server.asked.clear()
    scenario = {"agent": lambda text: "|".join(map(ask, (text, text, last))), "noise": {"model": ["truncated"]}}
    scenario |= {"tasks": [{"id": "a", "instruction": "Hi", "must_have_any": ["|"]}], "limits": limits or {}}
    sweep(scenario, start=0.5, stop=0.5, episodes=3, probes=False, out=out, **{"replies": "kept"} | options)
    return {episode.trace_id: episode.answer for episode in Run(out).episodes()}


@pytest.mark.parametrize("stream", [False, True])
def test_an_unchanged_rerun_asks_nothing_and_gives_the_same_episodes(server, stream):
    first = run(server, "first", stream=stream)
    assert len(server.asked) == 18  # each episode, and each repeat within one, gets a reply of its own
    assert run(server, "second", stream=stream, limits={"spend_usd": 1e-9}) == first
    assert not server.asked
    heads = list(Run("second").heads())
    assert (reuse_in(heads).replies, reuse_in(Run("first").heads()).replies) == (18, 0)
    assert {(head.tokens, reuse_in([head]).tokens) for head in heads} == {(45, 45)}
    assert summary_of("second")["reused_replies"]
    assert "a-private-key" not in text_of_folder("kept")
    assert {path.stat().st_mode & 0o077 for path in Path("kept").glob("*.msgpack")} == {0}


def test_a_changed_agent_pays_only_for_the_requests_that_differ(server):
    run(server, "first")
    run(server, "second", last="Bye")
    assert [asked.user for asked in server.asked] == ["Bye"] * 6


def test_nothing_is_kept_unless_a_folder_is_named(server):
    assert run(server, "first", replies=None) != run(server, "second", replies=None)
    assert sorted(path.name for path in Path().iterdir()) == ["first", "second"]


def test_a_refusal_of_the_agents_request_is_kept_but_a_providers_failure_and_a_damaged_file_are_not(server):
    server.script = lambda asked: (
        Refuse(500) if len(server.asked) == 1 else Refuse(400) if asked.user == "Thanks" else "Hello"
    )
    first = run(server, "first")
    next(Path("kept").glob("*.msgpack")).write_bytes(b"\x85half")
    server.script = lambda asked: Refuse(400) if asked.user == "Thanks" else "Hello"
    assert run(server, "second") == first
    assert len(server.asked) == 1
    assert all(episode["outcome"] == "succeeded" for episode in episodes_of("second"))


def test_the_harnesss_own_requests_within_an_episode_are_kept_and_priced_apart(server):
    async def agent(text):
        async def send():
            sent.append(text)
            return {"model": "gpt-4o", "n": len(sent), "usage": {"prompt_tokens": 1000, "completion_tokens": 0}}

        episode = current.get()
        episode.meta[USER_USAGE] = 1000, 0
        meter = meter_for(episode.harness.scenario, model="gpt-4o", role="simulated user")
        return str((await meter({"model": "gpt-4o"}, send))["n"])

    sent = []
    scenario = {"agent": agent, "noise": {}, "tasks": [{"id": "a", "instruction": "Hi"}]}
    scenario["simulated_user"] = {"model": "gpt-4o", "url": server.url}
    for out in ("first", "second"):
        sweep(scenario, start=0.5, stop=0.5, episodes=2, probes=False, out=out, replies="kept")
    assert len(sent) == 4
    assert gaps(cost("second"), Wording("en"))[:2] == [
        "Apart from that, the simulated user: 4,000 tokens, $0.0100.",
        "Of all this, 4,000 tokens came from kept replies, and were not paid for again.",
    ]
