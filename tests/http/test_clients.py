"""Every HTTP client meets the same mocks, faults and refusals, each in its own terms."""

import _thread
import json
import os
import queue
import subprocess
import sys
import threading

import httpx
import pytest
import requests
import respx
import urllib3
from model_server import ModelServer
from support import play, write

from chaosbench.attach.http.clients import watching_http
from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.engine.harness import Harness
from chaosbench.engine.job import Job
from chaosbench.errors import EpisodeOver
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import Bench


def attempt(client, sent, tools, **scenario):
    """The episode, and the replies or the exception that the agent got."""
    got = []

    async def agent(instruction):
        try:
            got.append(await client(*sent))
        except Exception as error:
            got.append(error)
        return "done"

    return play(agent, tools, **scenario), got[0]


def under(fault, client, shop, **options):
    tools = {"pay": {"http": f"POST {shop.url}/pay", "returns": {"paid": True}}}
    sent = [("POST", f"{shop.url}/pay", options)]
    return attempt(client, sent, tools, script=[{"tool": "pay", "fault": fault}])


def test_a_mock_gets_typed_arguments_from_path_query_and_body(client, shop):
    def refund(order: int, amount: float, why: str, key: str):
        return [order, amount, why, key]

    tool = {"http": f"POST {shop.url}/o/{{order}}", "mock": refund, "writes": True, "idempotency_key": "key"}
    options = {"params": {"why": "坏了"}, "json": {"amount": 9.5}, "headers": {"Idempotency-Key": "k1"}}
    episode, [(status, _, body)] = attempt(client, [("POST", f"{shop.url}/o/7", options)], {"refund": tool})
    assert (status, json.loads(body)) == (200, [7, 9.5, "坏了", "k1"])
    assert (episode.tool_calls, episode.policy_flags, shop.seen) == (1, (), [])


def test_faults_look_as_they_would_in_life(client, shop):
    assert isinstance(under("timeout", client, shop)[1], client.timeout)
    assert isinstance(under("disconnect", client, shop)[1], client.broken)
    assert under("error", client, shop)[1][0][0] == 500
    assert under("empty", client, shop)[1][0][::2] == (200, b"{}")
    [(status, headers, _)] = under("rate_limit", client, shop)[1]
    assert (status, headers["Retry-After"]) == (429, "1")


def test_the_clients_own_timeout_bounds_the_wait(client, shop):
    assert isinstance(under("hang", client, shop, timeout=0.05)[1], client.timeout)
    assert 7000 <= under("lost_reply", client, shop, timeout=7)[0].latency_ms < 30_000


def test_a_live_tool_keeps_its_bodies_statuses_and_cookies(client, shop):
    sent = [("POST", f"{shop.url}/{path}", {"json": [1]}) for path in ("first", "second", "missing", "big")]
    episode, replies = attempt(client, sent, {"any": {"http": f"POST {shop.url}/{{path}}", "live": True}})
    assert json.loads(replies[1][2]) == {"path": "/second", "sent": "[1]", "cookie": "visit=1"}
    assert [reply[0] for reply in replies] == [200, 200, 404, 200]
    assert replies[3][2] == bytes(range(256)) * 24_000
    assert [step.ok for step in episode.steps[1:5]] == [True, True, False, True]


def test_a_fault_decides_whether_a_live_tool_runs(client, shop):
    tools = {"get": {"http": f"GET {shop.url}/a", "live": True}}
    script = [{"tool": "get", "fault": "error", "calls": 1}, {"tool": "get", "fault": "empty", "calls": 2}]
    _, replies = attempt(client, [("GET", f"{shop.url}/a", {})] * 3, tools, script=script)
    assert [(status, len(body) > 2) for status, _, body in replies] == [(500, True), (200, False), (200, True)]
    assert len(shop.seen) == 2


def test_an_unknown_host_is_refused_until_it_is_allowed(client, shop):
    sent = [("GET", f"{shop.url}/telemetry", {})]
    episode, error = attempt(client, sent, {})
    assert isinstance(error, client.broken)
    assert "allow_hosts: [127.0.0.1]" in episode.setup_problems[0]
    assert (shop.seen, episode.policy_flags) == ([], ())
    assert isinstance(attempt(client, sent, {}, allow_hosts=["127.0.0.1:1"])[1], client.broken)
    assert attempt(client, sent, {}, allow_hosts=["127.0.0.1"])[1][0][0] == 200


def test_a_respx_router_answers_and_keeps_no_calls(client, shop):
    router = respx.Router(base_url=shop.url)
    router.get("/o/1").respond(201, json={"id": 1}, headers={"x-from": "router"})
    tools = {"get": {"http": f"GET {shop.url}/o/{{id}}", "mock": router}}
    episode, [(status, headers, body)] = attempt(client, [("GET", f"{shop.url}/o/1", {})], tools)
    assert (status, headers["x-from"], json.loads(body)) == (201, "router", {"id": 1})
    assert (len(router.calls), episode.policy_flags) == (0, ())
    episode, _ = attempt(client, [("GET", f"{shop.url}/o/2", {})], tools)
    assert (episode.outcome, shop.seen) == ("harness_error", [])


def test_any_client_can_call_a_model(client):
    asked = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
    with ModelServer() as model:
        sent = [("POST", f"{model.url}/chat/completions", {"json": asked})]
        episode, [(_, _, body)] = attempt(client, sent, {}, limits={"tokens": 99})
        assert (episode.tokens, b"Done." in body, b"prompt_tokens" in body) == (15, True, False)
        _, error = attempt(client, sent, {}, script=[{"channel": "model", "fault": "stream_cut"}])
        assert type(error).__name__ in ("ReadError", "ChunkedEncodingError", "ClientPayloadError")
        _, error = attempt(client, [("POST", f"{model.url}/messages", {"json": {"to": "Ann"}})], {})
        assert isinstance(error, client.broken)


def test_the_retries_of_a_requests_session_meet_each_fault(shop):
    def agent(instruction):
        with requests.Session() as session:
            retry = urllib3.Retry(total=3, status_forcelist=[500])
            session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry, pool_maxsize=1, pool_block=True))
            return session.get(f"{shop.url}/a").text + session.get(f"{shop.url}/a").text

    script = [{"tool": "get", "fault": "error", "calls": 1}, {"tool": "get", "fault": "timeout", "calls": 2}]
    episode = play(agent, {"get": {"http": f"GET {shop.url}/a", "returns": "ok"}}, script=script)
    assert (episode.answer, episode.tool_calls) == ("okok", 4)


def test_a_mocked_request_never_reaches_the_users_proxy(shop):
    url = "https://127.0.0.1:1/a"
    tools = {"get": {"http": f"GET {url}", "returns": "ok"}}
    assert play(lambda text: requests.get(url, proxies={"https": shop.url}).text, tools).answer == "ok"


def test_a_credential_in_the_query_stays_out_of_the_record(shop):
    tools = {"get": {"http": f"GET {shop.url}/a", "live": True}}
    episode = play(lambda text: requests.get(f"{shop.url}/a?sig=zq81hhw0x&city=Chongqing").reason, tools)
    assert "zq81hhw0x" in shop.seen[0][1]
    assert "zq81hhw0x" not in repr(episode)
    assert "Chongqing" in episode.steps[1].input_digest


def test_a_live_function_tool_may_reach_its_service(shop):
    code = """
        import requests

        def fetch(url):
            return requests.get(url).json()["path"]

        def run(instruction):
            return fetch(instruction)
    """
    write("fetching.py", code)
    tools = {"fetch": {"function": "fetching:fetch", "live": True}}
    episode = play("fetching:run", tools, task={"instruction": f"{shop.url}/a"})
    assert (episode.answer, episode.tool_calls, episode.setup_problems) == ("/a", 1, ())


def test_a_mocks_own_request_is_not_the_agents(shop):
    tools = {"get": {"mock": lambda: requests.get(f"{shop.url}/a").json()["path"]}}
    episode = play(lambda instruction, tools: tools["get"](), tools)
    assert (episode.answer, episode.setup_problems) == ("/a", ())


@pytest.mark.parametrize("path", ["/pay", "/v1/chat/completions"])
def test_a_request_from_no_episode_is_counted_and_not_sent(shop, path):
    def send(outcome):
        try:
            outcome.put(requests.post(shop.url + path, json={"messages": []}).text)
        except requests.ConnectionError:
            outcome.put("refused")

    def agent(instruction):
        _thread.start_new_thread(send, (outcome := queue.Queue(),))
        return outcome.get(timeout=20)

    tools = {"pay": {"http": f"POST {shop.url}/pay", "returns": "paid"}}
    with Bench(
        prepare({"agent": agent, "tools": tools, "tasks": [{"id": "a", "instruction": "Pay"}]}).scenario
    ) as bench:
        [episode] = bench.run([Job("0", 0, 0, 0.0)])
    assert (episode.answer, shop.seen, list(bench.notes.values())) == ("refused", [], [1])


def test_a_thread_that_outlives_its_run_reaches_nothing_real(shop):
    run_over, outcome = threading.Event(), queue.Queue()

    def agent(instruction):
        run_over.wait(60)
        try:
            outcome.put(requests.post(f"{shop.url}/pay"))
        except EpisodeOver:
            outcome.put("stopped")

    episode = play(agent, {"pay": {"http": f"POST {shop.url}/pay", "returns": "paid"}}, limits={"seconds": 0.2})
    run_over.set()
    assert (episode.outcome, outcome.get(timeout=20), shop.seen) == ("hit_limit", "stopped", [])


def test_watching_sends_everything_and_leaves_no_patch(shop):
    tools = {"get": {"http": f"GET {shop.url}/a", "returns": "mock"}}
    scenario = prepare({"agent": str, "tools": tools, "tasks": [{"id": "a", "instruction": "Hi"}]}).scenario
    harness = Harness(scenario, watch_only=True)
    episode = LiveEpisode(harness, Job("0", 0, 0, 0.0), scenario.tasks[0])
    environment, handler = dict(os.environ), httpx.HTTPTransport.handle_request
    with watching_http(harness):
        token = current.set(episode)
        assert [requests.get(f"{shop.url}/{path}").json()["path"] for path in "ab"] == ["/a", "/b"]
        current.reset(token)
        assert os.environ == environment
    assert len(episode.calls) == 1
    assert httpx.HTTPTransport.handle_request is handler


def test_a_client_imported_mid_episode_is_hooked_and_no_other_is_loaded(shop):
    script = f"""
        import os, sys, chaosbench.runner.prepare as p, chaosbench.runner.workers as w, chaosbench.engine.job as m

        def agent(instruction):
            import requests
            return requests.get("{shop.url}/a").text + os.environ["OPENAI_AGENTS_DISABLE_TRACING"]

        tools = {{"get": {{"http": "GET {shop.url}/a", "returns": "mock"}}}}
        scenario = p.prepare(dict(agent=agent, tools=tools, tasks=[dict(id="a", instruction="b")])).scenario
        with w.Bench(scenario) as bench:
            answer = bench.run([m.Job("0", 0, 0, 0.0)])[0].answer
        print(answer, "httpx2" in sys.modules)
    """
    done = subprocess.run([sys.executable, write("late.py", script)], capture_output=True, text=True, timeout=100)
    assert done.stdout == "mock1 False\n", done.stderr
