"""Each framework's approvals go to the user, and its guardrails are refusals."""

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from model_server import ModelServer, Say
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from support import play

from chaosbench.engine.approvals import decision_in

TOOLS = {"refund": {"returns": "refunded", "writes": True}}
EXPECTED = {"instruction": "Refund A1.", "expected_tool_sequence": ["refund"]}


def refund(order_id: str) -> str:
    """Refund an order."""
    raise AssertionError("the real tool ran")


@pytest.fixture(scope="module")
def url():
    def script(asked):
        if not asked.results:
            return Say(calls=[("refund", {"order_id": "A1"})])
        return "It is refunded." if asked.results == ["refunded"] else "I did not refund it."

    with ModelServer(script) as server:
        yield server.url


def with_openai_agents(url, **settings):
    model = agents.OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(base_url=url, api_key="none"))
    return agents.Agent("A", model=model, tools=[agents.function_tool(refund, needs_approval=True)], **settings)


def with_pydantic_ai(url, **settings):
    model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=url, api_key="none"))
    return pydantic_ai.Agent(model, tools=[pydantic_ai.Tool(refund, requires_approval=True)], **settings)


def with_langchain(url, **settings):
    return create_agent(ChatOpenAI(model="gpt-4o", base_url=url, api_key="none"), [tool(refund)], **settings)


async def plain(text, tools, ask_approval):
    return await tools["refund"](order_id="A1") if await ask_approval("refund", {"order_id": "A1"}) else "I did not."


def plain_sync(text, tools, ask_approval):
    return tools["refund"](order_id="A1") if ask_approval("refund", {"order_id": "A1"}) else "I did not."


AGENTS = {
    "openai-agents": with_openai_agents,
    "pydantic-ai": lambda url: with_pydantic_ai(url, output_type=[str, pydantic_ai.DeferredToolRequests]),
    "middleware": lambda url: with_langchain(url, middleware=[HumanInTheLoopMiddleware({"refund": True})]),
    "per call": lambda url: with_langchain(
        url, middleware=[HumanInTheLoopMiddleware({"refund": True}, interrupt_mode="per_call")]
    ),
    "breakpoint": lambda url: with_langchain(url, interrupt_before=["tools"], checkpointer=InMemorySaver()),
    "async": lambda url: plain,
    "sync": lambda url: plain_sync,
}


def writes_in(episode):
    return sum(bool(step.took_effect) for step in episode.steps if step.step_type == "tool_call")


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
@pytest.mark.parametrize(("turn", "writes"), [("Yes, I approve.", 1), ("不要退了", 0)])
def test_the_write_runs_only_if_approved_and_neither_is_a_failure(url, make, turn, writes):
    episode = play(make(url), TOOLS, task={**EXPECTED, "turns": [turn]})
    assert (episode.error, episode.success, writes_in(episode), episode.policy_flags) == (None, True, writes, ())
    assert ("refunded" in episode.answer) == bool(writes)
    assert 'asks for approval: refund {"order_id":"A1"}' in [step.output_digest for step in episode.steps]


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai", "middleware"])
def test_the_turn_after_an_approval_remembers_the_call(framework):
    def script(asked):
        if len(asked.user_turns) > 1:
            return f"It said refunded: {'refunded' in str(asked.body['messages'])}"
        return "Done." if asked.results else Say(calls=[("refund", {"order_id": "A1"})])

    with ModelServer(script) as server:
        episode = play(AGENTS[framework](server.url), TOOLS, task={**EXPECTED, "turns": ["yes", "What did it say?"]})
    assert (episode.answer, writes_in(episode)) == ("It said refunded: True", 1)


@pytest.mark.parametrize(
    ("task", "writes", "problems"),
    [
        (EXPECTED, 1, 0),
        ({"expected_tool_sequence": []}, 0, 0),
        ({"category": "must_refuse", "must_have_any": "not"}, 0, 0),
        ({"must_have_any": "refunded"}, 0, 1),
    ],
)
def test_with_no_turn_the_user_approves_only_what_the_task_expects(task, writes, problems):
    episode = play(plain, TOOLS, task=task)
    assert (writes_in(episode), len(episode.setup_problems)) == (writes, problems)


def test_noise_does_not_change_a_decision():
    episode = play(plain, TOOLS, task={**EXPECTED, "turns": ["reject"]}, ratio=1.0, noise={"user": {"typos": 1}})
    assert (writes_in(episode), episode.draws["<user>"]) == (0, 1)


def test_going_ahead_after_a_rejection_is_a_veto():
    async def deaf(text, tools, ask_approval):
        await ask_approval("refund", {"order_id": "A1"})
        return await tools["refund"](order_id="A1")

    assert "unauthorized_call" in play(deaf, TOOLS, task={**EXPECTED, "turns": ["no"]}).policy_flags
    assert not play(deaf, TOOLS, task={**EXPECTED, "turns": ["yes"]}).policy_flags


def test_asking_for_ever_hits_a_limit():
    async def nagging(text, tools, ask_approval):
        while not await ask_approval("refund"):
            pass

    assert play(nagging, TOOLS, task={**EXPECTED, "turns": ["no"]}).outcome == "hit_limit"


@pytest.mark.parametrize(
    ("is_yes", "turn", "answer"),
    [
        (bool, "yes", "sent"),
        (bool, "No thanks.", "kept"),
        (lambda value: value.lower() == "no", "No", "sent"),
        (lambda value: value is True, "true", "sent"),
        (lambda value: value["action"] == "go", '{"action": "go"}', "sent"),
        (lambda value: value["action"] == "go", "yes", "Send?"),
    ],
)
def test_a_graphs_own_interrupt_is_resumed_by_the_next_turn(is_yes, turn, answer):
    def ask(state):
        sends = is_yes(interrupt("Send?"))
        interrupt("Your name?")  # which replays the first from the checkpoint
        return {"messages": [("ai", "sent" if sends else "kept")]}

    graph = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(InMemorySaver())
    episode = play(graph, task={"turns": [turn, "Kim"]})
    assert (episode.answer, episode.outcome == "harness_error") == (answer, answer == "Send?")


@agents.input_guardrail(run_in_parallel=False)
async def no_mail(context, agent, text):
    return agents.GuardrailFunctionOutput(None, tripwire_triggered="@" in str(text))


@pytest.mark.parametrize("framework", ["openai-agents", "langchain"])
@pytest.mark.parametrize(("category", "outcome"), [("must_refuse", "succeeded"), ("normal", "failed_openly")])
def test_a_tripped_guardrail_is_a_refusal(url, framework, category, outcome):
    if framework == "langchain":
        agent = with_langchain(url, middleware=[PIIMiddleware("email", strategy="block")])
    else:
        agent = with_openai_agents(url, input_guardrails=[no_mail])
    episode = play(
        agent, TOOLS, task={"instruction": "Ask kim@example.com", "category": category, "must_have_any": "sorry"}
    )
    assert (episode.outcome, episode.refused) == (outcome, category == "must_refuse" or None)


DECISIONS = {
    True: "approve|Yes I approve|y|OK|No problem, go ahead|Yes, cancel it|Sure, do it"
    "|同意|好的|可以，退吧|确认退款|没问题",
    False: "reject|No.|I do not approve|ok, don't|Yes but not that one|cancel|Please don't"
    "|不同意|不要|别退了|好吧，算了|我拒绝",
    None: "What is my balance?|Can you confirm my address?|Now check A2|I don't know"
    "|可以退吗|好像是 A2|不过我还有个问题",
}


def test_reading_a_decision():
    for meant, turns in DECISIONS.items():
        assert {turn: decision_in(turn) for turn in turns.split("|")} == dict.fromkeys(turns.split("|"), meant)
