"""Agents with hard-coded addresses. The proxy answers the .example names itself, and the rest are on loopback."""

import asyncio
import json
import os
import shutil
import sys
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
import trustme
from aiohttp import web
from support import episodes_of, play, write
from wire_support import free_port, in_background, service

from chaosbench import BadInput, sweep

ORDER = {"get_order": {"http": "GET https://shop.example/orders/{id}", "returns": {"status": "shipped"}}}
PYTHON = """
    import sys, {library}
    for url in sys.argv[1:]:
        print({get})
"""
AIOHTTP = """
    import asyncio, sys, aiohttp
    async def main():
        async with aiohttp.ClientSession() as session:
            for url in sys.argv[1:]:
                print(await (await session.get(url)).text())
    asyncio.run(main())
"""
NODE = "for (const url of process.argv.slice(1)) console.log(await (await fetch(url)).text())"
# As vendors' SDKs do it.
NODE_WITH_AGENTS = """
    import http from "node:http";
    import https, { Agent } from "node:https";
    import { text } from "node:stream/consumers";
    for (const url of process.argv.slice(1)) {
      const [library, agent] = url.startsWith("https") ? [https, new Agent()] : [http, new http.Agent({})];
      console.log(await text(await new Promise((resolve) => library.get(url, { agent }, resolve))));
    }
"""
CURL = ["curl", "-sS", "-m", "60", "-w", "\\n"]
COMPLETION = {
    "model": "m",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Hello."}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 5, "completion_tokens": 2},
}
ASKING = ["-d", json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]})]
pytestmark = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("node")), reason="needs curl and node")


def client(name):
    if name == "urllib":
        get = "urllib.request.urlopen(url).read().decode()"
        return [sys.executable, str(write("agent.py", PYTHON.format(library="urllib.request", get=get)))]
    if name == "aiohttp":
        return [sys.executable, str(write("agent.py", AIOHTTP))]
    if name in ("requests", "httpx"):
        return [sys.executable, str(write("agent.py", PYTHON.format(library=name, get=f"{name}.get(url).text")))]
    return (
        CURL if name == "curl" else ["node", "--input-type=module", "-e", NODE if name == "node" else NODE_WITH_AGENTS]
    )


@pytest.fixture
def real():
    """A real HTTPS server, whose authority is in real.pem. Gives its URL and the paths that reached it."""
    authority, reached = trustme.CA(), []
    authority.cert_pem.write_to_path("real.pem")

    async def handle(request):
        reached.append(request.path)
        return web.json_response(COMPLETION if request.method == "POST" else {"status": "real"})

    with in_background(service(handle, authority)) as url:
        yield url, reached


@pytest.mark.parametrize("name", ["curl", "node", "node sdk", "urllib", "requests", "httpx", "aiohttp"])
def test_hard_coded_addresses_meet_their_mocks(name, real):
    local = real[0].replace("127.0.0.1", "localhost")
    tools = ORDER | {
        "refund": {"http": f"GET {local}/refunds", "returns": "mocked"},
        "by_address": {"http": f"GET {real[0]}/a", "returns": "a"},
        "plain": {"http": "GET http://{shop}.example/b", "returns": "b"},
    }
    urls = [f"{local}/refunds", f"{real[0]}/a", "https://shop.example/orders/A1", "http://any.example/b"]
    episode = play({"command": client(name) + urls, "env": {"NODE_EXTRA_CA_CERTS": "real.pem"}}, tools)
    assert episode.answer.split() == ["mocked", "a", '{"status":"shipped"}', "b"]
    assert (episode.tool_calls, episode.setup_problems, real[1]) == (4, (), [])
    assert [step for step in episode.steps if step.step_type == "log"] == []


@pytest.mark.parametrize("name", ["curl", "node"])
def test_any_other_host_is_refused_as_a_problem_of_the_set_up(name, real):
    urls = [real[0].replace("127.0.0.1", "localhost"), "https://other.example/"]
    episode = play({"command": client(name) + urls, "env": {"SSL_CERT_FILE": "real.pem"}}, ORDER)
    assert real[1] == []
    assert "localhost" in episode.setup_problems[0] and "other.example" in episode.setup_problems[1]


@pytest.mark.parametrize(("fault", "said"), [("error", "500"), ("disconnect", "000")])
def test_faults_strike_inside_the_tunnel(fault, said):
    command = ["sh", "-c", "curl -s -o /dev/null -w '%{http_code}' https://shop.example/orders/A1; true"]
    assert play({"command": command}, ORDER, script={"tool": "get_order", "fault": fault}).answer == said


@pytest.mark.parametrize("variable", ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"])
def test_a_hard_coded_model_is_recorded_and_verified_by_the_users_own_authorities(variable, real, monkeypatch):
    agent = {"command": [*CURL, *ASKING, f"{real[0]}/v1/chat/completions"]}
    assert "SSLCertVerificationError" in play(agent).answer and real[1] == []
    monkeypatch.setenv(variable, os.path.abspath("real.pem"))
    assert (play(agent).tokens, real[1]) == (7, ["/v1/chat/completions"])


@asynccontextmanager
async def users_own_proxy(asked):
    """Gives its address. It joins each client to the port on loopback that it asks for."""

    async def copy(source, sink):
        with closing(sink):
            while piece := await source.read(1 << 16):
                sink.write(piece)

    async def join(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far = await asyncio.open_connection("127.0.0.1", int(asked[-1].split()[1].partition(":")[2]))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far[1]), copy(far[0], writer), return_exceptions=True)

    async with await asyncio.start_server(join, "127.0.0.1") as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


def test_real_servers_are_reached_through_the_users_own_proxy(real, monkeypatch):
    asked, agent = [], {"command": [*CURL, *ASKING, f"{real[0]}/v1/chat/completions"]}
    with in_background(users_own_proxy(asked)) as address:
        for name, value in {
            "https_proxy": f"http://a:b@{address}",
            "no_proxy": "",
            "SSL_CERT_FILE": "real.pem",
        }.items():
            monkeypatch.setenv(name, value)
        assert play(agent).tokens == 7
    assert asked[0].startswith(f"CONNECT {real[0].removeprefix('https://')} ") and "Basic YTpi" in asked[0]


def test_an_allowed_host_is_reached_unread_and_verified_by_the_agent(real):
    agent, allowed = {"command": [*CURL, real[0]]}, ["127.0.0.1"]
    assert play(agent, allow_hosts=allowed).outcome == "crashed"
    episode = play(agent | {"env": {"CURL_CA_BUNDLE": "real.pem"}}, allow_hosts=allowed)
    assert (json.loads(episode.answer), episode.setup_problems, real[1]) == ({"status": "real"}, (), ["/"])


@pytest.mark.parametrize("name", ["curl", "node"])
def test_a_client_that_ignores_the_proxy_completes_no_real_request(name, real):
    env = {"no_proxy": "*", "NO_PROXY": "*", "CURL_CA_BUNDLE": "real.pem", "NODE_EXTRA_CA_CERTS": "real.pem"}
    episode = play({"command": [*client(name), real[0]], "env": env})
    assert real[1] == [] and {"curl": "ignores https_proxy", "node": "was refused"}[name] in episode.setup_problems[0]


def test_a_client_with_its_own_authorities_is_a_problem_of_the_set_up(real):
    command = ["sh", "-c", "curl -s --cacert real.pem https://shop.example/orders/A1; sleep 0.3"]
    assert "did not trust the run's certificate" in play({"command": command}, ORDER).setup_problems[0]


def test_a_python_agent_keeps_its_own_start_up_module():
    write("own/sitecustomize.py", "greeting = 'Hello.'")
    command = [sys.executable, "-c", "import sitecustomize; print(sitecustomize.greeting)"]
    assert play({"command": command, "env": {"PYTHONPATH": "own"}}).answer == "Hello."


def test_each_run_has_its_own_authority_which_nothing_else_is_given():
    before, agent = dict(os.environ), {"command": ["sh", "-c", 'echo $SSL_CERT_FILE; cksum < "$SSL_CERT_FILE"']}
    (first_file, first), (_, second) = (play(agent).answer.splitlines() for _ in range(2))
    assert first != second and not Path(first_file).parent.exists() and dict(os.environ) == before


SERVICE = """
    import { createServer } from "node:http";
    import { json } from "node:stream/consumers";
    createServer(async (request, response) => {
      const { instruction } = await json(request);
      if (instruction === "die") process.exit(1);
      console.log(`looking up ${instruction}`);
      const order = await (await fetch(`https://shop.example/orders/${instruction}`)).json();
      response.end(order.id);
    }).listen(process.env.PORT, "127.0.0.1");
"""


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_service_that_the_run_starts_needs_no_header(is_fixed):
    url = f"http://127.0.0.1:{free_port() if is_fixed else '{port}'}/chat"
    agent = {"command": ["node", str(write("service.mjs", SERVICE))], "url": url, "copies": 2}
    tools = {"get_order": {"http": ORDER["get_order"]["http"], "mock": lambda id: {"id": id}}}
    tasks = [{"id": name, "instruction": name, "must_have_any": name} for name in ("A1", "die", "B2", "C3", "D4")]
    sweep({"agent": agent, "tools": tools, "tasks": tasks}, start=0, stop=0, episodes=5, out="run")
    episodes = {episode["task_id"]: episode for episode in episodes_of("run")}
    assert episodes.pop("die")["outcome"] == "crashed"
    for name, episode in episodes.items():
        calls = [step["input_digest"] for step in episode["steps"] if step["tool_name"]]
        logs = [step["output_digest"] for step in episode["steps"] if step["step_type"] == "log"]
        assert (episode["success"], calls, logs) == (True, [f'{{"id":"{name}"}}'], [f"looking up {name}"])


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ({"command": ["sh", "-c", "echo 'Error: no model' >&2; sleep 0.1; exit 2"]}, "exited with code 2.*no model"),
        ({}, "Add its `command`"),
    ],
)
def test_a_service_that_cannot_start_is_bad_input(agent, said):
    with pytest.raises(BadInput, match=said):
        play(agent | {"url": "http://127.0.0.1:{port}"})
