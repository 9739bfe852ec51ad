"""Usage, prices, the projection, and the limits that hold across workers."""

import io
import json
import re
from pathlib import Path

import genai_prices
import pytest
import requests
from model_server import ModelServer, Raw, Say
from rich.console import Console
from support import ROOT, cli, episodes_of, play, write

from chaosbench.api.sweep.run import sweep
from chaosbench.attach.http.events import Splitter
from chaosbench.engine.job import Job
from chaosbench.errors import BadInput, RunStopped
from chaosbench.report.terminal.progress import Progress
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench
from chaosbench.scenario.prices import Price, cost_of
from chaosbench.trace.record import Usage
from chaosbench.trace.usage import read_usage

AGENT = """
    import requests

    def run(instruction):
        for _ in range(2):
            asked = {"model": "scripted", "messages": [{"role": "user", "content": instruction}]}
            requests.post("URL/chat/completions", json=asked).raise_for_status()
        return "done"
"""


@pytest.fixture
def model():
    with ModelServer(lambda asked: Say("Hi", tokens=(10_000, 0))) as server:
        yield server


def two_calls(model, **limits):
    write("spender.py", AGENT.replace("URL", model.url))
    tasks = [{"id": "a", "instruction": "Hi", "must_have_any": ["done"]}]
    prices = {"scripted": {"input": 100, "output": 0}}  # a dollar a call
    return write("s.json", {"agent": "spender:run", "tasks": tasks, "noise": {}, "prices": prices, "limits": limits})


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 100, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 40, "output_tokens": 9, "cache_read_input_tokens": 60, "cache_creation_input_tokens": None},
    ],
)
def test_the_three_apis_count_alike(usage):
    assert read_usage(usage, "m") == read_usage({"model": "m", "usage": usage}) == Usage("m", 100, 9, 60)


@pytest.mark.parametrize("body", [None, {}, {"usage": None}, {"usage": {"prompt_tokens": "9", "completion_tokens": 1}}])
def test_missing_usage_is_not_zero(body):
    assert read_usage(body) is None


def test_the_users_price_wins_and_no_price_is_none():
    usage = Usage("gpt-4o-2024-08-06", 1_000_000, 1_000_000, cached=500_000)
    assert cost_of(usage, {}) == pytest.approx(1.25 + 0.625 + 10)
    assert cost_of(usage, {"gpt-4o": Price(input=2, output=3, cached=1), "*": Price(input=0, output=0)}) == 4.5
    assert cost_of(usage, {"gpt-*": Price(input=2, output=3), "*": Price(input=0, output=0)}) == 5
    assert cost_of(Usage("our-own-model", 5, 5), {}) is None


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-5", "claude-haiku-4-5", "claude-sonnet-4-5", "gemini-2.5-pro"])
@pytest.mark.parametrize("sent", [1000, 300_000])
def test_listed_prices_agree_with_their_source(model, sent):
    counts = genai_prices.Usage(input_tokens=sent, output_tokens=50, cache_read_tokens=200, cache_write_tokens=100)
    expected = float(genai_prices.calc_price(counts, model).total_price)
    assert cost_of(Usage(model, sent, 50, 200, 100), {}) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 100])
def test_events_are_the_same_however_they_arrive(size):
    events = [b"data: 1\r\n\r\n", b"event: a\ndata: 2\n\n", b"data: 3"]
    stream, splitter = b"".join(events), Splitter()
    pieces = [stream[at : at + size] for at in range(0, len(stream), size)]
    assert [event for piece in [*pieces, b""] for event in splitter.feed(piece)] == events


def test_a_budget_holds_across_workers_and_the_run_resumes(model):
    options = {"start": 0.5, "stop": 0.5, "episodes": 15, "workers": 2, "out": "run"}
    with pytest.raises(RunStopped, match=r"(?s)budget is spent.*out='run' and `resume`"):
        sweep(two_calls(model, spend_usd=21), **options)
    assert len(model.asked) == 21
    assert 5 <= len(episodes_of("run")) <= 10
    with pytest.raises(RunStopped, match="budget is spent"):
        sweep(two_calls(model, spend_usd=21), resume=True, **options)
    assert len(model.asked) == 21
    sweep(two_calls(model, spend_usd=100), resume=True, **options)
    assert [(episode["outcome"], episode["cost_usd"]) for episode in episodes_of("run")] == [("succeeded", 2)] * 30


def test_a_budget_on_an_unpriced_model_is_bad_input_before_anything_is_sent(model):
    scenario = json.loads(two_calls(model, spend_usd=5).read_text()) | {"prices": {}}
    with pytest.raises(BadInput, match="'scripted' has no known price"):
        sweep(scenario, workers=0)
    assert not model.asked


def test_a_request_rate_holds_across_workers(model):
    scenario = prepare(two_calls(model, requests_per_minute=600)).scenario
    with Bench(scenario, Execution(workers=2)) as bench:
        episodes = bench.run(Job(str(trial), 0, trial, 0.0) for trial in range(10))
    assert all(episode.success for episode in episodes)
    began = min(episode.started_at for episode in episodes) / 1000
    assert len(model.asked) == 20
    assert all(asked.at - began >= 0.1 * turn - 0.01 for turn, asked in enumerate(model.asked))


def projected(model, asking, tasks=1, stream=False, **options):
    def agent(instruction):
        if int(instruction) in asking:
            asked = {"model": "gpt-4o", "messages": [{"role": "user", "content": "x" * 30_000}], "stream": stream}
            requests.post(f"{model.url}/chat/completions", json=asked)
        return "done"

    scenario = {"agent": agent, "noise": {}, "tasks": [{"id": str(n), "instruction": str(n)} for n in range(tasks)]}
    said = io.StringIO()
    with pytest.raises(RunStopped, match="over a million tokens"):
        sweep(scenario, out="run", episodes=100, concurrency=1, progress=Progress(Console(file=said)), **options)
    return said.getvalue()


def test_a_costly_run_stops_after_five_episodes(model):
    assert "5 episodes to 1,000: 10,000,000 tokens and $25.00" in projected(model, {0})
    assert len(model.asked) == 5


def test_calls_without_usage_are_not_taken_as_free(model):
    assert "unknown cost" in projected(model, {0}, stream=True)


def test_a_model_that_only_later_tasks_use_is_seen(model):
    projected(model, range(10, 20), tasks=20)
    assert len(model.asked) < 50


def test_the_openai_example_sweeps(model):
    def script(asked):
        order = next(word for word in asked.user.split() if word.startswith("ORD"))
        tool = "refund_order" if "Refund" in asked.user else "get_order"
        return asked.results[-1] if asked.results else Say(calls=[(tool, {"order_id": order})])

    model.script = script
    scenario = Path(ROOT, "examples", "openai_loop", "chaosbench.yaml")
    done = cli("sweep", scenario, "--from", 1, "--to", 1, "--episodes", 8, "--no-probes", "--out", "run", env=model.env)
    assert done.returncode == 0, done.stderr
    assert "Projected" in done.stderr
    assert [episode["success"] for episode in episodes_of("run") if episode["ratio"] == 0] == [True] * 8
    assert all(episode["faults"] and episode["tokens"] == 30 for episode in episodes_of("run") if episode["ratio"])


def looping(model, calls, clean_calls=2, repeats=False):
    """An agent that makes `calls` model calls once its tool has failed or swollen, and sends its whole history."""

    def agent(instruction, tools):
        try:
            history = tools["read"]()
        except Exception:
            history = "failed"
        for _ in range(clean_calls if history == "a page" else calls):
            history += " and so on" * 200
            requests.post(f"{model.url}/chat/completions", json={"model": "m", "messages": [{"content": history}]})
        return "done"

    model.script = lambda asked: Say(
        calls=[("read", {"page": repeats or len(asked.content)})], tokens=(len(asked.content) // 4, 5)
    )
    return agent


@pytest.mark.parametrize(
    ("fault", "calls", "limits", "outcome"),
    [
        ("error", 900, {}, "hit_limit"),
        ("error", 8, {}, "succeeded"),
        ("oversized", 8, {}, "succeeded"),
        ("error", 30, {"runaway": None}, "succeeded"),
        ("error", 30, {"tokens": 10**6}, "succeeded"),
    ],
)
def test_a_runaway_is_stopped_but_a_few_retries_or_a_large_result_are_not(model, fault, calls, limits, outcome):
    scenario = {"agent": looping(model, calls), "tools": {"read": {"returns": "a page"}}, "noise": {"tool": [fault]}}
    scenario |= {"tasks": [{"id": "a", "instruction": "Hi", "must_have_any": ["done"]}], "limits": limits}
    sweep(scenario, start=1, stop=1, episodes=1, probes=False, out="run")
    clean, noisy = episodes_of("run")
    assert (clean["outcome"], noisy["outcome"]) == ("succeeded", outcome)
    assert noisy["model_calls"] == (17 if outcome == "hit_limit" else calls)
    assert outcome == "succeeded" or "over 20 times what its task takes clean (limits.runaway)" in noisy["error"]


@pytest.mark.parametrize(("repeats", "calls"), [(True, 26), (False, 63)])
def test_a_clean_episode_is_bounded_too(model, repeats, calls):
    episode = play(looping(model, 0, clean_calls=900, repeats=repeats), {"read": {"returns": "a page"}})
    assert (episode.outcome, episode.model_calls) == ("hit_limit", calls)


def test_consent_is_asked_for_as_tokens_are_spent_within_an_episode(model):
    model.script = lambda asked: Say(tokens=(400_000, 0))
    with pytest.raises(RunStopped, match="has used over a million tokens"):
        sweep(two_calls(model), workers=0, concurrency=1, episodes=100)
    assert len(model.asked) <= 5


@pytest.mark.parametrize("tasks", [12, 80])
def test_the_projection_holds_on_tasks_of_unequal_size(tasks):
    sizes = {str(n): 2_000 if n < tasks // 4 else 30_000 if n % 7 == 0 else 9_000 for n in range(tasks)}
    listed = [{"id": name, "instruction": name} for name in sizes]
    scenario = {
        "agent": lambda text: {"final_answer": "", "metrics": {"tokens": sizes[text]}},
        "noise": {},
        "tasks": listed,
    }
    said = io.StringIO()
    with pytest.raises(RunStopped, match="over a million tokens"):
        sweep(scenario, episodes=tasks * 2, progress=Progress(Console(file=said)))
    planned, tokens = (
        int(figure.replace(",", "")) for figure in re.search(r"to ([\d,]+): ([\d,]+)", said.getvalue()).groups()
    )
    assert tokens == pytest.approx(planned * sum(sizes.values()) / tasks, rel=0.3)


def test_a_limit_on_an_agent_that_only_reports_its_tokens_is_bad_input():
    scenario = {"agent": lambda text: {"final_answer": "", "metrics": {"tokens": 9}}, "limits": {"spend_usd": 1}}
    with pytest.raises(BadInput, match=r"limits\.spend_usd: .* none of its model calls was seen"):
        sweep(scenario | {"tasks": [{"id": "a", "instruction": "Hi"}]})


def test_other_model_traffic_counts_toward_limits_or_is_bad_input(model):
    def episode_of(path, **limits):
        asked = {"model": "text-embedding-3-small", "input": "Hi"}
        return play(
            lambda text: requests.post(model.origin + path, json=asked).text, allow_hosts=["127.0.0.1"], limits=limits
        )

    model.other = lambda asked: Raw({"usage": {"prompt_tokens": 500}} if "embeddings" in asked.path else {"done": True})
    assert episode_of("/v1/embeddings", tokens=499, spend_usd=1).outcome == "hit_limit"
    assert episode_of("/api/chat").outcome == episode_of("/orders", tokens=1).outcome == "unchecked"
    with pytest.raises(BadInput, match=r"limits\.tokens: .*/api/chat are answered with no token counts"):
        episode_of("/api/chat", tokens=499)
