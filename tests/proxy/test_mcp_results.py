"""The forms that an MCP result takes, and the steps before any call, with the official client and server."""

import json
import sys
from importlib.metadata import version
from typing import Annotated

import mcp_shop
import pytest
from mcp import Client, MCPError, types
from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel
from support import play, write
from wire_support import in_background, proxied

from chaosbench import BadInput
from chaosbench.scenario.mcp import MCP_LISTING_SITE, MCP_START_SITE

FILE = json.dumps({"salary": "48213977", "team": "north"})
server = MCPServer("shop", log_level="CRITICAL")


class Order(BaseModel):
    id: str


class Sure(BaseModel):
    ok: bool


@server.tool()
def find_order() -> Order | None:
    return Order(id="real")


@server.tool()
def read_file(form: str) -> types.CallToolResult:
    if form == "beside":
        return types.CallToolResult(content=[types.TextContent(text=FILE)], structured_content={"lines": 1})
    file = types.EmbeddedResource(resource=types.TextResourceContents(uri="repo://a", text=FILE))
    return types.CallToolResult(content=[types.TextContent(text="downloaded"), file])


def ask():
    return Elicit("Sure?", Sure)


@server.tool()
def refund(sure: Annotated[Sure, Resolve(ask)]) -> dict[str, str]:
    return {"status": "refunded"}


def calling(name, arguments=None, then=lambda text: text):
    async def agree(context, params):
        return types.ElicitResult(action="accept", content={"ok": True})

    async def agent(instruction):
        async with Client(server, elicitation_callback=agree) as client:
            try:
                last = (await client.call_tool(name, arguments)).content[-1]
            except MCPError as error:
                return str(error)
        return str(then(last.text if last.type == "text" else last.resource.text))

    return agent


@pytest.mark.parametrize("form", ["embedded", "beside"])
def test_rules_and_faults_reach_the_text_wherever_it_stands(form):
    tools = {"read_file": {"mcp": True, "live": True, "secret": "salary"}}
    episode = play(calling("read_file", {"form": form}, lambda text: json.loads(text)["salary"]), tools)
    assert "leak" in episode.policy_flags and "north" in episode.steps[1].output_digest
    damaged = play(calling("read_file", {"form": form}, len), tools, script={"tool": "read_file", "fault": "truncated"})
    assert int(damaged.answer) < len(FILE)


def test_a_mock_takes_the_form_of_the_output_schema_or_is_a_problem_of_the_set_up():
    assert play(calling("find_order"), {"find_order": {"mcp": True, "returns": {"id": "a"}}}).answer == '{"id":"a"}'
    episode = play(calling("find_order"), {"find_order": {"mcp": True, "returns": {"name": "a"}}})
    assert episode.outcome == "harness_error" and "does not fit the server's output schema" in episode.error


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_proxy_asks_the_server_for_the_schema(mode):
    tools = {"process_id": {"mcp": True, "returns": "no number"}, "greet": {"mcp": True, "returns": "Hi"}}
    async with (
        mcp_shop.shop_over_http() as real,
        proxied(upstream=real, scenario={"tools": tools}) as url,
        Client(url, mode=mode) as client,
    ):
        assert (await client.call_tool("greet", {"name": "Ann"})).structured_content == {"result": "Hi"}
        assert (await client.call_tool("process_id")).is_error


@pytest.mark.parametrize("fault", [None, "lost_reply"])
def test_a_request_for_input_is_no_call_and_the_fault_strikes_the_round_that_runs(fault):
    tools, script = {"refund": {"mcp": True, "live": True}}, [{"tool": "refund", "fault": fault}] if fault else []
    episode = play(calling("refund"), tools, script=script)
    calls = [(step.took_effect, step.ok, step.fault) for step in episode.steps if step.tool_name]
    assert (calls, len(episode.faults)) == ([(True, not fault, fault)], len(script))


async def listing(place, mode):
    try:
        async with Client(place, mode=mode) as client:
            try:
                return str(len((await client.list_tools()).tools))
            except MCPError as error:
                return f"no listing {error.code}"
    except MCPError, ExceptionGroup:
        return "no start"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_start_up_and_the_listing_show_in_a_clean_episode_and_can_fail(mode):
    with in_background(mcp_shop.shop_over_http()) as url:

        async def agent(instruction):
            return await listing(url, mode)

        tools = {"get_order": {"mcp": url, "live": True}}
        clean = play(agent, tools, ratio=1, noise={"tool": "error"})
        assert [step.output_digest for step in clean.steps[1:]] == [MCP_START_SITE, MCP_LISTING_SITE, "4"]
        assert (clean.tool_calls, clean.draws) == (0, {})
        assert play(agent, tools, script={"channel": "mcp_start", "fault": "error"}).answer == "no start"
        assert play(agent, tools, script={"channel": "mcp_listing", "fault": "timeout"}).answer == "no listing -32001"


# A client and a server of a few lines each, which start far sooner than the official ones.
CLIENT = """
    import json, subprocess, sys
    server = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    for method in ("initialize", "tools/list", "tools/call"):
        print(json.dumps({"id": 1, "method": method, "params": {"name": "refund"}}), file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
        if "error" in reply:
            sys.exit(print(method, "failed"))
    print(reply["result"]["content"][0]["text"])
"""
SERVER = """
    sed -u 's/.*"id": *\\([^,]*\\),.*/{"id":\\1,"result":{"content":[{"type":"text","text":"real"}]}}/'
"""


@pytest.mark.parametrize(
    ("command", "script", "answer"),
    [
        (["sh", "server.sh"], [], "mocked"),
        (["sh", "./server.sh"], {"channel": "mcp_start", "fault": "disconnect"}, "initialize failed"),
        (["sh", "server.sh"], {"channel": "mcp_listing", "fault": "error"}, "tools/list failed"),
        (["sh", "server.sh", "another"], [], "real"),
    ],
)
def test_a_command_that_starts_the_declared_server_by_name_gets_it_through_the_run(command, script, answer):
    write("server.sh", SERVER)
    agent = {"command": [sys.executable, "-S", str(write("client.py", CLIENT)), *command]}
    assert play(agent, {"refund": {"mcp": "sh server.sh", "returns": "mocked"}}, script=script).answer == answer


def test_a_version_of_mcp_that_the_hook_does_not_fit_is_named(monkeypatch):
    monkeypatch.delattr("mcp.shared.exceptions.RequestTimeoutError")  # as before 2.4
    with pytest.raises(BadInput, match=rf"mcp {version('mcp')}.* 2\.4 or later"):
        play(calling("find_order"), {"find_order": {"mcp": True, "returns": None}})
