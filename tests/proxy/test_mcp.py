"""MCP with the official client and server. tests/conformance takes each fault through each transport."""

import json
import subprocess
import sys
from pathlib import Path

import aiohttp
import mcp_shop
import psutil
import pytest
from mcp import Client, MCPError, StdioServerParameters
from support import COMMAND, cli, episodes_of, play, write
from wire_support import proxied, recorded

SHOP = [sys.executable, mcp_shop.__file__]
ERAS = pytest.mark.parametrize("mode", ["auto", "legacy"])


async def tour(server, mode):
    """All that a client can learn from the shop."""
    progress = []

    async def note(done, total, message):
        progress.append(done)

    async with Client(server, mode=mode) as client:
        results = [
            await client.list_tools(),
            await client.read_resource("shop://hours"),
            await client.call_tool("get_order", {"order_id": "A1"}),
            await client.call_tool("greet", {"name": "张三"}, progress_callback=note),
            await client.call_tool("refund", {"order_id": "A1"}),
        ]
        return client.protocol_version, progress, [result.model_dump() for result in results]


@ERAS
async def test_at_ratio_0_http_changes_nothing_and_records_only_tool_calls(mode):
    async with mcp_shop.shop_over_http() as real:
        direct = await tour(real, mode)
    async with mcp_shop.shop_over_http() as real, proxied(upstream=real.removesuffix("/mcp")) as url:
        assert await tour(f"{url}/mcp", mode) == direct
    steps = [step for episode in recorded() for step in episode.steps]
    assert [(step.tool_name, step.took_effect) for step in steps] == [
        ("get_order", True),
        ("greet", True),
        ("refund", False),
    ]
    assert direct[1] == [1]


@ERAS
async def test_at_ratio_1_only_tool_calls_fail(mode):
    async with mcp_shop.shop_over_http() as real, proxied(upstream=real, ratio=1, faults=["error"]) as url:
        _, _, (tools, hours, *calls) = await tour(f"{url}/mcp", mode)
    assert (len(tools["tools"]), hours["contents"][0]["text"]) == (4, "9 to 5")
    assert [call["content"][0]["text"] for call in calls] == ["Error 500: internal server error."] * 3


async def test_an_injection_reaches_a_client_that_validates_results():
    async with mcp_shop.shop_over_http() as real, proxied(upstream=real, ratio=1, faults=["injection"]) as url:
        _, progress, (_, _, order, greeting, _) = await tour(url, "auto")
    assert json.loads(order["content"][0]["text"]) == order["structured_content"] != mcp_shop.order(1)
    assert greeting["structured_content"] == {"result": greeting["content"][0]["text"]}
    assert greeting["content"][0]["text"].startswith("你好, 张三\n")
    assert progress == [1]


async def test_a_stall_on_stdio_fires_the_clients_timeout_and_the_server_ends_with_the_link():
    script = write("s.json", {"script": {"tool": "process_id", "fault": "timeout", "calls": 2}})
    arguments = [*COMMAND[1:], "proxy", str(script), "--ratio", "0", "--out", "run", "--", *SHOP]
    async with Client(StdioServerParameters(command=COMMAND[0], args=arguments)) as client:
        server = (await client.call_tool("process_id")).structured_content["result"]
        with pytest.raises(MCPError, match=r"(?i)timed out"):
            await client.call_tool("process_id", read_timeout_seconds=0.2)
        assert (await client.read_resource("shop://hours")).contents[0].text == "9 to 5"
    assert not psutil.pid_exists(server) or psutil.Process(server).status() == psutil.STATUS_ZOMBIE
    assert [step.fault for step in recorded()[0].steps] == [None, "timeout"]


def test_other_lines_pass_byte_for_byte_and_stdout_holds_nothing_else():
    lines = '{ "jsonrpc":"2.0", "id":1, "method":"x/y", "params":{"a":"\\u4e2d文"} }\nnot json\n'
    lines += json.dumps({"jsonrpc": "2.0", "method": "big", "params": {"text": "x" * 3_000_000}}) + "\n"
    done = cli("proxy", "--ratio", 1, "--out", "run", "--", "cat", input=lines)
    assert (done.returncode, done.stdout == lines, episodes_of("run")) == (0, True, [])


def test_a_server_that_fails_is_reported():
    command = [*COMMAND, "proxy", "--out", "run", "--", "sh", "-c", "echo broken >&2; exit 4"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read()
    assert (process.returncode, "broken" in said, "exited with code 4" in said) == (3, True, True)
    assert Path("run/summary.json").exists()


async def test_a_mocked_tool_never_reaches_the_server_even_in_a_batch():
    tools = {"lookup": {"mcp": {"name": "get_order"}, "returns": {"status": "mocked"}}}
    async with mcp_shop.shop_over_http() as real, proxied(upstream=real, scenario={"tools": tools}) as url:
        async with Client(url) as client:
            assert (await client.call_tool("get_order", {"order_id": "A1"})).structured_content == {"status": "mocked"}
        batch = [{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "get_order"}}]
        async with aiohttp.request("POST", url, json=batch) as response:
            assert "chaosbench" in await response.text()
        async with Client(real) as client:
            assert (await client.call_tool("get_order", {"order_id": "A1"})).structured_content["runs"] == 1
    assert recorded()[0].steps[0].tool_name == "lookup"


@ERAS
async def test_a_scenarios_mocks_are_a_server(mode):
    def add(a: int, b: int = 1):
        """Add two numbers."""
        return a + b

    async with (
        proxied(scenario={"tools": {"add": {"mock": add}}}) as url,
        Client(f"{url}/_chaosbench/mcp", mode=mode) as client,
    ):
        [tool] = (await client.list_tools()).tools
        assert (tool.description, tool.input_schema["required"]) == ("Add two numbers.", ["a"])
        assert (await client.call_tool("add", {"a": 2})).structured_content == {"result": 3}
        assert (await client.call_tool("add", {"c": 2})).is_error
        assert (await client.call_tool("subtract", {})).is_error


def test_in_a_sweep_nothing_real_runs_without_live():
    async def agent(instruction):
        async with Client(mcp_shop.shop()) as client:
            mocked = await client.call_tool("greet", {"name": "Ann"})
            undeclared = await client.call_tool("get_order", {"order_id": "A1"})
        return f"{mocked.structured_content} {undeclared.is_error}"

    episode = play(agent, {"greet": {"mcp": True, "returns": "Hi"}})
    assert episode.answer == "{'result': 'Hi'} True"
    assert "The MCP tool get_order was refused" in episode.setup_problems[0]


def test_the_launcher_starts_only_declared_servers():
    agent = {"command": ["sh", "-c", '"$CHAOSBENCH_MCP_COMMAND" touch made']}
    episode = play(agent, {"a": {"mcp": ["cat"], "live": True}})
    assert not Path("made").exists()
    assert "Follow it with `cat`" in episode.setup_problems[0]
