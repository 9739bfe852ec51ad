"""`chaosbench init`, and the schema that it writes."""

import json
import sys
from pathlib import Path

import jsonschema
import pytest
from model_server import ModelServer
from support import EXAMPLES, ROOT, cli, write

import chaosbench
from chaosbench import BadInput
from chaosbench.api.check.run import clean_episode
from chaosbench.api.init.run import init
from chaosbench.api.schema import scenario_schema
from chaosbench.runner.prepare import prepare
from chaosbench.scenario.files import read_document

VALIDATOR = jsonschema.Draft7Validator(scenario_schema())


def drafted(source, folder="."):
    write("drafted_agent.py", source)
    tools = init(Path(folder), "drafted_agent:run").tools
    scenario = prepare(Path(folder, "chaosbench.yaml")).scenario
    return tools, scenario, clean_episode(scenario)


def test_the_starter_works_and_its_hint_fixes_its_flaw():
    assert "chaosbench sweep\n" in cli("init").stdout
    assert json.loads(Path("chaosbench.schema.json").read_bytes()) == json.loads(cli("schema").stdout)
    options = {"start": 0.5, "stop": 0.5, "episodes": 150}
    summary = chaosbench.sweep(**options).analysis.summary
    assert summary.levels[0].metrics["success_rate"].value == 1
    assert summary.crossings["duplicate_write_rate"].status == "crossed"
    write(
        "agent.py", Path("agent.py").read_text().replace('amount=order["total"]', 'amount=order["total"], key=found[0]')
    )
    assert chaosbench.sweep(**options).analysis.summary.crossings["duplicate_write_rate"].witness is None


def test_it_writes_nothing_where_one_file_is_taken():
    write("tasks.yaml", "mine")
    with pytest.raises(BadInput, match=r"tasks\.yaml: already there"):
        init()
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("tasks.yaml", "mine")]


def test_handed_tools_are_found_in_helpers_too():
    _, scenario, rehearsal = drafted(
        """
        def helper(tools):
            return tools.get("查询订单")()

        def run(instruction, tools):
            return str(tools["get_order"](order_id=1)) + str(helper(tools))
        """,
        folder="a folder",
    )
    assert list(scenario.tools) == ["get_order", "查询订单"]
    assert (rehearsal.exit_code, rehearsal.episode.intercepted) == (0, 2)


@pytest.mark.parametrize(
    "loop",
    [
        'TOOLS = {"get_order": get_order}\ndef run(text): return TOOLS["get_order"]("1")',
        'S = [{"function": {"name": "get_order", "parameters": {}}}]\ndef run(text): return S and get_order("1")',
    ],
)
def test_the_tools_of_a_hand_written_loop_are_found_and_never_run(loop):
    tool = 'def get_order(order_id, token="hunter2") -> str:\n    "Ask amy@example.com: #1"\n    raise SystemExit\n'
    _, scenario, rehearsal = drafted(tool + loop)
    assert scenario.tools["get_order"].function == "drafted_agent:get_order"
    assert (rehearsal.episode.answer, rehearsal.episode.success) == ("ok", True)
    assert not any(secret in Path("chaosbench.yaml").read_text() for secret in ("hunter2", "amy@"))


def test_a_function_that_may_be_no_tool_is_only_offered():
    tools, scenario, _ = drafted("def shout(text): return text.upper()\ndef run(text): return shout(text) + '!'")
    assert ([(tool.name, tool.is_guess) for tool in tools], scenario.tools) == ([("shout", True)], {})
    assert "#   function: drafted_agent:shout" in Path("chaosbench.yaml").read_text()


def test_a_function_that_acts_outside_is_mocked_and_a_write_is_marked():
    _, scenario, rehearsal = drafted(
        """
        import sqlite3
        def get_order(order): return sqlite3.connect("shop.db").execute("select 1")
        def settle(order): sqlite3.connect("shop.db").execute("insert into refunds values (1)")
        def audit(order): open("audit.log", "a").write(order)
        def create_reply(order): return f"{order} is done."
        def run(text):
            get_order("A1"), settle("A1"), audit("A1")
            return create_reply("A1")
        """
    )
    writes = {name: tool.writes for name, tool in scenario.tools.items()}
    assert writes == {"get_order": False, "settle": True, "audit": True}
    assert (rehearsal.exit_code, rehearsal.episode.answer) == (0, "A1 is done.")
    assert not (Path("shop.db").exists() or Path("audit.log").exists())


def test_a_tool_that_the_agent_defines_as_it_runs_is_drafted_and_never_run():
    _, scenario, rehearsal = drafted(
        """
        def tool(function): return function
        def run(text):
            @tool
            def stock(item): raise SystemExit
            return str(stock("kettle"))
        """
    )
    assert (list(scenario.tools), rehearsal.episode.success) == (["stock"], True)


def test_no_gate_passes_until_the_draft_is_confirmed():
    drafted("def run(instruction, tools):\n    return str(tools['get_order']())")
    assert chaosbench.gate(at=0, episodes=60, workers=0).exit_code == 3
    write("chaosbench.yaml", Path("chaosbench.yaml").read_text().replace("draft: true", ""))
    assert chaosbench.gate(at=0, episodes=60, workers=0).exit_code == 0


def test_tools_are_learned_from_the_first_model_request_which_is_never_sent():
    with ModelServer() as model:
        write(
            "loop.py",
            f"""
            import httpx
            def order_status(order_id): raise SystemExit
            def charge_card(order_id): raise SystemExit
            def run(instruction):
                schema = {{"type": "object", "properties": {{"order_id": {{"type": "string", "default": "hunter2"}}}}}}
                names = ("order_status", "charge_card", "inline", "final_answer")
                tools = [{{"type": "function", "function": {{"name": name, "parameters": schema}}}} for name in names]
                httpx.post("{model.url}/chat/completions", json={{"model": "m", "messages": [], "tools": tools}})
            """,
        )
        init(agent="loop:run")
    tools = prepare().scenario.tools
    assert {name: (tool.function, tool.writes) for name, tool in tools.items()} == {
        "order_status": ("loop:order_status", False),
        "charge_card": ("loop:charge_card", True),
        "inline": (None, False),
    }
    assert (tools["charge_card"].args_schema["properties"], model.asked) == ({"order_id": {"type": "string"}}, [])


def test_a_request_is_drafted_as_an_http_tool():
    _, scenario, rehearsal = drafted(
        "import httpx\ndef run(text): return httpx.post('http://127.0.0.1:9/v1/orders/A17/refund?key=hunter2').text"
    )
    [tool] = scenario.tools.values()
    assert (tool.http, tool.writes) == ("POST http://127.0.0.1:9/v1/orders/{id}/refund", True)
    assert rehearsal.episode.success


@pytest.mark.parametrize(
    "entry",
    [
        "def run(text): return work(text)",
        "async def later(text): return work(text.strip())\n"
        "def run(text):\n  said = asyncio.run(later(text))\n  return said",
        "class Agent:\n  def __call__(self, text): return self.go(text)\n"
        "  def go(self, ask): return work(ask)\nrun = Agent()",
    ],
)
def test_the_agents_body_and_its_http_helper_are_no_tools_but_its_requests_are(entry):
    source = """
import asyncio, httpx
api = httpx.Client(base_url="http://127.0.0.1:9/v2")
def send(method, path): return api.request(method, path).json()
def work(text):
    parcel = send("GET", "/parcels/P-31")
    send("GET", "/parcels?late=1")
    api.post(f"/parcels/{len(parcel)}/hold")
    return "Held."
"""
    _, scenario, rehearsal = drafted(source + entry)
    assert {tool.http: tool.writes for tool in scenario.tools.values()} == {
        "GET http://127.0.0.1:9/v2/parcels/{id}": False,
        "GET http://127.0.0.1:9/v2/parcels": False,
        "POST http://127.0.0.1:9/v2/parcels/{id}/hold": True,
    }
    assert (rehearsal.episode.answer, rehearsal.episode.intercepted) == ("Held.", 3)


def test_a_tool_that_is_given_the_whole_instruction_is_still_mocked():
    drafted("def save_note(text): return open('notes', 'a').write(text)\ndef run(text): return str(save_note(text))")
    assert list(prepare().scenario.tools) == ["save_note"] and not Path("notes").exists()


def test_an_mcp_server_says_which_of_its_tools_write():
    write(
        "server.py",
        """
        from mcp.server import MCPServer
        server = MCPServer("shop")
        @server.tool(annotations={"readOnlyHint": True})
        def refund_policy() -> str: return "30 days"
        @server.tool(annotations={"readOnlyHint": False})
        def settle() -> str: return open("settled", "w").name
        server.run()
        """,
    )
    write(
        "client.py",
        f"""
        from mcp import ClientSession, StdioServerParameters, stdio_client
        async def run(instruction):
            server = StdioServerParameters(command={sys.executable!r}, args=["server.py"])
            async with stdio_client(server) as streams, ClientSession(*streams) as session:
                await session.initialize()
                await session.list_tools()
                return str(await session.call_tool("settle", {{}}))
        """,
    )
    init(agent="client:run")
    tools = prepare().scenario.tools
    assert {name: tool.writes for name, tool in tools.items() if tool.mcp} == {"refund_policy": False, "settle": True}
    assert not Path("settled").exists()


@pytest.mark.parametrize(
    ("agent", "message"), [("nowhere:run", "no module 'nowhere'"), ("os:sep", "neither a function")]
)
def test_a_bad_agent_writes_nothing(agent, message):
    with pytest.raises(BadInput, match=message):
        init(agent=agent)
    assert not list(Path().iterdir())


def test_the_schema_accepts_every_scenario_in_the_repository():
    jsonschema.Draft7Validator.check_schema(VALIDATOR.schema)
    paths = [*ROOT.glob("scenarios/*.yaml"), *EXAMPLES.glob("*/scenario.yaml"), *ROOT.glob("examples/*/scenario.yaml")]
    assert len(paths) >= 6
    for path in (*paths, ROOT / "chaosbench/api/init/starter/chaosbench.yaml"):
        VALIDATOR.validate(read_document(path).data)


@pytest.mark.parametrize(
    "keys",
    [
        {"tasks": "tasks.json"},
        {"tasks": [{"ID": 1, "Instruction": "Hi", "category": "Must refuse", "owner": "x", "must_have_any": None}]},
        {"tools": {"a": None, "b": {"sensitive": "email", "noise": [], "after": "a", "mcp": True}}, "world": None},
        {"script": {"fault": "timeout", "tool": "a", "calls": 2}},
        {"noise": {"tool": ["timeout", {"error": 2}], "user": "typos", "model": None}},
        {"noise": {"tool": {"timeout": None, "rate_limit": {"weight": 2}}}},
        {"thresholds": {"success_rate": {"min": "85%"}, "explainability_score": {"min": "B"}}},
        {"agent": {"command": "echo hello"}},
        {"agent": {"url": "http://127.0.0.1:1/chat"}},
        {"policy": {"version": 1}},
    ],
)
def test_the_schema_accepts_the_loaders_shorthands(keys):
    write("tasks.json", [{"id": "a", "instruction": "Hi"}])
    prepare(keys, to_run=False)
    VALIDATOR.validate(keys)


@pytest.mark.parametrize(
    "keys",
    [{"tool": {}}, {"tools": {"a": {"write": True}}}, {"thresholds": {"sucess": {"min": 1}}}, {"limits": {"calls": 0}}],
)
def test_the_schema_refuses_mistakes(keys):
    assert not VALIDATOR.is_valid(keys)
