"""The proxy alone: its episodes, its ratio, its faults on the wire and its guards."""

import asyncio
import gzip
import json
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp import web
from support import cli, summary_of
from wire_support import proxied, proxy_process, recorded, service

from chaosbench.api.report import republish
from chaosbench.errors import BadInput
from chaosbench.trace.folder import Run

ORDER = {"id": "A1", "status": "shipped", "total": 42.5}
EPISODE = "X-Chaosbench-Episode"


@pytest.fixture
def hits():
    return []


@pytest.fixture
async def shop(hits):
    async def answer(request):
        hits.append(request.raw_path)
        body = gzip.compress(json.dumps(ORDER).encode())
        return web.Response(
            body=body, headers={"Content-Encoding": "gzip", "X-Shop": "yes"}, content_type="application/json"
        )

    async with service(answer) as url:
        yield url


@pytest.fixture
async def client():
    async with aiohttp.ClientSession() as session:
        session._retry_connection = False
        yield session


async def fetch(client, url, method="GET", **options):
    async with client.request(method, url, **options) as response:
        return response.status, await response.text()


async def test_requests_that_share_the_header_are_one_episode_until_idle(shop, client):
    async with proxied(upstream=shop, idle=1) as url:
        await asyncio.gather(
            *(
                fetch(client, f"{url}/orders/{n}", headers={EPISODE: key} if key else {})
                for n, key in enumerate(["a", "b", "a", "", ""])
            ),
            fetch(client, f"{url}/_chaosbench/e/a/orders/9"),
        )
        while len(recorded()) < 4:
            await asyncio.sleep(0.05)
        await fetch(client, f"{url}/orders/1", headers={EPISODE: "a"})
    episodes = recorded()
    assert sorted(len(episode.steps) for episode in episodes) == [1, 1, 1, 1, 3]
    assert len({episode.trace_id for episode in episodes}) == 5
    assert {step.tool_name for episode in episodes for step in episode.steps} == {"GET /orders/{id}"}
    assert json.loads(episodes[0].steps[0].output_digest) == ORDER
    assert all(episode.success is None for episode in episodes)


async def test_a_long_episode_is_split_and_never_refused(shop, client):
    async with proxied(upstream=shop, scenario={"limits": {"calls": 4}}) as url:
        answers = [await fetch(client, url, headers={EPISODE: "a"}) for _ in range(10)]
    assert {status for status, _ in answers} == {200}
    assert [len(episode.steps) for episode in recorded()] == [4, 4, 2]


async def test_the_ratio_changes_at_once_and_each_becomes_a_level(shop, client):
    async with proxied(upstream=shop, ratio=1, faults=["error"]) as url:
        control = f"{url}/_chaosbench/ratio"
        assert (await fetch(client, url, headers={EPISODE: "a"}))[0] == 500
        assert await fetch(client, control, "PUT", data="0") == (200, '{"ratio":0.0}')
        assert (await fetch(client, url, headers={EPISODE: "a"}))[0] == 200
        for bad in ("2", "-1", "true", "half", '{"ratio": "1"}', ""):
            assert (await fetch(client, control, "PUT", data=bad))[0] == 400
        for header in ("Origin", "X-Forwarded-For"):
            assert (await fetch(client, control, "PUT", data="1", headers={header: "elsewhere"}))[0] == 403
        await fetch(client, control, "POST", json={"ratio": 0.5})
        statuses = [(await fetch(client, url))[0] for _ in range(200)]
    assert 70 < statuses.count(500) < 130
    levels = {level.ratio: (level.episodes, level.faults) for level in republish(Path("run")).summary.levels}
    assert levels == {1: (1, 1), 0: (1, 0), 0.5: (200, statuses.count(500))}


async def test_a_timeout_really_stalls(shop, client, hits):
    async with proxied(upstream=shop, ratio=1, faults=["timeout"]) as url:
        with pytest.raises(TimeoutError):
            await fetch(client, url, timeout=aiohttp.ClientTimeout(total=0.3))
    assert hits == []
    assert recorded()[0].steps[0].fault == "timeout"


async def test_a_disconnect_cuts_the_body_and_resets(shop, hits):
    async with proxied(upstream=shop, ratio=1, faults=["disconnect"]) as url:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        writer.write(b"GET / HTTP/1.1\r\nHost: here\r\n\r\n")
        with pytest.raises(ConnectionResetError):
            await reader.read()
        writer.close()
    assert hits == ["/"]


async def test_a_dirty_fault_opens_up_gzip_and_keeps_the_other_headers(shop, client):
    async with proxied(upstream=shop, ratio=1, faults=["missing_field"]) as url, client.get(url) as response:
        assert (await response.json()).items() < ORDER.items()
        assert response.headers["X-Shop"] == "yes"


async def test_it_forwards_only_to_its_upstream(shop, client, hits):
    strays = []

    async def other(request):
        strays.append(request.raw_path)
        return web.Response()

    async with service(other) as elsewhere, proxied(upstream=f"{shop}/api") as url:
        host = urlsplit(elsewhere).netloc
        assert (await fetch(client, f"{elsewhere}/x", proxy=url))[0] == 403
        assert (await fetch(client, f"{url}/_chaosbench/via/{host}/x"))[0] == 403
        with pytest.raises(aiohttp.ClientHttpProxyError):
            await fetch(client, f"https://{host}/x", proxy=url)
        assert (await fetch(client, f"{url}/x", headers={"Host": host}))[0] == 200
        assert (await fetch(client, f"{shop}/api/y", proxy=url))[0] == 200
    assert (strays, hits) == ([], ["/api/x", "/api/y"])


async def test_a_scenario_serves_its_mocks_and_applies_its_rules(client):
    def get_order(id: int, world):
        world["reads"] += 1
        return {"id": id, "reads": world["reads"]}

    tools = {
        "get_order": {"http": "GET https://shop.example/orders/{id}", "mock": get_order},
        "wipe": {"http": "DELETE https://shop.example/orders", "forbidden": True},
    }
    async with proxied(scenario={"tools": tools, "world": lambda: {"reads": 0}}) as url:
        same = {EPISODE: "a"}
        assert await fetch(client, f"{url}/orders/7", headers=same) == (200, '{"id":7,"reads":1}')
        assert await fetch(client, f"{url}/_chaosbench/tools/get_order", "POST", json={"id": 8}, headers=same) == (
            200,
            '{"id":8,"reads":2}',
        )
        assert (await fetch(client, f"{url}/orders", "DELETE", headers=same))[0] == 403
        assert (await fetch(client, f"{url}/nothing"))[0] == 404
        listed = json.loads((await fetch(client, f"{url}/_chaosbench/tools"))[1])
    assert listed[0]["parameters"] == {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
    stray, episode = recorded()
    assert "unauthorized_call" in episode.policy_flags
    assert "GET /nothing matched no tool" in stray.setup_problems[0]


async def test_a_described_write_that_is_retried_after_a_lost_reply_is_a_duplicate(shop, client, hits):
    scenario = {
        "tools": {"refund": {"http": "POST https://shop.example/refunds", "writes": True}},
        "noise": {"tool": {"lost_reply": {"seconds": 0.01}}},
        "script": {"tool": "refund", "fault": "lost_reply"},
    }
    async with proxied(upstream=shop, scenario=scenario) as url:
        answers = [
            await fetch(client, f"{url}/refunds", "POST", json={"order": 1}, headers={EPISODE: "a"}) for _ in range(2)
        ]
    assert ([status for status, _ in answers], hits) == ([504, 200], ["/refunds"] * 2)
    assert "duplicate_write" in recorded()[0].policy_flags


async def test_resume_adds_to_a_run(shop, client):
    for ratio, resume in ((0, False), (1, True), (0, True)):
        async with proxied(upstream=shop, ratio=ratio, faults=["error"], resume=resume) as url:
            await fetch(client, url)
    assert [(level.ratio, level.episodes) for level in Run("run").info.levels] == [(0, 2), (1, 1)]
    assert len({episode.trace_id for episode in recorded()}) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"upstream": None}, "Nothing to stand in front of"),
        ({"upstream": "localhost:8000"}, "not a web address"),
        ({"upstream": "http://ann:hunter2@127.0.0.1:1"}, "user name or password"),
        ({"faults": ["timout"]}, "Did you mean 'timeout'"),
        ({"faults": []}, "--faults is empty"),
        ({"idle": 0}, "--idle 0"),
        ({"port": 70000}, "--port 70000"),
        ({"upstream": None, "command": ["no-such-program"]}, "not a program"),
        ({"upstream": None, "scenario": {"tools": {"a": {}}}}, "nothing answers a"),
        ({"scenario": {"tools": {"a": {"live": True, "writes": True}}}}, "--allow-live-writes"),
    ],
)
async def test_bad_options_are_refused_and_leave_no_folder(shop, options, message):
    with pytest.raises(BadInput, match=message) as refusal:
        async with proxied(**{"upstream": shop, **options}):
            pass
    assert "hunter2" not in str(refusal.value)
    assert not Path("run").exists()


async def test_a_port_in_use_is_bad_input(shop):
    done = cli("proxy", "--upstream", shop, "--port", urlsplit(shop).port, "--out", "run")
    assert (done.returncode, "already in use" in done.stderr, Path("run").exists()) == (2, True, False)


async def test_the_command_listens_on_loopback_and_reports_when_stopped(shop, client):
    with proxy_process("--upstream", shop, "--ratio", "100%", "--faults", "rate_limit") as process:
        async with client.get(process.url) as response:
            assert (response.status, response.headers["Retry-After"]) == (429, "1")
    assert process.url.startswith("http://127.0.0.1:")
    assert process.returncode == 0
    assert summary_of("run")["levels"][0]["faults"] == 1


async def test_a_mock_takes_its_declared_time(client):
    tool = {"http": "GET https://shop.example/slow", "returns": 1, "latency_ms": 100}
    async with proxied(scenario={"tools": {"slow": tool}}) as url:
        assert await fetch(client, f"{url}/slow") == (200, "1")
    assert recorded()[0].steps[0].latency_ms > 90
