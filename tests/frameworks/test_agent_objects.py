"""The other ways in which each framework holds tools. No real tool may run in any of them."""

import json
import subprocess
import sys
from typing import Annotated, TypedDict

import agents
import pydantic_ai
import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool, StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from model_server import ModelServer, Say
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai.models.test import TestModel as CallsEveryTool
from support import play, write

from chaosbench import BadInput

MOCKED = {"get_order": {"returns": "mocked"}}
REAL_CALLS = []


@pytest.fixture(autouse=True)
def nothing_real_runs():
    REAL_CALLS.clear()
    yield
    assert not REAL_CALLS


def get_order(order_id: str) -> str:
    """Look up an order."""
    REAL_CALLS.append(order_id)
    return "real"


def arguments_of(episode):
    return [json.loads(step.input_digest) for step in episode.steps if step.step_type == "tool_call"]


@pytest.fixture
def model():
    def calls_its_first_tool(asked):
        if asked.results and not (asked.results[-1].startswith('{"assistant"') and asked.tools):
            return asked.results[-1]
        arguments = {"get_order": {"order_id": "A1"}, "ask": {"input": "Look"}}.get(asked.tools[0], {})
        return Say(calls=[(asked.tools[0], arguments)])

    with ModelServer(calls_its_first_tool) as server:
        client = AsyncOpenAI(base_url=server.url, api_key="none")
        yield agents.OpenAIChatCompletionsModel("scripted", client)


@pytest.mark.parametrize("link", ["agent", "handoff", "as_tool"])
def test_openai_agents_tools_are_found_on_the_agents_that_it_delegates_to(model, link):
    orders = agents.Agent("Orders", model=model, tools=[agents.function_tool(get_order)])
    links = {
        "agent": {"handoffs": [orders]},
        "handoff": {"handoffs": [agents.handoff(orders)]},
        "as_tool": {"tools": [orders.as_tool("ask", "Ask about orders.")]},
    }
    episode = play(agents.Agent("Triage", model=model, **links[link]), MOCKED)
    assert (episode.answer, arguments_of(episode)) == ("mocked", [{"order_id": "A1"}])


def test_openai_agents_tool_with_its_own_invoker(model):
    async def invoke(context, text):
        return get_order(text)

    schema = {"type": "object", "properties": {"order_id": {"type": "string"}}}
    episode = play(agents.Agent("A", model=model, tools=[agents.FunctionTool("get_order", "", schema, invoke)]), MOCKED)
    assert (episode.answer, arguments_of(episode)) == ("mocked", [{"order_id": "A1"}])


@pytest.mark.parametrize(
    ("tools", "message"),
    [({}, "web_search, which is not declared"), ({"web_search": {"returns": 1}}, "can't be mocked")],
)
def test_a_hosted_tool_is_never_passed_over_in_silence(tools, message):
    with pytest.raises(BadInput, match=message):
        play(agents.Agent("A", tools=[agents.WebSearchTool()]), tools)


def test_a_function_that_runs_an_agent_has_its_tools_found_and_undeclared_ones_refused(model):
    inner = agents.Agent("A", model=model, tools=[agents.function_tool(get_order)])

    async def wrapper(instruction):
        return (await agents.Runner.run(inner, instruction)).final_output

    assert play(wrapper, MOCKED).answer == "mocked"
    assert "get_order, which is not under tools" in play(wrapper).setup_problems[0]


def graph_of(tools_node, checkpointer=None):
    call = {"name": "get_order", "args": {"order_id": "A1"}, "id": "1"}
    builder = StateGraph(MessagesState)
    builder.add_sequence(
        [("model", lambda state: {"messages": [AIMessage("", tool_calls=[call])]}), ("tools", tools_node)]
    )
    return builder.add_edge(START, "model").compile(checkpointer)


class OrderTool(BaseTool):
    name: str = "get_order"
    description: str = "Look up an order."

    def _run(self, order_id: str, run_manager=None) -> str:
        return get_order(order_id)


@tool("get_order")
def with_state(order_id: str, state: Annotated[dict, InjectedState]) -> str:
    """Look up an order."""
    return get_order(order_id)


async def get_order_async(order_id: str) -> str:
    return get_order(order_id)


TOOLS_BY_NAME = {"get_order": tool(get_order)}


def hand_written_node(state):
    return {"messages": [TOOLS_BY_NAME[call["name"]].invoke(call) for call in state["messages"][-1].tool_calls]}


NODES = {
    "function": ToolNode([get_order]),
    "subclass": ToolNode([OrderTool()]),
    "injected state": ToolNode([with_state]),
    "sync and async": ToolNode([StructuredTool.from_function(get_order, get_order_async)]),
    "hand-written": hand_written_node,
    "subgraph": graph_of(ToolNode([get_order])),
}


@pytest.mark.parametrize("node", NODES.values(), ids=NODES)
def test_langgraph_tools_are_found_in_any_node(node):
    episode = play(graph_of(node), MOCKED)
    assert (episode.answer, arguments_of(episode), episode.policy_flags) == ("mocked", [{"order_id": "A1"}], ())


def test_langgraph_keeps_the_conversation_out_of_the_users_checkpointer():
    saver = InMemorySaver()
    builder = StateGraph(MessagesState).add_node(
        "count", lambda state: {"messages": [("ai", str(len(state["messages"])))]}
    )
    assert play(builder.add_edge(START, "count").compile(saver), task={"turns": ["Again."]}).answer == "3"
    assert not list(saver.list(None))


def test_a_graph_without_messages_is_bad_input():
    class State(TypedDict):
        topic: str

    with pytest.raises(BadInput, match="has no `messages`"):
        play(StateGraph(State).add_node("one", lambda state: state).add_edge(START, "one").compile())


def made_at_run_time(framework):
    if framework == "langgraph":
        return graph_of(lambda state: {"messages": [tool(get_order).invoke(state["messages"][-1].tool_calls[0])]})
    return pydantic_ai.Agent(CallsEveryTool(), toolsets=[lambda context: pydantic_ai.FunctionToolset([get_order])])


@pytest.mark.parametrize("framework", ["langgraph", "pydantic_ai"])
def test_a_tool_made_at_run_time_is_stopped_until_its_function_is_named(framework):
    with pytest.raises(BadInput, match="nothing leads the agent's calls to its mock"):
        play(made_at_run_time(framework), MOCKED)
    stopped = play(made_at_run_time(framework))
    assert stopped.outcome == "harness_error"
    assert "get_order, which nothing intercepts" in stopped.setup_problems[0]
    assert (
        "mocked"
        in play(made_at_run_time(framework), {"get_order": {"function": get_order, "returns": "mocked"}}).answer
    )


def test_pydantic_ai_tools_go_by_the_name_that_the_model_sees():
    toolset = pydantic_ai.FunctionToolset([get_order]).prefixed("shop").renamed({"lookup": "shop_get_order"})
    episode = play(pydantic_ai.Agent(CallsEveryTool(), toolsets=[toolset]), {"lookup": {"returns": "mocked"}})
    assert episode.answer == '{"lookup":"mocked"}'


def test_pydantic_ai_structured_output_is_no_tool_and_becomes_the_answer():
    class Verdict(BaseModel):
        refund: bool

    assert play(pydantic_ai.Agent(CallsEveryTool(), output_type=Verdict)).answer == '{"refund":false}'


def test_a_plain_agent_imports_no_framework_even_from_a_module_called_agents():
    write("agents.py", "class Agent:\n    def __call__(self, text): return text\nagent = Agent()\n")
    program = """
import sys
from chaosbench.api.testing import Chaos
answer = Chaos(len).run("agents:agent", "Hi").answer
print(answer, [name for name in sys.modules if "frameworks." in name or "lang" == name[:4]])
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=150).stdout
    assert printed == "Hi ['chaosbench.attach.frameworks.discovery']\n"
