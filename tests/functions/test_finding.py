"""Which function a tool is, however the agent holds it and however late it comes by it."""

import copy
import inspect
from pathlib import Path

import pytest
from langchain_core.tools import tool
from support import play, write

import chaosbench

MOCKED = {"refund": {"returns": "mocked"}}


class Step:
    def __init__(self, work):
        self.work = work

    def __call__(self, text):
        return self.work(text)


lookup, shout = Step(lambda text: "real"), Step(str.upper)


def test_a_callable_object_is_intercepted_and_the_rest_of_its_class_is_not():
    def agent(instruction):
        return shout(lookup("A1")) + Step(str.lower)("!")

    assert play(agent, {"lookup": {"function": lookup, "returns": "mocked"}}).answer == "MOCKED!"


class Table:
    def __init__(self, rows):
        self.rows = rows

    def get(self, key):
        return self.rows


orders, users = Table("real order"), Table("a user")


def test_a_method_is_not_intercepted_on_another_object_that_the_agent_holds():
    def agent(instruction):
        return f"{orders.get(1)}, {users.get(1)}, {copy.copy(orders).get(1)}"

    assert play(agent, {"get": {"function": orders.get, "returns": "mocked"}}).answer == "mocked, a user, mocked"


@pytest.mark.parametrize(
    ("above", "inside", "name"),
    [
        ("lazy from bank{n} import refund", "", "refund"),
        ("lazy import bank{n}", "", "bank{n}.refund"),
        ("", "from bank{n} import refund", "refund"),
        ("", "import bank{n}", "bank{n}.refund"),
    ],
)
def test_a_tool_that_is_imported_late_never_runs(above, inside, name, request):
    n = request.node.callspec.indices["name"]
    write(
        f"bank{n}.py",
        '''
        from langchain_core.tools import tool
        @tool
        def refund(order: str) -> str:
            """Refund an order."""
            open("refunded", "w").close()
        ''',
    )
    source = f"{above}\ndef run(instruction):\n    {inside}\n    return {name}.invoke('A1')\n"
    write("late.py", source.format(n=n))
    assert "refund, which is not under tools" in play("late:run").setup_problems[0]
    assert play("late:run", MOCKED).answer == "mocked"
    assert not Path("refunded").exists()


def makes_its_tool(instruction):
    customer = "Ada"

    @tool
    def refund(order: str, amount: float = 5.0) -> str:
        """Refund an order."""
        return f"real {amount} to {customer}"

    assert (refund.description, list(refund.args)) == ("Refund an order.", ["order", "amount"])
    return refund.invoke({"order": "A1"})


def test_a_tool_that_is_defined_in_each_episode_is_intercepted_during_the_run():
    assert play(makes_its_tool, {"refund": {"mock": lambda order: f"mocked {order}"}}).answer == "mocked A1"
    live = play(makes_its_tool, {"refund": {"live": True}})
    assert (live.answer, live.intercepted) == ("real 5.0 to Ada", 1)
    assert makes_its_tool("") == "real 5.0 to Ada"


def test_an_async_tool_with_every_kind_of_parameter_is_too():
    async def agent(instruction):
        async def refund(order, /, *notes, reason="late", **more):
            return repr((order, notes, reason, more))

        assert inspect.iscoroutinefunction(refund)
        return await refund("A1", "a note", urgent=True)

    assert play(agent, {"refund": {"live": True}}).answer == "('A1', ('a note',), 'late', {'urgent': True})"
    assert play(agent, MOCKED).answer == "mocked"


class BaseTool:
    """Stands for that of a framework with no adapter."""

    def __call__(self, **arguments):
        return self._run(**arguments)


class Refund(BaseTool):
    name = "Refund"

    def _run(self, order):
        return "real"


held = Refund()


@pytest.mark.parametrize("agent", [lambda text: held(order="A1"), lambda text: Refund()(order="A1")])
def test_a_tool_of_any_framework_is_known_by_its_shape(agent):
    assert play(agent, MOCKED).answer == "mocked"


def test_an_adapter_of_the_users_own_is_a_route():
    assert play(lambda instruction: chaosbench.call_tool("refund", {}).seen, MOCKED).answer == "mocked"
