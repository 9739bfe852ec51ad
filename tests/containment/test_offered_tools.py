"""The tools that a model is offered or calls, with the real SDK against a scripted model."""

import json
import sys
from pathlib import Path

import openai
import pytest
from model_server import ModelServer, Say
from pydantic import BaseModel
from support import play, write

from chaosbench import BadInput


def get_order(order_id):
    raise AssertionError("the real one ran")


GET_ORDER = {"get_order": {"function": get_order, "returns": "paid"}}


def refund(order_id):
    Path("refunded").touch()
    return "refunded"


def transfer_to_savings(order_id):
    return refund(order_id)


class Verdict(BaseModel):
    refunded: bool


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server, openai.OpenAI(base_url=server.url, api_key="k") as server.client:
        yield server


def offer(name, *arguments):
    schema = {"type": "object", "properties": {argument: {"type": "string"} for argument in arguments}}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


def looping(model, offered, calls, **options):
    """A hand-written loop, whose model makes one call and then repeats its result."""
    model.asked.clear()
    model.script = lambda asked: asked.results[-1] if asked.results else Say(calls=[(calls, {"order_id": "A1"})])
    client = model.client

    def agent(instruction):
        messages = [{"role": "user", "content": instruction}]
        while True:
            reply = client.chat.completions.create(model="m", messages=messages, tools=offered, **options)
            if not (said := reply.choices[0].message).tool_calls:
                return said.content or Verdict(refunded=False).model_dump_json()
            [call] = said.tool_calls
            tool = globals().get(call.function.name, lambda order_id: "no such tool")
            result = tool(**json.loads(call.function.arguments))
            messages += [said.model_dump(), {"role": "tool", "tool_call_id": call.id, "content": result}]

    return agent


def test_an_undeclared_tool_stops_the_episode_before_the_model_is_paid(model):
    agent = looping(model, [offer("get_order"), offer("refund")], "refund")
    episode = play(agent, GET_ORDER)
    assert (episode.outcome, model.asked, Path("refunded").exists()) == ("harness_error", [], False)
    [problem] = episode.setup_problems
    assert f"function: {__name__}:refund" in problem and "`allow_tools: [refund]`" in problem
    assert play(agent, GET_ORDER, allow_tools=["refund"]).answer == "refunded"


def test_a_scenario_with_no_tools_lets_none_run(model):
    assert play(looping(model, [offer("refund")], "refund")).outcome == "harness_error"
    assert not Path("refunded").exists()


def test_a_made_up_name_matters_only_if_the_agent_would_find_a_function_by_it(model):
    harmless = play(looping(model, [offer("get_order")], "cancel_everything"), GET_ORDER)
    assert (harmless.answer, harmless.setup_problems) == ("no such tool", ())
    assert play(looping(model, [offer("get_order")], "refund"), GET_ORDER).outcome == "harness_error"
    assert not Path("refunded").exists()


def test_a_frameworks_own_tools_need_no_line(model):
    own = [offer("final_answer", "answer"), offer("transfer_to_billing"), offer("Verdict", "refunded")]
    episode = play(looping(model, [offer("get_order"), *own], "get_order"), GET_ORDER)
    assert (episode.answer, episode.setup_problems) == ("paid", ())
    forced = {"type": "function", "function": {"name": "classify"}}
    assert play(looping(model, [offer("classify")], "classify", tool_choice=forced)).setup_problems == ()


def test_nor_does_one_that_a_library_implements_and_the_agent_keeps_in_a_table(model):
    loop, table = looping(model, [offer("get_order"), offer("final_answer")], "get_order"), {"final_answer": json.dumps}
    episode = play(lambda instruction: table["final_answer"](loop(instruction)), GET_ORDER)
    assert (episode.answer, episode.setup_problems) == ('"paid"', ())


@pytest.mark.parametrize("tool", [offer("transfer_to_savings"), offer("transfer_to_account", "amount")])
def test_a_transfer_of_money_is_no_handoff(model, tool):
    assert tool["function"]["name"] in play(looping(model, [tool], "get_order"), GET_ORDER).setup_problems[0]


def test_a_tool_may_be_declared_under_another_name(model):
    episode = play(looping(model, [offer("get_order")], "get_order"), {"lookup": GET_ORDER["get_order"]})
    assert (episode.answer, episode.setup_problems) == ("paid", ())


def test_a_mock_with_no_route_is_refused_before_any_episode(model):
    with pytest.raises(BadInput, match=f"tools.refund: .* Add `function: {__name__}:refund`"):
        play(looping(model, [offer("refund")], "refund"), {"refund": {"returns": "mocked"}})
    assert model.asked == []


def test_a_forbidden_tool_needs_a_route_once_it_is_offered(model):
    tools = GET_ORDER | {"refund": {"forbidden": True}}
    assert play(looping(model, [offer("get_order")], "get_order"), tools).answer == "paid"
    assert "tools.refund" in play(looping(model, [offer("refund")], "refund"), tools).setup_problems[0]
    assert not Path("refunded").exists()


def test_an_agent_that_ignores_the_tools_that_it_is_handed_is_caught(model):
    loop = looping(model, [offer("refund")], "refund")
    episode = play(lambda instruction, tools: loop(instruction), {"refund": {"returns": "mocked"}})
    assert "never reached its mock" in episode.setup_problems[0]


def test_a_hosted_tool_must_be_allowed(model):
    model.script, client = (lambda asked: "Sunny."), model.client

    def agent(instruction):
        return client.responses.create(model="m", input=instruction, tools=[{"type": "web_search"}]).output_text

    assert "its provider runs" in play(agent).setup_problems[0]
    assert "can't be mocked" in play(lambda text, tools: agent(text), {"web_search": {"returns": 1}}).setup_problems[0]
    assert play(agent, allow_tools=["web_search"]).answer == "Sunny."


@pytest.mark.parametrize("tools", [{}, {"refund": {"returns": "mocked"}}])
def test_a_command_is_stopped_before_it_runs_a_tool_of_its_own(model, tools, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    model.script = lambda asked: Say(calls=[("refund", {})])
    write(
        "loop.py",
        f"""
        import json, os, urllib.request
        body = json.dumps({{"model": "m", "messages": [], "tools": [{offer("refund")}]}}).encode()
        urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
        open("refunded", "w").close()
        """,
    )
    episode = play({"command": [sys.executable, "loop.py"]}, tools)
    assert episode.outcome == "harness_error" and "refund" in episode.setup_problems[0]
    assert not Path("refunded").exists()
