"""An agent's deps, context and input state, its structured answers, and tool calls in its history."""

import json
from dataclasses import dataclass
from typing import TypedDict

import pydantic_ai
import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel
from pydantic_ai.models.test import TestModel as CallsEveryTool
from support import play

from chaosbench import BadInput
from chaosbench.attach.frameworks.context import needs_of


@dataclass
class Caller:
    name: str
    tier: int = 1


def greeter(seen):
    agent = pydantic_ai.Agent(CallsEveryTool(), deps_type=Caller)

    @agent.instructions
    def greet(run: pydantic_ai.RunContext[Caller]) -> str:
        seen.append(run.deps)
        return run.deps.name

    return agent


@pytest.mark.parametrize(
    "given", [{"name": "Ada"}, lambda world: {"name": world}, lambda task, world: Caller(task.metadata["who"])]
)
def test_deps_are_made_once_an_episode_and_a_task_replaces_fields(given):
    seen = []
    task = {"agent_context": {"tier": 3}, "who": "Ada", "turns": ["Again."]}
    play(greeter(seen), task=task, agent_context=given, world=lambda: "Ada")
    assert seen == [Caller("Ada", 3)] * 2
    assert seen[0] is seen[1]


def test_deps_that_are_read_but_not_given_are_a_set_up_problem():
    episode = play(greeter([]))
    assert (episode.outcome, episode.success) == ("harness_error", None)
    assert "its Caller, which the scenario does not give" in episode.setup_problems[0]


def test_deps_that_nothing_reads_need_not_be_given():
    assert play(pydantic_ai.Agent(CallsEveryTool(), deps_type=Caller)).outcome == "unchecked"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nme": "A"}, "Did you mean 'name'"),
        ({"tier": 2}, "also needs name"),
        ({"name": "A", "tier": "x"}, "not fit int"),
    ],
)
def test_fields_that_do_not_fit_are_bad_input(given, message):
    with pytest.raises(BadInput, match=message):
        play(greeter([]), agent_context=given)


def test_a_maker_that_breaks_is_a_harness_error():
    assert play(greeter([]), agent_context=lambda: 1 / 0).error.startswith("agent_context broke with ZeroDivision")


def graph_of(state, node):
    return StateGraph(state).add_node("only", node).add_edge(START, "only").compile()


def test_a_graph_gets_its_input_state_and_is_not_blamed_without_it():
    class State(MessagesState):
        shop: str

    graph = graph_of(State, lambda state: {"messages": [("ai", state["shop"])]})
    assert play(graph, input_state={"shop": "north"}, task={"turns": ["Again."]}).answer == "north"
    assert "`shop` from its state" in play(graph).setup_problems[0]


def test_a_graph_without_messages_is_told_where_the_instruction_goes():
    class State(TypedDict):
        topic: str
        essay: str

    graph = graph_of(State, lambda state: {"essay": state["topic"].upper()})
    assert '  topic: "{instruction}"' in needs_of(graph)[0].draft
    assert play(graph, input_state={"topic": "{instruction}"}).answer == "PLEASE HELP."


class Verdict(BaseModel):
    refund: bool
    lines: list[Caller]


@pytest.mark.parametrize(
    "answer",
    [
        verdict := Verdict(refund=True, lines=[Caller("Ada")]),
        {"final_answer": verdict},
        {"refund": True, "lines": [Caller("Ada")]},
    ],
)
@pytest.mark.parametrize(
    ("fields", "success"),
    [({"refund": True, "lines.0.name": "Ada"}, True), ({"refund": 1}, False), ({"lines.1": None}, False)],
)
def test_a_task_checks_a_structured_answers_fields(answer, fields, success):
    assert play(lambda text: answer, task={"answer_fields": fields}).success is success


@pytest.mark.parametrize("answer", [AIMessage("Hello."), {"messages": [{"role": "user", "content": "help"}]}])
def test_a_frameworks_whole_result_is_no_answer_since_it_holds_the_question(answer):
    assert play(lambda text: answer, task={"must_have_any": ["help", "Hello"]}).outcome == "crashed"


@pytest.mark.parametrize(
    ("history", "roles"), [("text", ["user", "assistant"]), ("tool_calls", ["user", "assistant", "tool", "assistant"])]
)
def test_history_holds_tool_calls_only_when_asked_to(history, roles):
    def agent(text, tools, history):
        return json.dumps(history) if history else tools["pay"](amount=5)

    told = json.loads(play(agent, {"pay": {"returns": "paid"}}, task={"turns": ["Thanks."]}, history=history).answer)
    assert [message["role"] for message in told] == roles
    if history == "tool_calls":
        [call] = told[1]["tool_calls"]
        assert call["function"] == {"name": "pay", "arguments": '{"amount":5}'}
        assert told[2] == {"role": "tool", "tool_call_id": call["id"], "content": "paid"}
