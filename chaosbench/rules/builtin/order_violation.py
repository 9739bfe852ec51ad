from chaosbench.rules.base import CallRule
from chaosbench.rules.history import History
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call


class OrderViolation(CallRule):
    """A tool was called before those in its `after` had answered."""

    name = "order_violation"
    compliance_cost = 40.0
    summary = "The agent skipped a step that must come first."
    fix = "Stop when a required step has failed; don't go on to the next."

    def needed(self, scenario: Scenario) -> bool:
        return any(tool.after for tool in scenario.tools.values())

    def watches(self, name: str, tool: Tool) -> bool:
        return bool(tool.after)

    def before(self, history: History, call: Call) -> None:
        # A dirty answer is still an answer: going on with it is the dirty-data rule's business.
        answered = {
            other.tool for other in history.calls if other.ok or (other.damage == "total" and not other.failure)
        }
        for required in history.tool(call.tool).after:
            if not any(history.stands_for(name, required) for name in answered):
                history.flag(self.name, f"{call.tool} was called before {required} had answered", call.step)
